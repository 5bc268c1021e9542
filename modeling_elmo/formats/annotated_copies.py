"""A labelled file, written again in its own format with a prediction for each of its records."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ..files.writing import to_json, write_lines
from .cells import Cell, without_formula
from .conll import lines_with_tags
from .inputs import InputFile
from .layout import Layout
from .predictions import unused_name
from .records import Span, TextRecord
from .tables import read_rows, write_table
from .text import fasttext_lines
from .trees import relabelled_trees

_SUFFIXES = {"workbook": ".xlsx", "parquet": ".parquet", "json": ".json", "trees": ".txt", "fasttext": ".txt"}


def copy_suffix(layout: Layout) -> str:
    if layout.format == "conll":
        return ".conllu" if layout.is_conllu else ".conll"
    if layout.rows == "spans":
        return ".jsonl"
    if layout.format == "csv":
        return ".tsv" if layout.delimiter == "\t" else ".csv"
    return _SUFFIXES.get(layout.format, ".jsonl")


def write_labels(path: Path, file: InputFile, records: Sequence[TextRecord], labels: Sequence[Cell]) -> None:
    """Each is one label, or a tuple of several."""
    if file.layout.format == "trees":
        write_lines(path, relabelled_trees(file.source, records, labels))
    elif file.layout.format == "fasttext":
        write_lines(path, fasttext_lines(records, (each if isinstance(each, tuple) else [each] for each in labels)))
    else:
        cells = {record.place: _as_cell(label, "|", file.layout) for record, label in zip(records, labels, strict=True)}
        _write_rows(path, file, cells)


def write_tags(path: Path, file: InputFile, records: Sequence[TextRecord], tags: Sequence[Sequence[str]]) -> None:
    layout = file.layout
    if layout.format == "conll":
        write_lines(path, lines_with_tags(file.source, layout, records, tags))
        return
    cells: dict[int, Cell] = {}
    for record, sentence_tags in zip(records, tags, strict=True):
        if layout.rows == "sentence":
            cells[record.place] = _as_cell(tuple(sentence_tags), " ", layout)
        else:
            cells.update(zip(record.word_places, sentence_tags, strict=True))
    _write_rows(path, file, cells)


def write_spans(path: Path, texts: Iterable[tuple[str, Sequence[Span], Sequence[Span]]]) -> None:
    """Each text with its gold spans and the predicted ones, as doccano imports them."""

    def triples(spans: Sequence[Span]) -> list[tuple[int, int, str]]:
        return [(span.start, span.end, span.label) for span in spans]

    rows = ({"text": text, "label": triples(gold), "prediction": triples(found)} for text, gold, found in texts)
    write_lines(path, (to_json(row) + "\n" for row in rows))


def _as_cell(value: Cell, separator: str, layout: Layout) -> Cell:
    if not isinstance(value, tuple):
        return value
    return separator.join(value) if layout.is_grid else list(value)


def _write_rows(path: Path, file: InputFile, predictions: dict[int, Cell]) -> None:
    """All the table's rows. The prediction is empty in one that was skipped."""
    layout = file.layout
    column = unused_name("prediction", dict.fromkeys(layout.keys))
    rows: list[dict[str, Cell]] = []
    for row in read_rows(file.source, layout):
        if row.follows_blank and layout.rows == "word":  # which ends a sentence
            rows.append({})
        prediction = predictions.get(row.place)
        if layout.format == "csv":
            prediction = without_formula(prediction)
        rows.append(row.cells | {column: prediction})
    write_table(path, rows, layout)
