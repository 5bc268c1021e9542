"""Each analysis as a plot."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..progress import printable
from .neighbors import excerpt


def draw_neighbors(figure: Figure, result: dict[str, Any]) -> None:
    uses = result["in_context"]
    words = result["without_context"]
    figure.set_size_inches(11, 1.6 + 0.32 * max(len(uses), len(words)))
    figure.suptitle(printable(excerpt(result, room=50)), fontweight="bold")
    panels = (
        ("Uses, in context", uses, [excerpt(use) for use in uses], "C0"),
        ("Words, without context", words, [f"{item['word']:.30}" for item in words], "C1"),
    )
    for axes, (title, items, labels, colour) in zip(figure.subplots(1, 2, sharex=True), panels, strict=True):
        bars = axes.barh(range(len(items)), [item["similarity"] for item in items], color=colour)
        axes.bar_label(bars, fmt="%.2f", padding=3)
        axes.set_yticks(range(len(items)), map(printable, labels))
        axes.set(title=title, xlabel="cosine")
        axes.margins(x=0.2)
        axes.invert_yaxis()


def draw_probe(figure: Figure, result: dict[str, Any], title: str, measure: str, baseline: str) -> None:
    scores = [100 * score for score in result["layers"]]
    axes = figure.subplots()
    axes.plot(scores, "o-", label="the layer alone")
    for layer, score in enumerate(scores):
        axes.annotate(f"{score:.1f}", (layer, score), xytext=(0, 7), textcoords="offset points", ha="center")
    level = 100 * result["baseline"]
    axes.axhline(level, color="gray", linestyle="--", label=f"{baseline}: {level:.1f}")
    axes.set(title=printable(title), xlabel="layer (0 has no context)", ylabel=f"{measure} (%)")
    axes.set_xticks(range(len(scores)))
    axes.margins(x=0.08, y=0.2)
    axes.legend(frameon=False)


def draw_mixes(figure: Figure, mixes: list[dict[str, Any]]) -> None:
    layers = max(len(mix["weights"]) for mix in mixes)
    shares = np.array([mix["weights"] + [np.nan] * (layers - len(mix["weights"])) for mix in mixes])
    figure.set_size_inches(5 + layers, 1.5 + 0.4 * len(mixes))
    axes = figure.subplots()
    most = max(2 / layers, np.nanmax(shares))
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=most, aspect="auto")
    for (row, layer), share in np.ndenumerate(shares):
        if not np.isnan(share):
            colour = "white" if share > 0.6 * most else "black"
            axes.text(layer, row, f"{share:.2f}", ha="center", va="center", color=colour)
    axes.set_xticks(range(layers), ["word", *(f"LSTM {layer}" for layer in range(1, layers))])
    names = [f"{'/'.join(Path(mix['model']).parts[-2:]):.40}, {mix['place'][-30:]}" for mix in mixes]
    axes.set_yticks(range(len(mixes)), map(printable, names))
    axes.secondary_yaxis("right").set_yticks(range(len(mixes)), [f"γ = {mix['gamma']:.2f}" for mix in mixes])
    axes.set_title("Learned layer weights")
    figure.colorbar(image, label="softmax(w)")
