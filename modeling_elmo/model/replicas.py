"""The copies of a model that `nn.DataParallel` makes at each step. Trainer uses it on several GPUs in one process.

A replica has no `parameters()`: its weights are plain attributes, since they are computed from the model's.
"""

from collections.abc import Iterator

from torch import Tensor, nn


def weights_of(module: nn.Module) -> Iterator[Tensor]:
    """What `parameters()` gives, and its like for a replica."""
    for part in module.modules():
        yield from part.parameters(recurse=False)
        yield from (value for value in vars(part).values() if isinstance(value, Tensor))


def is_replica(model: nn.Module) -> bool:
    return next(model.parameters(), None) is None
