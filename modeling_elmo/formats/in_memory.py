"""A DataFrame or a `Dataset` in place of a file. Settings hold only names, so it gets one for as long as it is read."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from .cells import Cell
from .source import DATASET_PREFIX

IN_MEMORY_PREFIX = f"{DATASET_PREFIX}in-memory-"

_tables: ContextVar[Mapping[str, Any]] = ContextVar("tables")


def is_table(value: object) -> bool:
    return hasattr(value, "columns") or hasattr(value, "column_names")


@contextmanager
def naming_tables(values: Mapping[str, object]) -> Iterator[dict[str, object]]:
    """The values, with a name that can be opened in place of each table."""
    names = {key: f"{IN_MEMORY_PREFIX}{key}" for key, value in values.items() if is_table(value)}
    before = _tables.set({name: values[key] for key, name in names.items()})
    try:
        yield {**values, **names}
    finally:
        _tables.reset(before)


def table_named(name: str) -> Any:
    return _tables.get({}).get(name)


def rows_of_frame(frame: Any) -> list[dict[str, Cell]]:
    """Of pandas, or of any table that Arrow can take."""
    if not hasattr(frame, "notna"):
        import pyarrow

        return pyarrow.table(frame).to_pylist()
    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")  # Arrow would refuse [0, 4, "PER"]
    return [{str(key): _plain(value) for key, value in row.items()} for row in rows]


def _plain(value: Cell) -> Cell:
    if hasattr(value, "tolist"):  # NumPy's
        value = value.tolist()
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value
