"""The embedding block, the tagger and the pooling classifier."""

from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from ..model.elmo_ids import WordEncoder
from ..model.elmo_settings import TASK_CHARACTER_SIZE, TASK_FILTER_WIDTH, ElmoSettings
from ..model.elmo_transitions import FORBIDDEN, allowed_transitions
from .bilm import EngineBilm, weighted_sum
from .crf import best_tags
from .layers import BiLstm, CharacterCnn, Linear, LstmInput, Packing, lstm_weights
from .weights import Weights
from .word_vectors import WordVectors

_EPSILON = 1e-5  # of torch's layer norm


class Features(NamedTuple):
    """Each token's [own features; ELMo], with what depends only on its word kept apart.

    A token's ELMo vector is its row of `in_context`, plus its word's last P values twice over.
    """

    of_words: np.ndarray  # (U, own size + P); or (U, own size), without ELMo
    words: np.ndarray  # (N,) each token's word
    in_context: np.ndarray | None = None  # (N, 2P)

    def joined(self) -> np.ndarray:
        """(N, own size + 2P)."""
        if self.in_context is None:
            return self.of_words.take(self.words, axis=0)
        size = self.in_context.shape[1]
        features = np.concatenate([self.of_words, self.of_words[:, -size // 2 :]], axis=1).take(self.words, axis=0)
        features[:, -size:] += self.in_context
        return features


class ScalarMix:
    def __init__(self, config: ElmoSettings, weights: Weights, name: str) -> None:
        count = config.num_hidden_layers + 1 if config.mix_layers == "all" else 1
        scores = weights.floats(f"{name}.weights", count)
        shares = np.exp(scores - scores.max())
        gamma = weights.floats(f"{name}.gamma", 1)
        left_out = [0.0] * (config.num_hidden_layers + 1 - count)
        self._word_weight, *self._layer_weights = left_out + (gamma * shares / shares.sum()).tolist()
        self._layer_norm = config.mix_layer_norm

    def __call__(self, own: np.ndarray, words: np.ndarray, index: np.ndarray, layers: list[np.ndarray]) -> Features:
        """It spoils the layers."""
        if self._layer_norm:
            words, *layers = map(_normalized, [words, *layers])
        of_words = np.concatenate([own, self._word_weight * words], axis=1)
        return Features(of_words, index, weighted_sum(layers, self._layer_weights))


def _normalized(layer: np.ndarray) -> np.ndarray:
    return (layer - layer.mean(1, keepdims=True)) / np.sqrt(layer.var(1, keepdims=True) + _EPSILON)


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
        self.own_size = config.word_vector_size + config.task_char_filters
        self._uses_bilm = config.elmo_at != "none"
        self.word_size = self.own_size + (config.projection_size if self._uses_bilm else 0)
        self.input_size = self.own_size + (config.hidden_size if self._mix else 0)
        self.output_size = config.hidden_size if self._output_mix else 0

    def encode(self, words: list[str]) -> np.ndarray:
        char_ids = self._characters(words)
        features = [self._word_vectors(words, char_ids)] if self._word_vectors else []
        features += [self._cnn(char_ids)] if self._cnn else []
        features += [self._bilm.encode(words, char_ids)] if self._uses_bilm else []
        return np.concatenate(features, axis=1, dtype=np.float32)

    def __call__(self, vectors: np.ndarray, index: np.ndarray, packing: Packing) -> tuple[Features, list[np.ndarray]]:
        """The input of the task's RNN, and the (N, 2P) second mix if there is one."""
        own = vectors[:, : self.own_size]
        words = vectors[:, self.own_size :]
        layers = self._bilm.layers(words, index, packing)[0] if self._uses_bilm else []
        at_output = []
        if self._output_mix:
            at_output.append(self._output_mix(own[:, :0], words, index, list(map(np.copy, layers))).joined())
        if self._mix:
            return self._mix(own, words, index, layers), at_output
        return Features(own, index), at_output


class FirstBiLstm:
    """A biLSTM on `Features`. It multiplies what depends only on a word once, for all that word's tokens."""

    def __init__(self, config: ElmoSettings, block: EmbeddingBlock, weights: Weights, precision: str) -> None:
        directions = lstm_weights(weights, "bilstm", 0, (block.input_size, config.head_size, None))
        self._word_sums = None
        if block.input_size == block.own_size:
            self._lstms = BiLstm(directions, precision)
            return
        self._lstms = BiLstm([each._replace(w=each.w[:, block.own_size :]) for each in directions], precision)
        w = np.concatenate([each.w for each in directions], dtype=np.float32)
        b = np.concatenate([each.b for each in directions])
        w[:, block.own_size : block.word_size] += w[:, block.word_size :]  # h₀ = [x; x]
        self._word_sums = Linear(w[:, : block.word_size], b, precision)

    def __call__(self, features: Features, packing: Packing) -> np.ndarray:
        of_words, index, in_context = features
        if self._word_sums is None or in_context is None:
            return self._lstms([LstmInput(of_words, index)] * 2, packing)[0]
        word_sums = LstmInput(self._word_sums(of_words), index)
        return self._lstms([LstmInput(in_context)] * 2, packing, word_sums=word_sums)[0]


class EngineTagger:
    """
    Attributes:
        transitions: The CRF's (K + 1, K + 1) scores, or None.
    """

    def __init__(self, config: ElmoSettings, tokenizer: WordEncoder, weights: Weights, precision: str) -> None:
        self.block = EmbeddingBlock(config, tokenizer, weights, precision)
        self._first_layer = None
        self._later_layers = []
        size = self.block.input_size
        if config.tagger == "bilstm":
            self._first_layer = FirstBiLstm(config, self.block, weights, precision)
            size = 2 * config.head_size
            for depth in range(1, config.head_layers):
                directions = lstm_weights(weights, "bilstm", depth, (size, config.head_size, None))
                self._later_layers.append(BiLstm(directions, precision))
        size += self.block.output_size

        tags = config.label_names
        self._window = config.emission_window
        by_place = weights.stored("classifier.weight", len(tags), self._window * size).reshape(len(tags), -1, size)
        self._classifier = Linear(by_place.swapaxes(0, 1).reshape(-1, size))
        self._bias = weights.floats("classifier.bias", len(tags))
        self.transitions = None
        if config.use_crf:
            learned = weights.floats("crf.transitions", len(tags) + 1, len(tags) + 1)
            self.transitions = np.where(allowed_transitions(tags), learned, np.float32(FORBIDDEN))

    def __call__(self, vectors: np.ndarray, index: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (N,) best tags, and the (N, K) emissions."""
        packing = Packing(lengths)
        at_input, at_output = self.block(vectors, index, packing)
        features = self._first_layer(at_input, packing) if self._first_layer else at_input.joined()
        for lstms in self._later_layers:
            features, _ = lstms([LstmInput(features)] * 2, packing)
        if at_output:
            features = np.concatenate([features, *at_output], axis=1)
        emissions = self._emissions(features, lengths)
        if self.transitions is None:
            return emissions.argmax(1), emissions
        return best_tags(emissions, lengths, self.transitions), emissions

    def _emissions(self, features: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Each word gives a term to its own emissions, and to those of the next ones in its sentence's window."""
        terms = self._classifier(features).reshape(len(features), self._window, -1)
        last_words = lengths.cumsum() - 1
        emissions = terms[:, -1]
        for back in reversed(range(self._window - 1)):
            emissions[last_words] = 0
            terms[1:, back] += emissions[:-1]
            emissions = terms[:, back]
        return emissions + self._bias


class EnginePooling:
    def __init__(self, config: Any, tokenizer: WordEncoder, weights: Weights, precision: str) -> None:
        self.block = EmbeddingBlock(config, tokenizer, weights, precision)
        self._config = config
        self._size = 2 * (self.block.input_size + self.block.output_size)
        self._classifier = Linear.named(weights, "head.classifier", self._size, len(config.label_names))

    def __call__(self, vectors: np.ndarray, index: np.ndarray, lengths: np.ndarray, sizes: list[int]) -> np.ndarray:
        """(B, K) logits. `lengths` are the words of each text, and `sizes` those of each input."""
        at_input, at_output = self.block(vectors, index, Packing(lengths))
        features = np.concatenate([at_input.joined(), *at_output], axis=1)
        pooled = np.zeros((len(sizes), self._size), np.float32)
        for row, (start, stop) in zip(pooled, pairwise(accumulate(sizes, initial=0)), strict=True):
            if stop > start:
                row[:] = np.concatenate([features[start:stop].mean(0), features[start:stop].max(0)])
        logits = self._classifier(pooled)
        config = self._config
        if config.problem_type == "regression":
            return logits * config.target_deviation + config.target_mean
        return logits
