"""A gain on a new head's learning rate, so that it learns at a rate that is meant for fine-tuning BERT.

Trainer gives all weights one rate, and builds the optimiser itself. So the gain is applied by torch's step hooks:
Adam's update to the head is multiplied by it, which is exactly what a parameter group with a higher rate would do. The
model itself stays ordinary, with no parameter, buffer or scale of its own.
"""

from functools import cache
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import torch
from torch import Tensor
from torch.optim import Adam, AdamW, Optimizer
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook

HEAD_GAIN = 64.0  # takes Trainer's default of 5e-5 to 3.2e-3
MAX_GAINED_RATE = 3.2e-3  # the gain raises no rate past this, and leaves a higher one as it is

_models: WeakSet[Any] = WeakSet()
_steps_under_way: WeakKeyDictionary[Optimizer, list[tuple[Tensor, Tensor, float]]] = WeakKeyDictionary()


def apply_head_gain(model: Any) -> None:
    """From now on, for as long as the model lives, and as its `config.head_gain` says."""
    _register_hooks()
    _models.add(model)


@cache
def _register_hooks() -> None:
    register_optimizer_step_pre_hook(_remember_weights)
    register_optimizer_step_post_hook(_amplify_updates)


def _remember_weights(optimizer: Optimizer, *_: Any) -> None:
    if not isinstance(optimizer, Adam | AdamW):
        return
    gains = {weight: model.config.head_gain or 1 for model in _models for weight in model.head_parameters()}
    remembered = []
    for group in optimizer.param_groups:
        peak_rate = float(group.get("initial_lr", group["lr"]))
        for weight in group["params"]:
            if weight in gains and weight.grad is not None and 0 < peak_rate < MAX_GAINED_RATE:
                gain = min(gains[weight], MAX_GAINED_RATE / peak_rate)
                remembered.append((weight, weight.detach().clone(), gain))
    _steps_under_way[optimizer] = remembered


@torch.no_grad()
def _amplify_updates(optimizer: Optimizer, *_: Any) -> None:
    for weight, before, gain in _steps_under_way.pop(optimizer, ()):
        weight.add_(weight - before, alpha=gain - 1)
