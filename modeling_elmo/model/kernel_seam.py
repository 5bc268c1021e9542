"""Where the compiled kernel joins the model. Everything that it does, the files here can also do in torch.

The kernel belongs to the package. The copy of this code that a saved folder carries never uses it, since the two may
be of different ages.
"""

from importlib import import_module
from typing import Any

import torch
from torch import Tensor, nn

from .private_torch import is_being_traced, is_being_transformed

_PACKAGE = "modeling_elmo"
_kernels = import_module(f"{_PACKAGE}.kernel") if __package__ == f"{_PACKAGE}.model" else None


def current_kernel() -> Any:
    """The package's `Kernel`, or None if it is missing or turned off."""
    return _kernels and _kernels.chosen_kernel()


def kernel_for(*tensors: Tensor) -> Any:
    """The kernel, if it may compute with these tensors: plain ones, in float32 on the CPU, that torch need not see."""
    if torch.compiler.is_compiling() or torch.is_autocast_enabled("cpu"):
        return None
    for tensor in tensors:
        if type(tensor) not in (Tensor, nn.Parameter) or tensor.dtype != torch.float32 or not tensor.is_cpu:
            return None
    return None if is_being_traced() or is_being_transformed() else current_kernel()
