"""A plainer forward pass than the package's, for its own weights.

A batch's sentences are equally long, so it needs no packing; and nothing is clipped, so cuDNN runs it.
"""

from typing import Any

import torch
from corpus import DEVICE
from torch import Tensor
from torch.nn import functional as F

from modeling_elmo import ElmoModel
from modeling_elmo.model.elmo_lstm import Lstm

HALF = torch.half if DEVICE == "cuda" else torch.float
CNN_WINDOWS = 30  # exact for words of up to 27 bytes
ONE_HOT_STEP = 8  # tensor cores want a multiple of this


def bilm_layers(bilm: ElmoModel, boundaries: Tensor, characters: Tensor, index: Tensor) -> list[Tensor]:
    """The biLM's layers, each (T + 2, B, 2P), with `<S>` and `</S>`."""
    words = encode_words(bilm.token_encoder, torch.cat([boundaries, characters]))
    tokens = F.embedding(with_boundaries(index + 2, start=0, end=1), words)
    encoder: Any = bilm.encoder
    inputs = [tokens, tokens]
    layers = [torch.cat(inputs, dim=2)]
    for depth, lstms in enumerate(zip(encoder.forward_layers, encoder.backward_layers, strict=True)):
        outputs = run_both_directions(*lstms, *inputs)
        if depth:
            outputs = [output + below for output, below in zip(outputs, inputs, strict=True)]
        layers.append(torch.cat(outputs, dim=2))
        inputs = outputs
    return layers


def encode_words(encoder: Any, characters: Tensor) -> Tensor:
    cnn = encoder.cnn
    table = F.pad(cnn.embedding, (0, 0, 0, -len(cnn.embedding) % ONE_HOT_STEP))
    one_hot = F.one_hot(characters[:, : CNN_WINDOWS + cnn.widest - 1], len(table)).to(HALF)
    embedded = one_hot @ table  # whose gradient needs no sort, as a look-up's does
    windows = embedded.unfold(1, cnn.widest, 1).transpose(2, 3).flatten(2)
    responses = F.linear(windows, cnn.kernel())
    features = (responses.max(1).values + cnn.bias.to(responses.dtype)).relu()
    return encoder.projection(encoder.highways(features))


def with_boundaries(ids: Tensor, start: int, end: int) -> Tensor:
    """(T + 2, B), from (T, B)."""
    return F.pad(F.pad(ids, (0, 0, 1, 0), value=start), (0, 0, 0, 1), value=end)


def run_both_directions(forward: Lstm, backward: Lstm, forward_input: Tensor, backward_input: Tensor) -> list[Tensor]:
    """On (T, B, D) inputs. If those are one tensor, cuDNN runs the two directions side by side."""
    if forward_input is backward_input:
        return list(run_torch_lstm([forward, backward], forward_input).chunk(2, dim=2))
    return [run_torch_lstm([forward], forward_input), run_torch_lstm([backward], backward_input.flip(0)).flip(0)]


def run_torch_lstm(directions: list[Lstm], inputs: Tensor) -> Tensor:
    weights = []
    for lstm in directions:
        bias = lstm.from_input.bias
        weights += [lstm.from_input.weight, lstm.from_hidden.weight, bias, torch.zeros_like(bias)]
        if lstm.projection is not None:
            weights.append(lstm.projection.weight)
    sizes = (directions[0].output_size, directions[0].cell_size)
    state = [inputs.new_zeros(len(directions), inputs.shape[1], size, dtype=HALF) for size in sizes]
    with torch.autocast(DEVICE, enabled=False):
        outputs, _, _ = torch.lstm(
            inputs.to(HALF),
            state,
            [weight.to(HALF) for weight in weights],
            has_biases=True,
            num_layers=1,
            dropout=0.0,
            train=torch.is_grad_enabled(),
            bidirectional=len(directions) == 2,
            batch_first=False,
        )
    return outputs
