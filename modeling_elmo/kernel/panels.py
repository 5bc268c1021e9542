"""A weight that never changes, in the layout that the kernel reads."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import fastest_set
from .instructions import InstructionSet

_CACHE_LINE = 64  # bytes. A vector that crosses two is slower to read and to write.
_BLOCK_DEPTH = 256  # as in c/kernel.h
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
        arrays: The panels, in float32 or float16, or with two bfloat16s in each int32; or int8's, and their scales.
    """

    instruction_set: InstructionSet
    shape: tuple[int, ...]
    precision: str
    arrays: Any

    @staticmethod
    def of(weight: np.ndarray, precision: str = "float32") -> "Panels":
        """From (outputs, inputs). Float16 is used only where it loses nothing, and then gives float32's very bits."""
        chosen = fastest_set()
        if precision == "int8":
            return Panels(chosen, weight.shape, precision, _in_integers(weight.astype(np.float32), chosen))
        if precision == "bfloat16" and chosen.has_bfloat16:
            return Panels(chosen, weight.shape, precision, _by_panel(_in_bfloat16_pairs(weight), chosen.panel_width))
        dtype = np.float16 if chosen.has_float16 and _fits_float16(weight) else np.float32
        return Panels(chosen, weight.shape, "float32", _by_panel(weight.astype(dtype, copy=False), chosen.panel_width))

    def machine(self) -> tuple[str, int, bool]:
        return self.instruction_set.machine(self.precision == "bfloat16")

    def __reduce__(self) -> tuple[Any, ...]:
        """As a plain matrix, since another processor has another layout."""
        outputs, inputs = self.shape
        if self.precision == "int8":
            lanes, scales = self.arrays
            chosen = self.instruction_set
            integers = _as_rows(lanes).view(_integer_type(chosen)).astype(np.float32) - chosen.weight_zero
            rows = integers * scales.reshape(-1, 1)
        elif self.precision == "bfloat16":
            halves = _as_rows(self.arrays).view(np.uint16)[:, _paired_order(inputs).argsort()]
            rows = (halves.astype(np.uint32) << 16).view(np.float32)
        else:
            rows = _as_rows(self.arrays)
        return Panels.of, (rows[:outputs, :inputs], self.precision)


def _paired_order(inputs: int) -> np.ndarray:
    """As `round_in_pairs` in c/routines.h leaves them: the two halves of each block of inputs are interleaved."""
    padded = np.arange(inputs + inputs % 2)
    blocks = np.split(padded, range(_BLOCK_DEPTH, len(padded), _BLOCK_DEPTH))
    return np.concatenate([block.reshape(2, -1).T.ravel() for block in blocks])


def _in_bfloat16_pairs(weight: np.ndarray) -> np.ndarray:
    padded = np.pad(weight.astype(np.float32), ((0, 0), (0, weight.shape[1] % 2)))
    rounded = (np.where(np.isnan(padded), np.float32(np.nan), padded).view(np.uint32) + 0x8000) >> 16
    return rounded.astype(np.uint16).take(_paired_order(weight.shape[1]), axis=1).view(np.int32)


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
