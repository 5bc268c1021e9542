"""The int8 back end: linear layers in 8-bit integers, which the compiled kernel multiplies."""

from typing import Any

import torch
from torch import Tensor, nn

from ..errors import ElmoError
from ..model.kernel_seam import current_kernel
from ..model.linear import Linear, Packed, multiply, pack
from .floats import Backend

_LARGEST = 127  # the integer that stands for a row's largest magnitude
_LEAST_MAGNITUDE = 1e-20  # so that a row of zeros has a scale too


class Int8Backend(Backend):
    def prepare(self, model: nn.Module, device: torch.device) -> None:
        if device.type != "cpu":
            raise ElmoError(f'precision="int8" runs on the CPU. On {device}, choose "float16" or "bfloat16".')
        super().prepare(model, device)

    def fixed_linear(self, layer: Any) -> nn.Module:
        return Int8Linear(layer)


def round_rows(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Whole numbers from -127 to 127, and a column with what 1 stands for in each row."""
    scales = rows.abs().amax(1, keepdim=True).clamp(min=_LEAST_MAGNITUDE) / _LARGEST
    return (rows / scales).round(), scales


class Int8Linear(nn.Module):
    """Each row of the weights, and each row of the input, has its own scale.

    So a sentence's rounding doesn't depend on its batch mates. Without the kernel, the same rounded numbers are
    multiplied in float32.
    """

    def __init__(self, layer: Linear) -> None:
        super().__init__()
        integers, self.scales = round_rows(layer.weight)
        self.integers, self.bias = integers.to(torch.int8), layer.bias
        self.packed = self._pack()

    def _pack(self) -> Packed:
        if kernel := current_kernel():
            return kernel.pack_int8(self.integers, self.scales[:, 0])
        return pack(self.integers * self.scales)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"packed": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.packed = self._pack()

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.dim() > 2:
            return self(inputs.flatten(0, -2)).unflatten(0, inputs.shape[:-1])
        if isinstance(self.packed, Tensor):  # the kernel rounds the inputs by itself
            inputs = torch.mul(*round_rows(inputs))
        return multiply(inputs, self.packed, self.bias)
