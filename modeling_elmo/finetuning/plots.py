"""The plots of a trained model: its learning curve, its confusion matrix and its reliability diagram."""

import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from transformers import TrainerState

from ..files.plots import open_figure
from ..inference.evaluation import NOT_SHARES, Evaluation
from ..inference.reliability import draw_reliability
from ..progress import printable
from .callbacks import Criterion, history_of

_MAX_LABELS = 25  # the commonest; more could not be read


def draw_plots(folder: Path, state: TrainerState, criterion: Criterion, kept: int, evaluation: Evaluation) -> list[str]:
    """Gives the names of the files."""
    drawings: dict[str, Callable[[Figure], None]] = {}
    if kept in dict(criterion.history(state)):
        drawings["learning_curve.png"] = lambda figure: _draw_curve(figure, state, criterion, kept)
    if "spearman" in evaluation.scores:
        drawings["scatter.png"] = lambda figure: _draw_scatter(figure, evaluation)
    elif evaluation.gold and not isinstance(evaluation.predictions[0], tuple):  # sets of labels have no such matrix
        drawings["confusion_matrix.png"] = lambda figure: _draw_confusion(figure, evaluation)
    if evaluation.scored:
        drawings["reliability.png"] = lambda figure: draw_reliability(figure, evaluation.scored_predictions)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # one for each letter that the font lacks
        for name, draw in drawings.items():
            with open_figure(folder / name) as figure:
                assert figure
                draw(figure)
    return list(drawings)


def _draw_curve(figure: Figure, state: TrainerState, criterion: Criterion, kept: int) -> None:
    losses, scores = figure.subplots(1, 2, sharex=True)
    for name, label in (("loss", "training"), ("eval_loss", "validation")):
        losses.plot(*zip(*history_of(state, name), strict=True), "o-", label=label)
    losses.set(xlabel="updates", ylabel="loss")
    losses.legend(frameon=False)

    scale, unit = (1, "") if criterion.metric in NOT_SHARES else (100, " (%)")
    history = {step: scale * score for step, score in criterion.history(state)}
    scores.plot(list(history), list(history.values()), "o-", color="C1")
    scores.plot(kept, history[kept], "k*", markersize=14, label=f"kept: {history[kept]:.2f}")
    scores.set(xlabel="updates", ylabel=f"validation {criterion.metric}{unit}")
    scores.legend(frameon=False, loc="lower right")


def _draw_scatter(figure: Figure, evaluation: Evaluation) -> None:
    axes = figure.subplots()
    labels = [float(label) for _, label in evaluation.examples]
    axes.scatter(labels, evaluation.predictions, s=8, alpha=0.4)
    axes.axline((labels[0], labels[0]), slope=1, color="grey", linewidth=1)
    axes.set(xlabel="label", ylabel="prediction", title="Validation examples")


def confusion_counts(evaluation: Evaluation) -> Counter[tuple[str | None, str | None]]:
    """By gold label and predicted one. A span that only one side has, with those very ends, is None on the other."""
    gold = evaluation.gold
    predicted = evaluation.predicted
    return Counter((gold.get(place), predicted.get(place)) for place in gold.keys() | predicted.keys())


def _draw_confusion(figure: Figure, evaluation: Evaluation) -> None:
    counts = confusion_counts(evaluation)
    used = Counter([*evaluation.gold.values(), *evaluation.predicted.values()])
    labels: list[str | None] = [*sorted(label for label, _ in used.most_common(_MAX_LABELS))]
    if any(None in pair for pair in counts):
        labels.append(None)
    matrix = np.array([[counts[gold, predicted] for predicted in labels] for gold in labels])
    shares = matrix / matrix.sum(1, keepdims=True).clip(min=1)

    side = 3 + 0.4 * len(labels)  # inches
    figure.set_size_inches(side + 0.5, side)
    axes = figure.subplots()
    names = ["(no span)" if label is None else printable(f"{label:.24}") for label in labels]
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(matrix):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, f"{matrix[row, column]:,}", ha="center", va="center", color=colour, fontsize=8)
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
    axes.set_yticks(range(len(names)), names)
    title = "Validation examples"
    if len(used) > _MAX_LABELS:
        title += f": the {_MAX_LABELS} commonest labels"
    axes.set(xlabel="predicted", ylabel="gold", title=title)
