"""The log of a CRF's partition function, whose gradient comes from the same forward-backward pass."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .extension import compiled


class LogPartition(torch.autograd.Function):
    """(B,) from the (N, K) scores of B sentences, none of them empty, and (K + 1, K + 1) transitions.

    It sums weights and not their logarithms. So it gives NaN or infinity where scores lie hundreds apart.
    """

    @staticmethod
    def forward(ctx: Any, scores: Tensor, lengths: Tensor, transitions: Tensor) -> Tensor:
        best, best_tags = scores.double().max(1, keepdim=True)
        weights = (scores.double() - best).exp()
        moves = transitions.double().exp()
        alpha, beta = np.zeros((2, len(scores), len(moves)))
        compiled.forward_backward(weights.numpy(), lengths.numpy(), moves.numpy(), alpha, beta)
        ctx.lattice = weights, torch.from_numpy(alpha), torch.from_numpy(beta), moves, lengths

        # The pass has divided each word's weights, of which the best was 1, by their running total.
        log_totals = (best - weights.gather(1, best_tags).log())[:, 0]
        log_endings = -torch.from_numpy(beta)[lengths.cumsum(0) - 1, -1].log()
        return log_endings.index_add(0, torch.repeat_interleave(lengths), log_totals).float()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, Tensor]:
        """The expected number of uses of each tag and each transition."""
        weights, alpha, beta, moves, lengths = ctx.lattice
        from_here_on = weights * (beta @ moves[:-1].T) * gradient.repeat_interleave(lengths)[:, None]
        of_tags = (alpha @ moves[:, :-1]) * from_here_on
        of_transitions = torch.zeros_like(moves)
        of_transitions[:, :-1] = moves[:, :-1] * (alpha.T @ from_here_on)
        of_transitions[:-1, -1] = of_tags[lengths.cumsum(0) - 1].sum(0)
        return of_tags.float(), None, of_transitions.float()
