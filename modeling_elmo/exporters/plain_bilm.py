"""The biLM as the paper writes it, on padded batches, with a loop over time that can be exported."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..loading.classes import is_a
from ..model.elmo_encoder import ElmoState
from ..model.elmo_linear import weight_and_bias
from ..model.elmo_lstm import Lstm
from ..model.elmo_token_encoder import CharacterCnn
from ..model.modeling_elmo_bilm import ElmoModel, known_ids, mask_of

TensorTuple = tuple[Tensor, ...]


def scan(
    step: Callable[[TensorTuple, TensorTuple], tuple[TensorTuple, Tensor]], state: TensorTuple, inputs: TensorTuple
) -> tuple[TensorTuple, Tensor]:
    """Call `step` on the state and each input's next item. Gives the last state, and all the steps' outputs."""
    if torch.compiler.is_exporting():
        from torch._higher_order_ops import scan as scan_operator  # torch has no public loop that keeps its outputs

        def step_with_copy(state: TensorTuple, items: TensorTuple) -> tuple[TensorTuple, Tensor]:
            state, output = step(state, items)
            return state, output.clone()  # the operator refuses an output that is also the state

        return scan_operator(step_with_copy, tuple(part.contiguous().clone() for part in state), inputs)
    outputs = []
    for items in zip(*inputs, strict=True):
        state, output = step(state, items)
        outputs.append(output)
    return state, torch.stack(outputs)


def word_mask(lengths: Tensor, positions: int) -> Tensor:
    """(B, T), true at the first `lengths` places of each row."""
    return torch.arange(positions, device=lengths.device) < lengths[:, None]


def reverse(rows: Tensor, lengths: Tensor) -> Tensor:
    """(B, T, D) with each row's words in the opposite order. Padding stays last, where it reaches no word."""
    positions = rows.shape[1]
    places = torch.arange(positions, device=rows.device)
    mirrored = torch.where(word_mask(lengths, positions), lengths[:, None] - 1 - places, places)
    return rearrange(rows, mirrored)


def rearrange(rows: Tensor, places: Tensor) -> Tensor:
    """(B, T, D), where row b has the vectors at `places[b]` of the given row b."""
    starts = torch.arange(rows.shape[0], device=rows.device)[:, None] * rows.shape[1]
    return torch.nn.functional.embedding(starts + places, rows.flatten(0, 1))


def convolve_characters(cnn: CharacterCnn, char_ids: Tensor) -> Tensor:
    """(U, F): each filter's strongest response in each of U words."""
    characters = F.embedding(char_ids, cnn.embedding).transpose(1, 2)  # (U, E, width)
    responses = [F.conv1d(characters, filters.transpose(1, 2)).amax(2) for filters in cnn.filters]
    return cnn.activation(torch.cat(responses, dim=1) + cnn.bias)


def run_lstm(lstm: Lstm, inputs: Tensor, hidden: Tensor, cell: Tensor) -> Tensor:
    """(B, T, P) from (B, T, D) inputs, and the (P,) output and (H,) cell that every row starts from."""
    cell_clip, projection_clip = lstm.clips
    u = _weight(lstm.from_hidden, inputs)
    v = None if lstm.projection is None else _weight(lstm.projection, inputs)

    def step(state: TensorTuple, from_input: TensorTuple) -> tuple[TensorTuple, Tensor]:
        hidden, cell = state
        i, f, g, o = F.linear(hidden, u, from_input[0]).chunk(4, dim=1)
        cell = _clip(f.sigmoid() * cell + i.sigmoid() * g.tanh(), cell_clip)
        hidden = o.sigmoid() * cell.tanh()
        if v is not None:
            hidden = _clip(F.linear(hidden, v), projection_clip)
        return (hidden, cell), hidden

    start = hidden.expand(inputs.shape[0], -1), cell.expand(inputs.shape[0], -1)
    steps = inputs.transpose(0, 1)
    from_input = lstm.from_input(steps.flatten(0, 1)).unflatten(0, steps.shape[:2])  # W·x + b, of all steps at once
    return scan(step, start, (from_input,))[1].transpose(0, 1)


