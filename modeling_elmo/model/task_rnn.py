"""The stacked biLSTM that a task model puts on top of ELMo."""

import torch
from torch import Tensor, nn

from .lstm import Lstm
from .packing import Packing


class BiLstm(nn.Module):
    """Unlike in the biLM, each layer reads both directions of the one below. Dropout follows each."""

    def __init__(self, input_size: int, hidden_size: int, num_layers: int, dropout: float) -> None:
        super().__init__()
        sizes = [input_size] + [2 * hidden_size] * (num_layers - 1)
        self.forward_layers = nn.ModuleList(Lstm(size, hidden_size) for size in sizes)
        self.backward_layers = nn.ModuleList(Lstm(size, hidden_size) for size in sizes)
        self.dropout = nn.Dropout(dropout)

    @torch.compiler.disable
    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """(N, 2 · hidden_size) from (N, input_size) tokens that lie sentence after sentence."""
        packing = Packing(lengths, inputs.device)
        for pair in zip(self.forward_layers, self.backward_layers, strict=True):
            halves = [
                lstm(inputs, packing.batch_sizes, index=tokens)[0].index_select(0, slots)
                for lstm, tokens, slots in zip(pair, packing.tokens, packing.slots, strict=True)
            ]
            inputs = self.dropout(torch.cat(halves, dim=1))
        return inputs
