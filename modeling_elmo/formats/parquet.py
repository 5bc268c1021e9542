"""Parquet, as pandas and `datasets` write it; and the data sets of `datasets` itself."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import ElmoError
from ..files.reading import StrPath
from .cells import Cell
from .in_memory import IN_MEMORY_PREFIX, rows_of_frame, table_named
from .records import Row
from .source import DATASET_PREFIX, Source

if TYPE_CHECKING:
    from datasets import Dataset, IterableDataset
    from pyarrow.parquet import ParquetFile

_BATCH_ROWS = 4096


def read_parquet(source: Source) -> Iterator[Row]:
    with reading_parquet(source.path) as parquet:
        metadata = json.loads((parquet.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
        features = metadata.get("info", {}).get("features", {})
        rows = chain.from_iterable(batch.to_pylist() for batch in parquet.iter_batches(_BATCH_ROWS))
        for place, cells in enumerate(rows, 1):
            yield Row(place, _with_class_names(cells, features))


@contextmanager
def reading_parquet(path: StrPath) -> Iterator["ParquetFile"]:
    """Names the cause if reading it fails."""
    import pyarrow.parquet

    try:
        with Path(path).open("rb") as file:
            yield pyarrow.parquet.ParquetFile(file)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error).splitlines()[0]
        raise ElmoError(f"Cannot read {path} as Parquet: {cause}") from error


def write_parquet(path: Path, rows: Sequence[Mapping[str, Cell]]) -> None:
    import pyarrow.parquet

    keys = dict.fromkeys(chain.from_iterable(rows))
    try:
        table = pyarrow.table({key: [row.get(key) for row in rows] for key in keys})
    except (pyarrow.ArrowException, UnicodeError) as error:
        raise ElmoError(f"These rows cannot be written as Parquet ({error}). Write .jsonl or .csv.") from error
    pyarrow.parquet.write_table(table, path)


def read_dataset(source: Source) -> Iterator[Row]:
    """A folder that `save_to_disk` wrote, a data set that `load_dataset` streams, or a table in memory."""
    dataset = table_named(str(source.path))
    if dataset is None:
        dataset = source.parsed(_load_from_disk if source.is_folder else _load_by_name)
    if not hasattr(dataset, "with_format"):
        yield from (Row(place, cells) for place, cells in enumerate(rows_of_frame(dataset), 1))
        return
    features = dataset.features.to_dict() if dataset.features else {}
    for place, cells in enumerate(dataset.with_format(None), 1):
        yield Row(place, _with_class_names(cells, features))


def dataset_splits(name: str, config: str | None) -> list[str]:
    from datasets import get_dataset_split_names

    try:
        return get_dataset_split_names(name, config)
    except (OSError, ValueError) as error:
        raise ElmoError(f"Cannot load {name}: {str(error).splitlines()[0]}") from error


def _load_from_disk(source: Source) -> "Dataset":
    from datasets import DatasetDict, load_from_disk

    path = Path(source.path)
    try:
        dataset = load_from_disk(path.resolve())
    except (OSError, ValueError, KeyError) as error:
        raise ElmoError(f"Cannot read {path} as a saved data set: {str(error).splitlines()[0]}") from error
    if isinstance(dataset, DatasetDict):
        raise ElmoError(f"{path} has several splits. Give one: {', '.join(str(path / name) for name in dataset)}.")
    return dataset


def _load_by_name(source: Source) -> "IterableDataset":
    from datasets import load_dataset

    if str(source.path).startswith(IN_MEMORY_PREFIX):
        raise ElmoError("That run was given a table in memory, not a file. Give the table again, or name a file.")
    name, _, rest = str(source.path).removeprefix(DATASET_PREFIX).partition(":")
    config, _, split = rest.partition(":")
    try:
        return load_dataset(name, config or None, split=split or "train", streaming=True)
    except (OSError, ValueError) as error:
        raise ElmoError(f"Cannot load {source.name}: {str(error).splitlines()[0]}") from error


def _with_class_names(cells: dict[str, Cell], features: Mapping[str, object]) -> dict[str, Cell]:
    """Where `datasets` has stored the names of classes, they take the place of their numbers."""
    if not features:
        return cells
    return {key: _class_name(value, features.get(key)) for key, value in cells.items()}


def _class_name(value: Cell, feature: object) -> Cell:
    if not isinstance(feature, dict):
        return value
    if isinstance(value, list):
        return [_class_name(item, feature.get("feature")) for item in value]
    if not (isinstance(value, int) and "names" in feature):
        return value
    if 0 <= value < len(feature["names"]):
        return feature["names"][value]
    return None
