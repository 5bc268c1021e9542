"""The named arrays of another tool's checkpoint, from HDF5 or from torch's pickles."""

import pickle
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch
from torch import Tensor

from ..errors import ElmoError
from ..files.reading import diagnose


class Tensors:
    """Each array is taken once, so that any left over can be reported.

    Args:
        path: The file that they came from.
        options: The file that says what shapes they should have, if there is one.
    """

    def __init__(self, arrays: Mapping[str, np.ndarray], path: Path, options: Path | None = None) -> None:
        self.unread, self.path, self.options = dict(arrays), path, options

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

    def finish(self) -> None:
        if self.unread:
            raise ElmoError(
                f"{self.path} has tensors that {self.options or 'ELMo'} has no use for: "
                f"{', '.join(sorted(self.unread)[:4])}.{' Do the two files belong together?' if self.options else ''}"
            )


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


def read_state_dict(path: Path) -> dict[str, np.ndarray]:
    """A pickle of tensors, in torch's old or new format. No code in it is run."""
    if not path.is_file():
        raise ElmoError(f"{path.parent} has no {path.name}.")
    if cause := diagnose(path):
        raise ElmoError(f"{path} {cause}.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about the old format's protocol and storages
            state = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # the unpickler lets through whatever the damage leads to
        if isinstance(error, pickle.UnpicklingError) and "GLOBAL" in str(error):
            raise ElmoError(f"{path} holds more than tensors, and opening it could run code. It is not read.") from None
        raise ElmoError(f"{path} is damaged or cut short. Download it again.") from error
    if not isinstance(state, Mapping):
        raise ElmoError(f"{path} is not a state dict, of names and tensors.")
    return as_arrays(state)


def as_arrays(state: Mapping[str, Any]) -> dict[str, np.ndarray]:
    return {
        str(name).removeprefix("module."): value.detach().cpu().float().numpy()  # DataParallel adds the prefix
        for name, value in state.items()
        if isinstance(value, Tensor)
    }
