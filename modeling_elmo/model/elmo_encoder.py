"""The two LSTM stacks of the biLM. They share their input and nothing else."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from transformers import initialization as init

from .configuration_elmo import ElmoConfig
from .elmo_lstm import Lstm, LstmState, run_bidirectional
from .elmo_packing import Packing
from .elmo_recurrence import Clips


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
    """L forward and L backward LSTMs, which start from the checkpoint's state unless they are given another."""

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
        packing, index = Packing(lengths, words.device), index.expand(2, -1)
        initial_state, final_state = _by_lstm(self._check(state, len(lengths)), packing), []

        layers = [words.index_select(0, index.T.flatten()).view(-1, 2 * words.shape[1])]  # h₀ = [x; x]
        inputs = packing.pack(words, index)
        for depth, lstms in enumerate(zip(self.forward_layers, self.backward_layers, strict=True)):
            if dropout_masks is not None:
                inputs = inputs.masked(dropout_masks[depth])
            outputs, states = run_bidirectional(lstms, inputs, initial_state[depth])
            if depth > 0 and self.use_residual:
                outputs = outputs + inputs  # the residual connection
            layers.append(outputs.unpack())  # hⱼ = [forward; backward]
            final_state.append(states)
            inputs = outputs
        return layers, _stacked(final_state, packing)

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


def _by_lstm(state: ElmoState, packing: Packing) -> list[list[LstmState]]:
    """For each layer, the state of each direction, with its rows in the packing's order."""
    hidden, cell = (part.expand(-1, -1, len(packing.order), -1).index_select(2, packing.order) for part in state)
    return [list(zip(hidden[depth], cell[depth], strict=True)) for depth in range(len(hidden))]


def _stacked(states: list[list[LstmState]], packing: Packing) -> ElmoState:
    """The inverse of `_by_lstm`."""
    hidden = torch.stack([hidden for layer in states for hidden, _ in layer])
    cell = torch.stack([cell for layer in states for _, cell in layer])
    return ElmoState(*(part.index_select(1, packing.rank).unflatten(0, (-1, 2)) for part in (hidden, cell)))
