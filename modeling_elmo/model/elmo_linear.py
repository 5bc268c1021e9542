"""Matrix multiplication, which is where ELMo's time goes.

On a CPU, float32 goes to the compiled kernel. Without that, and in bfloat16, large multiplications go to oneDNN: torch
ships it, but by itself would use MKL, which on some AMD processors runs at under half the rate.

The kernel belongs to the package. The copy of this code that a saved folder carries never uses it, since the two may
be of different versions.
"""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import initialization as init

from .elmo_private_torch import (
    has_hooks,
    is_being_traced,
    is_being_transformed,
    onednn_linear,
    onednn_multiplies,
    onednn_pack,
)

_PACKAGE = "modeling_elmo"
_kernels = import_module(f"{_PACKAGE}.kernel") if __package__ == f"{_PACKAGE}.model" else None

Multiplication = Callable[[Tensor], Tensor]  # by a weight that is bound already

_MIN_MULTIPLICATIONS = 1 << 18  # below this, oneDNN's cost per call outweighs its rate
_MIN_WEIGHTS_TO_PACK = _MIN_MULTIPLICATIONS // 4  # a packed weight always goes to oneDNN, even for a few rows
_MAX_EXACT_ROWS = 32  # up to here, spare rows would be a large share of the work
_MIN_ROW_STEP = 8
_ROW_STEPS_PER_POWER = 16


def kernel_for(*tensors: Tensor) -> Any:
    """The kernel, if it may compute with these tensors: plain ones, in float32 on the CPU, that torch need not see."""
    if torch.compiler.is_compiling() or torch.is_autocast_enabled("cpu"):
        return None
    for tensor in tensors:
        if type(tensor) not in (Tensor, nn.Parameter) or tensor.dtype != torch.float32 or not tensor.is_cpu:
            return None
    if is_being_traced() or is_being_transformed():
        return None
    return _kernels and _kernels.chosen_kernel()


def drop_threads_after_fork() -> None:
    """As in the package's forking.py. The carried code leaves a fork to its user, as any other model does."""
    if _kernels and not torch.compiler.is_compiling():
        _kernels.drop_threads_after_fork()


def suits_onednn(weight: Tensor) -> bool:
    return weight.is_cpu and bool(torch.backends.mkldnn.enabled) and onednn_multiplies(weight.dtype)


