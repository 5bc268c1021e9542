"""A tagger's entities, each with the probability that exactly that span has that type."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from ..errors import check_weight
from ..text.tag_schemes import span_structure

_MIN_LOG_WEIGHT = -200.0  # below the best, so that no sum over sequences is zero
_MIN_SCORE = 1e-6  # every span has some probability, and a threshold of 0 must not list them all

ForwardBackward = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


class Span(NamedTuple):
    first: int
    last: int
    label: str
    score: float | None


def forward_backward(
    weights: np.ndarray, lengths: np.ndarray, transitions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each of N words, the summed weight of all that comes before it, by the tag before; and of all after it.

    Args:
        weights: (N, K), of each word's tags. They are rescaled in place, so that each sentence's sequences sum to 1.
        lengths: Of the sentences, none of them empty.
        transitions: (K + 1, K + 1) weights. As in the (N, K + 1) results, the last is the sentence's edge.
    """
    alpha, beta = np.zeros((2, len(weights), len(transitions)))
    starts = lengths.cumsum() - lengths
    alpha[starts, -1] = 1
    for step in range(lengths.max()):
        rows, goes_on = starts[lengths > step] + step, lengths[lengths > step] > step + 1
        forward = alpha[rows] @ transitions[:, :-1] * weights[rows]
        totals = forward.sum(1, keepdims=True)
        weights[rows] /= totals
        forward /= totals
        alpha[rows[goes_on] + 1, :-1] = forward[goes_on]
        beta[rows[~goes_on], -1] = 1 / (forward[~goes_on] @ transitions[:-1, -1])
    for step in range(lengths.max() - 1, 0, -1):
        rows = starts[lengths > step] + step
        beta[rows - 1, :-1] = beta[rows] @ transitions[:-1].T * weights[rows]
    return alpha, beta


class _Lattice(NamedTuple):
    weights: np.ndarray
    alpha: np.ndarray
    beta: np.ndarray


