"""A Hugging Face encoder that teaches a biLM its contextual word vectors, or its sentence embeddings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..errors import ElmoError
from ..files.writing import cache_folder
from ..inference.torch_devices import dtype_of
from ..loading.subwords import MAX_POSITIONS, EncodedBatch, SubwordEncoder, is_elmo
from ..processes import main_process_only
from .cache import is_readable, save_array
from .teacher import Teacher, Texts, digest_of, digest_of_model, loading_teacher

# The layers whose sum is a word's state. The top ones serve the teacher's own task.
_LAYER_DEPTHS = (10 / 24, 14 / 24, 18 / 24)
_MAX_VECTOR_SIZE = 256
_STORED_RMS = 28  # of a vector's values, as int8
_PRIOR_COUNT = 50  # shrinks the mean of a rare position towards that of all positions
_MIN_VARIANCE = 1e-6


class EncoderTeacher(Teacher):
    def __init__(self, name: str, device: torch.device, precision: str) -> None:
        with loading_teacher(name):
            if is_elmo(name):
                raise ElmoError(f"The teacher {name} is an ELMo model. To train it further, use --from.")
            self._encoder = SubwordEncoder(name)
        model = self._encoder.model
        self.digest = digest_of([type(self).__name__, digest_of_model(model, self._encoder.tokenizer, precision)])
        model.to(device, dtype_of(precision))


class SentenceTeacher(EncoderTeacher):
    """A sentence's embedding is the mean of the top layer, as in most of sentence-transformers' models."""

    def outputs(self, inputs: Sequence[Texts]) -> np.ndarray:
        """A unit vector for each sentence, in float16."""
        sums = [np.sum(parts, axis=0) for parts in self._encoder.map(_sentences(inputs), _sum_of_top_layer)]
        return F.normalize(torch.from_numpy(np.stack(sums))).half().numpy()


def _sum_of_top_layer(batch: EncodedBatch) -> np.ndarray:
    return (batch.layers[-1].float() * batch.mask[:, :, None]).sum(1).cpu().numpy()


class WordTeacher(EncoderTeacher):
    """A word's vector is its state less the mean state at its position, which a student need not learn. That is then
    reduced to its principal components, half whitened.

    Args:
        sample: The sentences to which that projection is fitted.
    """

    def __init__(self, name: str, device: torch.device, precision: str, sample: Sequence[Texts]) -> None:
        super().__init__(name, device, precision)
        model = self._encoder.model
        self._depths = [round(share * model.config.num_hidden_layers) for share in _LAYER_DEPTHS]
        _drop_layers_above(model, max(1, *self._depths))
        self.digest = digest_of([self.digest, sample])
        projection = torch.from_numpy(self._cached_projection(sample)).to(device)
        self._position_means = projection[:MAX_POSITIONS]
        self._axes = projection[MAX_POSITIONS:].T

    def outputs(self, inputs: Sequence[Texts]) -> np.ndarray:
        """A vector for each word, in int8. A word that the tokenizer drops gets zeros."""
        return np.concatenate(
            [part for parts in self._encoder.map(_sentences(inputs), self._vectors) for part in parts]
        )

    def _states(self, batch: EncodedBatch) -> tuple[Tensor, Tensor]:
        """Each word's (B, W, D) state, and its (B, W) position among the sub-words."""
        states = torch.stack([batch.layers[depth] for depth in self._depths]).float().sum(0)
        return batch.pooling @ states, batch.pooling.argmax(2)

    def _vectors(self, batch: EncodedBatch) -> list[np.ndarray]:
        states, positions = self._states(batch)
        vectors = F.normalize((states - self._position_means[positions]) @ self._axes, dim=2)
        vectors *= batch.pooling.any(2, keepdim=True) * _STORED_RMS * vectors.shape[2] ** 0.5
        return batch.by_part(vectors.round().clamp(-127, 127).to(torch.int8))

    def _cached_projection(self, sample: Sequence[Texts]) -> np.ndarray:
        """All of a run's processes must have the same one, and so must a run that is resumed."""
        with cache_folder(f"teacher-{self.digest[:16]}") as folder:
            path = folder / "projection.npy"
            with main_process_only() as is_main:
                if is_main and not is_readable(path):
                    save_array(path, self._fit_projection(sample))
            if not is_readable(path):  # on another machine
                save_array(path, self._fit_projection(sample))
            return np.load(path)

    def _fit_projection(self, sample: Sequence[Texts]) -> np.ndarray:
        """Each position's mean state, and under those the transposed axes."""

        def read(batch: EncodedBatch) -> list[tuple[np.ndarray, np.ndarray]]:
            return list(zip(*map(batch.by_part, self._states(batch)), strict=True))

        parts = [part for parts in self._encoder.map(_sentences(sample), read) for part in parts]
        states, positions = (torch.from_numpy(np.concatenate(arrays)) for arrays in zip(*parts, strict=True))
        sums = states.new_zeros(MAX_POSITIONS, states.shape[1]).index_add_(0, positions, states)
        counts = positions.bincount(minlength=MAX_POSITIONS)[:, None]
        position_means = (sums + _PRIOR_COUNT * states.mean(0)) / (counts + _PRIOR_COUNT)
        return torch.cat([position_means, _principal_axes(states - position_means[positions]).T]).numpy()


def _principal_axes(states: Tensor) -> Tensor:
    """(D, size) for (N, D) centred states, each dimension of which is first given the same variance."""
    deviations = states.square().mean(0).clamp(min=_MIN_VARIANCE).sqrt()
    standardized = states / deviations
    variances, axes = torch.linalg.eigh((standardized.T @ standardized).double() / len(states))
    signs = axes.gather(0, axes.abs().argmax(0, keepdim=True)).sign()  # which `eigh` leaves to chance
    half_whitened = signs * axes * variances.clamp(min=_MIN_VARIANCE) ** -0.25
    return half_whitened[:, -_MAX_VECTOR_SIZE:].float() / deviations[:, None]


def _drop_layers_above(model: Any, depth: int) -> None:
    for module in model.modules():
        if isinstance(module, nn.ModuleList) and len(module) == model.config.num_hidden_layers:
            del module[depth:]
            return


def _sentences(inputs: Sequence[Texts]) -> list[list[str]]:
    return [list(words) for (words,) in inputs]
