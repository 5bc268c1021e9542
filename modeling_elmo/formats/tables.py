"""The one reader of tables, whatever their format: first their rows, and then the records that those hold."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from ..files.reading import BOM, NotTextError, files_matching, read_lines
from ..files.writing import open_text
from .annotation_tools import TOOLS_BY_NAME, one_for_each_text, with_answer
from .annotations import labels_in, spans_in
from .cells import Cell, as_words, at_path, canonical_label, is_missing, plain_name
from .delimited import as_grid, read_delimited, write_delimited
from .json_files import read_json_array, read_json_lines, write_json_array, write_json_lines
from .layout import Layout
from .parquet import read_dataset, read_parquet, write_parquet
from .rasa import read_rasa
from .records import GridRow, Row, TextRecord
from .source import Source
from .workbooks import read_sheet, write_workbook

_MISSING_CELLS = ("", "#N/A")  # of a grid. "NA" and "null" may well be text.
_UNLABELLED_FOLDER = "unsup"  # IMDB's


def read_grid(source: Source, layout: Layout) -> Iterator[GridRow]:
    """All the rows of a delimited file or a sheet, with any title and header."""
    if layout.format == "workbook":
        return read_sheet(source, layout)
    return read_delimited(source, layout)


def read_rows(source: Source, layout: Layout) -> Iterator[Row]:
    """The rows of data that are not blank."""
    if layout.is_grid:
        return _named_rows(read_grid(source, layout), layout)
    if layout.format == "json":
        return read_json_array(source, layout.records)
    readers = {
        "rasa": read_rasa,
        "jsonl": read_json_lines,
        "parquet": read_parquet,
        "dataset": read_dataset,
        "folders": _read_class_folders,
    }
    return readers[layout.format](source)


def _named_rows(grid: Iterable[GridRow], layout: Layout) -> Iterator[Row]:
    width = len(layout.names)
    wanted = [*layout.text_columns, layout.pair_column, *layout.label_columns]
    min_width = 1 + max((layout.position(key) for key in wanted if key is not None), default=0)
    header = [name.lstrip(" ") for name in layout.names] if layout.header else None
    follows_blank = False
    for place, cells, problem in grid:
        if place <= layout.skip_rows + layout.header:
            continue
        texts = [str(cell).lstrip(" ") for cell in cells]
        if not problem and (texts == header or not "".join(texts).strip()):  # joined files repeat their header
            follows_blank = True
            continue
        if not problem and (len(cells) < min_width or "".join(texts[width:]).strip()):
            problem = f"has {len(cells)} cells, but line {layout.skip_rows + 1} has {width}"
            if layout.delimiter != "\t" and len(cells) > width:
                problem += f". A cell that holds {layout.delimiter!r} must be in double quotes"
        yield Row(place, dict(zip(layout.keys, cells, strict=False)), problem, follows_blank=follows_blank)
        follows_blank = False


def class_folders(root: Path) -> list[Path]:
    return sorted(path for path in root.iterdir() if path.is_dir() and not path.name.startswith((".", "__MACOSX")))


def _read_class_folders(source: Source) -> Iterator[Row]:
    """A folder for each class, with a file for each text, as IMDB and 20 Newsgroups come."""
    root = Path(source.path)
    files = [(folder.name, path) for folder in class_folders(root) for path in files_matching(str(folder))]
    for place, (label, path) in enumerate(files, 1):
        cells: dict[str, Cell] = {"id": path.relative_to(root).as_posix(), "text": None, "label": None}
        if label != _UNLABELLED_FOLDER:
            cells["label"] = label
        try:
            cells["text"] = "\n".join(read_lines(path, source.encoding)).strip()
        except NotTextError:
            yield Row(place, cells, omission="is no text file")
        else:
            yield Row(place, cells)


def cell_value(row: Row, key: str, layout: Layout) -> Cell:
    """None if it is missing. The objects of a JSON file may spell a key in several letter cases."""
    value = row.cells.get(_own_key(row, key, layout))
    if not layout.is_grid:
        if value is None and "." in key:
            value = at_path(row.cells, key)
        return None if is_missing(value) else value
    if value is None or str(value).strip() in _MISSING_CELLS:
        return None
    return str(value)


def _own_key(row: Row, key: str, layout: Layout) -> str:
    if key in row.cells or layout.is_grid:
        return key
    return next((own for own in row.cells if plain_name(own) == plain_name(key)), key)


def read_table(source: Source, layout: Layout) -> Iterator[TextRecord]:
    if not layout.text_columns:  # which only an empty file has
        return
    rows = read_rows(source, layout)
    if layout.rows == "word":
        yield from _sentences_of_word_rows(rows, layout)
        return
    records = _records_of(rows, layout)
    if layout.label_columns and layout.tool and TOOLS_BY_NAME[layout.tool].text_id:
        records = one_for_each_text(records, TOOLS_BY_NAME[layout.tool])
    yield from records


def _records_of(rows: Iterable[Row], layout: Layout) -> Iterator[TextRecord]:
    for count, row in enumerate(rows):
        number = row.place - 1 if layout.format == "jsonl" else count
        for column in layout.text_columns:
            yield _record_of(row, number, column, layout)


def _record_of(row: Row, number: int, column: str, layout: Layout) -> TextRecord:
    """A row that cannot be read gives an empty text, so that record i is always row i."""
    keys = [column] if layout.pair_column is None else [column, layout.pair_column]
    values = [cell_value(row, key, layout) for key in keys]
    problem = row.problem or _problem_of_texts(row, keys, values, layout)
    texts = ["" if problem else _as_text(value, layout) for value in values]
    omission = row.omission
    if None in values and not omission:
        omission = "has no text"
    record = TextRecord(
        texts[0],
        number,
        _id_of(row, layout),
        pair=texts[1] if layout.pair_column is not None else None,
        column=column if len(layout.text_columns) > 1 else None,
        row=row.cells,
        place=row.place,
        document=row.document,
        problem=problem,
        omission=omission,
    )
    if problem or not layout.label_columns:
        return record
    return _with_annotation(record, row, layout)


def _problem_of_texts(row: Row, keys: list[str], values: list[Cell], layout: Layout) -> str | None:
    for key, value in zip(keys, values, strict=True):
        if value is None and _own_key(row, key, layout) not in row.cells and key in layout.keys:
            return f"lacks the column {key}: it has {', '.join(row.cells):.100}"
        has_other_items = isinstance(value, list) and not all(isinstance(word, str) for word in value)
        if isinstance(value, dict | bytes) or (has_other_items and layout.rows != "sentence"):
            return "has a list or an object where a text should be"
    return None


def _as_text(value: Cell, layout: Layout) -> str | list[str]:
    if layout.rows == "sentence" or isinstance(value, list):
        return as_words(value)
    if value is None:
        return ""
    return str(value)


def _id_of(row: Row, layout: Layout) -> Cell:
    """As JSON can hold it."""
    if layout.id_column is None:
        return None
    value = row.cells.get(_own_key(row, layout.id_column, layout))
    if is_missing(value):
        return None
    if isinstance(value, str | int | float | list | dict):
        return value
    return str(value)


def _with_annotation(record: TextRecord, row: Row, layout: Layout) -> TextRecord:
    values = {key: cell_value(row, key, layout) for key in layout.label_columns}
    value = values[layout.label_columns[0]]
    if layout.rows == "sentence":
        tags = as_words(value)
        if not (tags and record.text):
            return record._replace(omission="has no words or no tags")
        if len(tags) != len(record.text):
            return record._replace(problem=f"has {len(record.text)} words and {len(tags)} tags")
        return record._replace(tags=tags)

    if layout.done_column and cell_value(row, layout.done_column, layout) in (None, ""):
        return record._replace(omission="was cancelled or never annotated")
    if layout.rows == "spans":
        spans = [] if value in (None, "") else spans_in(value, layout.span_keys)
        if spans is None:
            return record._replace(problem=f"has {value!r:.60}, which is no list of spans")
        return with_answer(record._replace(spans=spans), row.cells, has_spans=True)
    label = values if len(values) > 1 else labels_in(value, layout.label_separator)
    if any(isinstance(each, dict) for each in (values.values() if len(values) > 1 else [label])):
        return record._replace(problem="has an object where a label should be. --label-column takes a dotted path")
    return with_answer(record._replace(label=label), row.cells, has_spans=False)


def _sentences_of_word_rows(rows: Iterable[Row], layout: Layout) -> Iterator[TextRecord]:
    """A sentence with a row that cannot be read is given as a problem, and a row that lacks a value as an omission."""
    keys = [*layout.text_columns, *layout.label_columns]
    number = 0
    for group in _grouped_by_sentence(rows, layout):
        if faulty := next((row for row in group if row.problem), None):
            yield TextRecord([], number, place=faulty.place, problem=faulty.problem)
            continue
        words = []
        tags = []
        places = []
        for row in group:
            word, *tag = (cell_value(row, key, layout) for key in keys)
            if word is None or None in tag:
                yield TextRecord([], number, place=row.place, omission="has no word or no tag")
                continue
            words.append(unicodedata.normalize("NFC", str(word).strip(" \t")))
            tags += [unicodedata.normalize("NFC", str(each).strip()) for each in tag]
            places.append(row.place)
        if words:
            yield TextRecord(words, number, place=places[0], tags=tags, word_places=places)
            number += 1


def _grouped_by_sentence(rows: Iterable[Row], layout: Layout) -> Iterator[list[Row]]:
    """A sentence ends where the column of sentences has a new value or, without such a column, at a blank row."""
    group: list[Row] = []
    current_name = None
    for row in rows:
        is_new = row.follows_blank
        if layout.sentence_column is not None:
            name = _sentence_name(row.cells.get(layout.sentence_column))
            is_new = name not in ("", current_name)
            current_name = name or current_name
        if is_new and group:
            yield group
            group = []
        group.append(row)
    if group:
        yield group


def _sentence_name(value: Cell) -> str:
    if is_missing(value):
        return ""
    return canonical_label(unicodedata.normalize("NFKC", str(value)).strip())


def write_table(path: Path, rows: Sequence[Mapping[str, Cell]], layout: Layout, *, bom: bool = False) -> None:
    """In the layout's format, with its delimiter and its header. Excel knows UTF-8 by the byte-order mark."""
    header = dict(zip(layout.keys, layout.names, strict=True)) if layout.header else None
    if layout.format == "csv":
        with open_text(path) as file:
            file.write(BOM * bom)
            write_delimited(file, as_grid(rows, header), layout.delimiter)
    elif layout.format == "workbook":
        write_workbook(path, as_grid(rows, header))
    elif layout.format == "parquet":
        write_parquet(path, rows)
    elif layout.format == "json":
        write_json_array(path, rows)
    else:
        write_json_lines(path, rows)
