"""The plain back end, which the others extend: a floating-point type, with weights that are laid out once."""

from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor, nn

from ..model.linear import is_bare, multiply, pack
from ..model.token_encoder import CharacterCnn


class PackedLinear(nn.Module):
    """A linear layer whose weight is laid out once, where `Linear`'s is at every call."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__()
        self.in_features, self.packed, self.bias = weight.shape[1], pack(weight), bias

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.dim() > 2:
            return self(inputs.flatten(0, -2)).unflatten(0, inputs.shape[:-1])
        return multiply(inputs, self.packed, self.bias)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"packed": self.packed.to_dense()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"packed": pack(state["packed"])})


class Backend:
    """How a model is made ready for inference.

    Attributes:
        dtype: Of the weights and of what flows between the layers.
    """

    def __init__(self, dtype: torch.dtype) -> None:
        self.dtype = dtype

    def prepare(self, model: nn.Module, device: torch.device) -> None:
        """Change the model in place. It can no longer be trained or saved."""
        model.eval().requires_grad_(False).to(device, self.dtype)
        if device.type != "cpu":
            return
        for parent in list(model.modules()):
            if isinstance(parent, CharacterCnn):
                parent.fixed_kernel, parent.fixed_terms = PackedLinear(parent.kernel()), PackedLinear(parent.terms())
            for name, layer in parent.named_children():
                if is_bare(layer):
                    setattr(parent, name, self.fixed_linear(layer))

    def fixed_linear(self, layer: Any) -> nn.Module:
        """What takes the place of a `Linear` on the CPU."""
        return PackedLinear(layer.weight, layer.bias)

    def running(self, device: torch.device) -> AbstractContextManager[Any]:
        """Keeps the caller's autocast out."""
        return torch.autocast(device.type, enabled=False)
