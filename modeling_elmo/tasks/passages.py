"""A passage of any length as windows for the reader, and the best answer among them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ..text.split_text import SplitText
from .features import word_positions

WINDOW_WORDS, OVERLAP_WORDS = 400, 100  # self-attention takes memory in the square of a window
MAX_ANSWER_WORDS = 17  # as in Clark and Gardner
_TIE = 1e-4  # Of spans this close, the first wins. Else rounding, and so the batch, would choose among repeated ones.


class PassageWindow(NamedTuple):
    sentences: list[list[str]]  # the question, then some of the passage
    first: int  # the passage's word at which it starts

    @property
    def positions(self) -> list[int]:
        """Where each of its passage words stands in its row."""
        return word_positions(self.sentences)[len(self.sentences[0]) :]


def passage_windows(question: SplitText, passage: SplitText) -> list[PassageWindow]:
    """Overlapping windows that cover the whole passage."""
    starts = range(0, max(1, len(passage.words) - OVERLAP_WORDS), WINDOW_WORDS - OVERLAP_WORDS)
    return [PassageWindow([question.words, *passage.sentences(i, i + WINDOW_WORDS)], i) for i in starts]


def best_answer(passage: SplitText, read: Iterable[tuple[PassageWindow, np.ndarray, np.ndarray]]) -> dict[str, Any]:
    """The span with the highest sum of logits, from each window with its start and end logits.

    `score` is the probability of that start times the probability of that end, within its window.
    """
    best = -np.inf
    answer = {"answer": "", "start": 0, "end": 0, "score": 0.0}
    for window, start_logits, end_logits in read:
        starts = start_logits[window.positions]
        ends = end_logits[window.positions]
        sums = starts[:, None] + ends
        extra_words = np.arange(len(ends)) - np.arange(len(starts))[:, None]
        sums[(extra_words < 0) | (extra_words >= MAX_ANSWER_WORDS)] = -np.inf
        if sums.size and sums.max() > best + _TIE:
            best = sums.max()
            first, last = divmod(int((sums >= best - _TIE).argmax()), len(ends))
            span = passage.span(window.first + first, window.first + last)
            score = np.exp(best - np.logaddexp.reduce(starts) - np.logaddexp.reduce(ends))
            answer = {"answer": span.pop("text"), **span, "score": float(score)}
    return answer
