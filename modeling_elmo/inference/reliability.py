"""How far a model's scores can be trusted."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from matplotlib.figure import Figure

THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9, 0.99)
_BINS = 10


class ScoredPrediction(NamedTuple):
    """An entity or a label that the model gives."""

    score: float
    correct: bool


class Bins(NamedTuple):
    """Of those equally wide ranges of scores that have any predictions."""

    counts: np.ndarray
    mean_scores: np.ndarray
    accuracies: np.ndarray

    @classmethod
    def of(cls, predictions: Sequence[ScoredPrediction]) -> "Bins":
        scores, correct = np.array(predictions, float).T
        bins = np.minimum(scores * _BINS, _BINS - 1).astype(int)
        counts, summed_scores, right = (np.bincount(bins, weights) for weights in (None, scores, correct))
        filled = counts > 0
        return cls(counts[filled], summed_scores[filled] / counts[filled], right[filled] / counts[filled])


def calibration_error(predictions: Sequence[ScoredPrediction]) -> float:
    """The expected calibration error (Naeini et al. 2015): the mean gap between a bin's scores and its accuracy."""
    bins = Bins.of(predictions)
    return float(np.average(np.abs(bins.mean_scores - bins.accuracies), weights=bins.counts))


def by_threshold(candidates: Sequence[ScoredPrediction], gold_count: int) -> dict[str, dict[str, float]]:
    """The precision and recall of the candidates that reach each of `THRESHOLDS`."""
    table = {}
    for threshold in THRESHOLDS:
        correct = [correct for score, correct in candidates if score >= threshold]
        precision, recall = (sum(correct) / max(1, total) for total in (len(correct), gold_count))
        table[str(threshold)] = {"precision": precision, "recall": recall}
    return table


def draw_reliability(figure: "Figure", predictions: Sequence[ScoredPrediction]) -> None:
    bins = Bins.of(predictions)
    (diagram, histogram) = figure.subplots(1, 2, sharex=True)
    diagram.axline((0, 0), slope=1, color="grey", linewidth=1)
    diagram.plot(bins.mean_scores, bins.accuracies, "o-")
    title = f"Expected calibration error: {calibration_error(predictions):.3f}"
    diagram.set(xlim=(0, 1.05), ylim=(0, 1.05), xlabel="score", ylabel="accuracy", title=title)
    histogram.bar(bins.mean_scores, bins.counts, width=0.5 / _BINS, log=True)
    histogram.set(xlabel="score", ylabel="predictions")
