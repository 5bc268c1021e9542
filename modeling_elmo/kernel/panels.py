"""A weight that never changes, in the layout that the kernel reads."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import fastest_set
from .instructions import InstructionSet

_CACHE_LINE = 64  # bytes. A vector that crosses two is slower to read and to write.
_MIN_MAGNITUDE = 1e-20  # so that a row of zeros has a scale too


def aligned_empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.empty(size + _CACHE_LINE, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE
    return room[start : start + size].view(dtype).reshape(shape)


@dataclass(frozen=True)
class Panels:
    """Each panel has a few outputs' weights, input after input.

    Attributes:
        arrays: The panels, in float32 or float16; or int8's, and their scales.
    """

    instruction_set: InstructionSet
    shape: tuple[int, ...]
    arrays: Any

    @staticmethod
    def of(weight: np.ndarray, in_int8: bool = False) -> "Panels":
        """From (outputs, inputs). Float16 is used only where it loses nothing, and then gives float32's very bits."""
        chosen = fastest_set()
        if in_int8:
            return Panels(chosen, weight.shape, _in_integers(weight.astype(np.float32), chosen))
        dtype = np.float16 if chosen.has_float16 and _fits_float16(weight) else np.float32
        return Panels(chosen, weight.shape, _by_panel(weight.astype(dtype, copy=False), chosen.panel_width))

    def __reduce__(self) -> tuple[Any, ...]:
        """As a plain matrix, since another processor has another layout."""
        if not isinstance(self.arrays, tuple):
            return Panels.of, (_as_rows(self.arrays)[: self.shape[0]],)
        (lanes, scales), chosen = self.arrays, self.instruction_set
        integers = _as_rows(lanes).view(_integer_type(chosen)).astype(np.float32) - chosen.weight_zero
        return Panels.of, ((integers * scales.reshape(-1, 1))[: self.shape[0], : self.shape[1]], True)


def _fits_float16(weight: np.ndarray) -> bool:
    with np.errstate(over="ignore"):  # the first row alone rules out most, and at once
        return weight.dtype == np.float16 or all(
            (rows.astype(np.float16) == rows).all() for rows in (weight[:1], weight)
        )


def _integer_type(chosen: InstructionSet) -> Any:
    return np.int16 if chosen.integers_per_lane == 2 else np.uint8 if chosen.weight_zero else np.int8


def _in_integers(weight: np.ndarray, chosen: InstructionSet) -> tuple[np.ndarray, np.ndarray]:
    """Each output has its own scale. A weight that is not finite makes its scale so, and thereby its output."""
    scales = np.abs(weight).max(1, keepdims=True).clip(min=_MIN_MAGNITUDE) / chosen.largest_weight
    with np.errstate(invalid="ignore"):
        integers = np.pad(np.rint(weight / scales), ((0, 0), (0, -weight.shape[1] % chosen.integers_per_lane)))
        lanes = (integers + chosen.weight_zero).astype(_integer_type(chosen), order="C").view(np.int32)
    return _by_panel(lanes, chosen.panel_width), _by_panel(scales, chosen.panel_width)[:, 0]


def _by_panel(rows: np.ndarray, width: int) -> np.ndarray:
    """(panels, inputs, width), with zeros after the last row."""
    if spare := -len(rows) % width:
        rows = np.pad(rows, ((0, spare), (0, 0)))
    panels = aligned_empty((len(rows) // width, rows.shape[1], width), rows.dtype)
    panels[:] = rows.reshape(len(panels), width, rows.shape[1]).swapaxes(1, 2)
    return panels


def _as_rows(panels: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(panels.swapaxes(1, 2)).reshape(-1, panels.shape[1])
