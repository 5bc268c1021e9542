"""The compiled kernel: float32 and int8 on a CPU. `model/kernel_seam.py` is how the model finds it.

The C is in `c/`, whose `kernel.h` lists its files. It is built with the package, if it can be.
"""

import os
from functools import cache

from ..errors import ElmoError
from .calls import Kernel, instruction_sets

SETTING = "ELMO_KERNEL"


@cache
def chosen_kernel() -> Kernel | None:
    """The kernel for the instruction set that the setting names, or else the fastest. None leaves all to torch."""
    kernels = {found.name: Kernel(found) for found in instruction_sets()}
    name = os.environ.get(SETTING, "").strip().lower()
    if not name:
        return next(iter(kernels.values()), None)
    if name != "off" and name not in kernels:
        choices = f"this processor has {', '.join(kernels)}" if kernels else "the compiled kernel was not built"
        raise ElmoError(f"{SETTING} is {name!r}, but {choices}. Unset it, or set it to off.")
    return kernels.get(name)


def describe_kernel() -> str:
    if kernel := chosen_kernel():
        return f"compiled kernel ({kernel.instruction_set.name})"
    if instruction_sets():
        return f"torch ({SETTING}=off)"
    return "torch (no compiled kernel: install again where there is a C compiler with OpenMP)"
