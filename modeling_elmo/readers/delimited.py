"""The rows of CSV and TSV, with the quoting that people's files really have."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..errors import ElmoError
from ..files.reading import MAX_LINE_CHARACTERS

SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons"}

_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_LEAST_REGULAR_SHARE = 0.95  # of lines that look like rows, for each line to be taken for one


class Cells(NamedTuple):
    line: int  # where the row starts, from 1
    cells: list[str]
    problem: str | None = None


def split_line(line: str, separator: str) -> list[str]:
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def unquoted(cell: str) -> str:
    return quoted[1].replace('""', '"') if (quoted := _QUOTED.fullmatch(cell)) else cell


def split_rows(lines: list[str], start: int, separator: str, widths: range, name: str) -> list[Cells]:
    """The rows from line `start` on, which should have one of these numbers of cells.

    Many tab-separated data sets quote nothing, and have texts that begin with a quotation mark. So where nearly every
    line looks like a row, each is taken for one.
    """
    quoted = list(_quoted_rows(lines, start, separator))
    filled = [line for line in lines[start:] if line.strip()]
    regular = sum(line.count("\t") + 1 in widths for line in filled)
    if separator != "\t" or regular < _LEAST_REGULAR_SHARE * len(filled):
        return quoted

    of_several_lines = [row for row in quoted if "\n" in "".join(row.cells)]
    if of_several_lines and not any(row.problem or len(row.cells) not in (0, *widths) for row in quoted):
        if regular < len(filled) and all(len(row.cells) in (0, widths[-1]) for row in quoted):
            return quoted  # which accounts for the odd lines too
        raise ElmoError(
            f"{name}, line {of_several_lines[0].line} may open a quoted cell of several lines, or have a quotation "
            "mark as text. Save the table with commas between its cells, or as JSON Lines."
        )
    return [
        Cells(number, list(map(unquoted, line.split("\t")))) for number, line in enumerate(lines[start:], start + 1)
    ]


def _quoted_rows(lines: list[str], start: int, separator: str) -> Iterator[Cells]:
    """A line with a broken quoted cell is given with its problem, and reading goes on at the next."""
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    while start < len(lines):
        rest, first = (lines[i] + "\n" for i in range(start, len(lines))), start
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                yield Cells(start + 1, cells)
                start = first + reader.line_num
        except csv.Error as error:
            yield Cells(start + 1, [], f'has a broken quoted cell ({error}). Inside one, write " as ""')
            start += 1
