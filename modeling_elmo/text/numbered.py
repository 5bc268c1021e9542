"""Sentences as arrays, so that work on all their words needs no Python for each."""

from collections.abc import Sequence
from itertools import chain, count
from typing import NamedTuple, Self

import numpy as np


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`arange(start, start + length)` of each pair, end to end."""
    return (starts - starts_of(lengths)).repeat(lengths) + np.arange(lengths.sum())


def starts_of(lengths: np.ndarray) -> np.ndarray:
    return lengths.cumsum() - lengths


class NumberedText(NamedTuple):
    words: np.ndarray  # (U,) strings
    tokens: np.ndarray  # (N,) each one's place among those, sentence after sentence
    lengths: np.ndarray  # (B,) the tokens in each sentence

    @classmethod
    def of(cls, sentences: Sequence[Sequence[str]]) -> Self:
        running = list(chain.from_iterable(sentences))
        numbers = dict(zip(dict.fromkeys(running), count(), strict=False))
        tokens = np.fromiter(map(numbers.__getitem__, running), np.int64, len(running))
        return cls(np.array(list(numbers), dtype=object), tokens, np.fromiter(map(len, sentences), np.int64))

    def places(self, sentences: np.ndarray) -> np.ndarray:
        """Of these sentences' tokens."""
        return ranges(starts_of(self.lengths)[sentences], self.lengths[sentences])

    def take(self, sentences: np.ndarray) -> Self:
        """These sentences, with only their own words."""
        used, tokens = np.unique(self.tokens[self.places(sentences)], return_inverse=True)
        return type(self)(self.words[used], tokens, self.lengths[sentences])

    def respelt(self, places: np.ndarray, spellings: list[str]) -> Self:
        """With other words at these places."""
        added = self.of([spellings])
        tokens = self.tokens.copy()
        tokens[places] = len(self.words) + added.tokens
        return self._replace(words=np.concatenate([self.words, added.words]), tokens=tokens)

    def sentences(self) -> list[list[str]]:
        return [words.tolist() for words in np.split(self.words[self.tokens], self.lengths.cumsum()[:-1])]
