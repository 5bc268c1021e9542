"""OpenMP's threads don't survive a fork, and a child such as a worker of `datasets.map` would wait for them forever.

So a forked child computes on one thread, from the time that it first uses a model. Any other child is left alone.
"""

import os
import sys
from dataclasses import dataclass


@dataclass
class _Process:
    is_forked: bool = False
    has_stale_torch_threads: bool = False


_process = _Process()


def _note_fork() -> None:
    _process.is_forked = True
    _process.has_stale_torch_threads = True


def is_forked() -> bool:
    return _process.is_forked


def drop_threads_after_fork() -> None:
    """Call this before computing with torch, or with as many threads as it has."""
    if _process.has_stale_torch_threads and (torch := sys.modules.get("torch")):
        torch.set_num_threads(1)
        _process.has_stale_torch_threads = False


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
