"""The variables of a TensorFlow checkpoint, without TensorFlow.

`NAME.index` is a LevelDB table. It maps each variable's name to a protocol buffer, which says where its
bytes lie in `NAME.data-SHARD-of-COUNT`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np

from ..errors import ElmoError
from ..files.reading import diagnose

_FOOTER_BYTES = 48
_MAGIC = (0xDB4775248B80FB57).to_bytes(8, "little")
_FLOATS = {1: "<f4", 2: "<f8", 19: "<f2"}
_DTYPE, _SHAPE, _SHARD, _OFFSET, _SIZE, _CHECKSUM, _SLICES = range(1, 8)  # the fields of BundleEntryProto
_CHECKSUM_MASK = 0xA282EAD8  # LevelDB's


def read_variables(index: Path, is_wanted: Callable[[str], bool] = bool) -> dict[str, np.ndarray]:
    """The wanted floating-point variables, each checked against its checksum. The others are never read."""
    try:
        entries = {name.decode(): _fields(value) for name, value in _table(index.read_bytes())}
        shards = entries.pop("")[1][0]
        floats = {name: entry for name, entry in entries.items() if entry[_DTYPE][0] in _FLOATS}
        return {name: _variable(index, shards, name, entry) for name, entry in floats.items() if is_wanted(name)}
    except ElmoError:
        raise
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        raise ElmoError(f"{index} {diagnose(index) or 'is damaged or cut short. Copy it again'}.") from error


def masked_checksum(data: bytes) -> bytes:
    """CRC-32C, rotated by 15 bits and shifted by a constant, as TensorFlow stores it."""
    checksum = google_crc32c.value(data)
    rotated = (checksum >> 15) | (checksum << 17)
    return ((rotated + _CHECKSUM_MASK) % (1 << 32)).to_bytes(4, "little")


def _variable(index: Path, shards: int, name: str, entry: dict[int, list[Any]]) -> np.ndarray:
    if entry[_SLICES]:
        raise ElmoError(f"{index} has partitioned variables, which bilm-tf doesn't write.")
    shard, offset, size = (sum(entry[field]) for field in (_SHARD, _OFFSET, _SIZE))  # a zero is not stored
    data = index.with_suffix(f".data-{shard:05}-of-{shards:05}")
    if not data.is_file():
        raise ElmoError(f"{data} is missing. It holds the weights that {index.name} lists.")
    if data.stat().st_size < offset + size:
        raise ElmoError(f"{data} {diagnose(data) or 'is cut short. Copy it again'}.")
    shape = [sum(_fields(axis)[1]) for axis in _fields(b"".join(entry[_SHAPE]))[2]]
    with data.open("rb") as file:
        file.seek(offset)
        content = file.read(size)
    if [masked_checksum(content)] != entry[_CHECKSUM]:
        raise ElmoError(f"{data} is damaged: {name} doesn't have the checksum in {index.name}. Copy it again.")
    return np.frombuffer(content, _FLOATS[entry[_DTYPE][0]]).reshape(shape)


def _table(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    if not data.endswith(_MAGIC):
        raise ValueError("no table")
    footer = BytesIO(data[-_FOOTER_BYTES:])
    _varint(footer), _varint(footer)  # where a block of filters lies
    for _, place in _block(data, footer):
        yield from _block(data, BytesIO(place))


def _block(data: bytes, place: BytesIO) -> Iterator[tuple[bytes, bytes]]:
    """Each key repeats some of the one before. At the end come offsets for searching, and their count."""
    start = _varint(place)
    size = _varint(place)
    if data[start + size]:
        raise ValueError("a compressed block")
    if not data.startswith(masked_checksum(data[start : start + size + 1]), start + size + 1):
        raise ValueError("a damaged block")
    end = size - 4 * (1 + int.from_bytes(data[start + size - 4 : start + size], "little"))
    block = BytesIO(data[start : start + size])
    key = b""
    while block.tell() < end:
        repeated, new, value_size = (_varint(block) for _ in range(3))
        key = key[:repeated] + block.read(new)
        yield key, block.read(value_size)


def _fields(message: bytes) -> dict[int, list[Any]]:
    """A protocol buffer's values, by field number."""
    stream = BytesIO(message)
    fields = defaultdict[int, list[Any]](list)
    while stream.tell() < len(message):
        number, kind = divmod(_varint(stream), 8)
        if kind == 0:
            fields[number].append(_varint(stream))
        else:
            fields[number].append(stream.read(_varint(stream) if kind == 2 else {1: 8, 5: 4}[kind]))
    return fields


def _varint(stream: BytesIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        (byte,) = stream.read(1)
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value
    raise ValueError("an endless number")
