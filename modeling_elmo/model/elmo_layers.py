"""The layers that task heads are built from.

Each RNN maps N tokens, sequence after sequence, to N. Attention and pooling take padded rows: padding never counts,
and a row with no words gives zeros.
"""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import initialization as init

from .elmo_graphs import Differentiable
from .elmo_linear import Linear, Multiplication, weight_and_bias
from .elmo_lstm import Lstm, run_bidirectional
from .elmo_packing import Chunks, Packing, in_rows, pad, repeat_rows
from .elmo_parallel import weights_of
from .elmo_private_torch import has_hooks


class SequenceDropout(nn.Dropout):
    """Drops the same features all along a sequence (Gal and Ghahramani 2016)."""

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:  # type: ignore[override]
        if not (self.training and self.p):
            return inputs
        masks = F.dropout(inputs.new_ones(len(lengths), inputs.shape[1]), self.p)
        return inputs * repeat_rows(masks, lengths)


class BiLstm(nn.Module):
    """Unlike in the biLM, each layer reads both directions of the one below. Dropout follows each."""

    def __init__(self, input_size: int, hidden_size: int, num_layers: int = 1, dropout: float = 0.0) -> None:
        super().__init__()
        sizes = [input_size] + [2 * hidden_size] * (num_layers - 1)
        self.forward_layers = nn.ModuleList(Lstm(size, hidden_size) for size in sizes)
        self.backward_layers = nn.ModuleList(Lstm(size, hidden_size) for size in sizes)
        self.dropout = nn.Dropout(dropout)

    @torch.compiler.disable
    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """(N, 2 · hidden_size) from (N, input_size)."""
        packing = Packing(lengths, inputs.device)
        for lstms in zip(self.forward_layers, self.backward_layers, strict=True):
            outputs, _ = run_bidirectional(lstms, packing.pack(inputs))
            inputs = self.dropout(outputs.unpack())
        return inputs


class BiGru(nn.Module):
    """One layer, with dropout on its input."""

    def __init__(self, input_size: int, hidden_size: int, dropout: float) -> None:
        super().__init__()
        self.directions = nn.ModuleList(nn.GRU(input_size, hidden_size, batch_first=True) for _ in range(2))
        self.dropout = SequenceDropout(dropout)

    @torch.compiler.disable
    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """(N, 2 · hidden_size) from (N, input_size)."""
        # Padding comes last in each direction, so it reaches no word. On a CPU, packed rows take quadratic time.
        inputs = self.dropout(inputs, lengths).to(next(weights_of(self)).dtype)
        rows, mask = in_rows(inputs, lengths)
        with torch.autocast(inputs.device.type, enabled=False):  # CUDA's would choose float16, even if told bfloat16
            forward, _ = self.directions[0](rows)
            backward, _ = self.directions[1](pad(inputs.flip(0), mask.flip(0)))
        return torch.cat([forward[mask], backward[mask.flip(0)].flip(0)], dim=1)


class AlternatingHighwayLstm(nn.Module):
    """The stack of He et al. (2017). Layers read forward and backward by turns, each with a highway round its cell:

    hₜ = z ⊙ (r ⊙ o ⊙ tanh cₜ + (1 - r) ⊙ W·xₜ), where r is a fifth gate, and z one dropout mask for all t.
    """

    def __init__(self, input_size: int, hidden_size: int, num_layers: int, dropout: float) -> None:
        super().__init__()
        sizes = [input_size] + [hidden_size] * (num_layers - 1)
        # The parts are the gates i, f, o and r, the candidate, and for the input the highway's W.
        self.from_input = nn.ModuleList(Linear(size, 6 * hidden_size, biases=(0, 1, 0, 0, 0, 0)) for size in sizes)
        self.from_hidden = nn.ModuleList(Linear(hidden_size, 5 * hidden_size, biases=()) for _ in sizes)
        self.dropout = nn.Dropout(dropout)
        self.size = hidden_size

    @torch.compiler.disable
    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """(N, hidden_size) from (N, input_size)."""
        packing = Packing(lengths, inputs.device)
        for depth, (from_input, from_hidden) in enumerate(zip(self.from_input, self.from_hidden, strict=True)):
            driven = from_input(inputs.index_select(0, packing.tokens[depth % 2]))
            inputs = self._run(driven, from_hidden, packing.batch_sizes).index_select(0, packing.slots[depth % 2])
        return inputs

    def _run(self, driven: Tensor, from_hidden: nn.Module, batch_sizes: list[int]) -> Tensor:
        if not batch_sizes:
            return driven[:, : self.size]
        if driven.is_cpu or has_hooks(from_hidden):
            zeros = driven.new_zeros(batch_sizes[0], self.size)
            return _highway_steps(driven, zeros, zeros, self.dropout(zeros + 1), from_hidden, batch_sizes)[0]

        chunks = Chunks(batch_sizes, self.size, driven)
        weight, _ = weight_and_bias(from_hidden, driven)
        run = Differentiable(_highway_chunk, [weight.to(driven.dtype)], output_count=2)
        hidden = cell = driven.new_zeros(chunks.chunks[0].rows, self.size)
        keep = self.dropout(hidden + 1)
        sizes = [slots.stop - slots.start for slots, _, _ in chunks]
        outputs = []
        for (_, rows, from_graph), steps in zip(
            chunks, driven.index_select(0, chunks.sources).split(sizes), strict=True
        ):
            hiddens, cell = run(steps, hidden[:rows], cell[:rows], keep[:rows], from_graph=from_graph)
            hidden = hiddens[-rows:]
            outputs.append(hiddens)
        return torch.cat(outputs).index_select(0, chunks.places)


