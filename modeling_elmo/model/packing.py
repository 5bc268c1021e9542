"""The order in which an LSTM reads a batch of sentences, with no padding in it."""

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
        lengths = lengths.cpu()
        order = lengths.argsort(descending=True, stable=True)
        rank = order.argsort()
        batch_sizes = len(lengths) - lengths.bincount().cumsum(0)[:-1]

        sentence = torch.repeat_interleave(lengths)
        everything = torch.arange(len(sentence))
        step = everything - (lengths.cumsum(0) - lengths)[sentence]
        steps = torch.stack([step, lengths[sentence] - 1 - step])
        slots = (batch_sizes.cumsum(0) - batch_sizes)[steps] + rank[sentence]
        tokens = torch.empty_like(slots).scatter_(1, slots, everything.expand(2, -1))

        self.batch_sizes: list[int] = batch_sizes.tolist()
        self.order, self.rank, self.tokens, self.slots = (t.to(device) for t in (order, rank, tokens, slots))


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
