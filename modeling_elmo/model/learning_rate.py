"""A warning for a new head on a frozen biLM that is trained at a rate meant for BERT, and so learns almost nothing.

Scripts that were written for transformers never show the model their rate. The optimiser's first step does.
"""

import warnings
from functools import cache
from typing import Any
from weakref import WeakSet

from torch.optim import Optimizer
from torch.optim.optimizer import register_optimizer_step_pre_hook

_LEAST_RATE = 2e-4  # transformers' default is 5e-5, and the lowest of the recipes here is 4e-4

_untrained: WeakSet[Any] = WeakSet()


def watch_learning_rate(model: Any) -> None:
    """Check the rate of the first optimiser that takes a step with this model's weights."""
    _watch_optimizers()
    _untrained.add(model)


@cache  # so that there is one hook, however many models there are
def _watch_optimizers() -> None:
    register_optimizer_step_pre_hook(_check_rates)


def _check_rates(optimizer: Optimizer, *_: Any) -> None:
    for model in list(_untrained):
        weights = set(model.parameters())
        groups = [group for group in optimizer.param_groups if not weights.isdisjoint(group["params"])]
        if not groups:
            continue
        _untrained.discard(model)
        # A schedule starts low, and keeps its peak in the group.
        rate = max(float(group.get(key) or 0) for group in groups for key in ("lr", "initial_lr", "max_lr"))
        if 0 < rate < _LEAST_RATE and not any(weight.requires_grad for weight in model.elmo.parameters()):
            warnings.warn(
                f"The learning rate is {rate:g}, which suits fine-tuning BERT. Here the biLM is frozen and the head "
                "starts from nothing, so it will learn very little. Raise the rate, as with --learning_rate 1e-2 for "
                "a linear head, or 2e-3 for one with LSTMs.",
                stacklevel=1,
            )
