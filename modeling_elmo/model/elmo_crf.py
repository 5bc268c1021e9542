"""A linear-chain conditional random field over tags."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import initialization as init

from .elmo_graphs import Differentiable, replayed_rows
from .elmo_ids import IGNORED
from .elmo_linear import kernel_for
from .elmo_transfers import to_device
from .elmo_transitions import FORBIDDEN, MARGIN, allowed_transitions

NEARLY_NEVER = -50.0  # a log-probability that leaves some legal sequence possible, and sums of it precise

_CHUNK_STEPS = 16


def _split_transitions(scores: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return scores[-1, :-1], scores[:-1, :-1], scores[:-1, -1]


def _log_partition(scores: Tensor, mask: Tensor, all_transitions: Tensor) -> Tensor:
    """(B,) the log of the summed weights of all tag sequences, by the forward algorithm."""
    kernel = kernel_for(scores, all_transitions)
    if kernel and (totals := kernel.log_partition(scores, mask, all_transitions)) is not None:
        return totals
    start, transitions, end = _split_transitions(all_transitions)
    rows, length, _ = scores.shape
    mask = to_device(mask, scores.device)
    if padded_rows := replayed_rows(rows, transitions.numel(), scores):
        padding = (0, -(length - 1) % _CHUNK_STEPS, 0, padded_rows - rows)
        scores = F.pad(scores, (0, 0, *padding))
        mask = F.pad(mask, padding)

    advance = Differentiable(_advance, [transitions], output_count=1)
    alpha = start + scores[:, 0]
    for first in range(1, length, _CHUNK_STEPS):
        steps = slice(first, first + _CHUNK_STEPS)
        (alpha,) = advance(alpha, scores[:, steps], mask[:, steps], from_graph=bool(padded_rows))
    return ((alpha + end).logsumexp(1) * mask[:, 0])[:rows]


def _advance(alpha: Tensor, scores: Tensor, mask: Tensor, transitions: Tensor) -> tuple[Tensor]:
    for step, is_word in zip(scores.unbind(1), mask.unbind(1), strict=True):
        alpha = torch.where(is_word[:, None], (alpha[:, :, None] + transitions).logsumexp(1) + step, alpha)
    return (alpha,)


class Crf(nn.Module):
    """A linear-chain CRF that knows which tags may follow which.

    Scores are (B, T, K), with each sentence's words at the start of its row, as the (B, T) mask says. The mask
    and the labels are best left on the host.

    Unless it is `learned`, every legal transition scores zero, and it is only a constrained decoder.
    """

    def __init__(self, tags: Sequence[str], *, learned: bool = True) -> None:
        super().__init__()
        self.tags = list(tags)
        self.legal = np.array(allowed_transitions(tags))
        self.transitions = nn.Parameter(torch.zeros(len(tags) + 1, len(tags) + 1)) if learned else None

    def reset_parameters(self) -> None:
        if self.transitions is not None:
            init.zeros_(self.transitions)

    def transition_parts(self, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
        """The scores of starting with a tag, of going from one to the next, and of ending with one."""
        return _split_transitions(self.transition_scores(device))

    def transition_scores(self, device: torch.device) -> Tensor:
        """(K + 1, K + 1), from each tag to each. The last row and column stand for the sentence's edge."""
        legal = to_device(torch.tensor(self.legal), device)
        return torch.where(legal, 0.0 if self.transitions is None else self.transitions.float(), FORBIDDEN)

    def forward(self, scores: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
        """(B,) negative log-likelihoods. A word labelled -100 may have any tag."""
        tags = torch.arange(len(self.tags), device=labels.device)
        agrees = (labels[:, :, None] == tags) | (labels == IGNORED)[:, :, None]
        transitions = self.transition_scores(scores.device)
        both = torch.cat([scores.float(), scores.float().masked_fill(to_device(~agrees, scores.device), FORBIDDEN)])
        of_all, of_labels = _log_partition(both, mask.repeat(2, 1), transitions).chunk(2)
        if not of_labels.is_cpu or (of_labels < FORBIDDEN / 2).any():  # looking at a GPU's would be a wait
            self._check_labels(labels, agrees, mask)
        return of_all - of_labels

    def cross_entropy(self, scores: Tensor, mask: Tensor, probabilities: Tensor) -> Tensor:
        """The summed loss against a teacher who gives (B, T, K) probabilities, and so one for each legal sequence.

        It is the log of the total weight, less the score that the teacher's sequences have on average.
        """
        scores, transitions = scores.float(), self.transition_scores(scores.device)
        with torch.inference_mode(False), torch.enable_grad():
            is_legal = to_device(self.legal, scores.device)
            of_teacher = [probabilities.float().log().clamp(min=NEARLY_NEVER), torch.where(is_legal, 0.0, FORBIDDEN)]
            of_tags, of_transitions = (part.detach().requires_grad_() for part in of_teacher)
            total = _log_partition(of_tags, mask, of_transitions).sum()
            tag_counts, transition_counts = torch.autograd.grad(
                total, [of_tags, of_transitions]
            )  # the expected uses of each
        expected_score = (tag_counts * scores).sum() + (transition_counts * transitions * is_legal).sum()
        return _log_partition(scores, mask, transitions).sum() - expected_score

    def _check_labels(self, labels: Tensor, agrees: Tensor, mask: Tensor) -> None:
        """Score the labels with nothing learned, since the scores of a run that diverges can be as low as any."""
        legal = torch.where(torch.tensor(self.legal, device=labels.device), 0.0, FORBIDDEN)
        totals = _log_partition(torch.where(agrees, 0.0, FORBIDDEN), mask, legal)
        if (impossible := totals < FORBIDDEN / 2).any():
            row = int(impossible.nonzero()[0])
            names = [self.tags[i] if 0 <= i < len(self.tags) else str(i) for i in labels[row][mask[row]].tolist()]
            raise ValueError(
                f"The CRF allows no such tag sequence: {' '.join(names)}. Labels must be IOB2 or BIOES, "
                "where I-X only follows B-X or I-X. Convert IOB1 first, or set use_crf=False."
            )

    @torch.no_grad()
    def max_marginals(self, scores: Tensor, mask: Tensor) -> Tensor:
        """For each word and tag, the best sequence through it, less the best of all. The argmax is Viterbi's path."""
        transitions = self.transition_scores(scores.device).cpu()
        # Its small steps take the host less time to compute than to launch on a GPU.
        return to_device(_max_marginals(scores.float().cpu(), mask.cpu(), transitions), scores.device)


def _max_marginals(scores: Tensor, mask: Tensor, all_transitions: Tensor) -> Tensor:
    if kernel := kernel_for(scores, all_transitions):
        return kernel.max_marginals(scores, mask.sum(1), all_transitions, MARGIN)

    start, transitions, end = _split_transitions(all_transitions)
    steps = scores.unbind(1)
    betas = [end.expand_as(steps[0])]
    for t in range(len(steps) - 1, 0, -1):
        betas.append(torch.where(mask[:, t, None], (transitions + (steps[t] + betas[-1])[:, None]).amax(2), end))

    alpha = entering = start
    marginals = []
    path = []
    for step, beta in zip(steps, reversed(betas), strict=True):
        marginals.append(alpha + step + beta)
        path.append((entering + step + beta).argmax(1))
        alpha = ((alpha + step)[:, :, None] + transitions).amax(1)
        entering = transitions[path[-1]]

    # Tied sequences, picked word by word, could make an illegal one. So one path is kept strictly ahead.
    best = torch.stack(marginals, dim=1)
    behind = (best - best.amax(2, keepdim=True)).clamp(max=-MARGIN)
    return behind.scatter(2, torch.stack(path, dim=1)[:, :, None], 0.0)
