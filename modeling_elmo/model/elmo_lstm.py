"""An LSTM that reads in one direction: its weights, and the choice of the code that runs it."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from .elmo_linear import Linear, Multiplication, compute_dtype, kernel_for, multiply, weight_and_bias
from .elmo_packing import Chunks, PackedSequence, gather_rows
from .elmo_parallel import weights_of
from .elmo_private_torch import PRIVATE_CALL_ERRORS, has_hooks
from .elmo_recurrence import Clips, Recurrence, run_plain_steps, run_steps
from .elmo_stacked import run_stacked

LstmState = tuple[Tensor, Tensor]  # each row's hidden state and cell
LstmOutput = tuple[Tensor, Tensor, Tensor]  # every slot's output, and the last state

NO_CLIPS = Clips(None, None)
_MAX_SHARED_VALUES = 1 << 26  # in the table of W·x for distinct words: 256 MB


class Lstm(nn.Module):
    """An LSTM whose gates are in torch's order: input, forget, candidate, output."""

    def __init__(
        self, input_size: int, cell_size: int, projection_size: int | None = None, clips: Clips = NO_CLIPS
    ) -> None:
        super().__init__()
        self.cell_size = cell_size
        self.output_size = projection_size or cell_size
        self.clips = clips
        self.from_input = Linear(input_size, 4 * cell_size, biases=(0, 1, 0, 0), scale=0.5)
        self.from_hidden = Linear(self.output_size, 4 * cell_size, biases=(), scale=0.5)
        self.projection = Linear(cell_size, projection_size, biases=()) if projection_size else None
        self.gradient_checkpointing = False

    def forward(
        self,
        inputs: Tensor,
        batch_sizes: list[int],
        state: LstmState | None = None,
        index: Tensor | None = None,
    ) -> LstmOutput:
        """Every slot's output, and each row's last hidden state and cell.

        Args:
            inputs: (N, D) in slot order; or distinct vectors, from which `index` (N,) picks each slot's.
            batch_sizes: The rows that run at each step.
            state: The hidden state (B, P) and cell (B, H) that each row starts from, if not zero.
        """
        hidden, cell = self._start(inputs, batch_sizes, state)
        use_cudnn = self._suits_cudnn(inputs)
        is_watched = self._is_watched()
        if not is_watched and (results := _run_compiled([self], [inputs], batch_sizes, [(hidden, cell)], [index])):
            return results[0]
        if not batch_sizes or not (use_cudnn or is_watched or _needs_gradient([self], [inputs, hidden, cell])):
            return self._infer(inputs, batch_sizes, hidden, cell, index)
        if is_watched:
            run = self._run_calling_layers
        elif use_cudnn:
            run = self._run_torch_lstm
        else:
            run = self._run_with_gradient
        return self._checkpointed(run)(gather_rows(inputs, index), batch_sizes, hidden, cell)

    def _start(self, inputs: Tensor, batch_sizes: list[int], state: LstmState | None) -> LstmState:
        if state is None:
            rows = batch_sizes[0] if batch_sizes else 0
            state = inputs.new_zeros(rows, self.output_size), inputs.new_zeros(rows, self.cell_size)
        dtype = compute_dtype(inputs)
        if dtype == state[0].dtype == state[1].dtype == torch.float32:
            return state
        return state[0].to(dtype), state[1].to(torch.promote_types(dtype, torch.float32))

    def _suits_cudnn(self, inputs: Tensor) -> bool:
        """cuDNN cannot clip, and tells that there is a projection by its being narrower than the cell."""
        fits = self.clips == NO_CLIPS and (self.projection is None or self.output_size < self.cell_size)
        return fits and inputs.is_cuda

    def _is_watched(self) -> bool:
        return any(map(has_hooks, self.children()))  # pruning works by a hook too

    def _checkpointed(self, run: Callable[..., Any]) -> Callable[..., Any]:
        if self.gradient_checkpointing and self.training:
            return partial(checkpoint, run, use_reentrant=False)
        return run

    def _weights(self, like: Tensor, dtype: torch.dtype) -> list[Any]:
        """W, b, U and V of the equations in `elmo_recurrence`. V is None without a projection."""
        w, b = weight_and_bias(self.from_input, like)
        u, _ = weight_and_bias(self.from_hidden, like)
        v = None if self.projection is None else weight_and_bias(self.projection, like)[0]
        return [None if weight is None else weight.to(dtype) for weight in (w, b, u, v)]

    @torch.no_grad()
    def _infer(
        self, inputs: Tensor, batch_sizes: list[int], hidden: Tensor, cell: Tensor, index: Tensor | None
    ) -> LstmOutput:
        from_input = self._input_sums(inputs.to(hidden.dtype), index)
        from_hidden = _bind(self.from_hidden, hidden.dtype)
        project = None if self.projection is None else _bind(self.projection, hidden.dtype)
        return run_steps(from_input, from_hidden, project, hidden, cell, batch_sizes, self.clips)

    def _input_sums(self, inputs: Tensor, index: Tensor | None) -> Callable[[slice], Tensor]:
        """What gives W·x + b for a range of slots."""
        apply_input_weights = _bind(self.from_input, inputs.dtype)
        shared = None
        if index is not None and len(inputs) < len(index) and len(inputs) * 4 * self.cell_size <= _MAX_SHARED_VALUES:
            shared = apply_input_weights(inputs)

        def from_input(slots: slice) -> Tensor:
            if index is None:
                return apply_input_weights(inputs[slots])
            if shared is None:
                return apply_input_weights(inputs.index_select(0, index[slots]))
            return shared.index_select(0, index[slots])

        return from_input

    def _run_calling_layers(self, inputs: Tensor, batch_sizes: list[int], hidden: Tensor, cell: Tensor) -> LstmOutput:
        driven = self.from_input(inputs)
        return run_plain_steps(driven, self.from_hidden, self.projection, hidden, cell, batch_sizes, self.clips)

    def _run_with_gradient(self, inputs: Tensor, batch_sizes: list[int], hidden: Tensor, cell: Tensor) -> LstmOutput:
        weights = self._weights(inputs, hidden.dtype)
        return Recurrence.apply(inputs.to(hidden.dtype), hidden, cell, *weights, batch_sizes, self.clips)

    def _run_torch_lstm(self, inputs: Tensor, batch_sizes: list[int], hidden: Tensor, cell: Tensor) -> LstmOutput:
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


