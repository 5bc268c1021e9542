"""A string, with its words, its sentences, and where each stands in it."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self

from .segmentation import sentence_starts


class SplitText(NamedTuple):
    """A string with its words, and each word's (start, end) in it. Words that came split are one sentence."""

    string: str
    words: list[str]
    offsets: list[tuple[int, int]]
    is_one_sentence: bool = False

    @classmethod
    def of(cls, string: str, splitter: Any) -> Self:
        """As a `WordSplitter` splits it."""
        return cls(string, *splitter.split(string))

    @classmethod
    def of_words(cls, words: Sequence[str]) -> Self:
        """Words that are split already, as if they had been written with a space between each two."""
        starts = accumulate((len(word) + 1 for word in words), initial=0)
        offsets = [(start, start + len(word)) for start, word in zip(starts, words, strict=False)]
        return cls(" ".join(words), list(words), offsets, is_one_sentence=True)

    def span(self, first: int, last: int) -> dict[str, Any]:
        """The words from `first` to `last`, as they are written."""
        start = self.offsets[first][0]
        end = self.offsets[last][1]
        return {"text": self.string[start:end], "start": start, "end": end}

    def sentences(self, start: int = 0, stop: int | None = None) -> list[list[str]]:
        """The words from `start` up to `stop`, in sentences. There is always one sentence, though it may be empty."""
        words = self.words[start:stop]
        starts = sentence_starts(self.string, words, self.offsets[start:stop])
        return [words[first:end] for first, end in pairwise([*starts, len(words)])]
