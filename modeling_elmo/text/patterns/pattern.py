"""A regular expression with a validator, and the pieces that many of them share."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from ..mentions import Mention

# \b would not do: an underscore or a Chinese character may stand right beside a number.
START = r"(?<![A-Za-z\d])"
END = r"(?![A-Za-z\d])"
NUMBER_START = rf"{START}(?<!\d[.,])"  # and not in the decimals of another
SEPARATOR = r"[ .\u2010-\u2015\u2212-]"  # between groups of digits
UPPER = "[A-ZÀ-ÖØ-ÞĀ-Ž]"
CAPITALISED = rf"{UPPER}[\w'’-]{{0,30}}+"

_OTHER_SPACE = re.compile(r"[\u00a0\u2000-\u200a\u202f\u3000]")
_DIGIT = re.compile(r"\d")


@dataclass(frozen=True)
class Pattern:
    """
    Attributes:
        regex: If it has a group named `value`, the rest of it is only context.
        validator: Decides about each match. Matches may then overlap, so their length must be bounded.
        needs_digit: Whether a text without any can be skipped.
    """

    regex: re.Pattern[str]
    validator: Callable[[str], bool] | None = None
    needs_digit: bool = False

    @classmethod
    def of(cls, regex: str, validator: Callable[[str], bool] | None = None, *, needs_digit: bool = True) -> Self:
        return cls(re.compile(regex), validator, needs_digit)

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        group = self.regex.groupindex.get("value", 0)
        if self.validator is None:
            yield from (match.span(group) for match in self.regex.finditer(text) if match[group])
            return
        position = 0
        while match := self.regex.search(text, position):
            if self.validator(match[group]):
                yield match.span(group)
            position = match.start() + 1


def after_keyword(keywords: str, value: str) -> str:
    """A regex for a value that one of these keywords announces, as in "passport no. is 123" or "passport: 123"."""
    noun = r"[ _-]?(?:numbers?|num|no|nr|id|code)\.?"
    link = r"(?: (?:is|was|should be|to|on|at))?[\s:=#\"'(]{0,4}"
    return rf"{START}(?i:(?:{keywords})\.?(?:{noun})?(?![a-z]){link})(?P<value>{value})"


def with_plain_spaces(text: str) -> str:
    """Which is how the built-in patterns expect it. The offsets stay the same."""
    return _OTHER_SPACE.sub(" ", text)


def digits_of(text: str) -> str:
    return "".join(str(int(digit)) for digit in _DIGIT.findall(text))


def find_all(patterns: Mapping[str, Sequence[Pattern]], text: str) -> Iterator[Mention]:
    """They may overlap."""
    has_digit = bool(_DIGIT.search(text))
    for label, of_type in patterns.items():
        for pattern in of_type:
            if (has_digit or not pattern.needs_digit) and pattern.regex.search(text):  # most cells match nothing
                yield from (Mention(start, end, label) for start, end in pattern.spans(text))
