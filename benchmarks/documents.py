"""Score a tagger, and `elmo redact`, on CoNLL files joined into raw documents; and time it on very long ones.

python benchmarks/documents.py wikigold.conll.txt eng.testa [--tagger ner] [--thresholds 0.02 0.1] [--scaling]
"""

import argparse
import re
import time
import tracemalloc
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from modeling_elmo import Predictor
from modeling_elmo.formats.records import Field
from modeling_elmo.inference.evaluation import evaluate
from modeling_elmo.inference.redaction import DEFAULT_THRESHOLD, Redactor
from modeling_elmo.tasks.examples import TaggedSentence
from modeling_elmo.tasks.metrics import precision_recall_f1
from modeling_elmo.tasks.ner import Tagging
from modeling_elmo.text.tag_schemes import spans_of

_ATTACHED = re.compile(r"[.,;:!?%)\]]|'s|n't")


class Document(NamedTuple):
    text: str
    words: list[tuple[int, int]]
    entities: set[tuple[int, int, str]]


def joined(sentences: list[TaggedSentence]) -> Document:
    """As people type: no space before punctuation. Only a sentence without a stop, as a headline, ends its line."""
    document = Document("", [], set())
    for words, tags in sentences:
        text = document.text
        offsets = []
        is_quoting = False
        for before, word in zip(["(", *words], words, strict=False):
            is_attached = before in "([$" or _ATTACHED.fullmatch(word) or (is_quoting and '"' in (before, word))
            text += word if is_attached else f" {word}"
            is_quoting ^= word == '"'
            offsets.append((len(text) - len(word), len(text)))
        document.words.extend(offsets)
        document.entities.update((offsets[first][0], offsets[last][1], kind) for kind, first, last in spans_of(tags))
        document = document._replace(text=text + ("\n" if {".", "!", "?"}.isdisjoint(words[-2:]) else " "))
    return document


def f1_of_documents(tagger: Predictor, documents: list[Document]) -> float:
    results = enumerate(tagger.stream(document.text for document in documents))
    found = {(i, each["start"], each["end"], each["label"]) for i, result in results for each in result["entities"]}
    gold = {(i, *entity) for i, document in enumerate(documents) for entity in document.entities}
    return precision_recall_f1(found, gold)["f1"]


def redaction(tagger: Predictor, documents: list[Document], threshold: float) -> str:
    """The share of people's mentions of which no letter is left, and the share of the other words that change."""
    redactor = Redactor(tagger, ["PER"], threshold=threshold)
    counts = Counter[str]()
    for document, ((mentions,), _) in zip(
        documents, redactor.find([Field(each.text)] for each in documents), strict=True
    ):
        replaced = {place for start, end, _ in mentions for place in range(start, end)}
        people = [range(start, end) for start, end, kind in document.entities if kind == "PER"]
        in_people = {place for span in people for place in span}
        others = [range(*word) for word in document.words if word[0] not in in_people]
        counts["covered"] += sum(all(i in replaced or not document.text[i].isalnum() for i in span) for span in people)
        counts["changed"] += sum(not replaced.isdisjoint(word) for word in others)
        counts.update(people=len(people), others=len(others))
    return f"{counts['covered'] / counts['people']:.1%} covered, {counts['changed'] / counts['others']:.1%} changed"


def scaling(name: str, text: str) -> None:
    """Each size is run twice, since tracing the memory takes time."""
    for words in (100_000, 1_000_000):
        long = (text * (1 + words // len(text.split())))[: round(words * len(text) / len(text.split()))]
        tagger = Predictor.from_pretrained(name, precision="int8")
        began = time.perf_counter()
        tagger(long)
        seconds = time.perf_counter() - began
        tracemalloc.start()
        tagger(long)
        print(f"One document of {words:,} words: {seconds:.1f} s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
        tracemalloc.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", help="CoNLL files with -DOCSTART- lines")
    parser.add_argument("--tagger", default="ner")
    parser.add_argument("--thresholds", nargs="*", type=float, default=[DEFAULT_THRESHOLD])
    parser.add_argument("--scaling", action="store_true")
    args = parser.parse_args()

    tagger = Predictor.from_pretrained(args.tagger)
    for path in args.files:
        file = Tagging.read_file(path)
        groups = groupby(zip(file.groups or (), file.examples, strict=True), lambda pair: pair[0])
        documents = [joined([sentence for _, sentence in group]) for _, group in groups]
        scores = evaluate(tagger, file.examples).scores
        print(
            f"{Path(path).name}: F1 {100 * scores['f1']:.1f} and calibration error {scores['ece']:.3f} as given;",
            end="",
        )
        print(f" F1 {100 * f1_of_documents(tagger, documents):.1f} as {len(documents)} raw documents")
        for threshold in args.thresholds:
            print(f"  Redacting people at {threshold}: {redaction(tagger, documents, threshold)}")
    if args.scaling:
        scaling(args.tagger, "\n\n".join(document.text for document in documents))


if __name__ == "__main__":
    main()
