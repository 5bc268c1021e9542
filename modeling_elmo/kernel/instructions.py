"""The instruction sets of this processor."""

import os
import sys
from typing import NamedTuple

from ..workers import thread_limit
from .extension import compiled

# More than 8 would wait for one another at each time step, on all but the largest models.
_MAX_THREADS = sys.maxsize if "OMP_NUM_THREADS" in os.environ else 8


class InstructionSet(NamedTuple):
    """As in c/kernel.h."""

    name: str
    panel_width: int
    integers_per_lane: int
    weight_zero: int
    largest_weight: int
    has_float16: bool
    has_bfloat16: bool

    def machine(self, wants_bfloat16: bool = False) -> tuple[str, int, bool]:
        """The first argument of the kernel's functions."""
        return self.name, min(thread_limit(), _MAX_THREADS), wants_bfloat16


def instruction_sets() -> list[InstructionSet]:
    """Those that this processor has, fastest first. There are none if the extension was not built."""
    return [InstructionSet(*found) for found in compiled.instruction_sets()] if compiled else []
