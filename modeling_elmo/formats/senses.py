"""Read word senses: SemCor as NLTK has it, the data sets of Raganato et al. (2017), and WordNet's index."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from ..errors import ElmoError
from ..files.reading import StrPath, diagnose, read_lines
from .trees import as_in_raw_text

Lemma = tuple[str, str]  # with its part of speech

_PARTS_OF_SPEECH = {"1": "NOUN", "2": "VERB", "3": "ADJ", "4": "ADV", "5": "ADJ"}
_SENSE_KEY = re.compile(r"([^%\s]+)%([1-5]):\S*")


class Use(NamedTuple):
    words: slice  # several, for a lemma such as primary_election
    lemma: Lemma
    senses: list[str]  # any of them is right
    source: str  # the part of a joined data set that it came from, if its id names one


class SenseSentence(NamedTuple):
    words: list[str]
    uses: list[Use]


def read_first_senses(path: StrPath, encoding: str | None = None) -> dict[Lemma, str]:
    """From index.sense, whose lines have a sense key, a synset, the sense's number and a count."""
    best: dict[Lemma, tuple[int, str]] = {}
    for number, line in enumerate(read_lines(path, encoding), 1):
        if cells := line.split():
            if len(cells) != 4 or not cells[2].isdecimal() or not (lemma := _lemma_of(cells[0])):
                raise ElmoError(f"{path}, line {number} is not a line of WordNet's index.sense.")
            best[lemma] = min(best.get(lemma, (int(cells[2]), cells[0])), (int(cells[2]), cells[0]))
    if not best:
        raise ElmoError(f"{path} is empty.")
    return {lemma: sense for lemma, (_, sense) in best.items()}


def read_senses(path: StrPath, encoding: str | None = None) -> list[SenseSentence]:
    """The sentences that have a tagged word, from an XML file or from all of those under a folder."""
    found = Path(path).rglob("*.xml*") if Path(path).is_dir() else [Path(path)]
    files = sorted(file for file in found if not file.name.startswith("."))
    sentences = [sentence for file in files for sentence in _of_file(file, encoding) if sentence.uses]
    if not sentences:
        raise ElmoError(f"{path} has no words with senses, in SemCor's XML or in that of Raganato et al.")
    return sentences


def _of_file(path: Path, encoding: str | None) -> Iterator[SenseSentence]:
    try:
        root = ElementTree.fromstring("\n".join(read_lines(path, encoding)))
    except ElementTree.ParseError as error:
        cause = diagnose(path)  # which takes any XML for a web page
        if not cause or "web" in cause:
            cause = f"is not valid XML: {error}"
        raise ElmoError(f"{path} {cause}.") from error
    gold = _read_gold(path, encoding) if root.find(".//instance") is not None else {}
    for element in (*root.iter("s"), *root.iter("sentence")):
        sentence = SenseSentence([], [])
        for token in element:
            first = len(sentence.words)
            sentence.words.extend(map(as_in_raw_text, re.findall(r"[^\s_]+", token.text or "") or ["_"]))
            if use := _use(token, slice(first, len(sentence.words)), gold, path):
                sentence.uses.append(use)
        yield sentence


def _use(token: ElementTree.Element, words: slice, gold: dict[str, list[str]], path: Path) -> Use | None:
    lemma = token.get("lemma", "").lower()
    name = token.get("id", "")
    if token.tag == "instance":
        if name not in gold:
            raise ElmoError(f"{path} has an instance {name!r}, which its key file lacks.")
        return Use(words, (lemma, token.get("pos", "")), gold[name], name.split(".")[0] if name.count(".") > 2 else "")
    senses = [f"{lemma}%{rest}" for rest in token.get("lexsn", "").split(";")]
    found = _lemma_of(senses[0])
    return Use(words, found, senses, "") if found and token.get("wnsn") != "0" else None  # 0: no longer in WordNet


def _read_gold(path: Path, encoding: str | None) -> dict[str, list[str]]:
    name = re.sub(r"(\.data)?\.xml.*", "", path.name) + ".gold.key.txt"
    key_file = min((file for file in path.parent.iterdir() if file.name.startswith(name)), default=None)
    if key_file is None:
        raise ElmoError(f"{path} needs its answers, {name}, beside it.")
    gold = {}
    for number, line in enumerate(read_lines(key_file, encoding), 1):
        if cells := line.split():
            if len(cells) < 2 or not all(map(_lemma_of, cells[1:])):
                raise ElmoError(f"{key_file}, line {number} is not an instance's id and its sense keys.")
            gold[cells[0]] = cells[1:]
    return gold


def _lemma_of(sense: str) -> Lemma | None:
    match = _SENSE_KEY.fullmatch(sense)
    return (match[1], _PARTS_OF_SPEECH[match[2]]) if match else None
