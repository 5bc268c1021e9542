"""The spans or the labels that one cell holds, as a value of JSON or as the text of one."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress

from .cells import Cell, canonical_label
from .records import Span

SPAN_COLUMNS = ("label", "labels", "entities", "spans", "ner", "annotations", "ents")
_USUAL_SPAN_KEYS = (
    ("start", "start_offset", "begin"),
    ("end", "end_offset"),
    ("label", "labels", "type", "tag", "entity", "entity_type", "entity_group"),
)


def spans_in(cell: Cell, keys: Sequence[str] = ()) -> list[Span] | None:
    """None if the cell is no list of spans. `keys` are those of a span's start, end and label, if not usual ones."""
    cell = _parsed(cell)
    if isinstance(cell, dict):
        cell = cell.get("entities")
    if not isinstance(cell, list):
        return None
    spans = [span for item in cell if (span := _as_span(item, keys))]
    if len(spans) < len(cell):
        return None
    return spans


def labels_in(cell: Cell, separator: str | None) -> Cell:
    """One label, or a list of them. An object that is neither Label Studio's choices nor spaCy's cats stays one."""
    if isinstance(cell, str) and cell.startswith("{"):
        cell = _parsed(cell) or cell
    match cell:
        case {"choices": list(choices)}:
            return choices
        case dict(scores) if all(score in (0, 1) for score in scores.values()):
            return [label for label, score in scores.items() if score]
        case str(text) if separator:
            labels = re.split(f"(?<=.){re.escape(separator)}(?!{re.escape(separator)}|$)", text)  # which leaves C#
            return labels if len(labels) > 1 else text
    return cell


def _parsed(cell: Cell) -> Cell:
    if not (isinstance(cell, str) and cell.lstrip().startswith(("[", "{"))):
        return cell
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(cell.strip())
    return None


def _as_span(item: Cell, keys: Sequence[str]) -> Span | None:
    text = None
    is_named = isinstance(item, dict)  # three bare numbers may be anything
    if isinstance(item, dict):
        match item.get("points"):
            case [dict(point), *_]:  # as Dataturks has it
                item = item | point
        if isinstance(item.get("text"), str):
            text = item["text"]
        choices = [(key,) for key in keys] or _USUAL_SPAN_KEYS
        item = [next((item[key] for key in names if key in item), None) for names in choices]
    match item:
        case [start, end, str(label) | int(label) | [str(label), *_], *_]:
            start, end = (canonical_label(str(offset)) for offset in (start, end))  # pandas may write 9 as 9.0
            if start.isdecimal() and end.isdecimal() and (is_named or isinstance(label, str)) and str(label).strip():
                return Span(int(start), int(end), str(label).strip(), text)
    return None
