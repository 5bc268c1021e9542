"""CSV and TSV, with the titles, separators and quoting that people's files really have."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from ..errors import ElmoError
from ..files.reading import MAX_LINE_CHARACTERS
from ..files.writing import open_text
from .labels import is_number
from .source import Source
from .table import (
    Choice,
    Column,
    MissingColumnsError,
    Row,
    Table,
    as_scalar,
    find_columns,
    lacks_columns,
    plain_name,
    plainest,
)
from .tabular import LABEL_NAMES, PAIR_NAMES, TEXT_NAMES, TableFormat
from .tags import names_words_and_tags

SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons"}
MAX_LINES_ABOVE_HEADER = 20  # room for a title and some notes

_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_MIN_REGULAR_SHARE = 0.95  # of lines that look like rows, for each line to be taken for one
_MISSING_CELLS = ("", "#N/A")  # "NA" and "null" may well be text
_DECLARED_SEPARATOR = re.compile(r'"?sep=([\t,;])"?')  # Excel's way to name it
_TEXT_HEADERS = {*TEXT_NAMES, "question", *(plain_name(first) for first, _ in PAIR_NAMES)}


class Delimited(TableFormat):
    name = "table"
    suffixes = (".csv", ".tsv")

    @staticmethod
    def matches(source: Source) -> bool:
        lines = source.filled_head
        places = range(min(len(lines), MAX_LINES_ABOVE_HEADER + 1))
        has_header = any(_has_header_at(place, lines, separator) for place in places for separator in SEPARATORS)
        return has_header or bool(_DECLARED_SEPARATOR.fullmatch(lines[0])) or Delimited(source).has_scored_pairs()

    def table(self, choices: Sequence[Choice], *, head_only: bool = False) -> Table:
        lines = self.source.head if head_only else self.source.lines()
        if not any(map(str.strip, lines)):
            raise ElmoError(f"{self.source.name} is empty.")
        is_exact = not (head_only or self.options.normalize)
        return table_of_lines(lines, self.source.name, choices, ends=self._line_ends() if is_exact else None)

    def all_rows(self, choice: Choice) -> list["Cells"]:
        """From the first line on, with any title and header. The choice's columns help to find the separator."""
        lines, name = self.source.lines(), self.source.name
        start, separator, _, _ = _find_header(lines, name, [choice or [Column("--column", ["0"])]], "")
        width = len(split_line(lines[start], separator))
        ends = self._line_ends()
        title = _quoted_rows(lines[:start], 0, separator, ends)
        return [*title, *_split_rows(lines, start, separator, range(width, width + 1), name, ends)]

    def _line_ends(self) -> list[str]:
        return [line[len(line.rstrip("\r\n")) :] for line in self.source.raw_lines()]


def names_a_column(source: Source) -> bool:
    """Whether the user has named a column of a file that has separators. `text` also names a data set's column."""
    columns, first = source.options.columns, "".join(source.filled_head[:1])
    return bool(columns.text not in (None, "text") or columns.label) and any(mark in first for mark in SEPARATORS)


def is_plain_pairs(source: Source) -> bool:
    """For a model of pairs: whether each line is two texts with a tab between them, under no header."""
    options, lines = source.options, source.filled_head
    if 1 in options.text_counts or options.columns.text or not lines:
        return False
    return (
        all(line.count("\t") == 1 for line in lines) and plain_name(split_line(lines[0], "\t")[0]) not in _TEXT_HEADERS
    )


def _has_header_at(place: int, lines: list[str], separator: str) -> bool:
    """Usual names of columns, above rows of the same width. A lone name of a text counts only at the very top."""
    header = split_line(lines[place], separator)
    names = set(map(plain_name, header))
    has_text = len(header) > 1 and not names.isdisjoint(_TEXT_HEADERS)
    has_labels = names_words_and_tags(header) or (has_text and not names.isdisjoint(LABEL_NAMES))
    if not (has_labels or (has_text and place == 0 and " " not in lines[0])):
        return False
    widths = [len(row.cells) for row in _quoted_rows(lines, place, separator)]
    regular = max(widths.count(len(header)), sum(line.count(separator) + 1 == len(header) for line in lines[place:]))
    return regular > max(len(widths) / 2, bool(place))


