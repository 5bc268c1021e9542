"""A loop over time whose length stays free when it is exported."""

from collections.abc import Callable

import torch
from torch import Tensor

Tensors = tuple[Tensor, ...]


def scan(
    step: Callable[[Tensors, Tensors], tuple[Tensors, Tensor]], state: Tensors, inputs: Tensors
) -> tuple[Tensors, Tensor]:
    """Call `step` on the state and each input's next item. Gives the last state, and all the steps' outputs."""
    if torch.compiler.is_exporting():
        from torch._higher_order_ops import scan as scan_operator  # torch has no public loop that keeps its outputs

        def step_with_copy(state: Tensors, items: Tensors) -> tuple[Tensors, Tensor]:
            state, output = step(state, items)
            return state, output.clone()  # the operator refuses an output that is also the state

        return scan_operator(step_with_copy, tuple(part.contiguous().clone() for part in state), inputs)
    outputs = []
    for items in zip(*inputs, strict=True):
        state, output = step(state, items)
        outputs.append(output)
    return state, torch.stack(outputs)


def word_mask(lengths: Tensor, positions: int) -> Tensor:
    """(B, T), true at the first `lengths` places of each row."""
    return torch.arange(positions, device=lengths.device) < lengths[:, None]


def reverse(rows: Tensor, lengths: Tensor) -> Tensor:
    """(B, T, D) with each row's words in the opposite order. Padding stays last, where it reaches no word."""
    positions = rows.shape[1]
    places = torch.arange(positions, device=rows.device)
    mirrored = torch.where(word_mask(lengths, positions), lengths[:, None] - 1 - places, places)
    return rearrange(rows, mirrored)


def rearrange(rows: Tensor, places: Tensor) -> Tensor:
    """(B, T, D), where row b has the vectors at `places[b]` of the given row b."""
    starts = torch.arange(rows.shape[0], device=rows.device)[:, None] * rows.shape[1]
    return torch.nn.functional.embedding(starts + places, rows.flatten(0, 1))