def _weight(layer: nn.Module, like: Tensor) -> Tensor:
    """A layer's matrix, with that of any adapter round it. Under export a layer has a subclass of its own type."""
    if isinstance(layer, nn.Linear):
        return layer.weight
    return weight_and_bias(layer, like)[0]


def _clip(values: Tensor, bound: float | None) -> Tensor:
    return values if bound is None else values.clamp(-bound, bound)


class PlainElmo(nn.Module):
    """What `ElmoModel` computes, in a form that `torch.export` can trace with a free batch size and length.

    Args:
        model: An `ElmoModel`, or a head whose biLM is taken. The weights are shared, and not copied.

    Raises:
        TypeError: If the model is no ELMo.

    Examples:
        >>> from modeling_elmo import ElmoConfig, ElmoTokenizer
        >>> plain = PlainElmo(ElmoModel(ElmoConfig.from_preset("mini")))
        >>> plain(**ElmoTokenizer()(["A bank."], return_tensors="pt")).shape
        torch.Size([3, 1, 5, 256])
    """

    def __init__(self, model: Any) -> None:
        super().__init__()
        bilm: Any = getattr(model, "base_model", None)
        if not is_a(bilm, ElmoModel):
            raise TypeError(f"PlainElmo needs an ELMo model, but got a {type(model).__name__}.")
        self.config = bilm.config
        self.token_encoder = bilm.token_encoder
        self.encoder = bilm.encoder

    def forward(
        self, input_ids: Tensor | None = None, attention_mask: Tensor | None = None, char_ids: Tensor | None = None
    ) -> Tensor:
        """The (L + 1, B, T, 2P) layers, from what `ElmoTokenizer` gives with its padding on the right."""
        mask = mask_of(self.config, input_ids, attention_mask, char_ids)
        flat = (None if ids is None else ids.flatten(0, 1) for ids in (char_ids, input_ids))
        words = self.encode_words(*flat).unflatten(0, mask.shape)
        return self.read(words, mask.sum(1), ElmoState(self.encoder.start_hidden, self.encoder.start_cell))

    def encode_words(self, char_ids: Tensor | None, word_ids: Tensor | None) -> Tensor:
        """(U, P): the vectors without context, from (U, width) characters, (U,) ids, or both."""
        parts = self.token_encoder
        features = []
        if parts.word_embedding is not None and word_ids is not None:
            features.append(parts.word_embedding(known_ids(self.config, word_ids)))
        if parts.cnn is not None and char_ids is not None:
            x = convolve_characters(parts.cnn, char_ids)
            for highway in parts.highways:
                transformed, gate = highway.transform_and_gate(x).chunk(2, dim=1)
                x = x + gate.sigmoid() * (transformed.relu() - x)
            features.append(x)
        return parts.projection(torch.cat(features, dim=1))

    def read(self, words: Tensor, lengths: Tensor, start: ElmoState) -> Tensor:
        """(L + 1, B, T, 2P), from (B, T, P) vectors. All rows start from one state, of (L, 2, P) and (L, 2, H)."""
        forward = words
        backward = reverse(words, lengths)
        layers = [torch.cat([words, words], dim=2)]
        for depth, lstms in enumerate(zip(self.encoder.forward_layers, self.encoder.backward_layers, strict=True)):
            ahead = run_lstm(lstms[0], forward, start.hidden[depth, 0], start.cell[depth, 0])
            behind = run_lstm(lstms[1], backward, start.hidden[depth, 1], start.cell[depth, 1])
            if depth > 0 and self.config.use_residual:
                ahead = ahead + forward
                behind = behind + backward
            forward = ahead
            backward = behind
            layers.append(torch.cat([forward, reverse(backward, lengths)], dim=2))
        return torch.stack(layers) * word_mask(lengths, words.shape[1])[:, :, None]
