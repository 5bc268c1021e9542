"""Texts that are the same but for letter case, punctuation, numbers, a typo or a word or two."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import HashingVectorizer

_SHINGLE_LENGTH = 4  # characters
_MIN_COSINE = 0.8
_MAX_COMPARED = 5000  # distinct texts. Comparing every pair takes quadratic time.
_ROWS_AT_ONCE = 500


def normalized(text: str) -> str:
    text = re.sub(r"\d+", "0", unicodedata.normalize("NFKC", text).casefold())
    kept = (" " if unicodedata.category(character)[0] == "P" else character for character in text)
    return " ".join("".join(kept).split())


def similar_pairs(texts: Sequence[str]) -> sparse.csr_matrix:
    """(texts, texts): true where the two have nearly the same character shingles."""
    vectorizer = HashingVectorizer(analyzer="char", ngram_range=(_SHINGLE_LENGTH,) * 2, binary=True, dtype=np.float32)
    shingles = vectorizer.transform([f"  {normalized(text)}  " for text in texts])
    starts = range(0, len(texts), _ROWS_AT_ONCE)
    return sparse.vstack([shingles[start : start + _ROWS_AT_ONCE] @ shingles.T >= _MIN_COSINE for start in starts])


def near_duplicate_groups(texts: Sequence[str]) -> list[int]:
    """A number for each text, which its near-duplicates share. Among very many, only those that normalise alike do."""
    numbers: dict[str, int] = {}
    groups = [numbers.setdefault(normalized(text), len(numbers)) for text in texts]
    if not 1 < len(numbers) <= _MAX_COMPARED:
        return groups
    _, components = connected_components(similar_pairs(list(numbers)), directed=False)
    return components[groups].tolist()
