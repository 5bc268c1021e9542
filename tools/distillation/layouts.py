"""Generate synthetic lines of mail, chat and tables, which edited prose lacks.

    python tools/distillation/layouts.py TAGGER TEXT_FOLDER MAIL.conll layouts-00.txt.gz

The templates are filled with the names that TAGGER finds in TEXT_FOLDER. The first output has the templates' tags,
for the tagging teacher to learn from. The second is a part of the corpus that the teacher labels.
"""

import argparse
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

import torch

from modeling_elmo.files.reading import read_lines
from modeling_elmo.files.writing import open_output
from modeling_elmo.tasks.examples import TaggedSentence
from modeling_elmo.teachers.cache import cached_logits
from modeling_elmo.teachers.labellers import load_labeller
from modeling_elmo.text.tag_schemes import spans_of

TAGGED_LINES = 12_000
TESTED_NAMES = Path(__file__).parents[2] / "benchmarks" / "first_names.txt"  # which no synthetic line has

# A slot is in braces. The words between two bars are alternatives, with _ for a space.
HELLO = "Hi|Hi|Hello|Hey|Dear|Good_morning|Morning|Hi_there|Thanks|Thank_you|Welcome|Sorry|OK|Bye"
REGARDS = "Thanks|Regards|Best|Cheers|Best_regards|Kind_regards|Sincerely|Yours|Love|Many_thanks|Best_wishes|Take_care"
NOBODY = "all|team|everyone|there|guys|folks|again|both|Sir|Madam|Customer|Team|Support|colleagues|Mum|Dad|All|friend"
JOB = "Manager|Director|Sales_Manager|Senior_Engineer|Head_of_Finance|Analyst|Assistant|CEO|Consultant|Project_Lead"
FIELD = "From|To|Cc|Name|Author|Contact|Attn|Customer|Patient|Assigned_to|Owner|Signed|Reporter|User"
MAIL = (
    *[f"{HELLO} {{first}} ,|,|!|_"] * 4,
    *["{first}"] * 4,
    *["{person}"] * 2,
    *["{Word} ,|:|.|_|_|_"] * 3,
    *[f"{REGARDS} ,|,|!|_"],
    f"{HELLO} ,|_ {NOBODY} ,|!|_",
    f"{HELLO} ,|_ {{first}} ,|!|-|. {{sentence}}",
    f"{HELLO} {{first}} and|,|& {{first}} ,|_",
    "Dear|Hello|Good_morning Mr|Ms|Mrs|Dr|Mr.|Ms.|Dr.|Prof. {last} ,|_",
    f"{REGARDS} ,|,|_|- {{first}}",
    f"{REGARDS} ,|_ {{person}}",
    "-|--|~ {first}",
    "{first} ,|:|?|!",
    "{first} ,|:|: {sentence}",
    "{time} {first} : {sentence}",
    "ask|Ask|Call|tell|ping|cc|Please_contact|Spoke_to|Met|Waiting_for|I_am|This_is|Note_for {first} .|_|today|now",
    "{first} said|called|wrote|is_away|will_join|left_a_message|has_joined|replied|asked_about_it .|_|:",
    f"{FIELD} : {{person}}",
    f"{FIELD} : {{first}}",
    f"{FIELD} : {{person}} <|( {{address}} >|)",
    "On {date} at {time} , {person} wrote :",
    f"{{person}} ,|-|/ {JOB}",
    f"{JOB} ,|at|-|/ {{ORG}}",
    f"{JOB}",
    "{person} ,|-|/ {ORG}",
    "{ORG}",
    "{LOC}",
    "{number} {LOC} ,|_ {LOC}",
    "Subject|Re|Status|Note|Topic|Priority : {Word} {word} {word}",
    "{Word} {Word}",
    "{Word} : {number}",
    "Tel|Phone|Email|Date|Sent : {number}|{address}|{date}",
    "We|I|They left|visited|reached|flew_to|live_in|moved_to|are_in|drove_from {LOC} _|_|today|last_week",
    "I|She|He works_at|joined|left|is_at|interviewed_with|paid|called {ORG} _|_|today|last_week",
    "=|+|-|*|#|@|$|>|/ {number} +|-|*|=|/|% {number}|{digit}",
    "Order|Invoice|Ticket|Ref|Account|Error|Case #|:|no.|_ {number}",
    *["*|-|•|>|1_.|2_)|[_x_] {person}|{first}|{ORG}|{LOC}|{sentence} _|_|:|."] * 2,
    'From|To|Cc : " {last} , {first} " < {address} >',
    "From|To|Cc|Name|Patient : {last} , {first}",
    "{last} , {first}",
    "{cell}",
    "{code}",
    "{digit}|{number} {month} _|{number}",
    "{Word}|{word} : {cell}|{code}",
    "{cell}|{code} ,|;|- {cell}|{code}",
    "Please|Kindly|Also|Sorry|Unfortunately|FYI|Update ,|:|_ {sentence}",
)
TABLES = (
    *["{place} {digit} {place} {digit}"] * 2,
    *["{place} {digit} {digit} {digit} {digit} {number} {number} {number}"] * 2,
    "{place} {number} {number} {share} {digit}",
    "{place} v|at|vs.|- {place}",
    "{PLACE} {digit} {place} {digit}",
    "{place} beat|lost_to|drew_with {place} {digit} - {digit}",
    "{rank} {person} ( {LOC} ) {number}|{time}|{share}",
    "{person} ( {LOC} ) ,|and|beat {person} ( {LOC} ) {number}",
    "{last} {number} , {last} {number} , {last} {number}",
    "{PLACE} {date}",
    "{ORG} {number} {share}",
    "{WORD} - {PLACE} {WORD} {WORD} {PLACE} .",
    "{PLACE} AT|V|VS {PLACE}",
    "{PLACE} {number} {number} {share} {digit}|-",
    "{place} {digit} ( {last} {number} , {last} {number} ) {place} {digit} ( {last} {number} )",
    "{digit} - {person} ; {number} - {person} , {number} - {person}",
    "{WORD} {WORD} DIVISION|LEAGUE|RESULTS|STANDINGS|PRICES _|.",
    "{PLACE} {WORD} {WORD} IN|TO|FOR|ON {PLACE}|{WORD} _|.",
    "--|- {LOC} Newsroom|office|desk {number} {number} {number}",
)
MONTHS = "January February March April May June July August September October November December Jan Mar Sep"
CELLS = "TRUE,FALSE,True,False,true,null,NULL,None,NaN,N / A,n / a,Yes,No,YES,NO,OK,TBD,OPEN,CLOSED,HIGH,LOW,ID,ERROR"
CELLS += ",INFO,WARN,PDF"

