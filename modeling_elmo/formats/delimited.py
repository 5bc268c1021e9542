"""CSV and TSV."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib.util import find_spec, module_from_spec
from itertools import chain
from types import ModuleType
from typing import TextIO

from ..files.reading import MAX_LINE_CHARACTERS
from .cells import Cell, as_scalar
from .layout import Layout
from .records import GridRow
from .source import Source

_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


@cache
def _private_csv() -> ModuleType:
    """A second instance of csv's parser. `csv.field_size_limit` is too low for a document, and is not ours to raise."""
    spec = find_spec("_csv")
    assert spec and spec.loader  # noqa: PT018
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_LINE_CHARACTERS)
    return module


def split_line(line: str, delimiter: str) -> list[str]:
    return next(_private_csv().reader([line], delimiter=delimiter, skipinitialspace=True), [])


def unquoted(cell: str) -> str:
    if quoted := _QUOTED.fullmatch(cell):
        return quoted[1].replace('""', '"')
    return cell


def read_delimited(source: Source, layout: Layout) -> Iterator[GridRow]:
    """All the rows, with any title and header. A quotation mark in a title cannot reach into the table."""
    line_count = len(source.lines())
    title_end = min(layout.skip_rows, line_count)
    if layout.quoting == "standard":
        yield from _quoted_rows(source, 0, title_end, layout.delimiter)
        yield from _quoted_rows(source, title_end, line_count, layout.delimiter)
        return
    for place, line in enumerate(source.lines(), 1):
        cells = line.split(layout.delimiter)
        if layout.quoting == "per-line" and '"' in line:
            cells = list(map(unquoted, cells))
        yield GridRow(place, cells)


def _quoted_rows(source: Source, start: int, stop: int, delimiter: str) -> Iterator[GridRow]:
    """A line with a broken quoted cell is given with its problem, and reading goes on at the next."""
    parser = _private_csv()
    while start < stop:
        first = start
        lines = _with_ends(source, first, stop)
        reader = parser.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                end = first + reader.line_num
                if source.verbatim:
                    cells = _with_leading_spaces(cells, list(_with_ends(source, start, end)), delimiter)
                yield GridRow(start + 1, cells)
                start = end
        except parser.Error as error:
            yield GridRow(start + 1, [], f'has a broken quoted cell ({error}). Inside one, write " as ""')
            start += 1


def _with_ends(source: Source, start: int, stop: int) -> Iterator[str]:
    """Those lines, each ending in LF or, in a verbatim source, as it does in the file."""
    lines = source.lines()
    raw_lines = source.raw_lines()
    for number in range(start, stop):
        if source.verbatim:
            yield lines[number] + raw_lines[number][len(raw_lines[number].rstrip("\r\n")) :]
        else:
            yield lines[number] + "\n"


def _with_leading_spaces(cells: list[str], lines: list[str], delimiter: str) -> list[str]:
    """Those that `csv` keeps by default, unless they hide a cell's quotation marks from it."""
    if not any(line.startswith(" ") or f"{delimiter} " in line for line in lines):
        return cells
    spaced: list[str] = next(_private_csv().reader(lines, delimiter=delimiter), [])
    if len(spaced) != len(cells):
        return cells
    return [whole if whole.lstrip(" ") == cell else cell for whole, cell in zip(spaced, cells, strict=True)]


def as_grid(rows: Sequence[Mapping[str, Cell]], header: Mapping[str, str] | None) -> Iterator[list[Cell]]:
    """`header` gives the name of each key that has another. With None there is no header."""
    keys = list(dict.fromkeys(chain.from_iterable(rows)))
    if header is not None and keys:
        yield [header.get(key, key) for key in keys]
    for row in rows:
        yield [as_scalar(row.get(key)) for key in keys]


def write_delimited(file: TextIO, grid: Iterable[list[Cell]], delimiter: str) -> None:
    csv.writer(file, delimiter=delimiter).writerows(grid)
