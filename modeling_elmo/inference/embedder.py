"""The easy way in: sentences to NumPy arrays."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np

from ..engine import runs_on_engine
from ..engine.bilm import EngineBilm
from ..files.reading import StrPath
from ..loading.english import LanguageCheck
from ..loading.locations import locate
from ..loading.saved_model import SavedModel, full_tokenizer
from ..model.elmo_splitting import WordSplitter
from ..signals import stop_if_signalled
from ..text.batching import Item, Output, map_batches
from ..text.sentences import check_length
from ..workers import in_parallel
from .base_embedder import BaseEmbedder
from .devices import Device, check_precision, suits_engine
from .layers import pool
from .word_cache import WordCache

_CHUNK_WORDS = 4096  # of a sentence that is longer than all that is read ahead


class Embedder(BaseEmbedder):
    """Embeds any number of sentences, each a string or a list of words. It batches them by itself.

    It works on a private copy of the model's weights, so that what it remembers of words stays right.
    To see later training, make a new one.

    Args:
        model: An `ElmoModel`, or a head whose biLM is taken.
        tokenizer: The one that was saved with it.
        device: Where to compute; by default the CPU for the bundled sizes, and for larger ones a GPU if there is one.
        precision: "float32", "bfloat16", "float16" or, on a CPU, "int8". The arrays are always float32.

    Raises:
        TypeError: If the model is no ELMo.
        ElmoError: If the device or the precision cannot be used.

    Examples:
        >>> embedder = Embedder.from_pretrained()
        >>> [vectors.shape for vectors in embedder.embed(["She sat on the bank.", ["Already", "split"]])]
        [(6, 256), (2, 256)]
    """

    def __init__(self, model: Any, tokenizer: Any, *, device: Device = None, precision: str = "float32") -> None:
        from .torch_bilm import bilm_backend

        self._adopt(bilm_backend(model, tokenizer, device, precision))

    @classmethod
    def from_pretrained(
        cls,
        path: StrPath | None = None,
        *,
        device: Device = None,
        precision: str = "float32",
        revision: str | None = None,
        token: str | bool | None = None,
        subfolder: str | None = None,
    ) -> Self:
        """Load the biLM of any model.

        Args:
            path: A model folder, a bundled model's name, or a name on the Hub. By default "mini".
            device, precision: As for the class.
            revision, token, subfolder: As in transformers: a branch, tag or commit on the Hub, the token for a
                private repository, and the folder inside it that holds the model.

        Raises:
            ElmoError: If the model is missing or damaged.
        """
        check_precision(precision, device)
        embedder = cls.__new__(cls)
        location = locate(path, revision, token, subfolder)
        saved = SavedModel.find(location) if runs_on_engine(precision) else None
        if saved and suits_engine(saved.config, device, precision):
            with saved.open_weights(bilm_only=True) as weights:
                embedder._adopt(EngineBilm(saved.config, saved.tokenizer, weights, precision))
            return embedder
        from .torch_bilm import load_bilm_backend

        embedder._adopt(load_bilm_backend(location, device, precision))
        return embedder

    def _adopt(self, bilm: Any) -> None:
        """An `EngineBilm` or a `TorchBilm`."""
        self._bilm = bilm
        self.config = bilm.config
        self._layer_count = bilm.config.num_hidden_layers + 1
        self._learned_mixes = bilm.config.learned_mixes
        self._language_check = LanguageCheck(
            bilm.config, "Its vectors will say little. Pre-train one with `elmo pretrain`."
        )
        self._cache = WordCache(bilm.config.projection_size)
        self.splitter = WordSplitter(bilm.tokenizer.splitter)

    @property
    def tokenizer(self) -> Any:
        """The `ElmoTokenizer`, which is built at its first use."""
        self._bilm.tokenizer = full_tokenizer(self._bilm.tokenizer)
        return self._bilm.tokenizer

    @tokenizer.setter
    def tokenizer(self, tokenizer: Any) -> None:
        self._bilm.tokenizer = tokenizer
        self._adopt(self._bilm)

    def _group_words(self) -> int:
        """The engine pads nothing, and so needs no sorting. Each of its workers has a group in memory."""
        if isinstance(self._bilm, EngineBilm):
            return min(self._read_ahead_words, self._bilm.batch_words)
        return self._read_ahead_words

    def _map(self, function: Callable[[Item], Output], groups: Iterable[Item]) -> Iterator[Output]:
        if isinstance(self._bilm, EngineBilm):
            return in_parallel(function, groups)
        return super()._map(function, groups)

    def _embed_group(
        self, sentences: list[list[str]], weights: list[float] | None, pooling: str | None
    ) -> list[np.ndarray]:
        tokens = list(chain.from_iterable(sentences))
        self._bilm.tokenizer.character_encoder.warn_if_many_are_cut(tokens)
        self._language_check.see(tokens)
        if len(tokens) > self._read_ahead_words:  # then it is alone in its group
            return [self._embed_long(tokens, weights, pooling)]

        def embed(batch: list[list[str]]) -> list[np.ndarray]:
            lengths = np.array(list(map(len, batch)))
            mixed, _ = self._bilm.read(*self._cache.look_up(batch, self._bilm.encode), lengths, weights)
            ranges = pairwise([0, *lengths.cumsum().tolist()])
            return [pool(mixed[..., start:stop, :], pooling) for start, stop in ranges]

        return map_batches(embed, sentences, self._bilm.batch_words, lambda words: len(words) + 1)

    def _embed_long(self, words: list[str], weights: list[float] | None, pooling: str | None) -> np.ndarray:
        """Each direction reads a chunk at a time, from its own end, and goes on from its state.

        The directions fill separate halves of each vector. So a chunk can be pooled as soon as it is read.
        """
        if pooling is None:
            check_length(words, ", or pool its vectors")
        total = len(words)
        half = self.config.projection_size
        state = None
        shape = [self.config.num_hidden_layers + 1] if weights is None else []
        vectors = np.empty([*shape, 0 if pooling else total, 2 * half], np.float32)
        pooled = []
        for start in range(0, total, _CHUNK_WORDS):
            stop_if_signalled()  # a worker gets no signal of its own
            stop = min(total, start + _CHUNK_WORDS)
            ahead = slice(start, stop)
            behind = slice(total - stop, total - start)
            distinct, index = self._cache.look_up([words[ahead], words[behind]], self._bilm.encode)
            mixed, state = self._bilm.read(distinct, index.reshape(2, -1), np.array([stop - start]), weights, state)
            if pooling is None:
                vectors[..., ahead, :half] = mixed[..., :half]
                vectors[..., behind, half:] = mixed[..., half:]
            else:
                pooled.append(mixed.sum(-2) / total if pooling == "mean" else mixed.max(-2))
        if pooling is None:
            return vectors
        if pooling == "mean":
            return np.sum(pooled, axis=0)
        return np.max(pooled, axis=0)
