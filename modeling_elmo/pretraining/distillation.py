"""The losses by which a biLM also learns a teacher's word vectors and sentence embeddings."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..model.configuration_elmo import ElmoConfig
from ..model.elmo_linear import Linear
from ..model.elmo_transfers import to_device
from ..text.numbered import ranges, starts_of
from .corpus import Batch

GROUP_SIZE = 32  # neighbouring sentences of a batch, whose cosines with each other are learnt

# The terms' weights, beside 1 for the vectors. The language model's is that of the sum of its two directions.
LANGUAGE_MODEL_WEIGHT = 0.075
_DEEP_WEIGHT = 0.5
_SENTENCE_WEIGHT = 0.7
_COSINES_WEIGHT = 10

_MLP_SIZE = 1024
_RARE_FREQUENCY = 3e-4  # a commoner word counts for less
_MIN_WORD_WEIGHT = 0.15


class TeacherTargets(NamedTuple):
    """For a micro-batch of N words in B sentences. Each weight is a share of the whole batch's loss."""

    positions: Tensor  # (N,) where the forward model reads each word. The backward one does so one position earlier.
    vectors: Tensor | None  # (N, size)
    word_weights: Tensor  # (N,)
    sentences: Tensor  # (N,) each word's
    embeddings: Tensor | None  # (B, size)
    sentence_weight: float
    pair_weight: float


def teacher_targets(batch: Batch, rows: np.ndarray) -> TeacherTargets | None:
    """For these rows of the batch, each of which fits in one window."""
    if batch.vectors is None and batch.embeddings is None:
        return None
    lengths = batch.text.lengths[rows]
    places = batch.text.places(rows)
    weights = np.sqrt(_RARE_FREQUENCY / batch.frequencies).clip(_MIN_WORD_WEIGHT, 1)
    group_sizes = np.bincount(np.arange(len(batch.text.lengths)) // GROUP_SIZE)
    return TeacherTargets(
        positions=torch.from_numpy(ranges(starts_of(lengths + 1) + 1, lengths)),
        vectors=None if batch.vectors is None else torch.from_numpy(batch.vectors[places]),
        word_weights=torch.from_numpy((weights[places] / weights.sum()).astype(np.float32)),
        sentences=torch.from_numpy(np.arange(len(rows)).repeat(lengths)),
        embeddings=None if batch.embeddings is None else torch.from_numpy(batch.embeddings[rows]),
        sentence_weight=1 / len(batch.text.lengths),
        pair_weight=1 / int(np.square(group_sizes).sum()),
    )


class DistillationHeads(nn.Module):
    """Maps from the biLM's layers to the teachers' spaces. They are trained with it, and are no part of the model.

    Args:
        vector_size, embedding_size: Of each teacher's outputs, or 0 without that teacher.
    """

    def __init__(self, config: ElmoConfig, vector_size: int, embedding_size: int) -> None:
        super().__init__()
        if vector_size:
            self.to_vector = Linear(config.hidden_size, vector_size)
            self.deep_to_vector = nn.Sequential(
                Linear(config.num_hidden_layers * config.hidden_size, _MLP_SIZE),
                nn.GELU(),
                Linear(_MLP_SIZE, vector_size),
            )
        if embedding_size:
            self.to_embedding = Linear(config.hidden_size, embedding_size)

    def forward(self, layers: list[Tensor], targets: TeacherTargets) -> Tensor:
        """The micro-batch's part of the loss, from the layers of its one window."""
        positions = to_device(targets.positions, layers[0].device)
        by_word = [_at_words(layer, positions) for layer in layers]
        average = torch.stack(by_word).float().mean(0)
        loss = average.new_zeros(())
        if targets.vectors is not None:
            vectors = F.normalize(to_device(targets.vectors, average.device).float())
            distances = _cosine_distances(self.to_vector(average), vectors)
            deep_distances = _cosine_distances(self.deep_to_vector(torch.cat(by_word[1:], dim=1)), vectors)
            weights = to_device(targets.word_weights, average.device)
            loss = loss + (weights * (distances + _DEEP_WEIGHT * deep_distances)).sum()
        if targets.embeddings is not None:
            embeddings = to_device(targets.embeddings, average.device).float()
            sentences = to_device(targets.sentences, average.device)
            sums = average.new_zeros(len(embeddings), average.shape[1]).index_add(0, sentences, average)
            pooled = sums / to_device(targets.sentences.bincount(), average.device)[:, None]
            distances = _cosine_distances(self.to_embedding(pooled), embeddings)
            loss = loss + _SENTENCE_WEIGHT * targets.sentence_weight * distances.sum()
            errors = _cosines_in_groups(pooled) - _cosines_in_groups(embeddings)  # which need no map to be of use
            loss = loss + _COSINES_WEIGHT * targets.pair_weight * errors.square().sum()
        return loss


def _at_words(layer: Tensor, positions: Tensor) -> Tensor:
    forward, backward = layer.chunk(2, dim=1)
    return torch.cat([forward.index_select(0, positions), backward.index_select(0, positions - 1)], dim=1)


def _cosine_distances(predicted: Tensor, unit_targets: Tensor) -> Tensor:
    predicted = predicted.float()
    return 1 - (predicted * unit_targets).sum(1) / predicted.norm(dim=1).clamp(min=1e-8)


def _cosines_in_groups(vectors: Tensor) -> Tensor:
    """(groups, GROUP_SIZE, GROUP_SIZE), with zeros where the last group is short."""
    padded = F.pad(F.normalize(vectors), (0, 0, 0, -len(vectors) % GROUP_SIZE))
    groups = padded.unflatten(0, (-1, GROUP_SIZE))
    return (groups @ groups.mT).float()
