"""How a file's spans are counted. There is one answer for the whole file."""

from dataclasses import replace
from itertools import product
from typing import NamedTuple, get_args

from ...errors import ElmoError
from ..annotation_tools import tool_of
from ..layout import Layout
from ..options import LayoutOptions, OffsetText, OffsetUnit
from ..reading import read
from ..records import TextRecord
from ..source import Source
from ..spans import aligned_span, bare_text, with_python_offsets


class _Reading(NamedTuple):
    """
    Attributes:
        fit: A point for each span that fits the words of its text, and another if it has no space at an edge.
        covered: What each span then covers, or None.
    """

    unit: OffsetUnit
    text: OffsetText
    fit: int
    covered: list[str | None]


def sniff_offsets(source: Source, layout: Layout, options: LayoutOptions) -> Layout:
    """Tools count code points or UTF-16 units, before or after they normalise a text. The spans show which."""
    records = [record for record in read(source, layout) if record.spans and not _has_one_reading(str(record.text))]
    units = [options.offset_unit] if options.offset_unit else get_args(OffsetUnit)
    texts = [options.offset_text] if options.offset_text else get_args(OffsetText)
    readings = [_reading(records, unit, text) for text, unit in product(texts, units)]
    best_fit = max(reading.fit for reading in readings)
    best = [reading for reading in readings if reading.fit == best_fit]

    tool = tool_of(layout.names)
    if tool and any(reading.covered != best[0].covered for reading in best):
        best = [reading for reading in best if reading.unit == tool.offset_unit] or best
    for other in best[1:]:
        _check_agree(best[0], other, source.name)
    return replace(layout, offset_unit=best[0].unit, offset_text=best[0].text)


def _has_one_reading(text: str) -> bool:
    return text.isascii() and "\r" not in text


def _reading(records: list[TextRecord], unit: OffsetUnit, counted_text: OffsetText) -> _Reading:
    fit = 0
    covered: list[str | None] = []
    for record in records:
        record = with_python_offsets(record, unit, counted_text)
        text = str(record.text)
        for span in record.spans:
            aligned = aligned_span(text, span)
            fit += (aligned is not None) + (aligned == span)
            covered.append(bare_text(text[aligned.start : aligned.end]) if aligned else None)
    return _Reading(unit, counted_text, fit, covered)


def _check_agree(first: _Reading, second: _Reading, name: str) -> None:
    differences = [pair for pair in zip(first.covered, second.covered, strict=True) if pair[0] != pair[1]]
    if not differences:
        return
    flag = "--offset-unit"
    values: list[str] = [first.unit, second.unit]
    if first.unit == second.unit:
        flag = "--offset-text"
        values = [first.text, second.text]
    choices = (f"{flag} {value} for {covered!r:.40}" for value, covered in zip(values, differences[0], strict=True))
    raise ElmoError(f"The offsets in {name} can be counted in two ways. Add {', or '.join(choices)}.")
