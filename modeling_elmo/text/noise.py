"""Text as people type it in a hurry. Nothing here depends on a language or a keyboard."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

_MIN_LETTERS = 4  # a typo in a shorter word usually makes another word
_MISSPELT_SHARE = 0.3  # of those words: enough to learn from, and the sentence can still be read


class _Typo(IntEnum):
    DELETION = 0
    DOUBLING = 1
    SUBSTITUTION = 2
    INSERTION = 3
    SWAP = 4


def with_typos(words: Sequence[str], random: np.random.Generator) -> list[str]:
    """The words, with one typo in some of the longer ones. A stray letter is one that the words have."""
    spellings = np.array(words, dtype=object)
    lengths = np.fromiter(map(len, words), np.int64)
    is_eligible = np.fromiter(map(str.isalpha, words), bool) & (lengths >= _MIN_LETTERS)
    is_chosen = is_eligible & (random.random(len(words)) < _MISSPELT_SHARE)
    if is_chosen.any():
        letters = _code_points("".join(spellings[is_eligible]).lower())
        strays = random.choice(letters, is_chosen.sum())
        spellings[is_chosen] = _misspelt(" ".join(spellings[is_chosen]), lengths[is_chosen], strays, random).split(" ")
    return spellings.tolist()


def _misspelt(text: str, lengths: np.ndarray, strays: np.ndarray, random: np.random.Generator) -> str:
    """The text with a typo in each word. People seldom get a word's first letter wrong."""
    letters = _code_points(text).copy()
    ends = (lengths + 1).cumsum() - 1
    places = ends - random.integers(1, lengths)
    typos = random.integers(len(_Typo), size=len(lengths))

    swapped = places[(typos == _Typo.SWAP) & (places + 1 < ends)]
    letters[[swapped, swapped + 1]] = letters[[swapped + 1, swapped]]
    copies = np.ones(len(letters), np.int64)
    copies[places[typos == _Typo.DELETION]] = 0
    copies[places[(typos == _Typo.DOUBLING) | (typos == _Typo.INSERTION)]] = 2
    first_copies = (copies.cumsum() - copies)[places]
    letters = letters.repeat(copies)
    has_stray = (typos == _Typo.SUBSTITUTION) | (typos == _Typo.INSERTION)
    letters[first_copies[has_stray]] = strays[has_stray]
    return letters.tobytes().decode("utf-32-le")


def _code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le"), "<u4")
