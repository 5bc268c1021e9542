"""JSON Lines, and a JSON array of objects or strings."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ..errors import ElmoError
from ..files.reading import is_json_object, parse_json
from .annotation_tools import flattened
from .cells import Cell, at_path, is_missing
from .records import Row
from .source import Source
from .squad import is_article, read_articles


def read_json_lines(source: Source) -> Iterator[Row]:
    """As they are needed."""
    for place, line in enumerate(source.stream(), 1):
        if not line.strip():
            continue
        try:
            item = parse_json(line, "")
        except ElmoError as error:
            yield Row(place, {}, str(error).strip(" ."))
        else:
            yield _as_row(place, item)


def read_json_array(source: Source, path: str | None) -> Iterator[Row]:
    """`path` leads to the array, in a file that is one object."""
    items: Cell = source.parsed(json_items)
    if path is not None:
        items = at_path(items[0], path) if len(items) == 1 else None
        if not isinstance(items, list):
            raise ElmoError(f"{source.name} has no array at {path}. Check --records.")
    if items and is_article(items[0]):
        return read_articles(items, source.name)
    return (_as_row(place, item) for place, item in enumerate(items, 1))


def json_items(source: Source) -> list[Cell]:
    """All the file's values, in memory: an array, the array under "data", or an object on each line."""
    filled = {place: line for place, line in enumerate(source.lines(), 1) if line.strip()}
    if len(filled) > 1 and is_json_object(next(iter(filled.values()))):
        return [parse_json(line, f"{source.name}, line {place}") for place, line in filled.items()]
    match parse_json("\n".join(source.lines()), source.name):
        case list(items) | {"data": list(items)}:
            return items
        case dict(item):
            return [item]
    raise ElmoError(f"{source.name} holds neither an array nor an object.")


def _as_row(place: int, item: Cell) -> Row:
    cells = flattened(item)
    if isinstance(cells, dict):
        return Row(place, cells)
    return Row(place, {}, "is no JSON object")


def write_json_lines(path: Path, rows: Iterable[Mapping[str, Cell]]) -> None:
    _write(path, "".join(_dumped(row) + "\n" for row in rows))


def write_json_array(path: Path, rows: Iterable[Mapping[str, Cell]]) -> None:
    _write(path, "[\n" + ",\n".join(map(_dumped, rows)) + "\n]\n")


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")


def _dumped(row: Mapping[str, Cell]) -> str:
    return json.dumps(_without_nan(row), ensure_ascii=False, default=str)


def _without_nan(value: Cell) -> Cell:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_nan, value))
    if is_missing(value):
        return None
    return value
