"""What the C code is given: an instruction set, NumPy's views of tensors, and weights in panels."""

import math
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

_LEAST_FOR_HUGE_PAGES = 1 << 20  # floats: the 4 MB from which NumPy asks for them
_CACHE_LINE = 64  # bytes. A vector that crosses two is slower to read and to write.

wants_bfloat16 = ContextVar("wants_bfloat16", default=False)


class InstructionSet(NamedTuple):
    """As in c/kernel.h."""

    name: str
    panel_width: int
    integers_per_lane: int
    weight_zero: int
    has_bfloat16: bool

    @property
    def machine(self) -> tuple[str, int, bool]:
        return self.name, torch.get_num_threads(), wants_bfloat16.get()


def view_of(tensor: Tensor) -> np.ndarray:
    """The tensor's own memory, with its strides."""
    return (tensor.detach() if tensor.requires_grad else tensor).numpy()


def array_of(tensor: Tensor) -> np.ndarray:
    """A contiguous tensor's own memory, or a copy of any other."""
    return view_of(tensor.contiguous())


def new_floats(*shape: int) -> Tensor:
    """Whatever torch's default type and device are.

    For a large array NumPy asks Linux for huge pages, which are much cheaper to fill for the first time.
    """
    count = math.prod(shape)
    if count < _LEAST_FOR_HUGE_PAGES:
        return torch.empty(shape, dtype=torch.float32, device="cpu")
    room = np.empty(count + _CACHE_LINE, dtype=np.float32)
    start = -room.ctypes.data % _CACHE_LINE // room.itemsize
    return torch.from_numpy(room[start : start + count].reshape(shape))


@dataclass(frozen=True)
class Panels:
    """A weight in the layout that the kernel reads: each panel has a few outputs' weights, input after input."""

    shape: torch.Size
    arrays: Any

    @classmethod
    def of_floats(cls, weight: Tensor, instruction_set: InstructionSet) -> Self:
        transposed = _by_panel(weight.detach(), instruction_set.panel_width).mT
        panels = new_floats(*transposed.shape).copy_(transposed)
        return cls(weight.shape, panels.numpy())

    @classmethod
    def of_integers(cls, integers: Tensor, scales: Tensor, instruction_set: InstructionSet) -> Self:
        """From (outputs, inputs) in int8, and what 1 stands for in each output's."""
        _, width, per_lane, zero, _ = instruction_set
        in_lanes = F.pad(integers.short(), (0, -integers.shape[1] % per_lane)) + zero
        lanes = in_lanes.to(torch.uint8 if per_lane == 4 else torch.int16).contiguous().view(torch.int32)
        return cls(integers.shape, (array_of(_by_panel(lanes, width).mT), array_of(_by_panel(scales, width))))

    def to_dense(self) -> Tensor:
        """The matrix that `of_floats` was given."""
        return torch.from_numpy(self.arrays).mT.flatten(0, 1)[: self.shape[0]].contiguous()


def _by_panel(rows: Tensor, width: int) -> Tensor:
    """(panels, width, ...), with zeros after the last row."""
    if spare := -len(rows) % width:
        rows = torch.cat([rows, rows.new_zeros(spare, *rows.shape[1:])])
    return rows.unflatten(0, (len(rows) // width, width))


def weight_array(weight: Tensor | Panels) -> Any:
    """A plain matrix is read where it lies, with any strides."""
    return weight.arrays if isinstance(weight, Panels) else view_of(weight)
