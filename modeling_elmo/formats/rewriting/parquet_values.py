"""A new Parquet file from the old one's decoded values. Its dictionaries and metadata may hold any text, so they go."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ..inputs import InputFile
from ..parquet import reading_parquet
from ..records import Field
from ..sniff import with_given_columns
from .rewriter import Rewriter

if TYPE_CHECKING:
    import pyarrow

logger = logging.getLogger(__name__)

Array: TypeAlias = "pyarrow.Array"
DataType: TypeAlias = "pyarrow.DataType"
# From an array that is not nested, the row of each of its values, and its name.
LeafFunction = Callable[[Array, np.ndarray, str], Array]


def rewrite_parquet(file: InputFile, path: Path, rewriter: Rewriter) -> None:
    import pyarrow.parquet

    name = file.source.name
    with reading_parquet(file.source.path) as parquet:
        table = parquet.read()
    layout = with_given_columns(replace(file.layout, names=tuple(table.column_names)), file.options, name)
    wanted = list(map(layout.position, layout.text_columns)) or range(table.num_columns)

    columns = {}
    for place, (heading, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        if any(map(_is_binary, _types_in(column.type))):
            logger.warning(f"{name}: the column {heading!r} is binary, and cannot be read as text. It is left out.")
        else:
            columns[place] = column.combine_chunks()
    headings = {place: table.column_names[place] for place in columns}
    columns |= _rewrite_values({place: columns[place] for place in wanted if place in columns}, headings, rewriter)

    inner_names = [field.name for column in columns.values() for field in _struct_fields(column.type)]
    new_names = rewriter.identifiers([*headings.values(), *inner_names])
    rows = np.arange(table.num_rows)
    arrays = [
        _map_leaves(column, rows, "", lambda leaf, *_: leaf, new_names.__getitem__) for column in columns.values()
    ]
    pyarrow.parquet.write_table(pyarrow.table(arrays, [new_names[each] for each in headings.values()]), path)


def _rewrite_values(columns: dict[int, Array], headings: dict[int, str], rewriter: Rewriter) -> dict[int, Array]:
    """A column of numbers or dates becomes one of strings if any of its values changes."""
    import pyarrow

    rows = np.arange(max(map(len, columns.values()), default=0))
    documents: list[list[Field]] = [[] for _ in rows]

    def collect(leaf: Array, leaf_rows: np.ndarray, heading: str) -> Array:
        for row, text in zip(leaf_rows.tolist(), _texts_of(leaf), strict=True):
            if text:
                documents[row].append(Field(text, heading))
        return leaf

    for place, column in columns.items():
        _map_leaves(column, rows, headings[place], collect)
    new_texts = list(map(iter, rewriter.texts(documents)))

    def rewritten(leaf: Array, leaf_rows: np.ndarray, _: str) -> Array:
        old = _texts_of(leaf)
        new = [text and next(new_texts[row]) for row, text in zip(leaf_rows.tolist(), old, strict=True)]
        if new == old:
            return leaf
        return pyarrow.array(new, leaf.type if _is_string(leaf.type) else pyarrow.string())

    return {place: _map_leaves(column, rows, headings[place], rewritten) for place, column in columns.items()}


def _texts_of(leaf: Array) -> list[str | None]:
    """Measurements have none, but pandas stores whole numbers with gaps as floats."""
    import pyarrow

    if pyarrow.types.is_floating(leaf.type):
        try:
            leaf = leaf.cast(pyarrow.float64()).cast(pyarrow.int64())
        except pyarrow.ArrowInvalid:
            return [None] * len(leaf)
    return leaf.cast(pyarrow.large_string()).to_pylist()


def _map_leaves(
    array: Array, rows: np.ndarray, name: str, function: LeafFunction, rename: Callable[[str], str] = str
) -> Array:
    """The array, built again around what the function gives for its leaves. Dictionaries are decoded."""
    import pyarrow
    from pyarrow import types

    def mapped(child: Array, child_rows: np.ndarray = rows, child_name: str = name) -> Array:
        return _map_leaves(child, child_rows, child_name, function, rename)

    kind = array.type
    if isinstance(kind, pyarrow.BaseExtensionType):
        return mapped(array.storage)
    if types.is_dictionary(kind):
        return mapped(array.dictionary_decode())
    if types.is_struct(kind):
        children = [mapped(child, rows, field.name) for field, child in zip(kind, array.flatten(), strict=True)]
        return pyarrow.StructArray.from_arrays(children, [rename(field.name) for field in kind], mask=array.is_null())
    if not types.is_nested(kind):
        return function(array, rows, name)

    lists = array.cast(pyarrow.list_(kind.field(0))) if types.is_map(kind) else array
    lengths = lists.value_lengths().fill_null(0).to_numpy()
    offsets = pyarrow.array(np.concatenate([[0], lengths.cumsum()]), pyarrow.int32())
    values = lists.flatten()
    if types.is_map(kind):
        keys, items = (mapped(part, rows.repeat(lengths)) for part in values.flatten())
        return pyarrow.MapArray.from_arrays(offsets, keys, items, mask=array.is_null())
    return pyarrow.ListArray.from_arrays(offsets, mapped(values, rows.repeat(lengths)), mask=array.is_null())


def _types_in(kind: DataType) -> Iterator[DataType]:
    """This type, and all those inside it."""
    import pyarrow

    yield kind
    if isinstance(kind, pyarrow.BaseExtensionType):
        yield from _types_in(kind.storage_type)
    elif pyarrow.types.is_dictionary(kind):
        yield from _types_in(kind.value_type)
    else:
        for number in range(kind.num_fields):
            yield from _types_in(kind.field(number).type)


def _struct_fields(kind: DataType) -> list["pyarrow.Field"]:
    from pyarrow import types

    return [field for inner in _types_in(kind) if types.is_struct(inner) for field in inner]


def _is_string(kind: DataType) -> bool:
    from pyarrow import types

    return types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind)


def _is_binary(kind: DataType) -> bool:
    from pyarrow import types

    tests = (types.is_binary, types.is_large_binary, types.is_fixed_size_binary, types.is_binary_view)
    return any(test(kind) for test in tests)
