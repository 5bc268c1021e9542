"""The named arrays of another tool's checkpoint, from HDF5 or from torch's pickles."""

import pickle
import warnings
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from ..errors import ElmoError
from ..files.reading import diagnose
from . import old_pickles

_HEAD_BYTES = 128


class Tensors:
    """Each array is taken once, so that any left over can be reported.

    Args:
        path: The file that they came from.
        options: The file that says what shapes they should have, if there is one.
    """

    def __init__(self, arrays: Mapping[str, np.ndarray], path: Path, options: Path | None = None) -> None:
        self.unread = dict(arrays)
        self.path = path
        self.options = options

    def __contains__(self, name: str) -> bool:
        return name in self.unread

    def shape(self, name: str, axes: int) -> tuple[int, ...]:
        if name not in self:
            wanted = f", which {self.options} calls for. Do the two belong together?" if self.options else "."
            raise ElmoError(f"{self.path} lacks {name}{wanted}")
        if self.unread[name].ndim != axes:
            raise ElmoError(f"{name} in {self.path} has shape {self.unread[name].shape}, where it needs {axes} axes.")
        return self.unread[name].shape

    def count(self, pattern: str) -> int:
        """How many names there are with 0, 1, 2 and so on in the place of {}."""
        return next(i for i in range(len(self.unread) + 1) if pattern.format(i) not in self)

    def take(self, name: str, *shape: int, sized_by: Path | None = None) -> Tensor:
        if (found := self.shape(name, len(shape))) != shape:
            raise ElmoError(
                f"{name} in {self.path} has shape {found}, but {sized_by or self.options or 'the rest of the model'} "
                f"calls for {shape}. Do the two belong together?"
            )
        array = self.unread.pop(name)
        if array.dtype.kind != "f" or not np.isfinite(array).all():
            raise ElmoError(f"{name} in {self.path} holds values that are not finite floating-point numbers.")
        return torch.from_numpy(np.require(array, np.float32, ["WRITEABLE", "ENSUREARRAY"]))

    def take_bytes(self, name: str, size: int, rows: int) -> Tensor:
        """The first rows of a table of characters: those that the bytes and the markers index."""
        found = self.shape(name, 2)[0]
        if found < rows:
            raise ElmoError(
                f"{name} in {self.path} has {found} rows, where the bytes and the markers need {rows}. The model's "
                "alphabet is not bytes, and these files don't say what it is."
            )
        if found > rows + 1:  # one spare row comes from training with the n_characters that is meant for inference
            warnings.warn(
                f"{name} has {found} rows. As in AllenNLP, words are read as bytes, which use only the first {rows}.",
                stacklevel=1,
            )
        return self.take(name, found, size)[:rows]

    def finish(self) -> None:
        if self.unread:
            names = ", ".join(sorted(self.unread)[:4])
            if self.options:
                raise ElmoError(
                    f"{self.path} has tensors that {self.options} has no use for: {names}. "
                    "Do the two files belong together?"
                )
            raise ElmoError(f"{self.path} has tensors that ELMo has no use for: {names}.")


def read_hdf5(path: Path) -> dict[str, np.ndarray]:
    arrays = {}

    def add(name: str, item: h5py.HLObject) -> None:
        if isinstance(item, h5py.Dataset):
            arrays[name] = np.asarray(item)

    try:
        with h5py.File(path, "r") as file:
            file.visititems(add)
    except (OSError, KeyError, RuntimeError) as error:
        cause = "is damaged or cut short. Download it again" if h5py.is_hdf5(path) else diagnose(path)
        raise ElmoError(f"{path} {cause or 'is neither an HDF5 file nor another checkpoint of ELMo'}.") from error
    return arrays


def is_state_dict(path: Path) -> bool:
    """By the file's content, whatever its name."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if head.startswith(b"PK") and zipfile.is_zipfile(path):
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            return {"data.pkl", "version"} <= {name.rpartition("/")[2] for name in archive.namelist()}
    return old_pickles.MAGIC in head or b"/data.pkl" in head or _is_safetensors(path)


def _is_safetensors(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(10)[4:] == b'\0\0\0\0{"'  # the length of the JSON header in 8 bytes, and then that


def read_state_dict(path: Path) -> dict[str, np.ndarray]:
    """A pickle of tensors, in torch's old or new format, or a safetensors file. No code in it is run."""
    if not path.is_file():
        raise ElmoError(f"{path.parent} has no {path.name}.")
    if cause := diagnose(path):
        raise ElmoError(f"{path} {cause}.")
    try:
        with path.open("rb") as file:  # given a name, torch would go by its extension
            if _is_safetensors(path):
                state = safetensors.torch.load(file.read())
            elif file.peek().startswith(b"PK"):
                state = torch.load(file, map_location="cpu", weights_only=True)
            else:
                state = old_pickles.load(file)
    except Exception as error:  # the unpickler lets through whatever the damage leads to
        if isinstance(error, pickle.UnpicklingError) and "GLOBAL" in str(error):
            raise ElmoError(f"{path} holds more than tensors, and opening it could run code. It is not read.") from None
        raise ElmoError(f"{path} is damaged or cut short. Download it again.") from error
    if not isinstance(state, Mapping):
        raise ElmoError(f"{path} is not a state dict, of names and tensors.")
    return as_arrays(state)


def as_arrays(state: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """A training program often saves its state dict inside another, whose key then begins the names."""
    arrays = {}
    for key, value in state.items():
        name = str(key).removeprefix("module.")  # which DataParallel adds
        if isinstance(value, Tensor) and not value.is_sparse:
            arrays[name] = value.detach().cpu().float().numpy()
        elif isinstance(value, Mapping):
            arrays |= {f"{name}.{inner}": array for inner, array in as_arrays(value).items()}
    return arrays
