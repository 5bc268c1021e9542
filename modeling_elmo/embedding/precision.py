"""Fix a model's weights for inference, in the form that multiplies fastest."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from ..errors import ElmoError
from ..model.linear import Linear, multiply, pack
from .int8 import Int8Linear

PRECISIONS = ("float32", "bfloat16", "float16", "int8")


class PackedLinear(nn.Module):
    """A linear layer whose weight is laid out once, where `Linear`'s is at every product."""

    def __init__(self, layer: Linear) -> None:
        super().__init__()
        self.in_features, self.packed, self.bias = layer.in_features, pack(layer.weight), layer.bias

    def forward(self, inputs: Tensor) -> Tensor:
        return multiply(inputs, self.packed, self.bias)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"packed": self.packed.to_dense()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"packed": pack(state["packed"])})


@contextmanager
def computing_in(precision: str, device: torch.device) -> Iterator[None]:
    """Keep the caller's autocast out, and for int8 leave the cores to ONNX Runtime: idle torch threads spin."""
    threads = torch.get_num_threads()
    try:
        if precision == "int8":
            torch.set_num_threads(1)
        with torch.autocast(device.type, enabled=False):
            yield
    finally:
        if precision == "int8":
            torch.set_num_threads(threads)


def fix_weights(model: nn.Module, device: torch.device, precision: str) -> None:
    """Change the model in place. It can no longer be trained or saved."""
    if precision not in PRECISIONS:
        raise ElmoError(f"precision must be one of {', '.join(PRECISIONS)}, but is {precision!r}.")
    if precision == "int8" and device.type != "cpu":
        raise ElmoError(f'precision="int8" runs on the CPU. On {device}, choose "float16" or "bfloat16".')
    model.eval().requires_grad_(False).to(device, torch.float32 if precision == "int8" else getattr(torch, precision))
    if device.type != "cpu":
        return
    for parent in list(model.modules()):
        for name, layer in parent.named_children():
            if type(layer) is Linear:
                setattr(parent, name, Int8Linear(layer) if precision == "int8" else PackedLinear(layer))
