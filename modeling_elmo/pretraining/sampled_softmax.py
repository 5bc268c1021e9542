"""A softmax whose cost doesn't depend on the size of the vocabulary."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..model.elmo_linear import linear
from ..model.elmo_transfers import to_device


class Candidates(NamedTuple):
    """The sorted word ids of one step's softmax."""

    words: Tensor  # its targets and its drawn words
    drawn: Tensor
    log_chances: Tensor  # the log of the probability that each of those had of being drawn


class Sampler:
    """Draws the words that stand for the whole vocabulary in one step's denominators.

    The words lie on a line, each as long as its count to the power 3/4, and the draw is a comb of
    evenly spaced points. So frequent words are always drawn, and no word counts twice.
    """

    def __init__(self, counts: Tensor, negatives: int) -> None:
        self.negatives = negatives
        lengths = (counts.double() + 1) ** 0.75
        lengths *= negatives / lengths.sum()
        self.ends = lengths.cumsum(0).numpy()
        self.log_chances = lengths.clamp(max=1).log().float().numpy()

    def draw(self, targets: Tensor, generator: torch.Generator) -> Candidates:
        """In NumPy, since it runs beside a step. A second team of torch's threads would slow that down."""
        size = len(self.ends)
        if size <= 2 * self.negatives:  # the full softmax
            words = drawn = np.arange(size)
            log_chances = np.zeros(size, np.float32)
        else:
            comb = np.arange(self.negatives) + torch.rand(1, dtype=torch.float64, generator=generator).item()
            drawn = np.unique(self.ends.searchsorted(comb).clip(max=size - 1))
            words = np.union1d(targets.numpy(), drawn)
            log_chances = self.log_chances[drawn]
        return Candidates(*map(torch.from_numpy, (words, drawn, log_chances)))


class SampledSoftmax:
    """One step's softmax: a small copy of the rows that its targets and its drawn words need.

    All processes make the same copy, so its gradient is summed across them like any dense one.
    """

    def __init__(self, softmax: nn.Linear, candidates: Candidates) -> None:
        self.softmax = softmax
        self.words, self.drawn, self.log_chances = (to_device(part, softmax.weight.device) for part in candidates)
        self.weight = softmax.weight.detach().index_select(0, self.words).requires_grad_()
        self.bias = softmax.bias.detach().index_select(0, self.words).requires_grad_()

    def loss(self, contexts: Tensor, targets: Tensor) -> Tensor:
        """The summed negative log-likelihood of (N,) targets, from (N, P) contexts.

        The denominator is the target's own term, as it is, plus each other drawn word's, divided by the
        probability of drawing it. Its expectation is the full softmax's denominator.
        """
        rows = torch.searchsorted(self.words, targets)
        own = (contexts * self.weight.index_select(0, rows)).sum(1) + self.bias.index_select(0, rows)

        # A target that was drawn takes over its own column. The others take a spare one at the end.
        drawn_rows = torch.searchsorted(self.words, self.drawn)
        weight = F.pad(self.weight.index_select(0, drawn_rows), (0, 0, 0, 1))
        bias = F.pad(self.bias.index_select(0, drawn_rows) - self.log_chances, (0, 1), value=-1e4)
        columns = torch.searchsorted(self.drawn, targets).clamp(max=len(self.drawn) - 1)
        columns = torch.where(self.drawn[columns] == targets, columns, len(self.drawn))
        logits = linear(contexts, weight, bias).float().scatter(1, columns[:, None], own[:, None].float())
        return F.cross_entropy(logits, columns, reduction="sum")

    def hand_over_gradients(self) -> list[Tensor]:
        """Give the whole softmax the gradients of the copy, as sparse tensors. Returns their values."""
        values = []
        for whole, part in ((self.softmax.weight, self.weight), (self.softmax.bias, self.bias)):
            assert part.grad is not None
            with torch.sparse.check_sparse_tensor_invariants(False):  # or some versions of torch warn
                whole.grad = torch.sparse_coo_tensor(self.words[None], part.grad, whole.shape, is_coalesced=True)
            values.append(whole.grad.values())
        return values
