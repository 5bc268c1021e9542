"""Choose sentences that are rich in rare names, and split them into words. `layouts.py` fills its templates from them.

python tools/distillation/name_rich_text.py LM_FOLDER OUTPUT_FOLDER
"""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random

from modeling_elmo import ElmoTokenizer
from modeling_elmo.files.reading import read_lines

# For each file to write: the files that it draws on, and how many words it takes.
SOURCES = {
    "news": ("train/news-*", 680_000),
    "wikipedia": ("more/wikitail*", 370_000),
    "wikipedia-main": ("more/wikicore*", 125_000),
    "magazine": ("more/slate-*", 50_000),
    "guides": ("train/oanc-*", 30_000),
    "questions": ("more/stackexchange-*", 25_000),
    "fiction": ("more/fiction-*", 20_000),
}
SPLIT_ALREADY = "train/"

MIN_CAPITALISED_SHARE = 0.2  # in news as it comes, the share is 0.105
TIMES_UNTIL_KNOWN = 5  # after which a name alone is no reason to take a sentence
ORDINARY_SHARE = 0.04  # of the other sentences are taken too, since a tagger must also learn what is no name


def chosen_sentences(sentences: Iterable[list[str]], word_budget: int) -> Iterator[list[str]]:
    seen = Counter[str]()
    draw = Random(0)
    for words in sentences:
        capitalised = [word for word in words[1:] if word.istitle() or (word.isupper() and len(word) > 1)]
        is_rich = len(capitalised) >= MIN_CAPITALISED_SHARE * len(words)
        has_new_name = any(seen[word] < TIMES_UNTIL_KNOWN for word in capitalised)
        if (is_rich and has_new_name) or draw.random() < ORDINARY_SHARE:
            seen.update(capitalised)
            yield words
            word_budget -= len(words)
            if word_budget <= 0:
                return


def main() -> None:
    corpus, output = map(Path, sys.argv[1:])
    output.mkdir(parents=True, exist_ok=True)
    tokenizer = ElmoTokenizer()
    for name, (pattern, word_budget) in SOURCES.items():
        lines = [line for path in sorted(corpus.glob(pattern)) for line in read_lines(path)]
        if not lines:
            sys.exit(f"{corpus} has no text in {pattern}.")
        Random(0).shuffle(lines)
        split = str.split if pattern.startswith(SPLIT_ALREADY) else tokenizer.tokenize
        chosen = list(chosen_sentences(map(split, lines), word_budget))
        (output / f"{name}.txt").write_text("".join(" ".join(words) + "\n" for words in chosen), "utf-8")
        print(f"{name}: {len(chosen):,} sentences, {sum(map(len, chosen)):,} words")


if __name__ == "__main__":
    main()
