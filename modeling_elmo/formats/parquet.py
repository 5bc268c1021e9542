"""Parquet, as pandas and `datasets` write it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import ElmoError
from ..files.reading import StrPath
from .records import LabelledFile, Question
from .source import PARQUET_SUFFIXES
from .squad import read_squad
from .table import Choice, Records, Table, table_of_records
from .tabular import TableFormat


class Parquet(TableFormat):
    name = "table"
    suffixes = PARQUET_SUFFIXES

    def table(self, choices: Sequence[Choice], *, head_only: bool = False) -> Table:
        return table_of_records(
            _records(self.source.path), self.source.name, choices, "Parquet", ".parquet", write_parquet
        )

    def questions(self) -> LabelledFile[Question]:
        return read_squad([record for _, record in _records(self.source.path)], self.source)


def _records(path: StrPath) -> Records:
    with reading_parquet(path) as parquet:
        notes = json.loads((parquet.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
        features = notes.get("info", {}).get("features", {})
        records = (record for batch in parquet.iter_batches() for record in batch.to_pylist())
        for number, record in enumerate(records, 1):
            yield f"record {number}", with_class_names(record, features)


@contextmanager
def reading_parquet(path: StrPath) -> Iterator[Any]:
    """Gives a `ParquetFile`, and names the cause if reading it fails."""
    import pyarrow.parquet

    try:
        with Path(path).open("rb") as file:
            yield pyarrow.parquet.ParquetFile(file)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error).splitlines()[0]
        raise ElmoError(f"Cannot read {path} as Parquet: {cause}") from error


def with_class_names(record: dict[str, Any], features: dict[str, Any]) -> dict[str, Any]:
    """Where `datasets` has stored the names of classes, they take the place of their numbers."""
    return {key: _named(value, features.get(key)) for key, value in record.items()}


def _named(value: Any, feature: Any) -> Any:
    if not isinstance(feature, dict):
        return value
    if isinstance(value, list):
        return [_named(item, feature.get("feature")) for item in value]
    if isinstance(value, int) and "names" in feature:
        return feature["names"][value] if 0 <= value < len(feature["names"]) else None
    return value


def write_parquet(path: Path, records: list[dict[str, Any]]) -> None:
    import pyarrow.parquet

    keys = dict.fromkeys(key for record in records for key in record)
    try:
        table = pyarrow.table({key: [record.get(key) for record in records] for key in keys})
    except (pyarrow.ArrowException, UnicodeError) as error:
        raise ElmoError(f"These rows cannot be written as Parquet ({error}). Write .jsonl or .csv.") from error
    pyarrow.parquet.write_table(table, path)
