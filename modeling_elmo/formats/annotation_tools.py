"""The exports of annotation tools, which are tables that differ mostly in their names."""

import ast
import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

from .cells import Cell
from .options import OffsetUnit
from .records import Span


class Tool(NamedTuple):
    """
    Attributes:
        signature: A column by which its exports are recognised.
        offset_unit: What its offsets count, where the spans themselves fit either unit.
        metadata: Its own columns, which hold no label.
    """

    name: str
    signature: str
    offset_unit: OffsetUnit | None = None
    metadata: tuple[str, ...] = ()


TOOLS = (
    Tool("doccano", "Comments", "utf-16", ("Comments", "relations")),
    Tool(
        "Label Studio",
        "annotation_id",
        metadata=("annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement"),
    ),
    Tool("Prodigy", "_input_hash", "code-points", ("answer",)),
)

SPAN_COLUMNS = ("label", "labels", "entities", "spans", "ner", "annotations", "ents")
_START_KEYS = ("start", "start_offset", "begin")
_END_KEYS = ("end", "end_offset")
_LABEL_KEYS = ("label", "labels", "type", "tag", "entity", "entity_type", "entity_group")
_PRODIGY_REFUSALS = {"reject": "was rejected", "ignore": "was ignored"}


def tool_of(columns: Collection[str]) -> Tool | None:
    return next((tool for tool in TOOLS if tool.signature in columns), None)


def flattened(item: Cell) -> Cell:
    """A JSON value as a row. Label Studio's full export gets the form that its JSON-MIN has."""
    match item:
        case str():
            return {"text": item}
        case [str(text), dict(annotations)]:  # as in spaCy's tutorials
            return {"text": text} | annotations
        case {"data": dict(data), "annotations": list(annotations)}:
            return data | {"id": item.get("id")} | _chosen_annotation(annotations)
    return item


def _chosen_annotation(annotations: list[Cell]) -> dict[str, Cell]:
    """The ground truth or else the last one, with a column for each of its controls."""
    done = [each for each in annotations if isinstance(each, dict) and not each.get("was_cancelled")]
    chosen: dict[str, Cell] = max(reversed(done), key=lambda each: bool(each.get("ground_truth")), default={})
    if not chosen:
        return {"annotation_id": None}
    cells = {"annotation_id": chosen.get("id", 0)}
    results = chosen.get("result")
    for result in results if isinstance(results, list) else ():
        match result:
            case {"from_name": str(control), "value": {"start": _}}:
                cells.setdefault(control, []).append(result["value"])
            case {"from_name": str(control), "value": {"choices": [choice]}}:
                cells[control] = choice
            case {"from_name": str(control), "value": {"choices": list(choices)}}:
                cells[control] = choices
    return cells


def why_unfinished(cells: Mapping[str, Cell], *, has_spans: bool) -> str | None:
    """For a row that its annotator did not finish. Outside Prodigy, a column named `answer` may be anything."""
    if cells.get("annotation_id", 0) in ("", None):
        return "was cancelled or never annotated"
    if has_spans or "_input_hash" in cells:
        return _PRODIGY_REFUSALS.get(str(cells.get("answer")))
    return None


def spans_in(cell: Cell) -> list[Span] | None:
    """None if the cell is no list of spans, nor the text of one in JSON or Python."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        cell = _parsed(cell.strip())
    if isinstance(cell, dict):
        cell = cell.get("entities")
    if not isinstance(cell, list):
        return None
    spans = [span for span in map(_as_span, cell) if span]
    if len(spans) < len(cell):
        return None
    return spans


def _parsed(text: str) -> Cell:
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(text)
    return None


def _as_span(item: Cell) -> Span | None:
    text = None
    if isinstance(item, dict):
        if isinstance(item.get("text"), str):
            text = item["text"]
        item = [
            next((item[key] for key in keys if key in item), None) for keys in (_START_KEYS, _END_KEYS, _LABEL_KEYS)
        ]
    match item:
        case [start, end, str(label) | int(label) | [str(label), *_], *_] if f"{start}{end}".isdecimal():
            is_named = isinstance(label, str) or text is not None  # three bare numbers may be anything
            if is_named and str(label).strip():
                return Span(int(start), int(end), str(label).strip(), text)
    return None
