"""The value of a table's cell: how it is compared, read as words, and written for a spreadsheet."""

import ast
import json
import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

Cell = Any  # whatever JSON, Parquet or a workbook can hold

_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_WHOLE_NUMBER = re.compile(r"\+?(-?[0-9]+)(\.0*)?")
_PRINTED_LIST = re.compile(r"\[['\"0-9].*\]", re.DOTALL)
_FORMULA_STARTS = ("=", "+", "-", "@")


def plain_name(name: str) -> str:
    """A column's name, as it is compared: in any letter case, and with spaces for underscores."""
    return "_".join(unicodedata.normalize("NFC", name).casefold().split())


def at_path(value: Cell, path: str) -> Cell:
    """What a dotted path such as "responses.0.value" leads to, or None. A key may have dots of its own."""
    if isinstance(value, list):
        value = {str(number): item for number, item in enumerate(value)}
    if not isinstance(value, dict):
        return None
    if path in value:
        return value[path]
    key = max((key for key in value if path.startswith(f"{key}.")), key=len, default=None)
    if key is None:
        return None
    return at_path(value[key], path.removeprefix(f"{key}."))


def paths_in(value: Cell, depth: int) -> Iterator[str]:
    """The dotted paths into a value, as far as this depth. Of a list, only the first item is entered."""
    if isinstance(value, list):
        value = dict(enumerate(value[:1]))
    if isinstance(value, dict) and depth:
        for key, item in value.items():
            yield str(key)
            yield from (f"{key}.{path}" for path in paths_in(item, depth - 1))


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text.strip()))


def is_missing(value: Cell) -> bool:
    return value is None or (isinstance(value, float) and not math.isfinite(value))


def canonical_label(label: str) -> str:
    """pandas writes 1 as 1.0 once a column has a gap."""
    if whole := _WHOLE_NUMBER.fullmatch(label):
        return whole[1]
    return label


def is_list(cell: Cell) -> bool:
    """A list, or its text as pandas writes that."""
    return isinstance(cell, list) or (isinstance(cell, str) and bool(_PRINTED_LIST.fullmatch(cell)))


def as_words(cell: Cell) -> list[str]:
    """The words, in NFC, of a list or of a text with spaces between them."""
    if cell is None:
        return []
    if isinstance(cell, str) and is_list(cell):
        # NumPy prints an array without commas, and Python would join its strings into one.
        literal = cell if ", " in cell else ", ".join(cell.split())
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
            cell = ast.literal_eval(literal)
    words = cell if isinstance(cell, list) else str(cell).split()
    return [unicodedata.normalize("NFC", str(word)) for word in words]


def as_scalar(value: Cell) -> Cell:
    """For a spreadsheet: a list or an object as JSON."""
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value


def without_formula(value: Cell) -> Cell:
    """For a cell that we add. A spreadsheet shows text that starts with an apostrophe as text, and never runs it."""
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS) and not is_number(value):
        return f"'{value}"
    return value
