"""Join, trim, cut and replace the mentions in a text."""

import re
from collections.abc import Callable, Iterable, Iterator

from .mentions import Mention

MASK = "\0"  # in place of a character that is dealt with already

_FROM_FIRST_TO_LAST_LETTER = re.compile(r"\w(?:.*[\w\u0300-\u036f])?", re.DOTALL)
_UNMASKED = re.compile(f"[^{MASK}]+")


def joined(mentions: Iterable[Mention]) -> list[Mention]:
    """Each run of overlapping mentions has the type of its first: the longest, or else the one given first."""
    runs: list[Mention] = []
    for mention in sorted(mentions, key=lambda mention: (mention.start, -mention.end)):
        if runs and mention.start < runs[-1].end:
            runs[-1] = runs[-1]._replace(end=max(runs[-1].end, mention.end))
        else:
            runs.append(mention)
    return runs


def trimmed(mention: Mention, text: str) -> Mention | None:
    """From its first letter or digit to its last, if it has any."""
    letters = _FROM_FIRST_TO_LAST_LETTER.search(text, mention.start, mention.end)
    return Mention(*letters.span(), mention.label) if letters else None


def unmasked_parts(mention: Mention, masked: str) -> Iterator[Mention]:
    if MASK not in masked[mention.start : mention.end]:
        yield mention
        return
    for run in _UNMASKED.finditer(masked, mention.start, mention.end):
        if part := trimmed(Mention(*run.span(), mention.label), masked):
            yield part


def substituted(text: str, mentions: Iterable[Mention], replacement: Callable[[Mention], str]) -> str:
    """The mentions are in order, and don't overlap."""
    pieces = []
    done = 0
    for mention in mentions:
        pieces += [text[done : mention.start], replacement(mention)]
        done = mention.end
    return "".join([*pieces, text[done:]])
