"""Embedding files. Each writer takes one record of the input after another, and holds none of them."""

import io
import json
import re
import sys
import tempfile
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..errors import ElmoError
from ..files.reading import STANDARD_STREAM
from ..files.writing import create_hdf5, to_json
from .records import Embedding, TextRecord

FORMAT_VERSION = 1
_FORMATS = {".h5": "hdf5", ".hdf5": "hdf5", ".jsonl": "jsonl", ".npy": "npy"}

EmbeddedRecords = Iterable[tuple[TextRecord, Embedding]]


def embedding_format(output: str, pooling: str | None) -> str:
    suffix = ".jsonl" if output == STANDARD_STREAM else Path(output).suffix.lower()
    if suffix not in _FORMATS:
        raise ElmoError(
            f"Cannot tell the format of {output}. End its name in {', '.join(_FORMATS)}, or give - to print."
        )
    if suffix == ".npy" and pooling is None:
        raise ElmoError(
            f"{output} would be one array, which needs a vector a sentence. Add --pooling mean, or use .h5."
        )
    return _FORMATS[suffix]


def write_embeddings(
    tmp_path: Path | None,
    kind: str,
    results: EmbeddedRecords,
    settings: dict[str, str],
    *,
    row_shape: tuple[int, ...],
    keeps_text: bool,
    by_id: bool,
) -> None:
    """Without a path, to standard output. `row_shape` is for NumPy, and `by_id` for HDF5."""
    if tmp_path is None or kind == "jsonl":
        _write_jsonl(tmp_path, results, keeps_text)
    elif kind == "npy":
        _write_npy(tmp_path, results, row_shape)
    else:
        _write_hdf5(tmp_path, results, settings, keeps_text, by_id)


def _write_hdf5(path: Path, results: EmbeddedRecords, settings: dict[str, Any], keeps_text: bool, by_id: bool) -> None:
    """AllenNLP's layout or, `by_id`, SeqVec's. What is ours goes into attributes, which their readers pass over."""
    sentence_index = keeps_text and not by_id
    with (
        create_hdf5(path, libver=("v108", "v108")) as file,  # 1.8's layout allows large attributes
        tempfile.TemporaryFile("w+", encoding="ascii", dir=path.parent) as index,
    ):
        _limit_metadata_cache(file)
        file.attrs.update({"format_version": FORMAT_VERSION, **settings})
        for number, (record, embedding) in enumerate(results):
            key = record.id.replace("/", "_") if by_id else str(number)  # a slash would make a group
            if by_id and key in file:
                raise ElmoError(f"Two records have the id {key!r:.60}, and a key must be unique. Rename one.")
            dataset = file.create_dataset(key, data=embedding.vectors)
            for attribute, name in record.names.items():
                _check_storable([str(name)], record)
                dataset.attrs[attribute] = name if isinstance(name, str) else json.dumps(name)
            if record.start is not None:
                dataset.attrs["start"] = record.start
            if keeps_text and "pooling" not in settings:
                _check_storable(embedding.words, record)
                dataset.attrs.create("words", embedding.words, dtype=h5py.string_dtype())
            if sentence_index:
                line = record.text if isinstance(record.text, str) else " ".join(record.text)
                index.write(f'{", " if number else ""}{json.dumps(line.strip())}: "{number}"')
        if sentence_index:
            index.seek(0)
            add_sentence_index(file, f"{{{index.read()}}}")


def add_sentence_index(file: h5py.File, as_json: str) -> None:
    """AllenNLP's map from each line to its number."""
    file.create_dataset("sentence_to_index", (1,), dtype=h5py.string_dtype())[0] = as_json


def _check_storable(strings: list[str], record: TextRecord) -> None:
    if re.search("[\0\ud800-\udfff]", "".join(strings)):
        raise ElmoError(
            f"Record {record.number + 1} has a NUL character or a lone surrogate, which HDF5 cannot store. "
            "Remove it, or write .jsonl."
        )


def _limit_metadata_cache(file: h5py.File) -> None:
    """HDF5 lets this cache grow with the number of datasets."""
    config = file.id.get_mdc_config()
    config.set_initial_size = True
    config.initial_size = 1 << 20
    config.min_size = 1 << 20
    config.max_size = 1 << 20
    file.id.set_mdc_config(config)


def _write_jsonl(path: Path | None, results: EmbeddedRecords, keeps_text: bool) -> None:
    """One object a line, on standard output if there is no path."""
    with nullcontext(sys.stdout) if path is None else path.open("w", encoding="ascii", newline="\n") as file:
        for number, (source, embedding) in enumerate(results):
            record: dict[str, Any] = {"format_version": FORMAT_VERSION, "line": number}
            record |= source.names | ({"words": embedding.words} if keeps_text else {})
            if embedding.offsets is not None:
                shift = source.start or 0
                record["offsets"] = [(start + shift, end + shift) for start, end in embedding.offsets]
            # Unrounded, a float32 would print with up to 17 digits, of which half are noise.
            record["vectors"] = embedding.vectors.astype(np.float64).round(9).tolist()
            file.write(to_json(record, separators=(",", ":")) + "\n")


def _write_npy(path: Path, results: EmbeddedRecords, row_shape: tuple[int, ...]) -> None:
    def header(rows: int) -> bytes:  # NumPy leaves room in it for the first axis to grow
        buffer = io.BytesIO()
        np.lib.format.write_array_header_1_0(
            buffer, {"descr": "<f4", "fortran_order": False, "shape": (rows, *row_shape)}
        )
        return buffer.getvalue()

    with path.open("wb") as file:
        file.write(header(0))
        rows = 0
        for _, embedding in results:
            file.write(embedding.vectors.astype("<f4").tobytes())
            rows += 1
        file.seek(0)
        file.write(header(rows))
