"""One LSTM, reading in one direction: its weights, and the choice of the code that runs it."""

import warnings
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from .linear import Linear, Multiplication, compute_dtype, multiply, pack, weight_and_bias
from .private_torch import PRIVATE_CALL_ERRORS, has_hooks
from .recurrence import Clips, Recurrence, run_plain_steps, run_steps

NO_CLIPS = Clips(None, None)
_MOST_SHARED_VALUES = 1 << 26  # in the table of W·x for distinct words: 256 MB

# Packing a weight costs a copy of it at every call. That is repaid by enough steps, and for a weight of middle size:
# a smaller one is fast as it is, and a larger one is slow to copy.
_LEAST_STEPS_TO_PACK = 8
_WEIGHTS_TO_PACK = range(1 << 18, (1 << 21) + 1)


class Lstm(nn.Module):
    """An LSTM whose gates are in torch's order: input, forget, candidate, output."""

    def __init__(
        self, input_size: int, cell_size: int, projection_size: int | None = None, clips: Clips = NO_CLIPS
    ) -> None:
        super().__init__()
        self.cell_size, self.output_size, self.clips = cell_size, projection_size or cell_size, clips
        self.from_input = Linear(input_size, 4 * cell_size, biases=(0, 1, 0, 0), gain=0.5)
        self.from_hidden = Linear(self.output_size, 4 * cell_size, biases=(), gain=0.5)
        self.projection = Linear(cell_size, projection_size, biases=()) if projection_size else None
        self.gradient_checkpointing = False

    def forward(
        self,
        inputs: Tensor,
        batch_sizes: list[int],
        state: tuple[Tensor, Tensor] | None = None,
        index: Tensor | None = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Every slot's output, and each row's last hidden state and cell.

        Args:
            inputs: (N, D) in slot order; or distinct vectors, from which `index` (N,) picks each slot's.
            batch_sizes: The rows that run at each step.
            state: The hidden state (B, P) and cell (B, H) that each row starts from, if not zero.
        """
        if state is None:
            rows = batch_sizes[0] if batch_sizes else 0
            state = inputs.new_zeros(rows, self.output_size), inputs.new_zeros(rows, self.cell_size)
        dtype = compute_dtype(inputs)
        hidden, cell = state[0].to(dtype), state[1].to(torch.promote_types(dtype, torch.float32))
        needs_gradient = torch.is_grad_enabled() and any(t.requires_grad for t in (inputs, *state, *self.parameters()))
        use_torch = inputs.is_cuda and self.clips == NO_CLIPS and self.output_size <= self.cell_size
        is_watched = any(map(has_hooks, self.children()))  # pruning works by a hook too

        if not batch_sizes or not (needs_gradient or use_torch or is_watched):
            return self._infer(inputs, batch_sizes, hidden, cell, index)
        if is_watched:
            run = self._run_calling_layers
        elif use_torch:
            run = self._run_torch_lstm
        else:
            run = self._run_with_gradient
        if self.gradient_checkpointing and self.training:
            run = partial(checkpoint, run, use_reentrant=False)
        return run(inputs if index is None else inputs.index_select(0, index), batch_sizes, hidden, cell)

    def _weights(self, like: Tensor, dtype: torch.dtype) -> list[Any]:
        """W, b, U and V of the equations in `recurrence`. V is None without a projection."""
        w, b = weight_and_bias(self.from_input, like)
        u, _ = weight_and_bias(self.from_hidden, like)
        v = None if self.projection is None else weight_and_bias(self.projection, like)[0]
        return [None if weight is None else weight.to(dtype) for weight in (w, b, u, v)]

    @torch.no_grad()
    def _infer(
        self, inputs: Tensor, batch_sizes: list[int], hidden: Tensor, cell: Tensor, index: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        apply_input_weights = _bind(self.from_input, hidden.dtype)
        inputs = inputs.to(hidden.dtype)
        shared = None
        if index is not None and len(inputs) < len(index) and len(inputs) * 4 * self.cell_size <= _MOST_SHARED_VALUES:
            shared = apply_input_weights(inputs)

        def from_input(slots: slice) -> Tensor:
            if index is None:
                return apply_input_weights(inputs[slots])
            if shared is None:
                return apply_input_weights(inputs.index_select(0, index[slots]))
            return shared.index_select(0, index[slots])

        from_hidden = _bind(self.from_hidden, hidden.dtype, batch_sizes)
        project = None if self.projection is None else _bind(self.projection, hidden.dtype, batch_sizes)
        return run_steps(from_input, from_hidden, project, hidden, cell, batch_sizes, self.clips)

    def _run_calling_layers(
        self, inputs: Tensor, batch_sizes: list[int], hidden: Tensor, cell: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        driven = self.from_input(inputs)
        return run_plain_steps(driven, self.from_hidden, self.projection, hidden, cell, batch_sizes, self.clips)

    def _run_with_gradient(
        self, inputs: Tensor, batch_sizes: list[int], hidden: Tensor, cell: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        weights = self._weights(inputs, hidden.dtype)
        return Recurrence.apply(inputs.to(hidden.dtype), hidden, cell, *weights, batch_sizes, self.clips)

    def _run_torch_lstm(
        self, inputs: Tensor, batch_sizes: list[int], hidden: Tensor, cell: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Without clips this is `nn.LSTM(proj_size=P)`, which cuDNN runs in one call.

        cuDNN has one type for the multiplications and the cell, so everything takes the cell's.
        """
        w, b, u, v = self._weights(inputs, cell.dtype)
        weights = [w, u, b, torch.zeros_like(b), *(() if v is None else (v,))]
        rows = batch_sizes[0]
        with torch.autocast(inputs.device.type, enabled=False), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous chunk")
            start = [hidden[None, :rows].to(cell.dtype).contiguous(), cell[None, :rows].contiguous()]
            try:
                outputs, last_hidden, last_cell = torch.lstm(  # what `nn.LSTM` calls, and not documented
                    inputs.to(cell.dtype), torch.tensor(batch_sizes), start, weights,
                    has_biases=True, num_layers=1, dropout=0.0, train=torch.is_grad_enabled(), bidirectional=False,
                )  # fmt: skip
            except PRIVATE_CALL_ERRORS:
                return self._run_with_gradient(inputs, batch_sizes, hidden, cell)
        last_hidden = torch.cat([last_hidden[0].to(hidden.dtype), hidden[rows:]])
        return outputs.to(hidden.dtype), last_hidden, torch.cat([last_cell[0], cell[rows:]])


def _bind(layer: nn.Module, dtype: torch.dtype, batch_sizes: list[int] | None = None) -> Multiplication:
    """A layer as a function for the time loop, with its weight cast once, and packed if many steps repay that."""
    if type(layer) is not Linear:
        return layer
    weight, bias = layer.weight.to(dtype), None if layer.bias is None else layer.bias.to(dtype)
    has_many_steps = batch_sizes and len(batch_sizes) >= _LEAST_STEPS_TO_PACK and batch_sizes[0] > 1
    if has_many_steps and weight.numel() in _WEIGHTS_TO_PACK:
        weight = pack(weight)
    return partial(multiply, weight=weight, bias=bias)