class SpanScorer:
    """Works on N words, sentence after sentence. A span's probability is the sum over all sequences that have it.

    Args:
        transitions: The CRF's (K + 1, K + 1) scores. Without a CRF, words are independent.
        temperature: Divides all scores.
        sums: `forward_backward`, or the engine's equal of it.

    Attributes:
        types: Of the entities.
    """

    def __init__(
        self,
        labels: Sequence[str],
        transitions: np.ndarray | None,
        temperature: float,
        sums: ForwardBackward = forward_backward,
    ) -> None:
        types, continues = span_structure(labels)
        self.types = sorted({kind for kind in types if kind is not None})
        self._type_of_tag = np.array([-1 if kind is None else self.types.index(kind) for kind in types])
        self._has_type = (self._type_of_tag[:, None] == np.arange(len(self.types))).astype(float)
        self._continues, self._temperature, self._sums = np.pad(continues, (0, 1)), temperature, sums
        scores = np.zeros(self._continues.shape) if transitions is None else transitions
        check_weight("crf.transitions", not np.isnan(scores).any())
        self._transitions = self._as_weights(scores - scores.max())
        self._thresholds: np.ndarray | None = None
        self._within, self._between = (
            (self._transitions * self._continues)[:-1, :-1],
            self._transitions * ~self._continues,
        )

    def covering(self, thresholds: Mapping[str, float]) -> Self:
        """A copy for redaction, whose `above` gives only these types, and joins spans that overlap.

        A span counts if one type reaches its own threshold or, so that doubt about the type hides none, if all of
        them together reach the highest.
        """
        scorer = copy(self)
        scorer._thresholds = np.array([thresholds.get(kind, np.inf) for kind in self.types]).clip(min=_MIN_SCORE)
        return scorer

    def of_tags(self, tag_ids: np.ndarray, emissions: np.ndarray | None, lengths: np.ndarray) -> list[Span]:
        """The spans that these tags mark. Without emissions they have no scores."""
        is_joined = np.zeros(len(tag_ids) + 1, bool)  # to the word before
        is_joined[1:-1] = self._continues[tag_ids[:-1], tag_ids[1:]]
        is_joined[lengths.cumsum()] = False
        types = self._type_of_tag[tag_ids]
        (firsts,), (lasts,) = ((types >= 0) & ~is_joined[:-1]).nonzero(), ((types >= 0) & ~is_joined[1:]).nonzero()
        if not len(firsts):
            return []
        types = types[firsts]
        if emissions is None:
            return self._spans(firsts, lasts, types, np.full(len(firsts), None))
        lattice = self._lattice(emissions, lengths)
        paths = self._opened(lattice, firsts)
        for step in range(1, (lasts - firsts).max() + 1):
            (longer,) = (lasts - firsts >= step).nonzero()
            paths[longer] = self._extended(lattice, paths[longer], firsts[longer] + step)
        return self._spans(firsts, lasts, types, self._closed(lattice, paths, lasts)[np.arange(len(types)), types])

    def above(self, threshold: float, emissions: np.ndarray, lengths: np.ndarray) -> list[Span]:
        """The spans that have at least this score: the likelier of any two that overlap."""
        lattice, least = self._lattice(emissions, lengths), max(threshold, _MIN_SCORE)
        firsts = lasts = np.arange(len(emissions))
        paths, found = self._opened(lattice, firsts), []
        while len(firsts):
            scores = self._closed(lattice, paths, lasts)
            rows, types = self._accepted(scores, least)
            found += self._spans(firsts[rows], lasts[rows], types, scores[rows, types])
            may_grow = (paths @ self._within * lattice.beta[lasts, :-1]).sum(1) >= least
            firsts, lasts = firsts[may_grow], lasts[may_grow] + 1
            paths = self._extended(lattice, paths[may_grow], lasts)

        if self._thresholds is not None:
            return _joined(found)
        kept, is_taken = [], bytearray(len(emissions))
        for span in sorted(found, key=lambda span: -(span.score or 0)):
            if not any(is_taken[span.first : span.last + 1]):
                is_taken[span.first : span.last + 1] = [1] * (span.last + 1 - span.first)
                kept.append(span)
        return sorted(kept)

    def _accepted(self, scores: np.ndarray, threshold: float) -> tuple[np.ndarray, ...]:
        """The rows of these (spans, types) scores that count, and the type of each."""
        if self._thresholds is None:
            return (scores >= threshold).nonzero()
        is_covered = np.isfinite(self._thresholds)
        scores = scores * is_covered
        is_accepted = (scores >= self._thresholds).any(1) | (scores.sum(1) >= self._thresholds[is_covered].max())
        return is_accepted.nonzero()[0], scores[is_accepted].argmax(1)

    def _as_weights(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(np.maximum(scores.astype(float) / self._temperature, _MIN_LOG_WEIGHT))

    def _lattice(self, emissions: np.ndarray, lengths: np.ndarray) -> _Lattice:
        weights = self._as_weights(emissions - emissions.max(1, keepdims=True))
        return _Lattice(weights, *self._sums(weights, lengths, self._transitions))

    def _opened(self, lattice: _Lattice, firsts: np.ndarray) -> np.ndarray:
        """(spans, K): the weight of the paths on which a span begins at each of these words, by its tag."""
        return lattice.alpha[firsts] @ self._between[:, :-1] * lattice.weights[firsts]

    def _extended(self, lattice: _Lattice, paths: np.ndarray, words: np.ndarray) -> np.ndarray:
        return paths @ self._within * lattice.weights[words]

    def _closed(self, lattice: _Lattice, paths: np.ndarray, lasts: np.ndarray) -> np.ndarray:
        """(spans, types): the probability that each span ends at these words."""
        return np.minimum(lattice.beta[lasts] @ self._between[:-1].T * paths @ self._has_type, 1)

    def _spans(self, firsts: np.ndarray, lasts: np.ndarray, types: np.ndarray, scores: np.ndarray) -> list[Span]:
        labels = [self.types[kind] for kind in types.tolist()]
        return list(map(Span, firsts.tolist(), lasts.tolist(), labels, scores.tolist()))


def _joined(spans: Iterable[Span]) -> list[Span]:
    """Each run of overlapping spans as one, with the type and the score of its likeliest."""
    joined: list[Span] = []
    for span in sorted(spans):
        if not joined or span.first > joined[-1].last:
            joined.append(span)
        else:
            likelier = max(joined[-1], span, key=lambda each: each.score or 0)
            joined[-1] = likelier._replace(first=joined[-1].first, last=max(joined[-1].last, span.last))
    return joined