def table_of_lines(
    lines: list[str], name: str, choices: Sequence[Choice], *, ends: list[str] | None = None, separator: str = ""
) -> Table:
    """With the lines' `ends`, each cell is just what `csv` gives for it. By default the separator is detected."""
    start, separator, choice, places = _find_header(lines, name, choices, separator)
    header = split_line(lines[start], separator)
    is_by_number = all(column.position is not None and column.position < len(header) for column in choice)
    rows = _split_rows(lines, start, separator, range(max(places) + 1, len(header) + 1), name, ends)
    has_header = not is_by_number or looks_like_header(header, [row.cells for row in rows[1:]])

    plain = list(map(plain_name, header))
    if has_header and (repeated := [header[i] for i in places if plain.count(plain[i]) > 1]):
        raise ElmoError(f"{name}, line {start + 1} has two columns named {repeated[0]}. Rename one.")
    keys = _distinct_keys(header) if has_header else list(map(str, range(len(header))))

    def read() -> Iterator[Row]:
        follows_blank = False
        for line, cells, problem in rows[has_header:]:
            if not problem and (
                not "".join(cells).strip() or (has_header and [cell.lstrip(" ") for cell in cells] == header)
            ):
                follows_blank = True  # joined files repeat their header
                continue
            if not problem and (len(cells) <= max(places) or "".join(cells[len(header) :]).strip()):
                problem = f"has {len(cells)} cells, but line {start + 1} has {len(header)}"
                if separator != "\t" and len(cells) > len(header):
                    problem += f". A cell that holds {separator!r} must be in double quotes"
            values = [] if problem else [None if cells[i].strip() in _MISSING_CELLS else cells[i] for i in places]
            yield Row(f"line {line}", dict(zip(keys, cells, strict=False)), values, problem, follows_blank)
            follows_blank = False

    names = dict(zip(keys, header, strict=True))

    def write(path: Path, records: list[dict[str, Any]]) -> None:
        with open_text(path) as file:
            write_delimited(file, records, separator, names if has_header else None, line_end="\n")

    description = f"a table with {SEPARATORS[separator]}{'' if has_header else ' and no header'}"
    suffix = ".tsv" if separator == "\t" else ".csv"
    return Table(description, suffix, choice, [keys[i] for i in places], read(), write, has_header, names, separator)


def _distinct_keys(header: list[str]) -> list[str]:
    """A repeated name gives way to its column's number, which must not be another column's name."""
    keys = []
    for place, name in enumerate(header):
        key = name if header.count(name) == 1 else str(place)
        while key != name and key in header:
            key += "_"
        keys.append(key)
    return keys


def _find_header(
    lines: list[str], name: str, choices: Sequence[Choice], known: str
) -> tuple[int, str, Choice, list[int]]:
    """The line that has the wanted columns, its separator, the choice that it fits, and their places."""
    filled = [(number, line) for number, line in enumerate(lines[: MAX_LINES_ABOVE_HEADER + 1]) if line.strip()]
    if filled and (declared := _DECLARED_SEPARATOR.fullmatch(filled[0][1])):
        filled, separators = filled[1:], [declared[1]]
    else:
        separators = [known] if known else _by_regularity([line for _, line in filled])
    # A line of one cell is a header only if nothing better is found: it may be a title, or a word of the data.
    for least_cells in (2, 1):
        for number, line in filled[: None if least_cells > 1 else 1]:
            for separator in separators:
                header = split_line(line, separator)
                for choice in choices:
                    if len(header) >= least_cells and (places := find_columns(header, choice)):
                        return number, separator, choice, places
    first = next(line for line in lines if line.strip())
    raise MissingColumnsError(f"{name} {lacks_columns(first, plainest(choices))}; with no header, by number, from 0.")


def _by_regularity(lines: list[str]) -> list[str]:
    """The separators, with the one that splits the most lines alike first. Commas occur in texts too."""

    def regular_lines(separator: str) -> int:
        widths = Counter(len(split_line(line, separator)) for line in lines)
        return max((count for width, count in widths.items() if width > 1), default=0)

    return sorted(SEPARATORS, key=regular_lines, reverse=True)


