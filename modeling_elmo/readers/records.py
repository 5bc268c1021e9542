"""The records of JSON Lines and of Parquet, each with its place for messages."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..errors import ElmoError
from ..files.reading import StrPath, parse_json, suffix_of


def is_parquet(path: StrPath) -> bool:
    return suffix_of(path) in (".parquet", ".pq")


def json_lines(lines: Iterable[str]) -> Iterator[tuple[str, Any]]:
    """Each line's place, and its value or the error that it gives."""
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield f"line {number}", parse_json(line, "")
            except ElmoError as error:
                yield f"line {number}", error


def parquet_records(path: StrPath) -> Iterator[tuple[str, Any]]:
    """Where `datasets` has stored the names of classes, they take the place of their numbers."""
    import pyarrow.parquet

    try:
        with Path(path).open("rb") as file:
            parquet = pyarrow.parquet.ParquetFile(file)
            notes = json.loads((parquet.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
            features = notes.get("info", {}).get("features", {})
            records = (record for batch in parquet.iter_batches() for record in batch.to_pylist())
            for number, record in enumerate(records, 1):
                yield f"record {number}", {key: _named(value, features.get(key)) for key, value in record.items()}
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error).splitlines()[0]
        raise ElmoError(f"Cannot read {path} as Parquet: {cause}") from error


def _named(value: Any, feature: Any) -> Any:
    if not isinstance(feature, dict):
        return value
    if isinstance(value, list):
        return [_named(item, feature.get("feature")) for item in value]
    if isinstance(value, int) and "names" in feature:
        return feature["names"][value] if 0 <= value < len(feature["names"]) else None
    return value
