"""The time loop on an accelerator: a layer's LSTMs side by side, in chunks of steps that a CUDA graph can replay.

Tensors are (LSTMs, slots, features), in the padded slots of `Chunks`. The weights are W, b, U and, with a projection,
V of `elmo_recurrence`, each with that first axis too.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from .elmo_graphs import Replayable, Tensors
from .elmo_packing import Chunks
from .elmo_recurrence import Clips, clip_, step_back, step_forward_, through_clip


def run_stacked(
    inputs: Tensor, hidden: Tensor, cell: Tensor, weights: Sequence[Tensor], chunks: Chunks, clips: Clips
) -> tuple[Tensor, Tensor, Tensor]:
    """The outputs in the packing's own slots, and each row's last hidden state and cell."""
    running = len(chunks.last_places)
    start = [_with_rows(part[:, :running], chunks.chunks[0].rows) for part in (hidden, cell)]
    tensors = (inputs, *start, *weights)
    keeps_tape = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)
    outputs, last_cell = _StackedRecurrence.apply(chunks, clips, keeps_tape, *tensors)
    return (
        outputs.index_select(1, chunks.places),
        torch.cat([outputs.index_select(1, chunks.last_places), hidden[:, running:]], dim=1),
        torch.cat([last_cell[:, :running], cell[:, running:]], dim=1),
    )


def _with_rows(state: Tensor, rows: int) -> Tensor:
    """Padded with zeros."""
    return state if state.shape[1] == rows else F.pad(state, (0, 0, 0, rows - state.shape[1]))


def _forward_chunk(
    inputs: Tensor, is_padding: Tensor, hidden: Tensor, cell: Tensor, *weights: Tensor, clips: Clips, keeps_tape: bool
) -> Tensors:
    """The outputs, and the last cell; or for the tape, all the cells and the gates."""
    w, b, u, *projection = weights
    gates = torch.baddbmm(b[:, None], inputs, w.mT).to(cell.dtype)
    # With i = 0 and f = 1, a row that has ended keeps its cell, and passes that cell's gradient back as it is.
    input_sums, forget_sums, _, _ = gates.chunk(4, dim=2)
    input_sums.masked_fill_(is_padding[:, None], -torch.inf)
    forget_sums.masked_fill_(is_padding[:, None], torch.inf)

    hiddens = []
    cells = []
    for step in gates.split(hidden.shape[1], dim=1):
        cell, _, gated = step_forward_(step.add_(torch.bmm(hidden, u.mT)), cell, clips.cell)
        hidden = gated.to(hidden.dtype)
        for v in projection:
            hidden = clip_(torch.bmm(hidden, v.mT), clips.projection)
        hiddens.append(hidden)
        cells.append(cell)
    if keeps_tape:
        return torch.cat(hiddens, dim=1), torch.cat(cells, dim=1), gates
    return torch.cat(hiddens, dim=1), cell


def _backward_chunk(
    d_outputs: Tensor,
    d_hidden: Tensor,
    d_cell: Tensor,
    first_cell: Tensor,
    hiddens: Tensor,
    cells: Tensor,
    gates: Tensor,
    u: Tensor,
    v: Tensor | None = None,
    *,
    clips: Clips,
) -> Tensors:
    """The gradients of the chunk's first state and of the gates' sums; and with V, the two factors of its gradient."""
    rows = first_cell.shape[1]
    squashed = cells.tanh()
    d_gates = torch.empty_like(gates, dtype=u.dtype)
    d_cell = d_cell.clone()
    d_projected = []
    for start in reversed(range(0, gates.shape[1], rows)):
        step = (slice(None), slice(start, start + rows))
        d_gated = d_outputs[step] + d_hidden
        if v is not None:
            d_projected.append(through_clip(d_gated, hiddens[step], clips.projection))
            d_gated = torch.bmm(d_projected[-1], v)
        old_cell = cells[:, start - rows : start] if start else first_cell
        d_gated = d_gated.to(cells.dtype)
        step_back(d_gated, d_cell, d_gates[step], gates[step], old_cell, cells[step], squashed[step], clips.cell)
        d_hidden = torch.bmm(d_gates[step], u)
    if v is None:
        return d_hidden, d_cell, d_gates
    gated = gates.chunk(4, dim=2)[3] * squashed
    return d_hidden, d_cell, d_gates, torch.cat(d_projected[::-1], dim=1), gated.to(v.dtype)


class _StackedRecurrence(torch.autograd.Function):
    """A chunk does only what the next one waits for. The weights' gradients are then one multiplication each."""

    @staticmethod
    def forward(
        ctx: Any,
        chunks: Chunks,
        clips: Clips,
        keeps_tape: bool,
        inputs: Tensor,
        hidden: Tensor,
        cell: Tensor,
        *weights: Tensor,
    ) -> tuple[Tensor, Tensor]:
        run = Replayable(_forward_chunk, weights, clips=clips, keeps_tape=keeps_tape)
        outputs = []
        last_cells = []
        tape: list[Tensor] = []
        for slots, rows, from_graph in chunks:
            last_cells.append(cell[:, rows:])
            hidden = hidden[:, :rows]
            cell = cell[:, :rows]
            results = run(inputs[:, slots], chunks.is_padding[slots], hidden, cell, from_graph=from_graph)
            if keeps_tape:
                tape += hidden, cell, *results
            outputs.append(results[0])
            hidden = results[0][:, -rows:]
            cell = results[1][:, -rows:]

        ctx.save_for_backward(inputs, *weights, *tape)
        ctx.weight_count = len(weights)
        ctx.chunks = chunks
        ctx.clips = clips
        return torch.cat(outputs, dim=1), torch.cat([cell, *reversed(last_cells)], dim=1)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_outputs: Tensor, d_last_cell: Tensor) -> tuple[Tensor | None, ...]:
        inputs, *saved = ctx.saved_tensors
        w, _, *recurrent_weights = saved[: ctx.weight_count]
        tape = saved[ctx.weight_count :]
        run = Replayable(_backward_chunk, recurrent_weights, clips=ctx.clips)

        d_hidden = d_outputs[:, :0]
        d_cell = d_last_cell[:, :0]
        by_chunk = []
        earlier_hiddens: list[Tensor] = []  # what each slot's step started from
        for slots, rows, from_graph in reversed(ctx.chunks.chunks):
            *tape, first_hidden, first_cell, hiddens, cells, gates = tape
            if d_cell.shape[1] < rows:
                d_cell = torch.cat([d_cell, d_last_cell[:, d_cell.shape[1] : rows]], dim=1)
            d_state = _with_rows(d_hidden, rows), d_cell
            results = run(d_outputs[:, slots], *d_state, first_cell, hiddens, cells, gates, from_graph=from_graph)
            d_hidden, d_cell, *for_weights = results
            by_chunk.append(for_weights)
            earlier_hiddens[:0] = first_hidden, hiddens[:, :-rows]

        d_gates, *of_projection = (torch.cat(parts, dim=1) for parts in zip(*by_chunk[::-1], strict=True))
        d_weights = [d_gates.mT @ inputs, d_gates.sum(1), d_gates.mT @ torch.cat(earlier_hiddens, dim=1)]
        if of_projection:
            d_projected, gated = of_projection
            d_weights.append(d_projected.mT @ gated)
        return None, None, None, d_gates @ w, d_hidden, d_cell, *d_weights