def round_up_rows(rows: int) -> int:
    """A number of rows that is about 4% higher, and one of few.

    Each new shape costs oneDNN milliseconds, and half a megabyte that it never gives back.
    """
    if rows <= _MAX_EXACT_ROWS:
        return rows
    next_power_of_two = 1 << rows.bit_length()
    step = max(_MIN_ROW_STEP, next_power_of_two // _ROW_STEPS_PER_POWER)
    return (rows + step - 1) // step * step


def multiply(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """inputs · weightᵀ + bias, where no gradient is needed."""
    if not weight.is_mkldnn and (kernel := kernel_for(inputs, weight)):
        return kernel.multiply(inputs, weight, bias)
    rows = inputs.shape[0]
    is_large = rows * weight.numel() >= _MIN_MULTIPLICATIONS
    if not (weight.is_mkldnn or (is_large and suits_onednn(weight))):
        return F.linear(inputs, weight, bias)
    if spare := round_up_rows(rows) - rows:
        return onednn_linear(F.pad(inputs, (0, 0, 0, spare)), weight, bias)[:rows]
    return onednn_linear(inputs, weight, bias)


def multiplication_for(*tensors: Tensor) -> Callable[..., Tensor]:
    """`multiply` for tensors like these, with the kernel chosen once for many calls."""
    kernel = kernel_for(*tensors)
    return kernel.multiply if kernel else multiply


def pack(weight: Tensor) -> Tensor:
    """The weight in the layout that `multiply` reads fastest. This costs about one copy of it."""
    if not weight.is_cpu or kernel_for(weight):
        return weight
    if weight.numel() >= _MIN_WEIGHTS_TO_PACK and suits_onednn(weight):
        return onednn_pack(weight)
    return weight.contiguous()


def compute_dtype(tensor: Tensor) -> torch.dtype:
    """The type in which this tensor is multiplied: autocast's, where that is on."""
    device = tensor.device.type
    if torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device) and tensor.dtype != torch.float64:
        return torch.get_autocast_dtype(device)
    return tensor.dtype


def transposed_product(left: Tensor, right: Tensor) -> Tensor:
    """leftᵀ · right, which sums over their rows."""
    return multiply(left.T, right.T)


class _Multiply(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None, times: Callable[..., Tensor]) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        ctx.times = times
        return times(inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = ctx.saved_tensors
        for_inputs, for_weight, for_bias, _ = ctx.needs_input_grad
        d_bias = grad.sum(0) if for_bias else None
        if torch.is_grad_enabled():  # the gradient is itself to be differentiated
            return grad @ weight, grad.T @ inputs, d_bias, None
        grad = grad.contiguous()
        d_inputs = ctx.times(grad, weight.T) if for_inputs else None
        if not for_weight:
            return d_inputs, None, d_bias, None
        # oneDNN copies a transposed first factor, and autograd a transposed result: copy the least.
        if grad.numel() <= inputs.numel() + weight.numel():
            return d_inputs, ctx.times(grad.T, inputs.T), d_bias, None
        return d_inputs, ctx.times(inputs.T, grad.T).T, d_bias, None


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`, by the faster library."""
    times = multiplication_for(inputs, weight)
    if inputs.dim() != 2 or (times is multiply and (torch.compiler.is_compiling() or not suits_onednn(weight))):
        return F.linear(inputs, weight, bias)
    if torch.is_autocast_enabled("cpu"):
        dtype = compute_dtype(weight)
        inputs = inputs.to(dtype)
        weight = weight.to(dtype)
        bias = None if bias is None else bias.to(dtype)
    if torch.is_grad_enabled():
        return _Multiply.apply(inputs, weight, bias, times)
    return times(inputs, weight, bias)


class Linear(nn.Linear):
    """`nn.Linear` by the faster library, which knows its own first values.

    Args:
        biases: The first bias of each equal part of the output, such as an LSTM's gates; empty for no bias.
        scale: The weights start normal, with variance scale² / in_features.
    """

    def __init__(
        self, in_features: int, out_features: int, *, biases: Sequence[float] = (0,), scale: float = 1
    ) -> None:
        self.biases = biases
        self.scale = scale
        super().__init__(in_features, out_features, bias=bool(biases))

    def reset_parameters(self) -> None:
        init.normal_(self.weight, std=self.scale * self.in_features**-0.5)
        if self.biases:
            init.copy_(self.bias, torch.tensor(self.biases).repeat_interleave(self.out_features // len(self.biases)))

    @torch.no_grad()
    def draw_weight(self, generator: torch.Generator) -> None:
        """The first weight again, from this generator and not from the global one."""
        self.weight.copy_(torch.randn(self.weight.shape, generator=generator) * self.scale * self.in_features**-0.5)

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def is_bare(layer: nn.Module) -> bool:
    """Whether a layer's weight may be used in place of calling it: no adapter has wrapped it, and it has no hooks."""
    return type(layer) is Linear and not has_hooks(layer)


def weight_and_bias(layer: nn.Module, like: Tensor) -> tuple[Tensor, Tensor | None]:
    """The map that a layer computes, with gradients, even if an adapter such as LoRA has wrapped it."""
    if type(layer) is Linear:
        return layer.weight, layer.bias
    size: Any = layer.in_features
    images = layer(torch.eye(size + 1, size, dtype=like.dtype, device=like.device))  # the last row is zero
    return (images[:-1] - images[-1]).T, images[-1]
