"""The biLM in two operations: encode words, and read them in context."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..model.elmo_ids import BOS_ID, EOS_ID, UNK_ID, WordEncoder
from ..model.elmo_settings import ElmoSettings
from .layers import BiLstm, CharacterCnn, Linear, LstmInput, Packing, State, halves, lstm_weights, sigmoid
from .weights import Weights

_WORDS_AT_ONCE = 384  # whose highway inputs stay in the cache


class TokenEncoder:
    def __init__(self, config: ElmoSettings, weights: Weights, name: str, precision: str) -> None:
        filters = config.num_filters
        words = config.word_embedding_size
        self._cnn = None
        self._highways = []
        if config.char_filters:
            shape = config.num_characters, config.char_embedding_size
            self._cnn = CharacterCnn(weights, f"{name}.cnn", shape, config.char_filters, config.char_activation)
            self._highways = [
                Linear.named(weights, f"{name}.highways.{i}.transform_and_gate", filters, 2 * filters, precision)
                for i in range(config.num_highway_layers)
            ]
        self._table = weights.stored(f"{name}.word_embedding.weight", config.vocab_size, words) if words else None
        self._projection = None
        if config.use_token_projection:
            sizes = words + filters, config.projection_size
            self._projection = Linear.named(weights, f"{name}.projection", *sizes, precision)

    def __call__(self, char_ids: np.ndarray, word_ids: Sequence[int]) -> np.ndarray:
        """(U, P), from (U, width) characters and, if it reads them, U ids."""
        pieces = (slice(start, start + _WORDS_AT_ONCE) for start in range(0, len(char_ids), _WORDS_AT_ONCE))
        return np.concatenate([self._encode(char_ids[piece], word_ids[piece]) for piece in pieces])

    def _encode(self, char_ids: np.ndarray, word_ids: Sequence[int]) -> np.ndarray:
        features = []
        if self._table is not None:
            features.append(self._table[[number if number < len(self._table) else UNK_ID for number in word_ids]])
        if self._cnn is not None:
            x = self._cnn(char_ids)
            for highway in self._highways:
                transformed, gate = halves(highway(x))
                change = np.maximum(transformed, 0)
                change -= x
                change *= sigmoid(gate)
                x += change
            features.append(x)
        joined = np.concatenate(features, axis=1, dtype=np.float32)
        return self._projection(joined) if self._projection else joined


class EngineBilm:
    """
    Args:
        tokenizer: An `ElmoTokenizer` or a `SavedTokenizer`.
        prefix: How the names of its weights begin.
    """

    batch_words = 4096

    def __init__(
        self, config: ElmoSettings, tokenizer: WordEncoder, weights: Weights, precision: str, prefix: str = ""
    ) -> None:
        self.config = config
        self.tokenizer = tokenizer
        self._token_encoder = TokenEncoder(config, weights, f"{prefix}token_encoder", precision)
        name = f"{prefix}encoder"
        depth = config.num_hidden_layers
        cells = config.cell_size
        size = config.projection_size
        sizes = size, cells, size if config.use_lstm_projection else None
        clips = config.cell_clip, config.projection_clip
        self._layers = [BiLstm(lstm_weights(weights, name, i, sizes), precision, clips) for i in range(depth)]

        # Every sentence begins alike, with <S> going forward and </S> going backward. That step is taken here.
        hidden = weights.floats(f"{name}.start_hidden", depth, 2, size)
        cell = weights.floats(f"{name}.start_cell", depth, 2, cells)
        self._start = [list(zip(*layer, strict=True)) for layer in zip(hidden, cell, strict=True)]
        markers = self._token_encoder(tokenizer.character_encoder.boundaries, [BOS_ID, EOS_ID])
        _, self._start = self.layers(markers, np.array([[0], [1]], np.int64), Packing(np.array([1])))

    def encode(self, words: list[str], char_ids: np.ndarray | None = None) -> np.ndarray:
        """(U, P): the words' vectors without context."""
        word_ids = self.tokenizer.convert_words_to_ids(words) if self.config.word_embedding_size else []
        if char_ids is None:
            char_ids = self.tokenizer.character_encoder(words)
        return self._token_encoder(char_ids, word_ids)

    def layers(
        self, vectors: np.ndarray, index: np.ndarray, packing: Packing, state: list[State] | None = None
    ) -> tuple[list[np.ndarray], list[State]]:
        """The L layers above the words' own, each (N, 2P), and the state after them.

        Args:
            vectors: (U, P), of distinct words.
            index: (N,) the word of each token, sentence after sentence; or (2, N), a text for each direction.
            state: Where a single sentence goes on from.
        """
        inputs = [LstmInput(vectors, text) for text in _by_direction(index)]
        layers: list[np.ndarray] = []
        final_state = []
        for lstms, start in zip(self._layers, state or self._start, strict=True):
            outputs, last = lstms(inputs, packing, start)
            if layers and self.config.use_residual:
                outputs += layers[-1]
            layers.append(outputs)  # hⱼ = [forward; backward]
            final_state.append(last)
            inputs = list(map(LstmInput, halves(outputs)))
        return layers, final_state

    def read(
        self,
        vectors: np.ndarray,
        index: np.ndarray,
        lengths: np.ndarray,
        weights: list[float] | None,
        state: list[State] | None = None,
    ) -> tuple[np.ndarray, list[State]]:
        """The layers' weighted sum or, without weights, all of them as (L + 1, N, 2P); and the state after them."""
        layers, state = self.layers(vectors, index, Packing(lengths), state)
        rows = np.stack(_by_direction(index), axis=1)
        words = vectors.take(rows, axis=0).reshape(layers[0].shape)  # h₀ = [x; x]
        if weights is None:
            return np.array([words, *layers]), state
        return weighted_sum([words, *layers], weights), state


def _by_direction(index: np.ndarray) -> Sequence[np.ndarray]:
    return [index, index] if index.ndim == 1 else list(index)


def weighted_sum(layers: Sequence[np.ndarray], weights: Iterable[float]) -> np.ndarray:
    """It works in the layers' own memory."""
    terms = [np.multiply(layer, weight, out=layer) for weight, layer in zip(weights, layers, strict=True) if weight]
    if not terms:
        return np.zeros_like(layers[0])
    for term in terms[1:]:
        terms[0] += term
    return terms[0]
