"""Which mentions refer to the same thing, by the end-to-end span ranking of Lee et al. (2017)."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from transformers.utils import ModelOutput, can_return_tuple

from .configuration_elmo import ElmoConfig
from .elmo_ids import IGNORED
from .elmo_layers import BiLstm
from .elmo_linear import Linear
from .elmo_parallel import is_replica, mean_loss
from .modeling_elmo_block import ElmoEmbeddingBlock

FEATURE_SIZE = 20  # of a width or a distance
_STARTS_AT_ONCE = 2048

_DISTANCE_BINS = (2, 3, 4, 5, 8, 16, 32, 64)  # where each but the first begins
_PAIRS_AT_ONCE = 4096


class Document(NamedTuple):
    inputs: Tensor  # (T, D) what the biLSTM read
    states: Tensor  # (T, S) what it gave
    sentence: Tensor  # (T,)


def feed_forward_scorer(size: int, dropout: float, first_score: float = 0.0) -> nn.Sequential:
    """Two hidden layers and a score, from the first layer's sums."""
    score = Linear(size, 1, biases=(first_score,), scale=0.1)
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
            Linear(size, hidden_size, scale=0.5) for size in (state_size, state_size, input_size, FEATURE_SIZE)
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


@dataclass
class ElmoCoreferenceOutput(ModelOutput):
    """
    Attributes:
        mentions: (B, M, 3) each mention's first word, last word and cluster, padded with -100. Words are
            counted from 0 in their row, without `<S>` and `</S>`.
    """

    loss: Tensor | None = None
    mentions: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None


class ElmoForCoreference(ElmoEmbeddingBlock):
    """Scores all short spans, keeps the best, and lets each choose an earlier one, or none, as its antecedent.

    Lee et al.'s speaker and genre features are left out, as raw text has neither.

    Args:
        config: The `head_` settings shape the head; `max_span_width` and those after it prune the spans.
    """

    def build_head(self, config: ElmoConfig) -> None:
        hidden = max(1, config.head_size * 3 // 4)  # 150 for LSTMs of 200
        self.bilstm = BiLstm(self.input_size, config.head_size, config.head_layers, config.head_dropout)
        self.spans = SpanEncoder(config, self.input_size, 2 * config.head_size + self.output_size, hidden)
        self.from_mention, self.from_antecedent, self.from_product = (
            Linear(self.spans.size, hidden, scale=0.5) for _ in range(3)
        )
        self.from_distance = nn.Sequential(
            nn.Embedding(len(_DISTANCE_BINS) + 1, FEATURE_SIZE), Linear(FEATURE_SIZE, hidden, scale=0.5)
        )
        self.pair_scorer = feed_forward_scorer(hidden, config.head_dropout)

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        char_ids: Tensor | None = None,
        labels: Tensor | None = None,
        **kwargs: Any,
    ) -> ElmoCoreferenceOutput:
        """Each row is a document: its sentences end to end, each between `<S>` and `</S>`.

        Args:
            labels: The gold mentions, laid out like the output's `mentions`.
        """
        words = self.embed_words(input_ids, attention_mask, char_ids, **kwargs)
        states = torch.cat([self.bilstm(words.at_input, words.sentence_lengths), words.at_output], dim=1)
        sentence = words.sentence.to(states.device)
        parts = (part.split(words.lengths.tolist()) for part in (words.at_input, states, sentence))

        found, total, count = [], states.sum() * 0, 0
        for row, document in enumerate(map(Document, *parts)):
            mentions = []
            if len(document.states):
                spans, scores = self.spans.score_all(document)
                kept = prune(spans, scores, self.config.spans_per_word * len(document.states))
                links = self._score_links(self.spans(document, spans[kept]), scores[kept])
                mentions = self._cluster(spans[kept], scores[kept], links)
                if labels is not None:
                    total, count = total + self._loss(spans, scores, kept, links, labels[row]), count + len(kept)
            found.append(torch.tensor(mentions or [[IGNORED] * 3], device=states.device))
        rows = pad_sequence(found, batch_first=True, padding_value=IGNORED)
        if is_replica(self):  # the replicas' outputs are joined, so all take the length of the most that could be kept
            most = max(1, math.ceil(self.config.spans_per_word * words.mask.shape[1]))
            rows = F.pad(rows, (0, 0, 0, most - rows.shape[1]), value=IGNORED)
        loss = None if labels is None else mean_loss(total, count, "spans", kwargs.get("loss_shares")) + self.penalty
        return ElmoCoreferenceOutput(loss=loss, mentions=rows, hidden_states=words.hidden_states)

    def _score_links(self, vectors: Tensor, scores: Tensor) -> Tensor:
        """(M, 1 + K). Column k is a span's score for the one k places before it, and column 0, for none, is zero."""
        distances = torch.arange(1, min(self.config.max_antecedents, len(vectors)) + 1, device=vectors.device)
        bins = torch.bucketize(distances, torch.tensor(_DISTANCE_BINS, device=vectors.device), right=True)
        as_mention, as_antecedent = self.from_mention(vectors), self.from_antecedent(vectors)
        by_distance, pieces = self.from_distance(bins), []
        for later in torch.arange(len(vectors), device=vectors.device)[:, None].split(-(-_PAIRS_AT_ONCE // len(bins))):
            earlier = (later - distances).clamp(min=0)
            products = self.from_product((gather(vectors, later) * gather(vectors, earlier)).flatten(0, 1))
            sums = gather(as_mention, later) + gather(as_antecedent, earlier) + by_distance
            pairs = self.pair_scorer(sums.flatten(0, 1) + products).view(earlier.shape)
            pieces.append((scores[later] + scores[earlier] + pairs).masked_fill(later < distances, -torch.inf))
        return F.pad(torch.cat(pieces), (1, 0))

    def _cluster(self, spans: Tensor, scores: Tensor, links: Tensor) -> list[list[int]]:
        clusters: dict[int, int] = {}  # each span's, named after its first span
        for span, (distance, score) in enumerate(zip(links.argmax(1).tolist(), scores.tolist(), strict=True)):
            if distance:
                clusters[span] = clusters.setdefault(span - distance, span - distance)
            elif self.config.keep_singletons and score > 0:
                clusters[span] = span
        numbers = {first: number for number, first in enumerate(sorted(set(clusters.values())))}
        return [[*pair, numbers[clusters[span]]] for span, pair in enumerate(spans.tolist()) if span in clusters]

    def _loss(self, spans: Tensor, scores: Tensor, kept: Tensor, links: Tensor, labels: Tensor) -> Tensor:
        """The negative marginal log-likelihood of the gold antecedents, summed over the kept spans."""
        gold = {(first, last): cluster for first, last, cluster in labels.tolist()}
        clusters = torch.tensor([gold.get((first, last), IGNORED) for first, last in spans.tolist()]).to(spans.device)
        own = clusters[kept]
        earlier = (torch.arange(len(kept))[:, None] - torch.arange(1, links.shape[1])).to(own.device)
        is_gold = (own[earlier.clamp(min=0)] == own[:, None]) & (own != IGNORED)[:, None] & (earlier >= 0)
        is_gold = torch.cat([~is_gold.any(1, keepdim=True), is_gold], dim=1)
        ranking = links.logsumexp(1) - links.masked_fill(~is_gold, -torch.inf).logsumexp(1)
        detection = F.binary_cross_entropy_with_logits(scores, (clusters != IGNORED).float(), reduction="sum")
        return ranking.sum() + self.config.mention_loss_weight * detection
