"""Every private part of torch that the model uses, each with the public code that stands in for it.

No release can fix the code in a published checkpoint. So when a later torch drops or changes one of these, the model
must get slower, and not stop. Nothing here is called on import.
"""

import platform
from collections.abc import Callable
from functools import cache, wraps
from operator import attrgetter
from typing import Any, TypeVar, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

Function = TypeVar("Function", bound=Callable[..., Any])

# Not `Exception`, which would catch the signal with which gradient checkpointing stops a recomputation.
PRIVATE_CALL_ERRORS = (AssertionError, AttributeError, LookupError, RuntimeError, TypeError, ValueError)

_PACKED_FOR_ROWS = 64  # the number of input rows for which oneDNN chooses a weight's layout
_HOOK_KINDS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
_OWN_HOOKS = attrgetter(*_HOOK_KINDS)
_GLOBAL_HOOKS = attrgetter(*(f"_global{kind}" for kind in _HOOK_KINDS))


def _or_else(public: Callable[..., Any]) -> Callable[[Function], Function]:
    """If the decorated function fails, call `public`. An error in the arguments is then raised by that."""

    def decorate(private: Function) -> Function:
        @wraps(private)
        def call(*arguments: Any) -> Any:
            try:
                return private(*arguments)
            except PRIVATE_CALL_ERRORS:
                return public(*arguments)

        return cast(Function, call)

    return decorate


@cache
@_or_else(lambda dtype: False)
def onednn_multiplies(dtype: torch.dtype) -> bool:
    """Whether oneDNN's operators are there, and give the right result in this type."""
    if platform.machine().lower() not in ("x86_64", "amd64") or dtype not in (torch.float32, torch.bfloat16):
        return False
    if dtype == torch.bfloat16 and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        return False
    with torch.no_grad(), torch.autocast("cpu", enabled=False):
        weight = torch.arange(6, dtype=dtype, device="cpu").view(3, 2)
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, _PACKED_FOR_ROWS)
        result = torch.ops.mkldnn._linear_pointwise.default(weight, packed, None, "none", [], "")
        return torch.equal(result, weight @ weight.T)


@_or_else(lambda inputs, weight, bias: F.linear(inputs, weight.to_dense(), bias))
def onednn_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise.default(inputs, weight, bias, "none", [], "")


@_or_else(Tensor.contiguous)
def onednn_pack(weight: Tensor) -> Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), _PACKED_FOR_ROWS)


@_or_else(lambda grad, result, out: out.copy_(grad * result * (1 - result)))
def sigmoid_backward(grad: Tensor, result: Tensor, out: Tensor) -> Tensor:
    """Write into `out` the gradient of a sigmoid's input, from its result and the gradient of that."""
    return torch.ops.aten.sigmoid_backward(grad, result, grad_input=out)


@_or_else(lambda grad, result, out: out.copy_(grad * (1 - result * result)))
def tanh_backward(grad: Tensor, result: Tensor, out: Tensor) -> Tensor:
    """The same for tanh."""
    return torch.ops.aten.tanh_backward(grad, result, grad_input=out)


@_or_else(lambda grad, result, bound: grad * (result.abs() < bound))
def clip_backward(grad: Tensor, result: Tensor, bound: float) -> Tensor:
    return torch.ops.aten.hardtanh_backward(grad, result, -bound, bound)


@_or_else(lambda tensor: object())
def version_of(tensor: Tensor) -> object:
    """Something that changes when the tensor is written to. If torch won't say, it is new at every call."""
    return tensor._version


@_or_else(lambda module: True)
def has_hooks(module: nn.Module) -> bool:
    """Whether the module must really be called, for a hook to see it. If torch won't say, it must."""
    return any(_OWN_HOOKS(module)) or any(_GLOBAL_HOOKS(torch.nn.modules.module))


@_or_else(lambda: False)
def is_being_traced() -> bool:
    """By `torch.export`, or by `torch.jit`, which is on its way out."""
    return torch.compiler.is_exporting() or torch.jit.is_tracing()


@_or_else(lambda: False)
def is_being_transformed() -> bool:
    """By `torch.func`, whose tensors look plain but have no memory of their own."""
    return torch._C._are_functorch_transforms_active()
