"""Score a tagger of CoNLL's four types beside its teacher and spaCy.

python benchmarks/entities.py wikigold.conll.txt --also eng.testa [--tagger ner] [--teacher NAME] [--spacy NAME]
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from modeling_elmo import Predictor
from modeling_elmo.tasks.metrics import score_tags
from modeling_elmo.tasks.ner import Tagging
from modeling_elmo.teachers.labellers import load_labeller
from modeling_elmo.text.noise import with_typos
from modeling_elmo.text.tag_schemes import to_iob2

Sentences = list[list[str]]
Tagger = Callable[[Sentences], Sentences]  # from each sentence's words to its tags

NAME_LINES = ("Hi NAME ,", "NAME")

# spaCy has OntoNotes' types. Its dates and amounts are no entities in CoNLL.
_CONLL_TYPES = {
    "PERSON": "PER",
    "ORG": "ORG",
    **dict.fromkeys(["GPE", "LOC", "FAC"], "LOC"),
    **dict.fromkeys(["NORP", "EVENT", "LANGUAGE", "LAW", "PRODUCT", "WORK_OF_ART"], "MISC"),
}


def elmo_tagger(name: str) -> Tagger:
    predictor = Predictor.from_pretrained(name, device="cpu")
    return lambda sentences: [result["tags"] for result in predictor.stream(sentences)]


def teacher_tagger(name: str) -> Tagger:
    teacher = load_labeller(name, is_tagger=True, device=torch.device("cpu"), precision="float32")

    def tag(sentences: Sentences) -> Sentences:
        all_logits = teacher.logits([(words,) for words in sentences])
        return [to_iob2(teacher.likeliest_labels(logits)) for logits in all_logits]

    return tag


def spacy_tagger(name: str) -> Tagger:
    import spacy
    from spacy.tokens import Doc

    nlp = spacy.load(name, enable=["ner"])
    return lambda sentences: [conll_tags(doc) for doc in nlp.pipe(Doc(nlp.vocab, words) for words in sentences)]


def conll_tags(doc: Any) -> list[str]:
    """OntoNotes counts a leading "the" and a closing "'s" as parts of a name, and CoNLL doesn't."""
    tags = ["O"] * len(doc)
    for span in doc.ents:
        start = span.start + (span[0].text == "the")
        end = span.end - (span[-1].text == "'s")
        if (kind := _CONLL_TYPES.get(span.label_)) and start < end:
            tags[start:end] = [f"B-{kind}"] + [f"I-{kind}"] * (end - start - 1)
    return tags


def read(path: str) -> tuple[Sentences, Sentences]:
    """The words and the gold tags."""
    examples = Tagging.read_file(path).examples
    return [words for words, _ in examples], [tags for _, tags in examples]


def f1(found: Sentences, right: Sentences) -> str:
    return f"{100 * score_tags(found, right, has_entities=True)['f1']:.1f}"


def names_found(tag: Tagger, line: str) -> str:
    """The share of the first names that are tagged as people, each in the place of NAME."""
    names = Path(__file__).with_name("first_names.txt").read_text().split()
    place = line.split().index("NAME")
    found = tag([line.replace("NAME", name).split() for name in names])
    return f"{sum(tags[place].endswith('PER') for tags in found) / len(names):.0%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", help="a CoNLL file, which is also scored with typos and in lower case")
    parser.add_argument("--also", nargs="*", default=[], help="files that are only scored as they are")
    parser.add_argument("--tagger", default="ner")
    parser.add_argument("--teacher", help="such as dslim/bert-base-NER")
    parser.add_argument("--spacy", help="such as en_core_web_sm")
    args = parser.parse_args()

    sentences, right = read(args.file)
    draw = np.random.default_rng(0)
    misspelt = [with_typos(words, draw) for words in sentences]
    lower_cased = [[word.lower() for word in words] for words in sentences]
    tests = [(sentences, right), (misspelt, right), (lower_cased, right), *map(read, args.also)]

    names = [Path(path).name for path in args.also]
    columns = ["Tagger", Path(args.file).name, "With typos", "In lower case", *names, *NAME_LINES]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for name, load in ((args.tagger, elmo_tagger), (args.teacher, teacher_tagger), (args.spacy, spacy_tagger)):
        if name:
            tag = load(name)
            scores = [f1(tag(words), tags) for words, tags in tests] + [names_found(tag, line) for line in NAME_LINES]
            print(f"| {name} | {' | '.join(scores)} |", flush=True)


if __name__ == "__main__":
    main()
