"""A linear-chain CRF that knows which tags may follow which."""

import re
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from transformers import initialization as init

from .kernel_seam import kernel_for
from .modeling_bilm import IGNORED

_FORBIDDEN = -1e6  # finite, so that gradients are
_NEARLY_NEVER = -50.0  # a log-probability that leaves some legal sequence possible, and sums of it precise
_MARGIN = 1e-4  # by which the best path leads a tied one
SPAN_TAG = re.compile(r"([BIESLU])(?:-(.+))?")


def legal_moves(tags: Sequence[str]) -> list[list[bool]]:
    """Whether tag j may follow tag i. One more row and column, the last, stand for the sentence's edge.

    Tags are read as IOB2, or as BIOES/BILOU if some close a span. Others, such as parts of speech,
    may come in any order.
    """
    matches = [SPAN_TAG.fullmatch(tag) for tag in tags]
    if not all(match or tag == "O" for match, tag in zip(matches, tags, strict=True)):
        return [[True] * (len(tags) + 1) for _ in range(len(tags) + 1)]
    parts = [(match[1], match[2]) if match else ("O", None) for match in [*matches, None]]
    must_close = any(mark in "EL" for mark, _ in parts)

    def is_legal(before: tuple[str, str | None], after: tuple[str, str | None]) -> bool:
        is_open = before[0] in "BI"
        if after[0] in "IEL" and ("B", after[1]) in parts:  # with no B-X, I-X has to open its own span
            return is_open and before[1] == after[1]
        return not (is_open and must_close)

    return [[is_legal(before, after) for after in parts] for before in parts]


def _split_moves(scores: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return scores[-1, :-1], scores[:-1, :-1], scores[:-1, -1]


def _log_total(scores: Tensor, mask: Tensor, start: Tensor, moves: Tensor, end: Tensor) -> Tensor:
    """(B,) the log of the summed weights of all tag sequences, by the forward algorithm."""
    first, *rest = scores.unbind(1)
    total = start + first
    for t, step in enumerate(rest, 1):
        total = torch.where(mask[:, t, None], (total[:, :, None] + moves).logsumexp(1) + step, total)
    return (total + end).logsumexp(1) * mask[:, 0]


class Crf(nn.Module):
    """Scores are (B, T, K), with each sentence's words at the start of its row, as the (B, T) mask says.

    Unless it is `learned`, every legal move scores zero, and it is only a constrained decoder.
    """

    def __init__(self, tags: Sequence[str], *, learned: bool = True) -> None:
        super().__init__()
        self.tags, self.legal = list(tags), np.array(legal_moves(tags))
        self.transitions = nn.Parameter(torch.zeros(len(tags) + 1, len(tags) + 1)) if learned else None

    def reset_parameters(self) -> None:
        if self.transitions is not None:
            init.zeros_(self.transitions)

    def moves(self, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
        """The scores of starting with a tag, of going from one to the next, and of ending with one."""
        return _split_moves(self._move_scores(device))

    def _move_scores(self, device: torch.device) -> Tensor:
        legal = torch.tensor(self.legal, device=device)
        return torch.where(legal, 0.0 if self.transitions is None else self.transitions.float(), _FORBIDDEN)

    def forward(self, scores: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
        """(B,) negative log-likelihoods. A word labelled -100 may have any tag."""
        tags = torch.arange(len(self.tags), device=labels.device)
        agrees = (labels[:, :, None] == tags) | (labels == IGNORED)[:, :, None]
        moves = self.moves(scores.device)
        both = torch.cat([scores.float(), scores.float().masked_fill(~agrees, _FORBIDDEN)])
        of_all, of_labels = _log_total(both, mask.repeat(2, 1), *moves).chunk(2)
        if (of_labels < _FORBIDDEN / 2).any():
            self._check_labels(labels, agrees, mask)
        return of_all - of_labels

    def cross_entropy(self, scores: Tensor, mask: Tensor, probabilities: Tensor) -> Tensor:
        """The summed loss against a teacher who gives (B, T, K) probabilities, and so one for each legal sequence.

        It is the log of the total weight, less the score that the teacher's sequences have on average.
        """
        scores, moves = scores.float(), self._move_scores(scores.device)
        with torch.inference_mode(False), torch.enable_grad():
            is_legal = torch.tensor(self.legal, device=scores.device)
            of_teacher = [probabilities.float().log().clamp(min=_NEARLY_NEVER), torch.where(is_legal, 0.0, _FORBIDDEN)]
            of_tags, of_moves = (part.detach().requires_grad_() for part in of_teacher)
            total = _log_total(of_tags, mask, *_split_moves(of_moves)).sum()
            tag_counts, move_counts = torch.autograd.grad(total, [of_tags, of_moves])  # the expected uses of each
        expected_score = (tag_counts * scores).sum() + (move_counts * moves * is_legal).sum()
        return _log_total(scores, mask, *_split_moves(moves)).sum() - expected_score

    def _check_labels(self, labels: Tensor, agrees: Tensor, mask: Tensor) -> None:
        """Score the labels with nothing learned, since the scores of a run that diverges can be as low as any."""
        legal = torch.where(torch.tensor(self.legal, device=labels.device), 0.0, _FORBIDDEN)
        totals = _log_total(torch.where(agrees, 0.0, _FORBIDDEN), mask, *_split_moves(legal))
        if (impossible := totals < _FORBIDDEN / 2).any():
            row = int(impossible.nonzero()[0])
            names = [self.tags[i] if 0 <= i < len(self.tags) else str(i) for i in labels[row][mask[row]].tolist()]
            raise ValueError(
                f"The CRF allows no such tag sequence: {' '.join(names)}. Labels must be IOB2 or BIOES, "
                "where I-X only follows B-X or I-X. Convert IOB1 first, or set use_crf=False."
            )

    @torch.no_grad()
    def max_marginals(self, scores: Tensor, mask: Tensor) -> Tensor:
        """For each word and tag, the best sequence through it, less the best of all. The argmax is Viterbi's path."""
        scores, all_moves = scores.float(), self._move_scores(scores.device)
        if kernel := kernel_for(scores, all_moves):
            return kernel.max_marginals(scores, mask.sum(1), all_moves, _MARGIN)

        start, moves, end = _split_moves(all_moves)
        steps = scores.unbind(1)
        after = [end.expand_as(steps[0])]
        for t in range(len(steps) - 1, 0, -1):
            after.append(torch.where(mask[:, t, None], (moves + (steps[t] + after[-1])[:, None]).amax(2), end))

        before, entering, marginals, path = start, start, [], []
        for step, rest in zip(steps, reversed(after), strict=True):
            marginals.append(before + step + rest)
            path.append((entering + step + rest).argmax(1))
            before, entering = ((before + step)[:, :, None] + moves).amax(1), moves[path[-1]]

        # Tied sequences, picked word by word, could make an illegal one. So one path is kept strictly ahead.
        best = torch.stack(marginals, dim=1)
        behind = (best - best.amax(2, keepdim=True)).clamp(max=-_MARGIN)
        return behind.scatter(2, torch.stack(path, dim=1)[:, :, None], 0.0)
