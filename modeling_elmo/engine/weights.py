"""A model's arrays by name. Each is checked as it is taken, so a folder that contradicts itself never reaches C."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..errors import check_weight

_FLOAT16_EXPONENT = 0x7C00  # all of whose bits are set in NaN and infinity


class WeightsError(ValueError):
    """Its message is the name of the weight at fault."""


class Weights:
    """
    Args:
        entries: For each name its array, or what `read` makes that from.
    """

    def __init__(self, entries: Mapping[str, Any], read: Callable[[Any], np.ndarray] = np.asarray) -> None:
        self._entries = dict(entries)
        self._read = read

    def stored(self, name: str, *shape: int, kind: str = "f") -> np.ndarray:
        """In the type that it has: a float of any width or, for the kinds "i" and "u", an integer."""
        array = self._read(self._entries.pop(name)) if name in self._entries else None
        if array is None or array.shape != shape or array.dtype.kind != kind:
            raise WeightsError(name)
        if kind == "f":
            check_weight(name, _is_finite(array))
        return array

    def floats(self, name: str, *shape: int) -> np.ndarray:
        return self.stored(name, *shape).astype(np.float32)

    def check_all_taken(self) -> None:
        if self._entries:
            raise WeightsError(min(self._entries))


def _is_finite(array: np.ndarray) -> bool:
    if array.dtype == np.float16:  # for which NumPy's own test is several times as slow
        return bool((array.view(np.uint16) & _FLOAT16_EXPONENT).max(initial=0) < _FLOAT16_EXPONENT)
    return bool(np.isfinite(array).all())
