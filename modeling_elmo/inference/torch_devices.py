"""Where a torch model computes, in which type, and in which mode."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ..engine.weights import Weights
from ..errors import ElmoError
from ..forking import drop_threads_after_fork
from ..model.elmo_private_torch import has_hooks


def choose_device(device: str | torch.device | None) -> torch.device:
    """The device asked for, or else the accelerator if there is one."""
    if device is None:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.zeros(1, device=device).device
    except (RuntimeError, AssertionError) as error:
        raise ElmoError(f"Cannot use the device {device!r}: {str(error).splitlines()[0]}") from error


@contextmanager
def evaluating(model: torch.nn.Module) -> Iterator[None]:
    """Without dropout for a while, for a model that its owner may be training. Each part gets its own mode back."""
    drop_threads_after_fork()
    modes = {module: module.training for module in model.modules()}
    try:
        if any(modes.values()):
            model.eval()
        yield
    finally:
        for module, was_training in modes.items():
            if module.training != was_training:  # setting a module's attribute is slow
                module.training = was_training


def dtype_of(precision: str) -> torch.dtype:
    """Only the engine has int8. What it cannot run stays in float32."""
    return {"bfloat16": torch.bfloat16, "float16": torch.float16}.get(precision, torch.float32)


def without_autocast(device: torch.device) -> torch.autocast:
    """Keeps the caller's out."""
    drop_threads_after_fork()
    return torch.autocast(device.type, enabled=False)


def weights_for_engine(model: torch.nn.Module) -> Weights | None:
    """None if the model has more to it than its weights: a subclass's code, an adapter, or a hook."""
    for module in model.modules():
        if not type(module).__module__.startswith(("torch.nn.", "modeling_elmo.")) or has_hooks(module):
            return None
    arrays = {name: weight.cpu() for name, weight in model.state_dict().items()}
    return Weights(
        {name: (each.float() if each.is_floating_point() else each).numpy() for name, each in arrays.items()}
    )
