"""Fix a model's weights for inference, in the form that multiplies fastest."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from ..errors import ElmoError
from ..model.linear import Linear, multiply, pack
from ..model.token_encoder import CharacterCnn
from .int8 import Int8Linear

PRECISIONS = ("float32", "bfloat16", "float16", "int8")


class PackedLinear(nn.Module):
    """A linear layer whose weight is laid out once, where `Linear`'s is at every product."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__()
        self.in_features, self.packed, self.bias = weight.shape[1], pack(weight), bias

    def forward(self, inputs: Tensor) -> Tensor:
        return multiply(inputs, self.packed, self.bias)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"packed": self.packed.to_dense()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"packed": pack(state["packed"])})


@contextmanager
def computing_in(precision: str, device: torch.device) -> Iterator[Callable[..., Iterable[Any]]]:
    """Keep the caller's autocast out. Gives the `map` with which to run batches.

    Idle torch threads spin, which would starve int8's products in ONNX Runtime. So there torch gets one thread,
    and two batches run at once, so that one's products fill the cores that the other's cells leave free.
    """
    with ExitStack() as stack:
        stack.enter_context(torch.autocast(device.type, enabled=False))
        threads = torch.get_num_threads()
        if precision != "int8" or threads == 1:
            yield map
            return
        stack.callback(torch.set_num_threads, threads)
        torch.set_num_threads(1)
        pool = stack.enter_context(ThreadPoolExecutor(2))
        yield lambda run, batches: pool.map(run, batches) if len(batches) > 1 else map(run, batches)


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
        if isinstance(parent, CharacterCnn):
            parent.fixed_kernel = PackedLinear(parent.kernel())
        for name, layer in parent.named_children():
            if type(layer) is Linear:
                fixed = Int8Linear(layer) if precision == "int8" else PackedLinear(layer.weight, layer.bias)
                setattr(parent, name, fixed)
