"""A string, with its words and where each stands in it."""

import re
import unicodedata
from itertools import pairwise
from typing import Any, NamedTuple, Self

from ..model.tokenization_elmo import ElmoTokenizer

_STOPS, _CLOSERS = set(".!?。！？"), set("\"')]»」")


class Text(NamedTuple):
    string: str
    words: list[str]
    offsets: list[tuple[int, int]]

    @classmethod
    def of(cls, string: str, tokenizer: ElmoTokenizer, pretokenized: bool = False) -> Self:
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
                if not word[0].islower():  # as in: "Why?" she asked
                    cuts.append(i)
                has_ended = False
        return [self.words[first:end] for first, end in pairwise([*cuts, stop])]
