"""A biLM whose weights never change, as `Embedder` and `FixedTagger` run it: on words, and not on padded ids."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from ..backends.floats import Backend
from ..backends.word_cache import WordCache
from ..model.encoder import ElmoState
from ..model.model_inputs import known_ids
from ..model.modeling_bilm import ElmoModel
from ..model.tokenization_elmo import ElmoTokenizer
from ..model.word_ids import BOS_ID, EOS_ID
from .fork_safety import fork_safe_lock

_CACHE_WORDS = 32768  # enough for nearly all the running words of a text


class WordReader:
    """Holds a model that the back end has prepared, and what needs computing only once.

    Attributes:
        start: The state after `<S>` going forward and `</S>` going backward, with which every sentence begins.
        cache: Gives what `encode` does for distinct words, and remembers it. Call it while `running`.
    """

    @torch.inference_mode()
    def __init__(
        self, bilm: ElmoModel, tokenizer: ElmoTokenizer, backend: Backend, device: torch.device, own_features: int = 0
    ) -> None:
        self.bilm, self.tokenizer, self.device, self._backend = bilm, tokenizer, device, backend
        self._vector_size = bilm.config.projection_size + own_features
        ids = torch.tensor([BOS_ID, EOS_ID], device=device)
        char_ids = torch.from_numpy(tokenizer.character_encoder.boundaries).to(device)
        with backend.running(device):
            self.start: ElmoState = bilm.encoder(bilm.token_encoder(char_ids, ids), ids[:, None], torch.tensor([1]))[1]
        self._forget()

    def _forget(self) -> None:
        self._lock = fork_safe_lock()
        self.cache = WordCache(self.encode, _CACHE_WORDS, like=self.start.hidden.new_empty(0, self._vector_size))

    def __getstate__(self) -> dict[str, Any]:
        """Without what it remembers, so that `datasets` gives it the same fingerprint before and after use."""
        return {name: value for name, value in vars(self).items() if name not in ("_lock", "cache")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget()

    @contextmanager
    def running(self) -> Iterator[None]:
        """For one thread at a time."""
        with self._lock, self._backend.running(self.device):
            yield

    def encode(self, words: list[str]) -> Tensor:
        """The words' vectors without context."""
        return self.bilm_vectors(words, self.char_ids(words))

    def bilm_vectors(self, words: list[str], char_ids: Tensor) -> Tensor:
        config = self.bilm.config
        word_ids = known_ids(config, self.word_ids(words)) if config.word_embedding_size else None
        return self.bilm.token_encoder(char_ids, word_ids)

    def word_ids(self, words: list[str]) -> Tensor:
        return torch.tensor(self.tokenizer.convert_words_to_ids(words), device=self.device)

    def char_ids(self, words: list[str]) -> Tensor:
        return torch.from_numpy(self.tokenizer.character_encoder(words)).to(self.device)

    def look_up(self, sentences: list[list[str]]) -> tuple[Tensor, Tensor]:
        """The vectors of the sentences' distinct words, and each token's row among them."""
        places: dict[str, int] = {}
        index = [places.setdefault(word, len(places)) for words in sentences for word in words]
        return self.cache(list(places)), torch.tensor(index, dtype=torch.long, device=self.device)
