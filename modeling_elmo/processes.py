"""What the processes of one run must agree on. With a single process, all of this comes to nothing."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list, gather

from .errors import ElmoError


def launched_processes() -> int:
    """How many the launcher has started, whether or not they have joined each other."""
    if "LOCAL_RANK" in os.environ:
        return int(os.environ.get("WORLD_SIZE", "1"))
    return 1


@contextmanager
def main_process_only() -> Iterator[bool]:
    """Gives whether this is the main process, and waits for that one to finish the block. Its bad input stops all."""
    if PartialState().num_processes == 1:
        yield True
        return
    message = None
    try:
        yield PartialState().is_main_process
    except ElmoError as error:
        message = str(error)
    (message,) = broadcast_object_list([message])
    if message is not None:
        raise ElmoError(message)


def from_every_process(*values: float) -> torch.Tensor:
    """(processes, values), on the CPU."""
    mine = torch.tensor([values], dtype=torch.float32)
    state = PartialState()
    if state.num_processes == 1:
        return mine
    return gather(mine.to(state.device)).cpu()


def leave_process_group() -> None:
    """Stop Gloo's threads. One that frees a tensor while Python exits aborts its process, and so the whole launch."""
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        gc.collect()  # since a finished Trainer's model keeps the group alive
        PartialState().destroy_process_group()
