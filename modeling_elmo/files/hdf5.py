"""New HDF5 files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py


@contextmanager
def create_hdf5(path: Path, **options: Any) -> Iterator[h5py.File]:
    """Written through a Python file, which makes a full disk an ordinary OSError."""
    with path.open("w+b") as raw, h5py.File(raw, "w", **options) as file:
        yield file


def add_sentence_index(file: h5py.File, as_json: str) -> None:
    """AllenNLP's map from each line to its number."""
    file.create_dataset("sentence_to_index", (1,), dtype=h5py.string_dtype())[0] = as_json
