"""The dropout of a whole batch, of which each process takes the rows of its own steps."""

import math

import torch
from torch import Tensor

from ..model.configuration_elmo import ElmoConfig
from .steps import Step, seeded_generator

_INT16_VALUES = 1 << 16
_DRAWS_IN_INT64 = 4


def draw_dropout(step: Step, config: ElmoConfig, seed: int, device: torch.device) -> Tensor:
    """(steps, L + 1, 2, P): what is kept of each LSTM's input, and of the top output."""
    shape = (step.predictions, config.num_hidden_layers + 1, 2, config.projection_size)
    size = math.prod(shape)
    bits = torch.empty(math.ceil(size / _DRAWS_IN_INT64), dtype=torch.int64, device=device)
    bits.random_(torch.iinfo(torch.int64).min, None, generator=seeded_generator(device, seed, step.number, 1))
    threshold = math.floor((config.lm_dropout - 0.5) * _INT16_VALUES)
    return bits.view(torch.int16)[:size].view(shape) >= threshold


def draw_dropout_by_sentence(step: Step, config: ElmoConfig, seed: int, device: torch.device) -> Tensor:
    """The same, as a run that began in format version 1 must go on drawing it to end with the same weights."""
    noise = torch.empty(step.predictions, config.num_hidden_layers + 1, 2, config.projection_size, device=device)
    for row, sentence in enumerate(noise.split((step.lengths + 1).tolist()), 1):
        sentence.uniform_(generator=seeded_generator(device, seed, step.number, row))
    return noise >= config.lm_dropout
