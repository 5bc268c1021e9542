"""The spans of a document that may be mentions: their scores, their pruning and their vectors."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from .configuration_elmo import ElmoConfig
from .linear import Linear

FEATURE_SIZE = 20  # of a width or a distance
_STARTS_AT_ONCE = 2048


class Document(NamedTuple):
    inputs: Tensor  # (T, D) what the biLSTM read
    states: Tensor  # (T, S) what it gave
    sentence: Tensor  # (T,)


def feed_forward_scorer(size: int, dropout: float, first_score: float = 0.0) -> nn.Sequential:
    """Two hidden layers and a score, from the first layer's sums."""
    score = Linear(size, 1, biases=(first_score,), gain=0.1)
    return nn.Sequential(nn.ReLU(), nn.Dropout(dropout), Linear(size, size), nn.ReLU(), nn.Dropout(dropout), score)


class SpanEncoder(nn.Module):
    """g = [first word's state; last word's state; attention-weighted words; width], and a mention score from g."""

    def __init__(self, config: ElmoConfig, input_size: int, state_size: int, hidden_size: int) -> None:
        super().__init__()
        self.size, self.most_words = 2 * state_size + input_size + FEATURE_SIZE, config.max_span_width
        self.head_scores = Linear(state_size, 1, biases=())
        self.widths = nn.Embedding(self.most_words, FEATURE_SIZE)
        # The scorer's first layer is linear in g's parts, so it is applied once to each word, not to each span.
        self.from_first, self.from_last, self.from_head, self.from_width = (
            Linear(size, hidden_size, gain=0.5) for size in (state_size, state_size, input_size, FEATURE_SIZE)
        )
        # Few spans are mentions. From a score of zero, every unit would first learn to vote against them.
        self.scorer = feed_forward_scorer(hidden_size, config.head_dropout, first_score=-3.0)

    def score_all(self, document: Document) -> tuple[Tensor, Tensor]:
        """The (first, last) words of every span within a sentence, in order, and their scores."""
        inputs, states, sentence = document
        first, last, head = self.from_first(states), self.from_last(states), self.from_head(inputs)
        head_scores, offsets = self.head_scores(states)[:, 0], torch.arange(self.most_words, device=states.device)
        spans, scores = [], []
        for starts in torch.arange(len(states), device=states.device).split(_STARTS_AT_ONCE):
            window = self._window(starts, len(states))  # (starts, W): each span's last word
            exists = (window - starts[:, None] == offsets) & (sentence[window] == sentence[starts, None])
            attention = head_scores[window][:, None].masked_fill(offsets[:, None] < offsets, -torch.inf).softmax(2)
            sums = attention @ gather(head, window) + gather(last, window)
            sums = sums + gather(first, starts[:, None]) + self.from_width(self.widths(offsets))
            spans.append(torch.stack([starts[:, None].expand_as(window), window], dim=2)[exists])
            scores.append(self.scorer(sums[exists])[:, 0].float())
        return torch.cat(spans), torch.cat(scores)

    def forward(self, document: Document, spans: Tensor) -> Tensor:
        """The (M, size) vectors of (M, 2) spans."""
        inputs, states, _ = document
        first, last = spans.unbind(1)
        window = self._window(first, len(states))
        outside = torch.arange(self.most_words, device=spans.device) > (last - first)[:, None]
        attention = self.head_scores(states)[:, 0][window].masked_fill(outside, -torch.inf).softmax(1)
        head = (attention[:, None] @ gather(inputs, window))[:, 0]
        return torch.cat([gather(states, first), gather(states, last), head, self.widths(last - first)], dim=1)

    def _window(self, starts: Tensor, length: int) -> Tensor:
        return (starts[:, None] + torch.arange(self.most_words, device=starts.device)).clamp(max=length - 1)


def gather(rows: Tensor, index: Tensor) -> Tensor:
    """`rows[index]`, with a gradient that is several times faster on a CPU."""
    return rows.index_select(0, index.flatten()).view(*index.shape, rows.shape[1])


def prune(spans: Tensor, scores: Tensor, count: float) -> Tensor:
    """The numbers of the best spans, in order, leaving out any that crosses a better one. Nesting is allowed."""
    pairs, kept = spans.tolist(), []
    furthest_end: dict[int, int] = {}  # of the kept spans that start at a word
    earliest_start: dict[int, int] = {}
    for number in scores.argsort(descending=True, stable=True).tolist():
        first, last = pairs[number]
        if any(
            furthest_end.get(word + 1, last) > last or earliest_start.get(word, first) < first
            for word in range(first, last)
        ):
            continue
        kept.append(number)
        furthest_end[first] = max(last, furthest_end.get(first, last))
        earliest_start[last] = min(first, earliest_start.get(last, first))
        if len(kept) == math.ceil(count):
            break
    return torch.tensor(sorted(kept), device=spans.device)
