"""Each function fills arrays that its caller made. It raises TypeError or ValueError for any that doesn't fit."""

from collections.abc import Mapping
from typing import TypeAlias

from numpy import ndarray

_Machine: TypeAlias = tuple[str, int, bool]  # an instruction set, a number of threads, and whether to use bfloat16
# A matrix; or panels of any float; or int8's panels and their scales.
_Weight: TypeAlias = ndarray | tuple[ndarray, ndarray]
_Directions: TypeAlias = tuple[Mapping[str, _Weight | None], ...]  # by the names of `Direction` in c/kernel.h

def instruction_sets() -> list[tuple[str, int, int, int, int, bool, bool]]: ...
def forward_backward(
    weights: ndarray, lengths: ndarray, moves: ndarray, before: ndarray, after: ndarray, /
) -> None: ...
def multiply(
    machine: _Machine, inputs: ndarray, weight: _Weight, bias: ndarray | None, outputs: ndarray, /
) -> None: ...
def lstm(
    machine: _Machine, batch_sizes: ndarray, cell_clip: float, projection_clip: float, directions: _Directions, /
) -> None: ...
def lstm_backward(
    machine: _Machine, batch_sizes: ndarray, cell_clip: float, projection_clip: float, directions: _Directions, /
) -> None: ...
def convolve(
    machine: _Machine,
    groups: ndarray,
    characters: ndarray,
    table: ndarray,
    responses: ndarray,
    winners: ndarray | None,
    /,
) -> None: ...
def convolve_backward(
    machine: _Machine, groups: ndarray, characters: ndarray, d_table: ndarray, d_responses: ndarray, winners: ndarray, /
) -> None: ...
def max_marginals(
    machine: _Machine, scores: ndarray, lengths: ndarray, moves: ndarray, margin: float, marginals: ndarray, /
) -> None: ...