def looks_like_header(first: list[str], rows: list[list[str]]) -> bool:
    """Where columns are named by number: whether the first row differs from the others as a header would."""
    if any(plain_name(cell) in ("text", "sentence") for cell in first) or "label" in map(plain_name, first):
        return True
    if len(first) > 1 and first == list(map(str, range(len(first)))):  # as pandas numbers them
        return True
    columns = [[cells[place] for cells in rows if place < len(cells)] for place in range(len(first))]
    above_numbers = [
        cell for cell, others in zip(first, columns, strict=True) if others and all(map(is_number, others))
    ]
    if above_numbers:
        return not all(map(is_number, above_numbers))
    cells_below = {cell for cells in rows for cell in cells}
    are_names = all(cell.isidentifier() and cell not in cells_below for cell in first)
    for cell, others in zip(first, columns, strict=True):
        has_words = bool(others) and all(" " in other.strip() for other in others)
        if has_words and are_names:
            return True
        counts = Counter(others)
        is_a_column_of_classes = bool(counts) and min(counts.values()) > 1 and len(counts) > 1
        if is_a_column_of_classes and cell not in counts and not is_number(cell):
            return True
    return False


class Cells(NamedTuple):
    line: int  # where the row starts, from 1
    cells: list[str]
    problem: str | None = None


def split_line(line: str, separator: str) -> list[str]:
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def unquoted(cell: str) -> str:
    return quoted[1].replace('""', '"') if (quoted := _QUOTED.fullmatch(cell)) else cell


def _split_rows(
    lines: list[str], start: int, separator: str, widths: range, name: str, ends: list[str] | None
) -> list[Cells]:
    """The rows from line `start` on, which should have one of these numbers of cells.

    Many tab-separated data sets quote nothing, and have texts that begin with a quotation mark. So where nearly every
    line looks like a row, each is taken for one.
    """
    quoted = list(_quoted_rows(lines, start, separator, ends))
    filled = [line for line in lines[start:] if line.strip()]
    regular = sum(line.count("\t") + 1 in widths for line in filled)
    if separator != "\t" or regular < _MIN_REGULAR_SHARE * len(filled):
        return quoted

    of_several_lines = [row for row in quoted if re.search("[\r\n]", "".join(row.cells))]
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


def _quoted_rows(lines: list[str], start: int, separator: str, ends: list[str] | None = None) -> Iterator[Cells]:
    """A line with a broken quoted cell is given with its problem, and reading goes on at the next."""
    csv.field_size_limit(MAX_LINE_CHARACTERS)

    def with_ends(first: int, stop: int) -> Iterator[str]:
        return (lines[i] + (ends[i] if ends else "\n") for i in range(first, stop))

    while start < len(lines):
        first = start
        reader = csv.reader(with_ends(first, len(lines)), delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                if ends:
                    cells = _with_leading_spaces(cells, with_ends(start, first + reader.line_num), separator)
                yield Cells(start + 1, cells)
                start = first + reader.line_num
        except csv.Error as error:
            yield Cells(start + 1, [], f'has a broken quoted cell ({error}). Inside one, write " as ""')
            start += 1


def _with_leading_spaces(cells: list[str], lines: Iterable[str], separator: str) -> list[str]:
    """Those that `csv` keeps by default, unless they hide a cell's quotation marks from it."""
    spaced = next(csv.reader(lines, delimiter=separator), [])
    if len(spaced) != len(cells):
        return cells
    return [whole if whole.lstrip(" ") == cell else cell for whole, cell in zip(spaced, cells, strict=True)]


def write_delimited(
    file: TextIO, records: list[dict[str, Any]], separator: str, header: dict[str, str] | None, line_end: str = "\r\n"
) -> None:
    """`header` renames keys. With None there is no header."""
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    writer = csv.writer(file, delimiter=separator, lineterminator=line_end)
    if header is not None and keys:
        writer.writerow([header.get(key, key) for key in keys])
    writer.writerows([as_scalar(record.get(key)) for key in keys] for record in records)
