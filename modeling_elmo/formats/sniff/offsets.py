"""How a file's spans are counted. There is one answer for the whole file."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice, product
from typing import Any, NamedTuple, get_args

from ...errors import ElmoError
from ..annotation_tools import TOOLS_BY_NAME
from ..layout import Layout
from ..options import LayoutOptions, OffsetEnd, OffsetText
from ..reading import read_as_counted
from ..records import TextRecord
from ..source import Source
from ..spans import aligned_span, bare_text, cuts_word, with_python_offsets
from .thresholds import MAJORITY, SAMPLE_SIZE

_FLAGS = {"offset_unit": "--offset-unit", "offset_text": "--offset-text", "offset_end": "--offset-end"}


class _Reading(NamedTuple):
    """
    Attributes:
        fit: A point for each span that fits its text, one if it cuts no word, and one if no space is at an edge.
        covered: What each span then covers, or None.
    """

    layout: Layout
    fit: int
    covered: list[str | None]


def sniff_offsets(source: Source, layout: Layout, options: LayoutOptions) -> Layout:
    """Tools count code points, UTF-16 units or words, before or after they normalise a text. The spans show which."""
    records = [record for record in read_as_counted(source, layout) if record.spans]
    doubtful = [record for record in records if not _has_one_reading(record)]
    units = [options.offset_unit] if options.offset_unit else ["code-points", "utf-16"]
    if not options.offset_unit and any(isinstance(record.text, list) for record in records):
        units = ["words", *units]
    texts = [options.offset_text] if options.offset_text else get_args(OffsetText)
    ends = [options.offset_end] if options.offset_end else get_args(OffsetEnd)
    judged = doubtful + list(islice(filter(_has_one_reading, records), SAMPLE_SIZE))
    choices: Iterable[Any] = product(ends, texts, units)
    readings = [
        _reading(judged, replace(layout, offset_end=end, offset_text=text, offset_unit=unit))
        for end, text, unit in choices
    ]
    readings = _with_possible_ends(readings, layout)
    best_fit = max(reading.fit for reading in readings)
    best = _preferred([reading for reading in readings if reading.fit == best_fit], layout)
    for other in best[1:]:
        _check_agree(best[0], other, source.name)
    return best[0].layout


def _has_one_reading(record: TextRecord) -> bool:
    """As to its unit."""
    return isinstance(record.text, str) and record.text.isascii() and "\r" not in record.text


def _reading(records: list[TextRecord], layout: Layout) -> _Reading:
    fit = 0
    covered: list[str | None] = []
    for record in records:
        record = with_python_offsets(record, layout)
        text = str(record.text)
        for span in record.spans:
            aligned = aligned_span(text, span)
            if aligned:
                fit += 1 + (not cuts_word(text, aligned)) + (aligned == span)
            covered.append(aligned and bare_text(text[aligned.start : aligned.end]))
    return _Reading(layout, fit, covered)


def _with_possible_ends(readings: list[_Reading], layout: Layout) -> list[_Reading]:
    """Offsets in characters leave out their end, as in Python, unless the tool or most of the spans say otherwise."""
    tool = TOOLS_BY_NAME.get(str(layout.tool))
    exclusive = [reading for reading in readings if reading.layout.offset_end == "exclusive"]
    if (tool and tool.offset_end) or readings[0].layout.offset_unit == "words":
        return readings
    if any(reading.covered.count(None) <= MAJORITY * len(reading.covered) for reading in exclusive):
        return exclusive
    return readings


def _preferred(best: list[_Reading], layout: Layout) -> list[_Reading]:
    """Of those that fit equally well: the tool's own."""
    tool = TOOLS_BY_NAME.get(str(layout.tool))
    end = (tool and tool.offset_end) or "exclusive"
    if tool or best[0].layout.offset_unit != "words":
        best = [reading for reading in best if reading.layout.offset_end == end] or best
    if tool and any(reading.covered != best[0].covered for reading in best):
        return [reading for reading in best if reading.layout.offset_unit == tool.offset_unit] or best
    return best


def _check_agree(first: _Reading, second: _Reading, name: str) -> None:
    differences = [pair for pair in zip(first.covered, second.covered, strict=True) if pair[0] != pair[1]]
    if not differences:
        return
    field = next(field for field in _FLAGS if getattr(first.layout, field) != getattr(second.layout, field))
    choices = [
        f"{_FLAGS[field]} {getattr(reading.layout, field)} for {covered!r:.40}"
        for reading, covered in zip((first, second), differences[0], strict=True)
    ]
    raise ElmoError(f"The offsets in {name} can be counted in two ways. Add {', or '.join(choices)}.")
