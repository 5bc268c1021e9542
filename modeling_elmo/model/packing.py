"""The order in which an LSTM reads a batch of sentences, with no padding in it."""

import numpy as np
import torch
from torch import Tensor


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
        first_slots, ends = batch_sizes.cumsum() - batch_sizes, sizes.cumsum()

        everything = np.arange(sizes.sum())
        steps = np.array([everything - (ends - sizes).repeat(sizes), (ends - 1).repeat(sizes) - everything])
        slots = first_slots[steps] + rank.repeat(sizes)
        tokens = np.empty_like(slots)
        tokens[0, slots[0]] = tokens[1, slots[1]] = everything

        self.batch_sizes: list[int] = batch_sizes.tolist()
        arrays = order, rank, tokens, slots
        self.order, self.rank, self.tokens, self.slots = (torch.from_numpy(array).to(device) for array in arrays)


def gather_rows(values: Tensor, index: Tensor | None) -> Tensor:
    """The rows that an index names, or without one all of them."""
    return values if index is None else values.index_select(0, index)


def pad(values: Tensor, mask: Tensor) -> Tensor:
    """Spread (N, ...) values over the N true places of a (B, T) mask. The rest is zero."""
    return values.new_zeros(*mask.shape, *values.shape[1:]).index_put_((mask,), values)


def in_rows(values: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """(N, ...) values as (B, T, ...), with each sequence at the start of its row, and their mask. T is at least 1."""
    mask = torch.arange(max([1, *lengths.tolist()]), device=lengths.device) < lengths[:, None]
    return pad(values, mask), mask
