"""Rows with named columns: CSV with any usual separator, or JSON Lines."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..errors import ElmoError
from ..files.reading import MAX_LINE_CHARACTERS, is_json_object, parse_json

Wanted = Mapping[str, Sequence[str]]  # the flag that names a column, and the names that it may have

_SEPARATORS = "\t,;"
_MOST_LINES_ABOVE_HEADER = 20
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def read_table(lines: list[str], name: str, wanted: Wanted) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number and wanted cells, as text. Names match in any letter case, and empty rows are skipped."""
    first = next((line.lstrip() for line in lines if line.strip()), None)
    if first is None:
        raise ElmoError(f"{name} is empty.")
    if is_json_object(first):
        objects = ((n, parse_json(line, f"{name}, line {n}")) for n, line in enumerate(lines, 1) if line.strip())
        return ((n, _of_object(item, f"{name}, line {n}", wanted)) for n, item in objects)
    if re.match(r'\{\s*("|$)|\[\s*(\{|$)', first):
        raise ElmoError(f"{name} is JSON, but not JSON Lines, or its first line is damaged. Write an object a line.")
    return _of_csv(lines, name, wanted)


def _plain(name: str) -> str:
    return "_".join(name.casefold().split())


def _find(header: Sequence[str], wanted: Wanted) -> list[int] | None:
    names = list(map(_plain, header))
    found = [[names.index(name) for name in map(_plain, some) if name in names] for some in wanted.values()]
    return [columns[0] for columns in found] if all(found) else None


def _missing(place: str, found: str, wanted: Wanted) -> ElmoError:
    usual, flags = ", ".join(names[0] for names in wanted.values()), ", ".join(wanted)
    return ElmoError(f"{place} lacks one of the columns {usual}: it has {found:.100}. Name yours with {flags}.")


def _of_object(item: Any, place: str, wanted: Wanted) -> list[str]:
    if not isinstance(item, dict) or (columns := _find(list(item), wanted)) is None:
        raise _missing(place, ", ".join(item) if isinstance(item, dict) else "no object", wanted)
    values = [list(item.values())[column] for column in columns]
    if any(isinstance(value, list | dict) for value in values):
        raise ElmoError(f"{place} has a list or an object where a text or a label should be.")
    return ["" if value is None else str(value) for value in values]


def _of_csv(lines: list[str], name: str, wanted: Wanted) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    for above, line in enumerate(lines[: _MOST_LINES_ABOVE_HEADER + 1]):
        for separator in _SEPARATORS:
            header = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if (columns := _find(header, wanted)) is None:
                continue
            names = list(map(_plain, header))
            if repeated := [header[column] for column in columns if names.count(names[column]) > 1]:
                raise ElmoError(f"{name}, line {above + 1} has two columns named {repeated[0]}. Rename one.")
            for number, cells in _rows(lines, above + 1, separator, len(header), name):
                if not "".join(cells).strip() or cells == header:  # joined files repeat their header
                    continue
                if len(cells) <= max(columns) or "".join(cells[len(header) :]).strip():
                    raise ElmoError(
                        f"{name}, line {number} has {len(cells)} cells, but the header has {len(header)}. "
                        f"A cell that holds {separator!r} must be in double quotes."
                    )
                yield number, [cells[column] for column in columns]
            return
    raise _missing(name, next(line for line in lines if line.strip()), wanted)


def _rows(lines: list[str], skip: int, separator: str, width: int, name: str) -> list[tuple[int, list[str]]]:
    """Many tab-separated data sets quote nothing, and have texts that begin with a quotation mark."""
    if separator != "\t" or any(line.count("\t") != width - 1 for line in lines[skip:] if line.strip()):
        return list(_quoted_rows(lines, skip, separator, name))
    try:
        rows = list(_quoted_rows(lines, skip, separator, name))
    except ElmoError:
        rows = []
    broken = [number for number, cells in rows if "\n" in "".join(cells)]
    if broken and all(len(cells) in (0, width) for _, cells in rows):
        raise ElmoError(
            f"{name}, line {broken[0]} may open a quoted cell of several lines, or have a quotation mark as text. "
            "Save the table with commas between its cells, or as JSON Lines."
        )
    return [(number, list(map(_unquoted, line.split("\t")))) for number, line in enumerate(lines[skip:], skip + 1)]


def _unquoted(cell: str) -> str:
    return quoted[1].replace('""', '"') if (quoted := _QUOTED.fullmatch(cell)) else cell


def _quoted_rows(lines: list[str], skip: int, separator: str, name: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader((line + "\n" for line in lines[skip:]), delimiter=separator, skipinitialspace=True, strict=True)
    number = skip + 1
    try:
        for row in reader:
            yield number, row
            number = skip + reader.line_num + 1
    except csv.Error as error:
        raise ElmoError(
            f'{name}, line {number} has a broken quoted cell ({error}). Inside one, write " as "".'
        ) from error
