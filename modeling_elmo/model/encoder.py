"""The two LSTM stacks of the biLM. They share their input and nothing else."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from transformers import initialization as init

from .configuration_elmo import ElmoConfig
from .lstm import Lstm, run_side_by_side
from .packing import Packing, gather_rows
from .recurrence import Clips


class ElmoState(NamedTuple):
    """Where each LSTM stopped. `ElmoModel` gives one with `return_state=True`, and goes on from it as `state`.

    Attributes:
        hidden: (L, 2, B, P), each LSTM's last output. The second axis is the direction, forward first.
        cell: (L, 2, B, H), its last cell.
    """

    hidden: Tensor
    cell: Tensor

    def detach(self) -> "ElmoState":
        """The same state, through which no gradient flows back."""
        return ElmoState(self.hidden.detach(), self.cell.detach())


class Encoder(nn.Module):
    start_hidden: Tensor
    start_cell: Tensor

    def __init__(self, config: ElmoConfig) -> None:
        super().__init__()
        depth, cells, size = config.num_hidden_layers, config.cell_size, config.projection_size
        projection = size if config.use_lstm_projection else None
        clips = Clips(config.cell_clip, config.projection_clip if projection else None)
        self.forward_layers = nn.ModuleList(Lstm(size, cells, projection, clips) for _ in range(depth))
        self.backward_layers = nn.ModuleList(Lstm(size, cells, projection, clips) for _ in range(depth))
        self.use_residual = config.use_residual
        self.register_buffer("start_hidden", torch.zeros(depth, 2, size))
        self.register_buffer("start_cell", torch.zeros(depth, 2, cells))

    def reset_parameters(self) -> None:
        init.zeros_(self.start_hidden)
        init.zeros_(self.start_cell)

    def forward(
        self,
        words: Tensor,
        index: Tensor,
        lengths: Tensor,
        state: ElmoState | None = None,
        dropout_masks: Tensor | None = None,
    ) -> tuple[list[Tensor], ElmoState]:
        """The L + 1 layers, each (N, 2P), and the state after them.

        Args:
            words: (U, P) the vectors of distinct words.
            index: (N,) the word of each token, sentence after sentence; or (2, N), a text for each direction.
            lengths: (B,) the tokens in each sentence.
            state: What each sentence starts from; one with a single row serves them all.
            dropout_masks: (L, 2, N, P) factors for each LSTM's input.
        """
        packing = Packing(lengths, words.device)
        index, rows = index.expand(2, -1), lengths.shape[0]
        # A state for each LSTM, layer after layer, with its rows in the packing's order.
        parts = (part.expand(-1, -1, rows, -1).index_select(2, packing.order) for part in self._check(state, rows))
        starts = list(zip(*(part.flatten(0, 1).unbind() for part in parts), strict=True))
        slots = packing.slots.unbind()

        layers = [words.index_select(0, index.T.flatten()).view(-1, 2 * words.shape[1])]
        # These lists have an item for each direction. The first LSTMs get distinct words, so that they apply their
        # input weights to each only once.
        inputs = [words, words]
        picks: list[Tensor | None] = list(index.gather(1, packing.tokens).unbind())
        hiddens, cells = [], []
        for depth, pair in enumerate(zip(self.forward_layers, self.backward_layers, strict=True)):
            if dropout_masks is not None:  # each use of a word has its own mask
                masks = map(gather_rows, dropout_masks[depth], packing.tokens)
                inputs = [x * mask.to(x.dtype) for x, mask in zip(map(gather_rows, inputs, picks), masks, strict=True)]
                picks = [None, None]
            results = run_side_by_side(pair, inputs, packing.batch_sizes, starts[2 * depth : 2 * depth + 2], picks)
            outputs, hidden, cell = map(list, zip(*results, strict=True))
            if depth > 0 and self.use_residual:
                outputs = list(map(torch.add, outputs, inputs))  # the paper's residual connection
            inputs, picks = outputs, [None, None]
            layers.append(torch.cat(list(map(gather_rows, outputs, slots)), dim=1))
            hiddens += hidden
            cells += cell
        last = (torch.stack(part).index_select(1, packing.rank) for part in (hiddens, cells))
        return layers, ElmoState(*(part.view(len(part) // 2, 2, *part.shape[1:]) for part in last))

    def _check(self, state: ElmoState | None, sentences: int) -> ElmoState:
        if state is None:
            return ElmoState(self.start_hidden[:, :, None], self.start_cell[:, :, None])
        for name, given, start in zip(ElmoState._fields, state, (self.start_hidden, self.start_cell), strict=True):
            depth, directions, size = start.shape
            wanted = (depth, directions, sentences, size)
            if given.shape not in (wanted, (depth, directions, 1, size)):
                raise ValueError(
                    f"state.{name} has shape {tuple(given.shape)}, but this model and batch need {wanted}. "
                    "A state continues the rows of the batch that it came from."
                )
        return state
