"""Which mentions refer to the same thing, by the end-to-end span ranking of Lee et al. (2017)."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from transformers.utils import ModelOutput, can_return_tuple

from .configuration_elmo import ElmoConfig
from .embedding_block import ElmoEmbeddingBlock
from .linear import Linear
from .loss_shares import mean_loss
from .modeling_bilm import IGNORED
from .replicas import is_replica
from .spans import FEATURE_SIZE, Document, SpanEncoder, feed_forward_scorer, gather, prune
from .task_rnn import BiLstm

_DISTANCE_BINS = (2, 3, 4, 5, 8, 16, 32, 64)  # where each but the first begins
_PAIRS_AT_ONCE = 4096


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
            Linear(self.spans.size, hidden, gain=0.5) for _ in range(3)
        )
        self.from_distance = nn.Sequential(
            nn.Embedding(len(_DISTANCE_BINS) + 1, FEATURE_SIZE), Linear(FEATURE_SIZE, hidden, gain=0.5)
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
            labels: The right mentions, laid out like the output's `mentions`.
        """
        words = self.embed_words(input_ids, attention_mask, char_ids, **kwargs)
        states = torch.cat([self.bilstm(words.at_input, words.sentence_lengths), words.at_output], dim=1)
        parts = (part.split(words.lengths.tolist()) for part in (words.at_input, states, words.sentence))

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
        """Minus the log of the chance of any right antecedent, summed over the kept spans."""
        gold = {(first, last): cluster for first, last, cluster in labels.tolist()}
        clusters = torch.tensor([gold.get((first, last), IGNORED) for first, last in spans.tolist()]).to(spans.device)
        own = clusters[kept]
        earlier = (torch.arange(len(kept))[:, None] - torch.arange(1, links.shape[1])).to(own.device)
        is_right = (own[earlier.clamp(min=0)] == own[:, None]) & (own != IGNORED)[:, None] & (earlier >= 0)
        is_right = torch.cat([~is_right.any(1, keepdim=True), is_right], dim=1)
        ranking = links.logsumexp(1) - links.masked_fill(~is_right, -torch.inf).logsumexp(1)
        detection = F.binary_cross_entropy_with_logits(scores, (clusters != IGNORED).float(), reduction="sum")
        return ranking.sum() + self.config.mention_loss_weight * detection
