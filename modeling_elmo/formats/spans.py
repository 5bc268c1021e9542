"""The offsets of spans: from how a tool counted them to Python's, and whether they fit their text."""

import re
import unicodedata

from ..files.reading import BOM
from ..text.sentences import is_unspaced
from .options import OffsetText, OffsetUnit
from .records import Span, TextRecord

_AFTER_ASTRAL_CHARACTER = re.compile("(?<=[\U00010000-\U0010ffff])")
_SECOND_UNIT = "\udc00"


def with_python_offsets(record: TextRecord, unit: OffsetUnit, counted_text: OffsetText) -> TextRecord:
    """The record with the text that its tool counted in, and with spans that index that string."""
    text = str(record.text)
    spans = record.spans
    if counted_text != "as-written":
        text = text.removeprefix(BOM).replace("\r\n", "\n")
    if counted_text == "nfc":
        text = unicodedata.normalize("NFC", text)
    if unit == "utf-16" and _AFTER_ASTRAL_CHARACTER.search(text):
        units = _AFTER_ASTRAL_CHARACTER.sub(_SECOND_UNIT, text)
        spans = [span._replace(start=_index(units, span.start), end=_index(units, span.end)) for span in spans]
    return record._replace(text=text, spans=spans)


def _index(units: str, offset: int) -> int:
    return offset - units.count(_SECOND_UNIT, 0, offset)


def aligned_span(text: str, span: Span) -> Span | None:
    """Without any spaces at its edges. None if it has other words than the file says, or only a part of a word."""
    covered = text[span.start : span.end]
    if not (0 <= span.start < span.end <= len(text) and covered.strip()):
        return None
    if span.text is not None and bare_text(span.text) != bare_text(covered):
        return None
    start = span.end - len(covered.lstrip())
    end = span.start + len(covered.rstrip())
    if _can_cut(text, start) and _can_cut(text, end):
        return span._replace(start=start, end=end)
    return None


def bare_text(text: str) -> str:
    """In NFC and without spaces. Label Studio writes a line end as a backslash and an n."""
    return unicodedata.normalize("NFC", "".join(text.replace("\\n", "").split()))


def _can_cut(text: str, place: int) -> bool:
    """Not between two letters, two digits, or a letter and its accent."""
    if not 0 < place < len(text):
        return True
    pair = text[place - 1 : place + 1]
    categories = "".join(unicodedata.category(character)[0] for character in pair)
    is_spaced_script = not any(is_unspaced([character]) for character in pair)
    return not (categories[1] == "M" or categories == "NN" or (categories in ("LL", "ML") and is_spaced_script))
