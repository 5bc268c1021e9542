"""The time loop of an LSTM with a projection and clips, and its gradient.

    i, f, g, o = σ, σ, tanh, σ of (W·xₜ + b + U·hₜ₋₁)
    cₜ = clip(f ⊙ cₜ₋₁ + i ⊙ g)
    hₜ = clip(V·(o ⊙ tanh cₜ))

Tensors are in `Packing`'s slot order. Gates and cells are at least float32, whatever the weights' type.

This loop runs one LSTM, with no padding. `elmo_stacked` runs the same steps on an accelerator.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .elmo_linear import Multiplication, multiply, pack, transposed_product
from .elmo_private_torch import clip_backward, sigmoid_backward, tanh_backward

# W·x doesn't depend on the state, so it is computed for many steps in one multiplication: enough rows
# to run at full rate, and few enough to be still in the processor's cache when they are used.
_BLOCK_ROWS = {"cpu": 256}
_BLOCK_ROWS_ELSEWHERE = 16384

# tanh x = 2σ(2x) - 1. That lets one sigmoid serve all the gates, and on a CPU torch's tanh can be ten times slower.
_MINUS_ONE = torch.tensor(-1.0, device="cpu")
_MAX_FOR_TANH = 2048  # values; up to here, one slow call costs less than three fast ones


class Clips(NamedTuple):
    cell: float | None
    projection: float | None


def _blocks(batch_sizes: list[int], device: torch.device) -> Iterator[tuple[slice, list[int]]]:
    """Runs of steps: their slots, and each step's number of rows."""
    enough = _BLOCK_ROWS.get(device.type, _BLOCK_ROWS_ELSEWHERE)
    first_step = start = stop = 0
    total = sum(batch_sizes)
    for step, size in enumerate(batch_sizes, 1):
        stop += size
        if stop == total or (stop - start >= enough and total - stop >= enough // 2):  # a short rest joins in
            yield slice(start, stop), batch_sizes[first_step:step]
            first_step = step
            start = stop


def _rescale_(values: Tensor) -> Tensor:
    """2x - 1, in place."""
    return torch.add(_MINUS_ONE, values, alpha=2, out=values)


def _tanh(values: Tensor) -> Tensor:
    if not values.is_cpu or values.numel() <= _MAX_FOR_TANH:
        return values.tanh()
    return _rescale_((values + values).sigmoid_())


def _activate_(gates: Tensor) -> tuple[Tensor, ...]:
    """i, f, g and o, in the place of their sums."""
    parts = gates.chunk(4, dim=-1)
    if gates.is_cpu:
        parts[2].add_(parts[2])
        gates.sigmoid_()
        _rescale_(parts[2])
    else:  # the fewest kernels
        gates.chunk(2, dim=-1)[0].sigmoid_()
        parts[2].tanh_()
        parts[3].sigmoid_()
    return parts


def step_forward_(gates: Tensor, cell: Tensor, clip: float | None) -> tuple[Tensor, Tensor, Tensor]:
    """cₜ, tanh cₜ and o ⊙ tanh cₜ, from cₜ₋₁ and the gates' sums. The gates take the place of those."""
    input_gate, forget_gate, candidate, output_gate = _activate_(gates)
    cell = clip_((forget_gate * cell).addcmul_(input_gate, candidate), clip)
    squashed = _tanh(cell)
    return cell, squashed, output_gate * squashed


def clip_(values: Tensor, bound: float | None) -> Tensor:
    return values if bound is None else values.clamp_(-bound, bound)


def through_clip(grad: Tensor, clipped: Tensor, bound: float | None) -> Tensor:
    return grad if bound is None else clip_backward(grad, clipped, bound)


def run_plain_steps(
    driven: Tensor,
    from_hidden: Multiplication,
    project: Multiplication | None,
    hidden: Tensor,
    cell: Tensor,
    batch_sizes: list[int],
    clips: Clips,
) -> tuple[Tensor, Tensor, Tensor]:
    """The equations as they stand, for autograd and for hooks. `driven` is W·x + b of every slot."""
    outputs = []
    for step in driven.split(batch_sizes):
        rows = len(step)
        i, f, g, o = (step + from_hidden(hidden[:rows])).to(cell.dtype).chunk(4, dim=1)
        new_cell = f.sigmoid() * cell[:rows] + i.sigmoid() * g.tanh()
        if clips.cell is not None:
            new_cell = new_cell.clamp(-clips.cell, clips.cell)
        new_hidden = (o.sigmoid() * new_cell.tanh()).to(hidden.dtype)
        if project is not None:
            new_hidden = project(new_hidden)
            if clips.projection is not None:
                new_hidden = new_hidden.clamp(-clips.projection, clips.projection)
        outputs.append(new_hidden)
        hidden = torch.cat([new_hidden, hidden[rows:]])
        cell = torch.cat([new_cell, cell[rows:]])
    return torch.cat(outputs), hidden, cell


def run_steps(
    from_input: Callable[[slice], Tensor],
    from_hidden: Multiplication,
    project: Multiplication | None,
    hidden: Tensor,
    cell: Tensor,
    batch_sizes: list[int],
    clips: Clips,
    tape: list[Tensor] | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Every slot's output, and each row's last hidden state and cell. Records no gradient.

    `from_input` gives W·x + b for a range of slots. `tape` collects what `Recurrence.backward` needs.
    """
    outputs = hidden.new_empty(sum(batch_sizes), *hidden.shape[1:])
    last_hidden = torch.empty_like(hidden)
    last_cell = torch.empty_like(cell)
    running = len(cell)
    for slots, sizes in _blocks(batch_sizes, hidden.device):
        block = []
        for rows, driven in zip(sizes, from_input(slots).split(sizes), strict=True):
            if rows < running:
                last_hidden[rows:running] = hidden[rows:]
                last_cell[rows:running] = cell[rows:]
                hidden = hidden[:rows]
                cell = cell[:rows]
                running = rows
            gates = from_hidden(hidden).add_(driven).to(cell.dtype)
            cell, squashed, gated = step_forward_(gates, cell, clips.cell)
            hidden = gated.to(outputs.dtype)
            if project is not None:
                hidden = clip_(project(hidden), clips.projection)
            block.append(hidden)
            if tape is not None:
                tape += gates, cell, squashed
        torch.cat(block, out=outputs[slots])
    last_hidden[:running] = hidden
    last_cell[:running] = cell
    return outputs, last_hidden, last_cell


class Recurrence(torch.autograd.Function):
    """`run_steps` with back-propagation through time written out.

    Autograd would add a whole matrix to each weight's gradient at every step. Here a step does only
    what the step before it waits for, and the rest is one matrix multiplication for each block of steps.
    """

    @staticmethod
    def forward(
        ctx: Any,
        inputs: Tensor,
        hidden: Tensor,
        cell: Tensor,
        w: Tensor,
        b: Tensor,
        u: Tensor,
        v: Tensor | None,
        batch_sizes: list[int],
        clips: Clips,
    ) -> tuple[Tensor, Tensor, Tensor]:
        tape: list[Tensor] = []
        from_hidden = partial(multiply, weight=pack(u))
        project = None if v is None else partial(multiply, weight=pack(v))
        results = run_steps(
            lambda slots: multiply(inputs[slots], w, b), from_hidden, project, hidden, cell, batch_sizes, clips, tape
        )
        ctx.save_for_backward(inputs, hidden, cell, w, u, v, results[0], *tape)
        ctx.batch_sizes = batch_sizes
        ctx.clips = clips
        return results

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_outputs: Tensor, d_hidden: Tensor, d_cell: Tensor) -> tuple[Tensor | None, ...]:
        inputs, first_hidden, first_cell, w, u, v, outputs, *tape = ctx.saved_tensors
        batch_sizes = ctx.batch_sizes
        clips = ctx.clips
        exact = first_cell.dtype
        gates = tape[0::3]
        cells = [first_cell, *tape[1::3]]
        squashed = tape[2::3]
        hiddens = [first_hidden, *outputs.split(batch_sizes)]  # like `cells`: item t is what step t starts from
        d_steps = d_outputs.split(batch_sizes)

        d_hidden = d_hidden.clone()
        d_cell = d_cell.clone()
        d_inputs = torch.empty_like(inputs)
        gate_size, input_size = w.shape
        d_wu = first_cell.new_zeros(input_size + u.shape[-1], gate_size)
        d_b = first_cell.new_zeros(gate_size)
        d_v = None if v is None else torch.zeros_like(v, dtype=exact)
        back_u = pack(u.mT)
        back_v = None if v is None else pack(v.mT)

        stop = len(batch_sizes)
        for slots, sizes in reversed(list(_blocks(batch_sizes, inputs.device))):
            steps = range(stop - len(sizes), stop)
            stop = steps.start
            d_gates = inputs.new_empty(sum(sizes), gate_size)
            d_projected = []
            for t, d_step_gates in zip(reversed(steps), reversed(d_gates.split(sizes)), strict=True):
                rows = batch_sizes[t]
                d_gated = d_steps[t] + d_hidden[:rows]
                if back_v is not None:
                    d_projected.append(through_clip(d_gated, hiddens[t + 1], clips.projection))
                    d_gated = multiply(d_projected[-1], back_v)
                step_back(
                    d_gated.to(exact), d_cell[:rows], d_step_gates, gates[t], cells[t][:rows], cells[t + 1],
                    squashed[t], clips.cell,
                )  # fmt: skip
                d_hidden[:rows] = multiply(d_step_gates, back_u)

            before = torch.cat([hiddens[t][: batch_sizes[t]] for t in steps])
            d_wu += transposed_product(torch.cat([inputs[slots], before], dim=-1), d_gates)
            d_b += d_gates.sum(0)
            d_inputs[slots] = multiply(d_gates, w.mT)
            if d_v is not None:
                gated = torch.cat([gates[t][..., -v.shape[-1] :] for t in steps])
                gated *= torch.cat([squashed[t] for t in steps])
                d_v += transposed_product(torch.cat(d_projected[::-1]), gated.to(v.dtype))

        d_w, d_u = d_wu.mT.split([input_size, u.shape[-1]], dim=-1)
        return d_inputs, d_hidden, d_cell, d_w, d_b, d_u, d_v, None, None


def step_back(
    d_gated: Tensor,
    d_cell: Tensor,
    d_gates: Tensor,
    gates: Tensor,
    old_cell: Tensor,
    cell: Tensor,
    squashed: Tensor,
    clip: float | None,
) -> None:
    """From the gradient of o ⊙ tanh cₜ, fill `d_gates`, and take `d_cell` from cₜ back to cₜ₋₁."""
    input_gate, forget_gate, candidate, output_gate = gates.chunk(4, dim=-1)
    d_input, d_forget, d_candidate, d_output = d_gates.chunk(4, dim=-1)
    d_squashed = d_gated * output_gate
    d_sum = through_clip(tanh_backward(d_squashed, squashed, d_squashed).add_(d_cell), cell, clip)
    sigmoid_backward(d_sum * candidate, input_gate, d_input)
    sigmoid_backward(d_sum * old_cell, forget_gate, d_forget)
    tanh_backward(d_sum * input_gate, candidate, d_candidate)
    sigmoid_backward(d_gated * squashed, output_gate, d_output)
    torch.mul(d_sum, forget_gate, out=d_cell)