TYPES = {"first": "PER", "last": "PER", "person": "PER", "ORG": "ORG", "LOC": "LOC"}


def tagged_by(tagger: str, folder: Path) -> Iterator[TaggedSentence]:
    files = [[(line.split(),) for line in read_lines(path)] for path in sorted(folder.glob("*.txt"))]
    teacher = load_labeller(tagger, is_tagger=True, device=torch.device("cpu"), precision="float32")
    sentences = (words for file in files for (words,) in file)
    for words, logits in zip(sentences, cached_logits(teacher, files), strict=True):
        yield TaggedSentence(words, teacher.likeliest_labels(logits))


def harvest(sentences: Iterator[TaggedSentence]) -> dict[str, list[str]]:
    """What can fill each slot."""
    found = defaultdict(list)
    common_words = Counter[str]()
    for words, tags in sentences:
        spans = spans_of(tags)
        for kind, first, last in spans:
            name = words[first : last + 1]
            if len(name) <= 4 and all(word.isalpha() and word[0].isupper() for word in name):
                found[kind].append(" ".join(name))
        common_words.update(word for word in words if word.isalpha() and word.islower() and len(word) > 2)
        if not spans and len(words) < 12:
            found["sentence"].append(" ".join(words))

    tested = set(read_lines(TESTED_NAMES))
    people = [name.split() for name in sorted(set(found["PER"])) if name.count(" ") == 1 and name.istitle()]
    people = [words for words in people if tested.isdisjoint(words) and min(map(len, words)) > 1]
    counts = Counter(first for first, _ in people)
    firsts = {name: count for name, count in counts.items() if count > common_words[name.lower()]}  # not King or Sir
    return {
        "first": [name for name, count in firsts.items() for _ in range(round(count**0.5))],
        "last": [last for _, last in people],
        "person": list(map(" ".join, people)),
        "word": [word for word, _ in common_words.most_common(6000) if word.title() not in firsts],
        "place": [name for name in sorted({*found["LOC"], *found["ORG"]}) if name.count(" ") < 2] + found["LOC"][::8],
        "LOC": found["LOC"],
        "ORG": sorted(set(found["ORG"])),
        "sentence": found["sentence"],
        "month": MONTHS.split(),
        "cell": CELLS.split(","),
        "code": reference_codes(2000),
    }


