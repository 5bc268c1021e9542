"""The compiled kernel: float32 and int8 on a CPU. `model/elmo_linear.py` is how the model finds it.

`instructions` and `panels` serve the engine, without torch. The other modules are for tensors.

The C is in `c/`, whose `kernel.h` lists its files. It is built with the package, if it can be.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING

from ..errors import ElmoError
from ..forking import drop_threads_after_fork as drop_threads_after_fork
from .extension import failure
from .instructions import InstructionSet, instruction_sets

if TYPE_CHECKING:
    from .calls import Kernel

SETTING = "ELMO_KERNEL"

wants_bfloat16 = ContextVar("wants_bfloat16", default=False)


@cache
def chosen_set() -> InstructionSet | None:
    """The instruction set that the setting names, or else the fastest. None leaves all to torch."""
    sets = {found.name: found for found in instruction_sets()}
    name = os.environ.get(SETTING, "").strip().lower()
    if not name:
        return next(iter(sets.values()), None)
    if name != "off" and name not in sets:
        choices = f"this processor has {', '.join(sets)}" if sets else f"torch must do its work ({failure})"
        raise ElmoError(f"{SETTING} is {name!r}, but {choices}. Unset it, or set it to off.")
    return sets.get(name)


def fastest_set() -> InstructionSet:
    """For an engine that exists already, as one from a pickle does."""
    if found := chosen_set() or next(iter(instruction_sets()), None):
        return found
    raise ElmoError("This needs the compiled kernel, which was not built here. Load the model from its folder.")


def chosen_kernel() -> "Kernel | None":
    """The kernel for torch's tensors."""
    chosen = chosen_set()
    return chosen and _kernel_of(chosen)


@cache
def _kernel_of(chosen: InstructionSet) -> "Kernel":
    from .calls import Kernel

    return Kernel(chosen)


def kernel_has_bfloat16() -> bool:
    chosen = chosen_set()
    return chosen is not None and chosen.has_bfloat16


@contextmanager
def kernel_in_bfloat16(enabled: bool = True) -> Iterator[None]:
    """Let the kernel round the factors of its multiplications, if it can. Sums and all tensors stay in float32."""
    before = wants_bfloat16.set(enabled)
    try:
        yield
    finally:
        wants_bfloat16.reset(before)


def describe_kernel() -> str:
    if chosen := chosen_set():
        return f"compiled kernel ({chosen.name})"
    if instruction_sets():
        return f"torch ({SETTING}=off)"
    return f"torch ({failure})"
