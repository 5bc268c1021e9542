"""Sentence segmentation: where the sentences of a document begin, by its punctuation and its layout.

This works on words that are split already, whose abbreviations have kept their full stops. It is copied into exports,
which can depend on no library for it.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

_TERMINATORS = frozenset(".!?")
_UNSPACED_TERMINATORS = frozenset("。！？।॥؟۔։።")  # which need no space after them
_ELLIPSES = frozenset(["...", "…"])
_ANY_TERMINATOR = _TERMINATORS | _UNSPACED_TERMINATORS | _ELLIPSES
_CLOSERS = frozenset(")]}»」』）")
_QUOTES = frozenset("\"'")

_LINE_ENDS = re.compile(r"(?:(?:\r\n|[\n\r\x85\u2028])[^\S\n\r]*|[\f\v\u2029])+")
_ONE_LINE_END = re.compile(r"(?:\r\n|[\n\r\x85\u2028])[^\S\n\r\f\v\x85\u2028\u2029]*")
# A bullet, a number of a list, a field's name, a date or a time.
_STARTS_AN_ITEM = re.compile(r"[-*•·>#|\[]|\d+[.)]\s|[\w-]+:\s|\d+[-/:.]\d+[-/:.]\d")

_MIN_WRAP, _MAX_WRAP = 40, 135  # the widths at which programs wrap prose
_FULL_SHARE = 0.75  # of the width, which a wrapped line and the next word fill
_MIN_PROSE_WORDS = 4
_MAX_WORDS = 2000  # a text without any punctuation is cut up, to bound the memory that a sentence takes

Spans = Sequence[tuple[int, int]]


class _Line(NamedTuple):
    first: int  # its first word
    words: Sequence[str]
    start: int
    width: int
    follows_blank: bool

    @property
    def lower_case_words(self) -> int:
        return sum(word[:1].isalpha() and not word[0].isupper() for word in self.words)


def sentence_starts(text: str, words: Sequence[str], offsets: Spans) -> list[int]:
    """The number of each sentence's first word. The first is 0, even without any words."""
    starts = {0}
    if not _ANY_TERMINATOR.isdisjoint(words[:-1]):
        starts.update(_after_terminators(words, offsets))
    if words and not text.isprintable() and _LINE_ENDS.search(text, offsets[0][1], offsets[-1][0]):
        starts.update(_after_line_ends(text, words, offsets))
    if len(words) <= _MAX_WORDS:
        return sorted(starts)
    ranges = pairwise([*sorted(starts), len(words)])
    return [start for first, stop in ranges for start in _pieces(words, first, stop)]


def _after_terminators(words: Sequence[str], offsets: Spans) -> Iterator[int]:
    start = 0
    for end in [place for place, word in enumerate(words) if word in _ANY_TERMINATOR]:
        if end < start:
            continue
        after = end + 1
        while after < len(words) and _closes(words, offsets, max(start, end - _MAX_WORDS), after):
            after += 1
        if after == len(words):
            return
        has_space = offsets[after][0] > offsets[after - 1][1]
        goes_on = words[after][:1].islower() and words[end] != "."
        if words[end] in _UNSPACED_TERMINATORS or (has_space and not goes_on):
            start = after
            yield start


def _closes(words: Sequence[str], offsets: Spans, start: int, place: int) -> bool:
    """Whether a word after a terminator still belongs to the sentence that began at `start`."""
    word = words[place]
    if word not in _QUOTES:
        return word in _CLOSERS
    is_attached = offsets[place][0] == offsets[place - 1][1]
    stands_alone = place + 1 == len(words) or offsets[place + 1][0] > offsets[place][1]
    return is_attached or (stands_alone and word == '"' and words[start:place].count(word) % 2 == 1)


def _after_line_ends(text: str, words: Sequence[str], offsets: Spans) -> Iterator[int]:
    word_starts = [start for start, _ in offsets]
    firsts = {0: True}
    for match in _LINE_ENDS.finditer(text, offsets[0][1], offsets[-1][0]):
        first = bisect_left(word_starts, match.end())
        firsts[first] = first in firsts or not _ONE_LINE_END.fullmatch(match[0])
    lines = [
        _Line(first, words[first:stop], word_starts[first], offsets[stop - 1][1] - word_starts[first], firsts[first])
        for first, stop in pairwise([*firsts, len(words)])
    ]
    for number, (line, below) in enumerate(pairwise(lines)):
        width = max(line.width, below.width, 0 if line.follows_blank else lines[number - 1].width)
        if below.follows_blank or _STARTS_AN_ITEM.match(text, below.start) or not _is_wrapped(line, below, width):
            yield below.first


def _is_wrapped(line: _Line, below: _Line, width: int) -> bool:
    """Whether a line ended only because it was full. The lines of a signature, an address or a table do not."""
    needed = line.width + 1 + len(below.words[0])
    if (
        line.width > _MAX_WRAP
        or needed < _FULL_SHARE * min(width, _MAX_WRAP)
        or line.words[0] == below.words[0] != "the"
    ):
        return False
    goes_on = below.lower_case_words > 0 or not _ANY_TERMINATOR.isdisjoint(below.words) or below.width >= _MIN_WRAP
    if needed >= _MIN_WRAP:
        return goes_on and line.lower_case_words + below.lower_case_words > 0
    return goes_on and len(line.words) >= _MIN_PROSE_WORDS and 2 * line.lower_case_words >= len(line.words)


def _pieces(words: Sequence[str], first: int, stop: int) -> Iterator[int]:
    """A sentence's start and, if it is too long, those of its pieces, where no name is likely to be cut."""
    yield first
    while stop - first > _MAX_WORDS:
        places = range(first + _MAX_WORDS, first + _MAX_WORDS // 2, -1)
        first = next((place for place in places if words[place].islower() and words[place - 1].islower()), places[0])
        yield first
