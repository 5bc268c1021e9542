"""The offsets of spans: from how a tool counted them to Python's, and whether they fit their text."""

import re
import unicodedata
from itertools import accumulate, takewhile

from ..files.reading import BOM
from ..text.sentences import is_unspaced
from .layout import Layout
from .records import Span, TextRecord

_AFTER_ASTRAL_CHARACTER = re.compile("(?<=[\U00010000-\U0010ffff])")
_SECOND_UNIT = "\udc00"
_LOOKED_AT = 3  # letters at a span's edge: its own, and two beyond it


def with_python_offsets(record: TextRecord, layout: Layout) -> TextRecord:
    """The record with the text that its tool counted in, and with spans that index that string."""
    spans = record.spans
    if layout.offset_end == "inclusive":
        spans = [span._replace(end=span.end + 1) for span in spans]
    if layout.offset_unit == "words":
        return _with_character_offsets(record._replace(spans=spans))
    text = record.text if isinstance(record.text, str) else " ".join(record.text)
    unit = layout.offset_unit
    counted_text = layout.offset_text
    if counted_text != "as-written":
        text = text.removeprefix(BOM).replace("\r\n", "\n")
    if counted_text == "nfc":
        text = unicodedata.normalize("NFC", text)
    if unit == "utf-16" and _AFTER_ASTRAL_CHARACTER.search(text):
        units = _AFTER_ASTRAL_CHARACTER.sub(_SECOND_UNIT, text)
        spans = [span._replace(start=_index(units, span.start), end=_index(units, span.end)) for span in spans]
    return record._replace(text=text, spans=spans)


def _with_character_offsets(record: TextRecord) -> TextRecord:
    """A span beyond the last word stays beyond the text."""
    words = record.text.split() if isinstance(record.text, str) else record.text
    starts = list(accumulate((len(word) + 1 for word in words), initial=0))

    def start_of(number: int) -> int:
        return starts[min(number, len(words))] + max(0, number - len(words))

    spans = [span._replace(start=start_of(span.start), end=start_of(span.end) - 1) for span in record.spans]
    return record._replace(text=" ".join(words), spans=spans)


def _index(units: str, offset: int) -> int:
    return offset - units.count(_SECOND_UNIT, 0, offset)


def aligned_span(text: str, span: Span) -> Span | None:
    """Without any spaces at its edges. None if it has other words than the file says, or seems to have slipped."""
    covered = text[span.start : span.end]
    if not (0 <= span.start < span.end <= len(text) and covered.strip()):
        return None
    if span.text is not None and bare_text(span.text) != bare_text(covered):
        return None
    start = span.end - len(covered.lstrip())
    end = span.start + len(covered.rstrip())
    trimmed = span._replace(start=start, end=end)
    return None if _has_slipped(text, trimmed) else trimmed


def cuts_word(text: str, span: Span) -> bool:
    """Whether an edge lies between two letters, in a script that has spaces between its words."""
    pairs = (text[max(0, edge - 1) : edge + 1] for edge in (span.start, span.end))
    return any(_categories(pair) in ("LL", "ML") and not any(map(is_unspaced, pair)) for pair in pairs)


def bare_text(text: str) -> str:
    """In NFC and without spaces. Label Studio writes a line end as a backslash and an n."""
    return unicodedata.normalize("NFC", "".join(text.replace("\\n", "").split()))


def _has_slipped(text: str, span: Span) -> bool:
    """A span may leave a word's prefix or its ending out. It may not part two digits, or a letter from its accent.

    In an alphabet with letter case, a span that misses just one letter, or cuts words at both edges, has slipped.
    """
    pairs = [_categories(text[edge - 1 : edge + 1]) for edge in (span.start, span.end) if 0 < edge < len(text)]
    if any(pair[1] == "M" or pair == "NN" for pair in pairs):
        return True
    left_before = _cased_letters(text[max(0, span.start + 1 - _LOOKED_AT) : span.start + 1][::-1]) - 1
    left_after = _cased_letters(text[span.end - 1 : span.end - 1 + _LOOKED_AT]) - 1
    return 1 in (left_before, left_after) or min(left_before, left_after) > 0


def _cased_letters(text: str) -> int:
    """How many it starts with."""
    return len(list(takewhile(lambda character: character.lower() != character.upper(), text)))


def _categories(text: str) -> str:
    return "".join(unicodedata.category(character)[0] for character in text)
