"""From a sentence's layers to the array that was asked for: a weighted sum of them, perhaps pooled over the words."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from ..errors import ElmoError

Layers = str | int | Sequence[float]

POOLINGS = ("mean", "max")


def layer_weights(layers: Layers, count: int) -> list[float] | None:
    """The weight of each layer, or None to keep them all."""
    if isinstance(layers, str):
        named = {"all": None, "average": [1 / count] * count, "top": [0.0] * (count - 1) + [1.0]}
        if layers in named:
            return named[layers]
    elif isinstance(layers, Integral):
        if not isinstance(layers, bool) and -count <= int(layers) < count:
            return [float(i == int(layers) % count) for i in range(count)]
    elif isinstance(layers, Iterable):
        weights = [float(weight) for weight in layers]
        if len(weights) == count and np.isfinite(weights).all():
            return weights
    raise ElmoError(
        f"layers must be 'average', 'top', 'all', an index from 0 to {count - 1} or {count} weights, but is {layers!r}."
    )


def learned_weights(mixes: dict[str, dict[str, Any]] | None) -> list[float]:
    """γ · softmax(w) of the one mix among a config's `learned_mixes`."""
    found = list((mixes or {}).values())
    if len(found) != 1 or found[0]["layer_norm"]:
        raise ElmoError(
            f"layers='learned' needs one learned mix, without layer norm, and this model has {len(found)}"
            f"{' with it' if len(found) == 1 else ''}. model.learned_mixes() gives any that it has."
        )
    shares = np.exp(np.subtract(found[0]["weights"], max(found[0]["weights"])))
    return (found[0]["gamma"] * shares / shares.sum()).tolist()


def check_pooling(pooling: str | None) -> None:
    if pooling is not None and pooling not in POOLINGS:
        raise ElmoError(f"pooling must be 'mean', 'max' or None, but is {pooling!r}.")


def pool(vectors: np.ndarray, pooling: str | None) -> np.ndarray:
    if pooling is None:
        return vectors.copy()  # a view would keep its whole batch alive
    if not vectors.shape[-2]:
        return vectors.sum(-2)
    return vectors.mean(-2) if pooling == "mean" else vectors.max(-2)
