"""What the C code is given: NumPy's views of tensors."""

import math

import numpy as np
import torch
from torch import Tensor

from . import wants_bfloat16
from .instructions import InstructionSet
from .panels import aligned_empty

_MIN_FOR_HUGE_PAGES = 1 << 20  # floats: the 4 MB from which NumPy asks for them


def machine_of(instruction_set: InstructionSet) -> tuple[str, int, bool]:
    return instruction_set.machine(wants_bfloat16.get())


def view_of(tensor: Tensor) -> np.ndarray:
    """The tensor's own memory, with its strides."""
    return tensor.numpy(force=True)


def array_of(tensor: Tensor) -> np.ndarray:
    """A contiguous tensor's own memory, or a copy of any other."""
    return view_of(tensor.contiguous())


def new_floats(*shape: int) -> Tensor:
    """Whatever torch's default type and device are.

    For a large array NumPy asks Linux for huge pages, which are much cheaper to fill for the first time.
    """
    count = math.prod(shape)
    if count < _MIN_FOR_HUGE_PAGES:
        return torch.empty(shape, dtype=torch.float32, device="cpu")
    return torch.from_numpy(aligned_empty(shape, np.float32))
