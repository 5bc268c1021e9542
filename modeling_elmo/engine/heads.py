"""The embedding block, the tagger and the pooling classifier."""

from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ..model.elmo_ids import WordEncoder
from ..model.elmo_settings import TASK_CHARACTER_SIZE, TASK_FILTER_WIDTH, ElmoSettings
from ..model.elmo_transitions import FORBIDDEN, allowed_transitions
from .bilm import EngineBilm, weighted_sum
from .crf import best_tags
from .layers import BiLstm, CharacterCnn, Linear, Packing
from .weights import Weights
from .word_vectors import WordVectors

_EPSILON = 1e-5  # of torch's layer norm


class ScalarMix:
    def __init__(self, config: ElmoSettings, weights: Weights, name: str) -> None:
        self._count = config.num_hidden_layers + 1 if config.mix_layers == "all" else 1
        scores = weights.floats(f"{name}.weights", self._count)
        shares = np.exp(scores - scores.max())
        self._weights = (weights.floats(f"{name}.gamma", 1) * shares / shares.sum()).tolist()
        self._layer_norm = config.mix_layer_norm

    def __call__(self, layers: list[np.ndarray]) -> np.ndarray:
        layers = layers[-self._count :]
        if self._layer_norm:
            layers = [(x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + _EPSILON) for x in layers]
        return weighted_sum(layers, self._weights)


class EmbeddingBlock:
    """
    Attributes:
        word_size: Of what `encode` gives: the task's own features of a word, and then the biLM's.
        input_size, output_size: As in `ElmoEmbeddingBlock`.
    """

    def __init__(self, config: ElmoSettings, tokenizer: WordEncoder, weights: Weights, precision: str) -> None:
        self._bilm = EngineBilm(config, tokenizer, weights, precision, "elmo.")
        self._characters = tokenizer.character_encoder
        self._mix = ScalarMix(config, weights, "mix") if config.elmo_at in ("input", "both") else None
        self._output_mix = ScalarMix(config, weights, "output_mix") if config.elmo_at in ("output", "both") else None
        self._word_vectors = WordVectors(config, tokenizer, weights) if config.word_vector_size else None
        self._cnn = None
        if config.task_char_filters:
            shape = (config.num_characters, TASK_CHARACTER_SIZE)
            filters = [(TASK_FILTER_WIDTH, config.task_char_filters)]
            self._cnn = CharacterCnn(weights, "char_cnn", shape, filters, "relu")
        self._own_size = config.word_vector_size + config.task_char_filters
        self._uses_bilm = config.elmo_at != "none"
        self.word_size = self._own_size + (config.projection_size if self._uses_bilm else 0)
        self.input_size = self._own_size + (config.hidden_size if self._mix else 0)
        self.output_size = config.hidden_size if self._output_mix else 0

    def encode(self, words: list[str]) -> np.ndarray:
        char_ids = self._characters(words)
        features = [self._word_vectors(words, char_ids)] if self._word_vectors else []
        features += [self._cnn(char_ids)] if self._cnn else []
        features += [self._bilm.encode(words, char_ids)] if self._uses_bilm else []
        return np.concatenate(features, axis=1, dtype=np.float32)

    def __call__(self, vectors: np.ndarray, index: np.ndarray, packing: Packing) -> tuple[np.ndarray, list[np.ndarray]]:
        """(N, input_size) for the task's RNN, and the second mix if there is one."""
        at_input = [vectors[:, : self._own_size].take(index, axis=0)]
        layers = list[np.ndarray]()
        if self._uses_bilm:
            layers, _ = self._bilm.layers(np.ascontiguousarray(vectors[:, self._own_size :]), index, packing)
        if self._mix:
            at_input.append(self._mix(layers))
        return np.concatenate(at_input, axis=1), [self._output_mix(layers)] if self._output_mix else []


def windows(features: np.ndarray, lengths: np.ndarray, size: int) -> np.ndarray:
    """(N, size · D): each word's features, and then those of the words before it in its sentence, or zeros."""
    joined = np.empty((len(features), size, features.shape[1]), np.float32)
    starts = lengths.cumsum() - lengths
    joined[:, 0] = features
    for back in range(1, size):
        joined[1:, back] = joined[:-1, back - 1]
        joined[starts, back] = 0
    return joined.reshape(len(features), -1)


class EngineTagger:
    """
    Attributes:
        transitions: The CRF's (K + 1, K + 1) scores, or None.
    """

    def __init__(self, config: ElmoSettings, tokenizer: WordEncoder, weights: Weights, precision: str) -> None:
        self.block = EmbeddingBlock(config, tokenizer, weights, precision)
        self._layers = []
        size = self.block.input_size
        tags = config.label_names
        for depth in range(config.head_layers if config.tagger == "bilstm" else 0):
            self._layers.append(BiLstm(weights, "bilstm", depth, (size, config.head_size, None), precision))
            size = 2 * config.head_size
        self._window = config.emission_window
        size = size + self.block.output_size
        self._classifier = Linear.named(weights, "classifier", self._window * size, len(tags))
        self.transitions = None
        if config.use_crf:
            learned = weights.floats("crf.transitions", len(tags) + 1, len(tags) + 1)
            self.transitions = np.where(allowed_transitions(tags), learned, np.float32(FORBIDDEN))

    def __call__(self, vectors: np.ndarray, index: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (N,) best tags, and the (N, K) emissions."""
        packing = Packing(lengths)
        features, at_output = self.block(vectors, index, packing)
        for lstms in self._layers:
            features = packing.unpack(lstms([features, features], packing.tokens, packing)[0])
        if at_output:
            features = np.concatenate([features, *at_output], axis=1)
        emissions = self._classifier(windows(features, lengths, self._window))
        if self.transitions is None:
            return emissions.argmax(1), emissions
        return best_tags(emissions, lengths, self.transitions), emissions


class EnginePooling:
    def __init__(self, config: Any, tokenizer: WordEncoder, weights: Weights, precision: str) -> None:
        self.block = EmbeddingBlock(config, tokenizer, weights, precision)
        self._config = config
        self._size = 2 * (self.block.input_size + self.block.output_size)
        self._classifier = Linear.named(weights, "head.classifier", self._size, len(config.label_names))

    def __call__(self, vectors: np.ndarray, index: np.ndarray, lengths: np.ndarray, sizes: list[int]) -> np.ndarray:
        """(B, K) logits. `lengths` are the words of each text, and `sizes` those of each input."""
        at_input, at_output = self.block(vectors, index, Packing(lengths))
        features = np.concatenate([at_input, *at_output], axis=1)
        pooled = np.zeros((len(sizes), self._size), np.float32)
        for row, (start, stop) in zip(pooled, pairwise(accumulate(sizes, initial=0)), strict=True):
            if stop > start:
                row[:] = np.concatenate([features[start:stop].mean(0), features[start:stop].max(0)])
        logits = self._classifier(pooled)
        config = self._config
        if config.problem_type == "regression":
            return logits * config.target_deviation + config.target_mean
        return logits
