"""The exports of annotation tools. They are tables that differ mostly in their names, so a tool is a row of `TOOLS`."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from .cells import Cell
from .options import OffsetEnd, OffsetUnit
from .records import Span, TextRecord


class Tool(NamedTuple):
    """A column may be a dotted path into nested JSON, in which * stands for a name that the user has chosen.

    Attributes:
        signature: The columns by which its exports are recognised.
        text, labels: The columns of the text, and of the labels or spans. Without these, the usual names count.
        records: The key of the array, in a file that is one object.
        span_keys: The keys of a span's start, end and label, if they are not usual ones.
        offset_unit, offset_end: How it counts, where the spans themselves fit either way.
        label_separator: Between a text's labels in a cell of CSV.
        metadata: Its own columns, which hold no label.
        done: A column that is empty in a row which nobody has annotated.
        text_id: A column that several annotations of one text share.
        has_suggestions: Whether columns other than `labels` hold a model's spans, which must not be learnt.
    """

    name: str
    signature: tuple[str, ...]
    text: str | None = None
    labels: str | None = None
    records: str | None = None
    span_keys: tuple[str, ...] = ()
    offset_unit: OffsetUnit | None = None
    offset_end: OffsetEnd | None = None
    label_separator: str | None = None
    metadata: tuple[str, ...] = ()
    done: str | None = None
    text_id: str | None = None
    has_suggestions: bool = False


_LABEL_STUDIO_METADATA = ("annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement")

TOOLS = (
    Tool("doccano", ("Comments",), offset_unit="utf-16", label_separator="#", metadata=("Comments", "relations")),
    Tool("doccano-1.5", ("id", "data", "label"), text="data", offset_unit="utf-16", label_separator="#"),
    Tool("label-studio", ("annotation_id",), metadata=_LABEL_STUDIO_METADATA, done="annotation_id", text_id="id"),
    Tool("prodigy", ("_input_hash",), labels="accept", offset_unit="code-points", done="answer", text_id="_input_hash"),
    Tool(
        "argilla",
        ("fields", "responses"),
        text="fields.text",
        labels="responses.*.0.value",
        done="responses.*.0",
        has_suggestions=True,
    ),
    Tool("argilla-flat", ("status", "*.responses"), labels="*.responses.0", done="*.responses.0", has_suggestions=True),
    Tool("dataturks", ("content", "annotation"), text="content", labels="annotation", offset_end="inclusive"),
    Tool("gliner", ("tokenized_text", "ner"), text="tokenized_text", labels="ner", offset_end="inclusive"),
    Tool("ner-annotator", ("classes", "annotations"), records="annotations"),
    Tool(
        "presidio",
        ("full_text", "spans"),
        text="full_text",
        span_keys=("start_position", "end_position", "entity_type"),
    ),
)
TOOLS_BY_NAME = {tool.name: tool for tool in TOOLS}

_PRODIGY_REFUSALS = {"reject": "was rejected", "ignore": "was ignored"}
_PRODIGY_QUESTIONS = ("ner", "classification")  # the views that ask about one span or label, with yes or no


def tool_of(columns: Collection[str]) -> Tool | None:
    return next((tool for tool in TOOLS if all(matching(pattern, columns) for pattern in tool.signature)), None)


def matching(pattern: str | None, columns: Iterable[str]) -> list[str]:
    """Those that a tool's column stands for. * stays within one level of a path."""
    if pattern is None:
        return []
    return [key for key in columns if key.count(".") == pattern.count(".") and fnmatchcase(key, pattern)]


def flattened(item: Cell) -> Cell:
    """A JSON value as a row. Label Studio's full export gets the form that its JSON-MIN has.

    Its predictions count only in a file that is yet to be imported, and so has no place for annotations.
    """
    match item:
        case str():
            return {"text": item}
        case [str(text), dict(annotations)]:  # as in spaCy's tutorials
            return {"text": text} | annotations
        case {"data": dict(data), "annotations": list(annotations)}:
            return {"id": item.get("id")} | data | _chosen_annotation(annotations)
        case {"data": dict(data), "completions": list(annotations)} | {
            "data": dict(data),
            "predictions": list(annotations),
        }:
            return {"id": item.get("id")} | data | _chosen_annotation(annotations)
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


def with_answer(record: TextRecord, cells: Mapping[str, Cell], *, has_spans: bool) -> TextRecord:
    """As Prodigy's answer leaves it. Outside Prodigy, a column of that name may be anything."""
    if not (has_spans or "_input_hash" in cells):
        return record
    answer = str(cells.get("answer"))
    is_question = cells.get("_view_id") in _PRODIGY_QUESTIONS
    if is_question and answer == "reject" and not has_spans:
        return record._replace(label=[])
    if answer in _PRODIGY_REFUSALS:
        return record._replace(omission=_PRODIGY_REFUSALS[answer])
    if is_question and has_spans:  # nobody was asked about the other words
        return record._replace(unlabelled=[Span(0, len(record.text), "")])
    return record


def one_for_each_text(records: Iterable[TextRecord], tool: Tool) -> Iterator[TextRecord]:
    """Of a text's annotations the last one counts. Answers to questions about one span or label are added up."""
    records = list(records)
    latest: dict[tuple[str, str], int] = {}
    for number, record in enumerate(records):
        cells = record.row or {}
        text_id = cells.get(str(tool.text_id))
        if text_id in (None, "") or record.problem or record.omission:
            continue
        key = (str(text_id), str(record.text))
        if key in latest:
            earlier = records[latest[key]]
            omission = "has a text that a later row annotates too"
            if cells.get("_view_id") in _PRODIGY_QUESTIONS:
                records[number] = _added_up(earlier, record)
                omission = "is merged into a later answer about its text"
            records[latest[key]] = earlier._replace(omission=omission)
        latest[key] = number
    return iter(records)


def _added_up(earlier: TextRecord, later: TextRecord) -> TextRecord:
    if later.label is None:
        return later._replace(spans=[*earlier.spans, *later.spans])
    labels = [each if isinstance(each, list) else [each] for each in (earlier.label, later.label) if each is not None]
    return later._replace(label=[label for some in labels for label in some])
