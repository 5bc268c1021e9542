"""A string, with its words and where each stands in it."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self

from ..model.tokenization_elmo import ElmoTokenizer

_STOPS, _CLOSERS = set(".!?。！？"), set("\"')]»」")


class Text(NamedTuple):
    """A string with its words, and each word's (start, end) in it."""

    string: str
    words: list[str]
    offsets: list[tuple[int, int]]

    @classmethod
    def of(cls, string: str, tokenizer: ElmoTokenizer, pretokenized: bool = False) -> Self:
        """Split a string as the tokenizer does or, if it is `pretokenized`, at whitespace only."""
        if not pretokenized:
            return cls(string, tokenizer.tokenize(string), tokenizer.word_offsets(string))
        found = list(re.finditer(r"\S+", string))
        return cls(string, [unicodedata.normalize("NFC", word[0]) for word in found], [word.span() for word in found])

    def span(self, first: int, last: int) -> dict[str, Any]:
        """The words from `first` to `last`, as they are written."""
        start, end = self.offsets[first][0], self.offsets[last][1]
        return {"text": self.string[start:end], "start": start, "end": end}

    def sentences(self, start: int = 0, stop: int | None = None) -> list[list[str]]:
        """These words, cut after each stop and any brackets and quotes that touch it. There is always one sentence."""
        stop = len(self.words) if stop is None else min(stop, len(self.words))
        cuts, has_ended = [start], False
        for i in range(start, stop):
            word = self.words[i]
            touches = i > start and self.offsets[i][0] == self.offsets[i - 1][1]
            if word in _STOPS or (has_ended and touches and word in _CLOSERS):
                has_ended = True
            elif has_ended:
                if not word[:1].islower():  # as in: "Why?" she asked
                    cuts.append(i)
                has_ended = False
        return [self.words[first:end] for first, end in pairwise([*cuts, stop])]


def text_of_words(words: Sequence[str]) -> Text:
    """Words that are split already, as if they had been written with a space between each two."""
    starts = accumulate((len(word) + 1 for word in words), initial=0)
    return Text(" ".join(words), list(words), [(i, i + len(word)) for i, word in zip(starts, words, strict=False)])
