"""Fix a model's weights for inference, in the form that multiplies fastest."""

import torch
from torch import Tensor, nn

from ..errors import ElmoError
from ..model.linear import Linear, multiply, pack

PRECISIONS = ("float32", "bfloat16", "float16")


class PackedLinear(nn.Module):
    """A linear layer whose weight is laid out once, where `Linear`'s is at every product."""

    def __init__(self, layer: Linear) -> None:
        super().__init__()
        self.in_features, self.packed, self.bias = layer.in_features, pack(layer.weight), layer.bias

    def forward(self, inputs: Tensor) -> Tensor:
        return multiply(inputs, self.packed, self.bias)


def fix_weights(model: nn.Module, device: torch.device, precision: str) -> None:
    """Change the model in place. It can no longer be trained or saved."""
    if precision not in PRECISIONS:
        raise ElmoError(f"precision must be one of {', '.join(PRECISIONS)}, but is {precision!r}.")
    model.eval().requires_grad_(False).to(device, getattr(torch, precision))
    if device.type != "cpu":
        return
    for parent in list(model.modules()):
        for name, layer in parent.named_children():
            if type(layer) is Linear:
                setattr(parent, name, PackedLinear(layer))
