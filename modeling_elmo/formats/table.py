"""Rows with columns, whichever format they come from, and how the wanted columns are found among them."""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, starmap
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import ElmoError
from .labels import is_number

Records = Iterator[tuple[str, Any]]  # each one's place, and its value or the error that it gives
TableWriter = Callable[[Path, list[dict[str, Any]]], None]


class Column(NamedTuple):
    """A column that is wanted: the flag that names it, and the names that it may have. A number counts from 0."""

    flag: str
    names: Sequence[str]

    @property
    def position(self) -> int | None:
        return int(self.names[0]) if re.fullmatch(r"-?[0-9]{1,9}", self.names[0]) else None


Choice = Sequence[Column]  # columns that must all be there


class MissingColumnsError(ElmoError):
    pass


class Row(NamedTuple):
    place: str  # "line 3" or "record 3"
    record: dict[str, Any]  # all of it, by the columns' names
    values: list[Any]  # of the wanted columns; None where one is missing
    problem: str | None = None  # why it cannot be read
    follows_blank: bool = False


@dataclass
class Table:
    """
    Attributes:
        description, suffix: Its format, in words and as an extension.
        choice, columns: The first choice that the table has, and its names there. Without a header, those are numbers.
        rows: Can be gone through once.
        write: Writes records to a file of the same format.
        header: The name that the file gives each key of a record, where that is another. Two may have the same.
        separator: Of a CSV or TSV file.
    """

    description: str
    suffix: str
    choice: Choice
    columns: list[str]
    rows: Iterable[Row]
    write: TableWriter
    has_header: bool = True
    header: dict[str, str] = field(default_factory=dict)
    separator: str = ","

    @property
    def has_lists(self) -> bool:
        """Whether a cell can be a list, or missing as opposed to empty."""
        return self.suffix not in (".csv", ".tsv", ".xlsx")


def plain_name(name: str) -> str:
    return "_".join(name.casefold().split())


def find_columns(header: Sequence[str], choice: Choice, by_position: bool = True) -> list[int] | None:
    """The place of each of the choice's columns in this header, if it has them all."""
    names, found = list(map(plain_name, header)), []
    is_by_number = all(column.position is not None for column in choice)  # then a cell that reads "1" may be data
    for column in choice:
        places = [names.index(name) for name in map(plain_name, column.names) if name in names]
        if by_position and column.position is not None and -len(header) <= column.position < len(header):
            places.insert(0 if is_by_number else len(places), column.position % len(header))
        if not places:
            return None
        found.append(places[0])
    return found if len(set(found)) == len(found) else None


def lacks_columns(found: str, choice: Choice) -> str:
    usual, flags = ", ".join(column.names[0] for column in choice), ", ".join(dict.fromkeys(c.flag for c in choice))
    return f"lacks one of the columns {usual}: it has {found:.100}. Name yours with {flags}"


def plainest(choices: Sequence[Choice]) -> Choice:
    """The one to name in a message: a single text if that would do, or else the best."""
    for choice in choices:
        names = [column.names[0] for column in choice]
        if names[0] == "text" and "text_pair" not in names:
            return choice
    return choices[0]


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and not math.isfinite(value))


def table_of_records(
    records: Records, name: str, choices: Sequence[Choice], description: str, suffix: str, write: TableWriter
) -> Table:
    place, first = next(records, ("", None))
    if not place:
        raise ElmoError(f"{name} has no records.")
    keys = list(first) if isinstance(first, dict) else []
    choice = next((choice for choice in choices if find_columns(keys, choice)), None)
    if choice is None:
        raise MissingColumnsError(
            f"{name}, {place} {lacks_columns(', '.join(keys) or 'no object', plainest(choices))}."
        )
    columns = [keys[place] for place in find_columns(keys, choice) or ()]

    def row_of(place: str, record: Any) -> Row:
        if isinstance(record, ElmoError):
            return Row(place, {}, [], str(record).strip(" ."))
        if not isinstance(record, dict):
            return Row(place, {}, [], "is no JSON object")
        # The key of the first record counts, wherever it stands in this one; or else another of the column's names.
        named = [Column(wanted.flag, [key, *wanted.names]) for key, wanted in zip(columns, choice, strict=True)]
        if (found := find_columns(list(record), named, by_position=False)) is None:
            return Row(place, record, [], lacks_columns(", ".join(record), named))
        values = list(record.values())
        return Row(place, record, [None if is_missing(values[i]) else values[i] for i in found])

    return Table(description, suffix, choice, columns, starmap(row_of, chain([(place, first)], records)), write)


def as_scalar(value: Any) -> Any:
    """For a cell of a spreadsheet: a list or an object as JSON."""
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | tuple | dict) else value


def without_formula(value: Any) -> Any:
    """A cell that we add. A spreadsheet shows text that starts with an apostrophe as text, and never runs it."""
    is_formula = isinstance(value, str) and value.lstrip()[:1] in tuple("=+-@") and not is_number(value)
    return f"'{value}" if is_formula else value
