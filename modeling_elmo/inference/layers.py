"""From a sentence's layers to the array that was asked for: a weighted sum of them, perhaps pooled over the words."""

from collections.abc import Iterable, Sequence
from numbers import Integral

import numpy as np
import torch
from torch import Tensor

from ..errors import ElmoError

Layers = str | int | Sequence[float]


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


def mix(layers: list[Tensor], weights: list[float] | None) -> Tensor:
    if weights is None:
        return torch.stack(layers).float()
    mixed = torch.zeros_like(layers[0], dtype=torch.float32)
    for weight, layer in zip(weights, layers, strict=True):
        if weight:
            mixed.add_(layer, alpha=weight)
    return mixed


def pool(vectors: np.ndarray, pooling: str | None) -> np.ndarray:
    if pooling is None:
        return vectors.copy()  # a view would keep its whole batch alive
    if not vectors.shape[-2]:
        return vectors.sum(-2)
    return vectors.mean(-2) if pooling == "mean" else vectors.max(-2)
