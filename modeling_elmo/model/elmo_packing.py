"""The layouts of a batch: tokens sentence after sentence, slots step after step, and rows with padding.

Lengths and masks belong on the host, where using them costs no wait for the device.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .elmo_graphs import replayed_rows
from .elmo_transfers import to_device

_CHUNK_STEPS = 8


class Packing:
    """Maps tokens, which lie sentence after sentence, to slots, which lie step after step.

    Sentences are ranked longest first, so the ones still running at any step are the first rows.
    The backward direction reads each sentence reversed, and so has the same rows at each step.

    Attributes:
        batch_sizes: How many sentences are running at each step.
        order, rank: (B,) the sentence in each row, and the row of each sentence.
        tokens, slots: (2, N) for each direction, the token in each slot, and the slot of each token.
    """

    def __init__(self, lengths: Tensor, device: torch.device) -> None:
        sizes = np.array(lengths.tolist(), dtype=np.int64)  # NumPy is quicker than torch for such small steps
        order = (-sizes).argsort(kind="stable")
        rank = order.argsort()
        batch_sizes = len(sizes) - np.bincount(sizes).cumsum()[:-1]
        first_slots = batch_sizes.cumsum() - batch_sizes
        ends = sizes.cumsum()

        everything = np.arange(sizes.sum())
        steps = np.array([everything - (ends - sizes).repeat(sizes), (ends - 1).repeat(sizes) - everything])
        slots = first_slots[steps] + rank.repeat(sizes)
        tokens = np.empty_like(slots)
        tokens[0, slots[0]] = tokens[1, slots[1]] = everything

        self.batch_sizes: list[int] = batch_sizes.tolist()
        arrays = order, rank, tokens, slots
        self.order, self.rank, self.tokens, self.slots = (to_device(array, device) for array in arrays)

    def pack(self, vectors: Tensor, index: Tensor | None = None) -> "PackedSequence":
        """Each token's vector: its row of (N, D), or the row that a (2, N) index gives it in each direction."""
        rows = self.tokens if index is None else index.gather(1, self.tokens)
        return PackedSequence(self, (vectors, vectors), rows.unbind())


@dataclass(frozen=True)
class PackedSequence:
    """A vector for each slot, in each direction.

    Attributes:
        vectors: For each direction, (N, D) in slot order; or any rows, from which its (N,) index picks each slot's.
            So the first LSTM can apply its input weights to each distinct word only once.
    """

    packing: Packing
    vectors: Sequence[Tensor]
    indexes: Sequence[Tensor | None] = (None, None)

    def _in_slot_order(self) -> Iterator[Tensor]:
        return map(gather_rows, self.vectors, self.indexes)

    def __add__(self, other: "PackedSequence") -> "PackedSequence":
        return PackedSequence(self.packing, list(map(torch.add, self._in_slot_order(), other._in_slot_order())))

    def masked(self, masks: Tensor) -> "PackedSequence":
        """Multiplied by (2, N, D) dropout masks, which are in the tokens' order."""
        pairs = zip(self._in_slot_order(), map(gather_rows, masks, self.packing.tokens), strict=True)
        return PackedSequence(self.packing, [vectors * mask.to(vectors.dtype) for vectors, mask in pairs])

    def unpack(self) -> Tensor:
        """(N, 2D): each token's [forward; backward]."""
        return torch.cat(list(map(gather_rows, self._in_slot_order(), self.packing.slots)), dim=1)


def gather_rows(values: Tensor, index: Tensor | None) -> Tensor:
    """The rows that an index names, or without one all of them."""
    return values if index is None else values.index_select(0, index)


class Chunk(NamedTuple):
    slots: slice  # step after step
    rows: int  # at each of its steps
    from_graph: bool


class Chunks:
    """A packing's steps in chunks of a fixed shape, for an accelerator. Rows that end in a chunk are padded to its end.

    Args:
        width: Of a row's state.
        like: A tensor on the device.

    Attributes:
        chunks: Each has no more rows than the one before.
        sources: For each padded slot, the packing's slot; or any, for padding.
        is_padding: For each padded slot.
        places: For each of the packing's slots, the padded one.
        last_places: For each row that runs at all, the padded slot of its last step.
    """

    def __init__(self, batch_sizes: list[int], width: int, like: Tensor) -> None:
        self.chunks: list[Chunk] = []
        first_slots: list[int] = []  # of each step
        stop = 0
        for step in range(0, len(batch_sizes), _CHUNK_STEPS):
            padded_rows = replayed_rows(batch_sizes[step], width, like)
            rows = padded_rows or batch_sizes[step]
            steps = _CHUNK_STEPS if padded_rows else min(_CHUNK_STEPS, len(batch_sizes) - step)
            start = stop
            stop += rows * steps
            self.chunks.append(Chunk(slice(start, stop), rows, from_graph=bool(padded_rows)))
            first_slots += range(start, stop, rows)

        sizes = np.array(batch_sizes)
        firsts = np.array(first_slots[: len(sizes)])
        slots = np.arange(sizes.sum())
        places = slots + (firsts - (sizes.cumsum() - sizes)).repeat(sizes)
        sources = np.full(stop, -1)
        sources[places] = slots
        row_numbers = np.arange(sizes[0])
        last_steps = (-sizes).searchsorted(-row_numbers) - 1
        arrays = sources.clip(min=0), sources < 0, places, firsts[last_steps] + row_numbers
        self.sources, self.is_padding, self.places, self.last_places = (to_device(x, like.device) for x in arrays)

    def __iter__(self) -> Iterator[Chunk]:
        return iter(self.chunks)


def pad(values: Tensor, mask: Tensor) -> Tensor:
    """Spread (N, ...) values over the N true places of a (B, T) mask. The rest is zero."""
    places = tuple(to_device(mask.nonzero().T, values.device))
    return values.new_zeros(*mask.shape, *values.shape[1:]).index_put_(places, values)


def unpad(values: Tensor, mask: Tensor) -> Tensor:
    """`values[mask]`."""
    places = to_device(mask.flatten().nonzero()[:, 0], values.device)
    return values.flatten(0, mask.dim() - 1).index_select(0, places)


def mask_for(lengths: Tensor) -> Tensor:
    """(B, T), with each sequence at the start of its row. T is at least 1."""
    return torch.arange(max([1, *lengths.tolist()]), device=lengths.device) < lengths[:, None]


def in_rows(values: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """(N, ...) values as (B, T, ...), and their `mask_for` on the same device."""
    mask = mask_for(lengths)
    return pad(values, mask), to_device(mask, values.device)


def from_rows(rows: Tensor, lengths: Tensor) -> Tensor:
    """The inverse of `in_rows`."""
    return unpad(rows, mask_for(lengths))


def repeat_rows(values: Tensor, lengths: Tensor) -> Tensor:
    """(N, ...): each sequence's row of (B, ...), for each of its tokens."""
    return values.index_select(0, to_device(torch.repeat_interleave(lengths), values.device))
