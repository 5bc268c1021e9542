"""The recurrent layers that task models put on top of ELMo. Each maps N tokens, sequence after sequence, to N."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .linear import Linear
from .lstm import Lstm, run_side_by_side
from .packing import Packing, in_rows, pad
from .replicas import weights_of


class SequenceDropout(nn.Dropout):
    """Drops the same features all along a sequence (Gal and Ghahramani 2016)."""

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:  # type: ignore[override]
        if not (self.training and self.p):
            return inputs
        masks = F.dropout(inputs.new_ones(len(lengths), inputs.shape[1]), self.p)
        return inputs * masks.repeat_interleave(lengths, dim=0)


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
        for pair in zip(self.forward_layers, self.backward_layers, strict=True):
            results = run_side_by_side(pair, [inputs, inputs], packing.batch_sizes, [None, None], list(packing.tokens))
            halves = [result[0].index_select(0, slots) for result, slots in zip(results, packing.slots, strict=True)]
            inputs = self.dropout(torch.cat(halves, dim=1))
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
        self.dropout, self.size = nn.Dropout(dropout), hidden_size

    @torch.compiler.disable
    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """(N, hidden_size) from (N, input_size)."""
        packing = Packing(lengths, inputs.device)
        for depth, (from_input, from_hidden) in enumerate(zip(self.from_input, self.from_hidden, strict=True)):
            driven = from_input(inputs.index_select(0, packing.tokens[depth % 2]))
            inputs = self._run(driven, from_hidden, packing.batch_sizes).index_select(0, packing.slots[depth % 2])
        return inputs

    def _run(self, driven: Tensor, from_hidden: nn.Module, batch_sizes: list[int]) -> Tensor:
        sums, highways = driven.split([5 * self.size, self.size], dim=1)
        if not batch_sizes:
            return highways
        hidden = cell = driven.new_zeros(batch_sizes[0], self.size)
        keep, outputs = self.dropout(torch.ones_like(hidden)), []
        for rows, step, highway in zip(batch_sizes, sums.split(batch_sizes), highways.split(batch_sizes), strict=True):
            if rows < len(hidden):
                hidden, cell, keep = hidden[:rows], cell[:rows], keep[:rows]
            gates, candidate = (step + from_hidden(hidden)).split([4 * self.size, self.size], dim=1)
            input_gate, forget_gate, output_gate, transform_gate = gates.sigmoid().chunk(4, dim=1)
            cell = forget_gate * cell + input_gate * candidate.tanh()
            hidden = keep * torch.lerp(highway, output_gate * cell.tanh(), transform_gate)
            outputs.append(hidden)
        return torch.cat(outputs)