def _highway_steps(
    driven: Tensor, hidden: Tensor, cell: Tensor, keep: Tensor, from_hidden: Multiplication, batch_sizes: list[int]
) -> tuple[Tensor, Tensor]:
    """Every slot's output, and the last step's cells."""
    size = cell.shape[1]
    sums, highways = driven.split([5 * size, size], dim=1)
    outputs = []
    for rows, step, highway in zip(batch_sizes, sums.split(batch_sizes), highways.split(batch_sizes), strict=True):
        if rows < len(hidden):
            hidden = hidden[:rows]
            cell = cell[:rows]
            keep = keep[:rows]
        gates, candidate = (step + from_hidden(hidden)).split([4 * size, size], dim=1)
        input_gate, forget_gate, output_gate, transform_gate = gates.sigmoid().chunk(4, dim=1)
        cell = forget_gate * cell + input_gate * candidate.tanh()
        hidden = keep * torch.lerp(highway, output_gate * cell.tanh(), transform_gate)
        outputs.append(hidden)
    return torch.cat(outputs), cell


def _highway_chunk(driven: Tensor, hidden: Tensor, cell: Tensor, keep: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    batch_sizes = [len(hidden)] * (len(driven) // len(hidden))
    return _highway_steps(driven, hidden, cell, keep, partial(F.linear, weight=weight), batch_sizes)


def lowest_outside(scores: Tensor, mask: Tensor) -> Tensor:
    return scores.masked_fill(~mask, torch.finfo(scores.dtype).min)


def attend(scores: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """(B, Q, D): the (B, T, D) values, weighted by a softmax of (B, Q, T) scores. The mask is (B, T) or (B, Q, T)."""
    mask = mask[:, None] if mask.dim() == 2 else mask
    return (lowest_outside(scores, mask).softmax(2) @ values) * mask.any(2, keepdim=True)


def attend_by_dot(queries: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """`attend` with dot products for scores, in memory that grows only with the length."""
    queries = queries[:, None]
    values = values[:, None]
    return F.scaled_dot_product_attention(queries, values, values, mask[:, None, None], scale=1)[:, 0]


def max_pool(values: Tensor, mask: Tensor) -> Tensor:
    return lowest_outside(values, mask[:, :, None]).max(1).values.masked_fill(~mask.any(1, keepdim=True), 0)


def mean_pool(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask[:, :, None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)


class Trilinear(nn.Module):
    """aᵢⱼ = w₁·xᵢ + w₂·yⱼ + w₃·(xᵢ ⊙ yⱼ). It starts as a scaled dot product, so that like words attend at once."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.empty(3, size))

    def reset_parameters(self) -> None:
        size = self.weights.shape[1]
        init.copy_(self.weights, torch.tensor([[0], [0], [size**-0.5]]).expand(-1, size))

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        """(B, I, J) from (B, I, D) and (B, J, D)."""
        of_x, of_y, of_product = self.weights
        return (x @ of_x)[:, :, None] + (y @ of_y)[:, None] + (x * of_product) @ y.mT
