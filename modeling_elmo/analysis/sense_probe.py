"""The paper's word sense disambiguation: the sense whose mean vector is nearest, by each layer alone."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..formats.senses import Lemma, SenseSentence, Use
from ..progress import progress_bar
from .encoders import ProbedEncoder
from .neighbors import unit


def probe_senses(
    encode: ProbedEncoder, train: list[SenseSentence], test: list[SenseSentence], first_senses: dict[Lemma, str]
) -> dict[str, Any]:
    """Each layer's F1, and the first sense's. Every word gets an answer, so F1 is the share that is right."""
    wanted = {use.lemma for sentence in test for use in sentence.uses}
    useful = [SenseSentence(words, [use for use in uses if use.lemma in wanted]) for words, uses in train]
    sums: dict[Lemma, dict[str, np.ndarray]] = defaultdict(dict)  # a sum points the same way as a mean
    for use, vectors in _uses(encode, [sentence for sentence in useful if sentence.uses], "Reading senses"):
        for sense in use.senses:
            sums[use.lemma][sense] = sums[use.lemma].get(sense, 0) + vectors

    hits = defaultdict(list)  # for each use, whether the first sense and each layer are right
    for use, vectors in _uses(encode, test, "Choosing senses"):
        predictions = [first_senses.get(use.lemma)] * (1 + len(vectors))
        if seen := sums.get(use.lemma):
            cosines = (unit(np.stack(list(seen.values()))) * unit(vectors)).sum(2)  # (senses, layers)
            predictions[1:] = [list(seen)[best] for best in cosines.argmax(0)]
        hits[use.source].append([predicted in use.senses for predicted in predictions])

    result = _scores([mark for some in hits.values() for mark in some])
    if len(hits) > 1:
        result["sets"] = {source: _scores(some) for source, some in hits.items()}
    return result


def _uses(encode: ProbedEncoder, sentences: list[SenseSentence], doing: str) -> Iterator[tuple[Use, np.ndarray]]:
    """Each use with its (layers, size) vectors."""
    encoded = zip(sentences, encode([words for words, _ in sentences]), strict=True)
    for sentence, layers in progress_bar(doing, " sentences", iterable=encoded, total=len(sentences)):
        yield from ((use, layers[:, use.words].mean(1)) for use in sentence.uses)


def _scores(hits: list[list[bool]]) -> dict[str, Any]:
    baseline, *layers = np.mean(hits, axis=0).tolist()
    return {"layers": layers, "baseline": baseline, "instances": len(hits)}
