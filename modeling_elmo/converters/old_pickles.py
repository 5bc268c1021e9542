"""The files that torch saved before version 1.6, as nearly all old models were. torch 2.16 will not open them safely.

A file is five pickles, of which the fourth is the state and the fifth lists its storages, and then those storages.
Nothing of torch's is called while it is unpickled: a tensor is only noted, and is built afterwards.
"""

import pickle
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import torch

MAGIC = (0x1950A86A20F9469CFC6C).to_bytes(10, "little")  # in the first pickle

_STORAGE_TYPES = {
    "Float": "<f4",
    "Double": "<f8",
    "Half": "<f2",
    "Long": "<i8",
    "Int": "<i4",
    "Byte": "u1",
    "Bool": "?",
}


class _View(NamedTuple):
    storage: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: BinaryIO, types: dict[str, str]) -> None:
        super().__init__(file, encoding="utf-8")
        self._types = types

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if module == "torch._utils" and name in ("_rebuild_tensor", "_rebuild_tensor_v2"):
            return lambda *fields: _View(*fields[:4])
        if (module, name) == ("torch._utils", "_rebuild_parameter"):
            return lambda view, *_: view
        if module == "torch" and name.removesuffix("Storage") in _STORAGE_TYPES:
            return name.removesuffix("Storage")
        raise pickle.UnpicklingError(f"GLOBAL {module}.{name} is not a tensor")

    def persistent_load(self, saved: Any) -> str:
        _, kind, key, _device, _count, *part_of_another = saved
        if any(part_of_another):
            raise ValueError("a view of a storage")
        self._types[key] = _STORAGE_TYPES[kind]
        return key


def load(file: BinaryIO) -> Any:
    types: dict[str, str] = {}
    *_, state, keys = (_Unpickler(file, types).load() for _ in range(5))
    storages = {}
    for key in keys:
        count = int.from_bytes(file.read(8), "little")
        content = file.read(count * np.dtype(types[key]).itemsize)
        storages[key] = torch.from_numpy(np.frombuffer(content, types[key], count).copy())

    def built(value: Any) -> Any:
        if isinstance(value, _View):
            return storages[value.storage].as_strided(value.shape, value.strides, value.offset)
        if isinstance(value, Mapping):
            return {name: built(inner) for name, inner in value.items()}
        return value

    return built(state)