def run_bidirectional(
    lstms: Sequence[Any], inputs: PackedSequence, states: Sequence[LstmState | None] = (None, None)
) -> tuple[PackedSequence, list[LstmState]]:
    """The outputs of a forward and a backward LSTM, and the final state of each."""
    forward, backward = run_side_by_side(lstms, inputs.vectors, inputs.packing.batch_sizes, states, inputs.indexes)
    return PackedSequence(inputs.packing, (forward[0], backward[0])), [forward[1:], backward[1:]]


def run_side_by_side(
    lstms: Sequence[Any],
    inputs: Sequence[Tensor],
    batch_sizes: list[int],
    states: Sequence[LstmState | None],
    indexes: Sequence[Tensor | None],
) -> list[LstmOutput]:
    """What each of a layer's directions gives, when it is called with its own arguments.

    The compiled kernel gives each its own threads. On a GPU they are stacked.
    """
    first = lstms[0]
    if batch_sizes and not any(map(_must_be_called, lstms)):
        starts = [first._start(inputs[0], batch_sizes, state) for state in states]
        if results := _run_compiled(lstms, inputs, batch_sizes, starts, indexes):
            return results
        if not (inputs[0].is_cpu or first._suits_cudnn(inputs[0])):
            return _run_stacked(lstms, inputs, batch_sizes, starts, indexes)
    calls = zip(lstms, inputs, states, indexes, strict=True)
    return [lstm(vectors, batch_sizes, state, index) for lstm, vectors, state, index in calls]


def _run_compiled(
    lstms: Sequence[Lstm],
    inputs: Sequence[Tensor],
    batch_sizes: list[int],
    starts: Sequence[LstmState],
    indexes: Sequence[Tensor | None],
) -> list[LstmOutput] | None:
    """None if the compiled kernel cannot run these LSTMs."""
    tensors = [*inputs, *chain.from_iterable(starts)]
    kernel = kernel_for(*tensors)
    first = lstms[0]
    if not kernel or not batch_sizes:
        return None
    if _needs_gradient(lstms, tensors):
        slots = map(gather_rows, inputs, indexes)
        weights = [lstm._weights(inputs[0], torch.float32) for lstm in lstms]
        directions = [(x, *start, *some) for x, start, some in zip(slots, starts, weights, strict=True)]
        return first._checkpointed(kernel.train_lstms)(directions, batch_sizes, first.clips)

    directions = []
    for lstm, x, start in zip(lstms, inputs, starts, strict=True):
        layers = lstm.from_input, lstm.from_hidden, lstm.projection
        w, u, v = (None if layer is None else _readable_weight(layer) for layer in layers)
        if w is None or u is None or (v is None and lstm.projection is not None):
            return None
        directions.append((x, *start, w, lstm.from_input.bias, u, v))
    return kernel.infer_lstms(directions, batch_sizes, first.clips, indexes)


def _readable_weight(layer: nn.Module) -> Tensor | None:
    """The weight, if the kernel may read it in place of calling the layer."""
    weight = layer.weight if type(layer) is Linear else None
    return weight if weight is not None and kernel_for(weight) else None


def _run_stacked(
    lstms: Sequence[Lstm],
    inputs: Sequence[Tensor],
    batch_sizes: list[int],
    starts: Sequence[LstmState],
    indexes: Sequence[Tensor | None],
) -> list[LstmOutput]:
    """Launching a step's kernels takes a GPU longer than running them. Stacked LSTMs share them."""
    first = lstms[0]
    hidden, cell = map(torch.stack, zip(*starts, strict=True))
    chunks = Chunks(batch_sizes, first.cell_size, hidden)
    padded = [
        vectors.index_select(0, chunks.sources if index is None else index.index_select(0, chunks.sources))
        for vectors, index in zip(inputs, indexes, strict=True)
    ]
    by_kind = zip(*(lstm._weights(inputs[0], hidden.dtype) for lstm in lstms), strict=True)
    weights = [torch.stack(parts) for parts in by_kind if parts[0] is not None]
    run = first._checkpointed(run_stacked)
    results = run(torch.stack(padded).to(hidden.dtype), hidden, cell, weights, chunks, first.clips)
    return list(zip(*(part.unbind() for part in results), strict=True))


def _must_be_called(lstm: nn.Module) -> bool:
    return type(lstm) is not Lstm or has_hooks(lstm) or lstm._is_watched()


def _needs_gradient(lstms: Sequence[Lstm], tensors: Sequence[Tensor]) -> bool:
    sources = chain(tensors, *map(weights_of, lstms))
    return torch.is_grad_enabled() and any(source.requires_grad for source in sources)


def _bind(layer: nn.Module, dtype: torch.dtype) -> Multiplication:
    """A layer as a function for the time loop, with its weight cast once."""
    if type(layer) is not Linear:
        return layer
    weight = layer.weight.to(dtype)
    bias = None if layer.bias is None else layer.bias.to(dtype)
    return partial(multiply, weight=weight, bias=bias)
