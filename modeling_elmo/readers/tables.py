"""Rows with columns: CSV with any usual separator, JSON Lines, a JSON array, or Parquet."""

import csv
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import ElmoError
from ..files.reading import StrPath, is_json_object, name_of, parse_json, suffix_of
from .delimited import SEPARATORS, split_line, split_rows
from .records import is_parquet, json_lines, parquet_records
from .table_columns import (
    Choice,
    Column,
    MissingColumnsError,
    find_columns,
    find_header,
    lacks_columns,
    looks_like_header,
    plain_name,
    plainest,
)

_MISSING_CELLS = ("", "#N/A")  # "NA" and "null" may well be text
_STARTS_LIKE_JSON = re.compile(r'\{\s*("|$)|\[\s*(\{|$)')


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
        format: ".csv", ".tsv", ".jsonl", ".json" or ".parquet".
        choice, columns: The first choice that the table has, and its names there. Without a header, those are numbers.
        rows: Can be gone through once.
    """

    format: str
    choice: Choice
    columns: list[str]
    rows: Iterable[Row]
    separator: str = ","
    has_header: bool = True

    def __str__(self) -> str:
        kinds = {".jsonl": "JSON Lines", ".json": "a JSON array", ".parquet": "Parquet"}
        header = "" if self.has_header else " and no header"
        return kinds.get(self.format) or f"a table with {SEPARATORS[self.separator]}{header}"

    def write(self, path: Path, records: list[dict[str, Any]]) -> None:
        """Write these records in the table's format."""
        if self.format == ".parquet":
            import pyarrow.parquet

            pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), path)
            return
        with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            if self.format in (".json", ".jsonl"):
                texts = [json.dumps(_without_nan(record), ensure_ascii=False) for record in records]
                file.write("[\n" + ",\n".join(texts) + "\n]\n" if self.format == ".json" else "\n".join([*texts, ""]))
                return
            header = list(dict.fromkeys(chain.from_iterable(records)))
            writer = csv.DictWriter(file, header, delimiter=self.separator, lineterminator="\n")
            if self.has_header:
                writer.writeheader()
            writer.writerows(records)


def open_table(path: StrPath, lines: Iterable[str], choices: Sequence[Choice]) -> Table:
    """The table that these lines of the file hold. Names match in any letter case, and blank rows are left out.

    Args:
        choices: The sets of columns that would do, the best first.

    Raises:
        MissingColumnsError: If it has none of the choices.
    """
    name = name_of(path)
    if is_parquet(path):
        return table_of_records(".parquet", parquet_records(path), name, choices)
    lines, above = iter(lines), []
    for line in lines:
        above.append(line)
        if line.strip():
            break
    else:
        raise ElmoError(f"{name} is empty.")
    first, lines = above[-1], chain(above, lines)

    if is_json_object(first):
        return table_of_records(".jsonl", json_lines(lines), name, choices)
    is_named_json = suffix_of(path) in (".json", ".jsonl")
    if not (is_named_json or _STARTS_LIKE_JSON.match(first.lstrip())):
        return _of_delimited(list(lines), name, choices)
    if not is_named_json:
        raise ElmoError(
            f"{name} is JSON, but not JSON Lines, or its first line is damaged. Write an object a line or, if the "
            "file is one array of objects, end its name in .json."
        )
    content = parse_json("\n".join(lines), name)
    items = enumerate(content if isinstance(content, list) else [content], 1)
    return table_of_records(".json", ((f"record {number}", item) for number, item in items), name, choices)


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and not math.isfinite(value))


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_nan, value))
    return None if is_missing(value) else value


def table_of_records(kind: str, records: Iterator[tuple[str, Any]], name: str, choices: Sequence[Choice]) -> Table:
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

    return Table(kind, choice, columns, (row_of(*item) for item in chain([(place, first)], records)))


def _of_delimited(lines: list[str], name: str, choices: Sequence[Choice]) -> Table:
    start, separator, choice, places = find_header(lines, name, choices)
    header = split_line(lines[start], separator)
    is_by_number = all(column.position is not None and column.position < len(header) for column in choice)
    rows = split_rows(lines, start, separator, range(max(places) + 1, len(header) + 1), name)
    has_header = not is_by_number or looks_like_header(header, [row.cells for row in rows[1:]], places)

    plain = list(map(plain_name, header))
    if has_header and (repeated := [header[i] for i in places if plain.count(plain[i]) > 1]):
        raise ElmoError(f"{name}, line {start + 1} has two columns named {repeated[0]}. Rename one.")
    keys = [key if has_header and header.count(key) == 1 else str(i) for i, key in enumerate(header)]

    def read() -> Iterator[Row]:
        follows_blank = False
        for line, cells, problem in rows[has_header:]:
            if not problem and (not "".join(cells).strip() or (has_header and cells == header)):
                follows_blank = True  # joined files repeat their header
                continue
            if not problem and (len(cells) <= max(places) or "".join(cells[len(header) :]).strip()):
                problem = f"has {len(cells)} cells, but line {start + 1} has {len(header)}"
                if separator != "\t" and len(cells) > len(header):
                    problem += f". A cell that holds {separator!r} must be in double quotes"
            values = [] if problem else [None if cells[i].strip() in _MISSING_CELLS else cells[i] for i in places]
            yield Row(f"line {line}", dict(zip(keys, cells, strict=False)), values, problem, follows_blank)
            follows_blank = False

    kind = ".tsv" if separator == "\t" else ".csv"
    return Table(kind, choice, [keys[i] for i in places], read(), separator, has_header)
