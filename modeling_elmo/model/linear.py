"""Matrix products, which is where ELMo's time goes.

On a CPU, torch gives float32 products to MKL, which on AMD processors runs at under half the rate of
oneDNN. torch ships both, so large float32 products are sent to oneDNN here. On Intel processors MKL keeps
those whose weight fits in the cache: it is the faster there, most of all for the few rows of one time step.
"""

import platform
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import initialization as init

Product = Callable[[Tensor], Tensor]

_HAS_ONEDNN = (
    platform.machine().lower() in ("x86_64", "amd64")
    and torch.backends.mkldnn.is_available()
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)
_ONEDNN_TYPES = [torch.float32] if _HAS_ONEDNN else []
if _HAS_ONEDNN and torch.ops.mkldnn._is_mkldnn_bf16_supported():
    _ONEDNN_TYPES.append(torch.bfloat16)  # for its packed weights
_LEAST_MULTIPLICATIONS = 1 << 18  # below this, oneDNN's cost per call outweighs its rate
_IS_INTEL = torch.backends.mkl.is_available() and "Intel" in torch.cpu.get_capabilities().get("cpu_name", "")
_MOST_WEIGHTS_FOR_MKL = 1 << 20 if _IS_INTEL else 0


def _suits_mkl(weight: Tensor) -> bool:
    return weight.numel() <= _MOST_WEIGHTS_FOR_MKL and weight.is_cpu and weight.dtype == torch.float32


def suits_onednn(weight: Tensor) -> bool:
    usable = weight.is_cpu and weight.dtype in _ONEDNN_TYPES
    return usable and not _suits_mkl(weight) and bool(torch.backends.mkldnn.enabled)


def multiply(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """inputs · weightᵀ + bias, for 2-D inputs, where no gradient is needed."""
    rows = inputs.shape[0]
    if not (weight.is_mkldnn or (rows * weight.numel() >= _LEAST_MULTIPLICATIONS and suits_onednn(weight))):
        return F.linear(inputs, weight, bias)
    # Each new shape costs oneDNN milliseconds, and half a megabyte for good. So row counts are rounded up, by about 4%.
    spare = -rows % max(8, 1 << rows.bit_length() >> 4) if rows > 32 else 0
    if spare:
        return multiply(F.pad(inputs, (0, 0, 0, spare)), weight, bias)[:rows]
    return torch.ops.mkldnn._linear_pointwise.default(inputs, weight, bias, "none", [], "")


def pack(weight: Tensor) -> Tensor:
    """The weight in the layout that `multiply` reads fastest. This costs about one copy of it."""
    if _suits_mkl(weight):
        return weight.T.contiguous().T
    if weight.numel() >= _LEAST_MULTIPLICATIONS // 4 and suits_onednn(weight):
        return torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), 64)
    return weight.contiguous()


def product_dtype(tensor: Tensor) -> torch.dtype:
    """The type in which products with this tensor are computed: autocast's, where that is on."""
    device = tensor.device.type
    if torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device) and tensor.dtype != torch.float64:
        return torch.get_autocast_dtype(device)
    return tensor.dtype


def _outer_sum(left: Tensor, right: Tensor) -> Tensor:
    """leftᵀ · right. oneDNN copies a transposed first factor, and autograd a transposed result: copy the least."""
    if left.numel() <= right.numel() + left.shape[1] * right.shape[1]:
        return multiply(left.T, right.T)
    return multiply(right.T, left.T).T


class _Multiply(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        return multiply(inputs, weight, bias)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = ctx.saved_tensors
        grad = grad.contiguous()
        for_inputs, for_weight, for_bias = ctx.needs_input_grad
        return (
            multiply(grad, weight.T) if for_inputs else None,
            _outer_sum(grad, inputs) if for_weight else None,
            grad.sum(0) if for_bias else None,
        )


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`, by the faster library."""
    if inputs.dim() != 2 or torch.compiler.is_compiling() or not suits_onednn(weight):
        return F.linear(inputs, weight, bias)
    if torch.is_autocast_enabled("cpu"):
        dtype = product_dtype(weight)
        inputs, weight, bias = inputs.to(dtype), weight.to(dtype), None if bias is None else bias.to(dtype)
    return (_Multiply.apply if torch.is_grad_enabled() else multiply)(inputs, weight, bias)


class Linear(nn.Linear):
    """`nn.Linear` by the faster library, which knows its own first values.

    Args:
        biases: The first bias of each equal part of the output, such as an LSTM's gates; empty for no bias.
        gain: The weights start normal, with variance gain² / in_features.
    """

    def __init__(self, in_features: int, out_features: int, *, biases: Sequence[float] = (0,), gain: float = 1) -> None:
        self.biases, self.gain = biases, gain
        super().__init__(in_features, out_features, bias=bool(biases))

    def reset_parameters(self) -> None:
        init.normal_(self.weight, std=self.gain * self.in_features**-0.5)
        if self.biases:
            init.copy_(self.bias, torch.tensor(self.biases).repeat_interleave(self.out_features // len(self.biases)))

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def weight_and_bias(layer: nn.Module, like: Tensor) -> tuple[Tensor, Tensor | None]:
    """The map that a layer computes, with gradients, even if an adapter such as LoRA has wrapped it."""
    if type(layer) is Linear:
        return layer.weight, layer.bias
    size: Any = layer.in_features
    images = layer(torch.eye(size + 1, size, dtype=like.dtype, device=like.device))  # the last row is zero
    return (images[:-1] - images[-1]).T, images[-1]
