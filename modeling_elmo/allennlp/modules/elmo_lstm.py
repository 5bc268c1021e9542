"""The biLM's LSTMs and their last state, as programs reach them at `elmo._elmo_lstm._elmo_lstm`."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ...model.elmo_encoder import ElmoState, Encoder
from ...model.elmo_packing import pad

States = tuple[Tensor, ...]  # hidden (L, B, 2P) and cell (L, B, 2H), each with the forward half first


@dataclass
class Memory:
    """The state after the last call. The next call starts from it only if `stateful` is set."""

    stateful: bool = False
    states: States | None = None

    def start(self, encoder: Encoder, rows: int) -> ElmoState | None:
        """Each row goes on from the row that had its place. One that has none starts afresh."""
        if not self.stateful or self.states is None:
            return None
        parts = []
        for kept, fresh in zip(self.states, (encoder.start_hidden, encoder.start_cell), strict=True):
            kept = kept[:, :rows].unflatten(2, (2, -1)).transpose(1, 2).to(fresh.device)
            parts.append(torch.cat([kept, fresh[:, :, None].expand(-1, -1, rows - kept.shape[2], -1)], dim=2))
        return ElmoState(*parts)

    def keep(self, state: ElmoState) -> None:
        last = [part.transpose(1, 2).flatten(2) for part in state.detach()]
        if self.stateful and self.states is not None:  # rows beyond this batch wait for a larger one
            last = [
                torch.cat([new, old[:, new.shape[1] :].to(new)], 1) for new, old in zip(last, self.states, strict=True)
            ]
        self.states = tuple(last)


class LstmStacks(nn.Module):
    """In the place of AllenNLP's `ElmoLstm`. Its parameters are those of the LSTMs alone."""

    def __init__(self, encoder: Encoder, memory: Memory) -> None:
        super().__init__()
        self.encoder = encoder
        self._memory = memory
        self.training = encoder.training

    @property
    def stateful(self) -> bool:
        """Whether a call goes on from the last one's state. In AllenNLP this starts as True, and here as False."""
        return self._memory.stateful

    @stateful.setter
    def stateful(self, value: bool) -> None:
        self._memory.stateful = value

    @property
    def _states(self) -> States | None:
        return self._memory.states

    @_states.setter
    def _states(self, value: States | None) -> None:
        self._memory.states = value

    def reset_states(self, mask: Tensor | None = None) -> None:
        """Forget the state: of all rows, or of those where a (B,) mask is true."""
        if mask is None or self._states is None:
            self._states = None
        else:
            self._states = tuple(state.masked_fill(mask.bool()[:, None], 0) for state in self._states)

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        """(L, B, T, 2P), from (B, T, P) vectors of words and their (B, T) mask."""
        mask = mask.bool()
        words = inputs[mask]
        start = self._memory.start(self.encoder, len(inputs))
        layers, state = self.encoder(words, torch.arange(len(words), device=words.device), mask.sum(1), start)
        self._memory.keep(state)
        return torch.stack([pad(layer, mask) for layer in layers[1:]])
