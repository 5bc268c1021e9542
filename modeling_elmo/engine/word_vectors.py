"""A task's own word vectors, found as `model/elmo_word_vectors.py` finds them."""

import numpy as np

from ..model.elmo_ids import (
    CASE_OFFSET,
    CODEBOOK_SIZE,
    FILLER,
    FIRST_CAPITAL,
    HASH_MODULUS,
    LAST_CAPITAL,
    WordEncoder,
    hash_multipliers,
)
from ..model.elmo_settings import ElmoSettings
from .weights import Weights, WeightsError


def word_hashes(char_ids: np.ndarray, *, fold_case: bool) -> np.ndarray:
    ids = np.where(char_ids == FILLER, 0, char_ids)
    if fold_case:
        ids += CASE_OFFSET * ((ids >= FIRST_CAPITAL) & (ids <= LAST_CAPITAL))
    return ids @ hash_multipliers(char_ids.shape[1]) % HASH_MODULUS


def find_words(sorted_keys: np.ndarray, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each word's place among the keys, and whether it is there."""
    keys = hashes[:, 0] * HASH_MODULUS + hashes[:, 1]
    places = np.minimum(sorted_keys.searchsorted(keys), len(sorted_keys) - 1)
    return places, sorted_keys[places] == keys


class WordVectors:
    def __init__(self, config: ElmoSettings, tokenizer: WordEncoder, weights: Weights) -> None:
        size = config.word_vector_size
        keys = config.num_word_keys
        hashed = config.num_hashed_vectors
        self._tokenizer = tokenizer
        self._hashed = weights.floats("word_vectors.hashed", hashed, size) if hashed else None
        self._keys = weights.stored("word_vectors.word_keys", keys, kind="i") if keys else None
        self._codes = None
        if parts := config.num_word_codes:
            self._codes = weights.stored("word_vectors.codes", keys, parts, kind="u").astype(np.uint8, copy=False)
            self._codebooks = weights.floats("word_vectors.codebooks", parts, CODEBOOK_SIZE, size // parts)
            return
        self._rows = weights.stored("word_vectors.rows", keys or config.task_vocab_size, kind="i")
        if keys or not hashed:
            self._table = weights.stored("word_vectors.table", config.num_word_vectors, size)
            if not len(self._rows) or self._rows.min() < 0 or self._rows.max() >= len(self._table):
                raise WeightsError("word_vectors.rows")

    def __call__(self, words: list[str], char_ids: np.ndarray) -> np.ndarray:
        if self._hashed is None:
            ids = self._tokenizer.convert_words_to_ids(words)
            return self._table[[self._rows[number] if number < len(self._rows) else 0 for number in ids]]
        folded = word_hashes(char_ids, fold_case=True)
        vectors = self._hashed[folded % len(self._hashed)].sum(1)
        if self._keys is not None:
            as_spelt, is_spelt_so = find_words(self._keys, word_hashes(char_ids, fold_case=False))
            in_lower_case, has_lower_case = find_words(self._keys, folded)
            is_found = is_spelt_so | has_lower_case
            vectors[is_found] = self._pretrained(np.where(is_spelt_so, as_spelt, in_lower_case)[is_found])
        return vectors

    def _pretrained(self, places: np.ndarray) -> np.ndarray:
        if self._codes is None:
            return self._table[self._rows[places]]
        parts, _, size = self._codebooks.shape
        return self._codebooks[np.arange(parts), self._codes[places]].reshape(-1, parts * size)
