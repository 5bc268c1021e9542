"""From sentences to arrays, around whatever computes: the engine, torch or ONNX Runtime."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from ..formats.records import Embedding
from ..model.elmo_splitting import Offsets, WordSplitter
from ..text.batching import Item, Output, by_budget, in_turn
from ..text.sentences import Sentence, check_sentences, words_of
from .layers import Layers, check_pooling, layer_weights, learned_weights

READ_AHEAD_WORDS = 16384  # sorted by length among themselves


class BaseEmbedder(ABC):
    """
    Attributes:
        splitter: Of strings into words.
    """

    splitter: WordSplitter
    _read_ahead_words = READ_AHEAD_WORDS
    _layer_count: int
    _learned_mixes: dict[str, Any] | None

    def embed(
        self, sentences: Iterable[Sentence], layers: Layers = "average", *, pooling: str | None = None
    ) -> list[np.ndarray]:
        """Embed all the sentences.

        Args:
            sentences: Each a string, which is split into words, or a list of words.
            layers: "average", "top", "all", a layer's index, or a weight for each layer, used as given.
                "learned" is the mix that came with a converted AllenNLP model.
            pooling: "mean" or "max" over the words, which removes the T axis. An empty sentence gives zeros.

        Returns:
            A float32 array for each sentence, in order: (T, 2P), or (L + 1, T, 2P) for all layers.

        Raises:
            TypeError: For a single string in place of the list.
            ElmoError: For `layers` or a `pooling` that this model doesn't have, or without pooling for a sentence of
                over 200,000 words.
        """
        return [result.vectors for result in self._stream(sentences, layers, pooling, with_offsets=False)]

    def stream(
        self, sentences: Iterable[Sentence], layers: Layers = "average", *, pooling: str | None = None
    ) -> Iterator[Embedding]:
        """Like `embed`, but lazy, in bounded memory, and with each sentence's words and offsets."""
        return self._stream(sentences, layers, pooling, with_offsets=True)

    def _stream(
        self, sentences: Iterable[Sentence], layers: Layers, pooling: str | None, with_offsets: bool
    ) -> Iterator[Embedding]:
        check_sentences(sentences)
        check_pooling(pooling)
        if isinstance(layers, str) and layers == "learned":
            layers = learned_weights(self._learned_mixes)
        weights = layer_weights(layers, self._layer_count)

        def embed(group: list[tuple[list[str], Offsets | None]]) -> list[Embedding]:
            vectors = self._embed_group([words for words, _ in group], weights, pooling)
            return [Embedding(array, *rest) for array, rest in zip(vectors, group, strict=True)]

        split = (self._split(sentence, with_offsets) for sentence in sentences)
        groups = by_budget(split, self._group_words(), lambda item: len(item[0]) + 1)
        return chain.from_iterable(self._map(embed, groups))

    def _group_words(self) -> int:
        return self._read_ahead_words

    def _map(self, function: Callable[[Item], Output], groups: Iterable[Item]) -> Iterator[Output]:
        return in_turn(function, groups)

    def _split(self, sentence: Sentence, with_offsets: bool) -> tuple[list[str], Offsets | None]:
        if with_offsets and isinstance(sentence, str):
            return self.splitter.split(sentence)
        return words_of(sentence, self.splitter), None

    @abstractmethod
    def _embed_group(
        self, sentences: list[list[str]], weights: list[float] | None, pooling: str | None
    ) -> list[np.ndarray]:
        """`weights` are the layers', or None for all of them."""