def reference_codes(count: int) -> list[str]:
    """Such as T-1001."""
    random = Random(0)
    codes = []
    for _ in range(count):
        letters = "".join(random.choices("ABCDEFGHJKLMNPRSTUVWXYZ", k=random.randint(1, 3)))
        separator = random.choice(["-", ""])
        number = random.randrange(10 ** random.randint(3, 7))
        codes.append(f"{letters}{separator}{number}")
    return codes


def lines_of(templates: tuple[str, ...], count: int, pools: dict[str, list[str]]) -> Iterator[TaggedSentence]:
    random = Random(0)
    fillers: dict[str, Callable[[], str]] = {
        "Word": lambda: fill("word").title(),
        "WORD": lambda: fill("word").upper(),
        "PLACE": lambda: fill("place").upper(),
        "digit": lambda: str(random.randrange(6)),
        "number": lambda: str(int(10 ** random.uniform(0, 3))),
        "rank": lambda: f"{random.randint(1, 20)}.",
        "share": lambda: f"{random.random():.3f}",
        "time": lambda: f"{random.randrange(24)}:{random.randrange(60):02}",
        "date": lambda: f"{random.randint(1990, 2030)}-{random.randint(1, 12):02}-{random.randint(1, 28):02}",
        "address": lambda: f"{fill('last')}@{fill('word')}.example".lower(),
    }

    def fill(slot: str) -> str:
        return fillers[slot]() if slot in fillers else random.choice(pools[slot])

    def expand(part: str) -> TaggedSentence:
        slot = re.fullmatch(r"\{(\w+)\}", part)
        words = fill(slot[1]).split() if slot else part.replace("_", " ").split()
        if slot and (kind := TYPES.get(slot[1])):
            return TaggedSentence(words, [f"B-{kind}"] + [f"I-{kind}"] * (len(words) - 1))
        return TaggedSentence(words, ["O"] * len(words))

    for _ in range(count):
        line = TaggedSentence([], [])
        for alternatives in random.choice(templates).split():
            words, tags = expand(random.choice(alternatives.split("|")))
            line.words.extend(words)
            line.tags.extend(tags)
        yield line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tagger")
    parser.add_argument("text_folder", type=Path)
    parser.add_argument("tagged_output")
    parser.add_argument("text_output")
    parser.add_argument("--lines", type=int, default=90_000, help="of mail and chat, and as many of tables")
    args = parser.parse_args()

    pools = harvest(tagged_by(args.tagger, args.text_folder))
    mail = list(lines_of(MAIL, args.lines, pools))
    tables = list(lines_of(TABLES, args.lines, pools))
    with open_output(args.tagged_output) as file:
        for words, tags in mail[:TAGGED_LINES]:
            file.writelines(f"{word}\t{tag}\n" for word, tag in zip(words, tags, strict=True))
            file.write("\n")
    with open_output(args.text_output) as file:
        file.writelines(" ".join(words) + "\n" for words, _ in mail + tables)


if __name__ == "__main__":
    main()
