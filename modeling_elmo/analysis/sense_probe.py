"""The paper's word sense disambiguation: the sense whose mean vector is nearest, by each layer alone."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..progress import progress_bar
from ..readers.senses import Lemma, SenseSentence, Use
from .encoders import Encoder
from .neighbors import unit


def probe_senses(
    encode: Encoder, train: list[SenseSentence], test: list[SenseSentence], first_senses: dict[Lemma, str]
) -> dict[str, Any]:
    """Each layer's F1, and the first sense's. Every word gets an answer, so F1 is the share that is right."""
    wanted = {use.lemma for sentence in test for use in sentence.uses}
    useful = [SenseSentence(words, [use for use in uses if use.lemma in wanted]) for words, uses in train]
    sums: dict[Lemma, dict[str, np.ndarray]] = defaultdict(dict)  # a sum points the same way as a mean
    for use, vectors in _uses(encode, [sentence for sentence in useful if sentence.uses], "Reading senses"):
        for sense in use.senses:
            sums[use.lemma][sense] = sums[use.lemma].get(sense, 0) + vectors

    marks = defaultdict(list)  # for each use, whether the first sense and each layer are right
    for use, vectors in _uses(encode, test, "Choosing senses"):
        guesses = [first_senses.get(use.lemma)] * (1 + len(vectors))
        if seen := sums.get(use.lemma):
            cosines = (unit(np.stack(list(seen.values()))) * unit(vectors)).sum(2)  # (senses, layers)
            guesses[1:] = [list(seen)[best] for best in cosines.argmax(0)]
        marks[use.source].append([guess in use.senses for guess in guesses])

    result = _scores([mark for some in marks.values() for mark in some])
    return result | ({"sets": {source: _scores(some) for source, some in marks.items()}} if len(marks) > 1 else {})


def _uses(encode: Encoder, sentences: list[SenseSentence], doing: str) -> Iterator[tuple[Use, np.ndarray]]:
    """Each use with its (layers, size) vectors."""
    encoded = zip(sentences, encode([words for words, _ in sentences]), strict=True)
    for sentence, layers in progress_bar(doing, " sentences", iterable=encoded, total=len(sentences)):
        yield from ((use, layers[:, use.words].mean(1)) for use in sentence.uses)


def _scores(marks: list[list[bool]]) -> dict[str, Any]:
    baseline, *layers = np.mean(marks, axis=0).tolist()
    return {"layers": layers, "baseline": baseline, "instances": len(marks)}
