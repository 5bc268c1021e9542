"""A label for a text, or for a pair of texts: sentiment, entailment and the like."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.loss.loss_utils import ForSequenceClassificationLoss
from transformers.modeling_outputs import SequenceClassifierOutput
from transformers.utils import can_return_tuple

from .configuration_elmo import ElmoConfig
from .elmo_ids import IGNORED
from .elmo_layers import BiLstm, SequenceDropout, attend, attend_by_dot, lowest_outside, max_pool, mean_pool
from .elmo_linear import Linear
from .elmo_packing import from_rows, in_rows
from .elmo_parallel import mean_loss
from .elmo_transfers import to_device
from .modeling_elmo_block import ElmoEmbeddingBlock, Words

_MAXOUT_PIECES = 4
_AGREEMENTS = 8  # that `Alignment` measures in each space

_SINGLE_LABEL = "single_label_classification"


class Maxout(nn.Module):
    def __init__(self, input_size: int, output_size: int) -> None:
        super().__init__()
        self.pieces = Linear(input_size, output_size * _MAXOUT_PIECES, scale=0.5)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.pieces(inputs).unflatten(1, (-1, _MAXOUT_PIECES)).amax(2)


class Bcn(nn.Module):
    """The biattentive classification network (McCann et al. 2017), in the one-text form that the paper uses."""

    def __init__(self, config: ElmoConfig, input_size: int, output_size: int) -> None:
        super().__init__()
        size, dropout = config.head_size, config.head_dropout
        integrated = 2 * size + output_size
        self.before_encoder = nn.Sequential(Linear(input_size, size), nn.ReLU(), nn.Dropout(dropout))
        self.encoder = BiLstm(size, size)
        self.integrator = BiLstm(6 * size, size)
        self.pooling_scores = Linear(integrated, 1)
        self.classifier = nn.Sequential(
            nn.Dropout(dropout),
            Maxout(4 * integrated, 4 * size),
            nn.Dropout(dropout),
            Maxout(4 * size, 2 * size),
            nn.Dropout(dropout),
            Maxout(2 * size, len(config.label_names)),
        )

    def forward(self, words: Words) -> Tensor:
        encoded = self.encoder(self.before_encoder(words.at_input), words.lengths)
        rows, mask = in_rows(encoded, words.lengths)
        context = from_rows(attend_by_dot(rows, rows, mask), words.lengths)
        integrated = self.integrator(torch.cat([encoded, encoded - context, encoded * context], dim=1), words.lengths)

        rows, _ = in_rows(torch.cat([integrated, words.at_output], dim=1), words.lengths)
        attended = attend(self.pooling_scores(rows).mT, rows, mask)[:, 0]
        pooled = [max_pool(rows, mask), -max_pool(-rows, mask), mean_pool(rows, mask), attended]
        return self.classifier(torch.cat(pooled, dim=1))


def _first_texts_first(words: Words, what: str) -> tuple[Tensor, Tensor]:
    """The order of the words that has all the pairs' first texts before the second ones, and their (2B,) lengths."""
    (first, first_lengths), (second, second_lengths) = words.pair(what)
    order = torch.cat([first.nonzero(), second.nonzero()])[:, 0]
    return to_device(order, words.at_input.device), torch.cat([first_lengths, second_lengths])


class Esim(nn.Module):
    """The enhanced sequential inference model (Chen et al. 2017), which the paper uses for SNLI."""

    def __init__(self, config: ElmoConfig, input_size: int, output_size: int) -> None:
        super().__init__()
        size, dropout = config.head_size, config.head_dropout
        self.encoder = BiLstm(input_size, size)
        self.comparison = nn.Sequential(Linear(4 * (2 * size + output_size), size), nn.ReLU())
        self.dropout = SequenceDropout(dropout)
        self.composer = BiLstm(size, size)
        self.classifier = nn.Sequential(
            nn.Dropout(dropout),
            Linear(8 * size, size),
            nn.Tanh(),
            nn.Dropout(dropout),
            Linear(size, len(config.label_names), scale=0.1),
        )

    def forward(self, words: Words) -> Tensor:
        # The premises come first and then the hypotheses, so that each LSTM reads them all in one pass.
        order, lengths = _first_texts_first(words, "a premise and a hypothesis")
        encoded = self.encoder(words.at_input.index_select(0, order), lengths)
        encoded = torch.cat([encoded, words.at_output.index_select(0, order)], dim=1)

        rows, mask = in_rows(encoded, lengths)
        other, other_mask = (each.roll(len(words.mask), 0) for each in (rows, mask))
        aligned = from_rows(attend_by_dot(rows, other, other_mask), lengths)
        compared = self.comparison(torch.cat([encoded, aligned, encoded - aligned, encoded * aligned], dim=1))

        rows, _ = in_rows(self.composer(self.dropout(compared, lengths), lengths), lengths)
        pooled = torch.cat([mean_pool(rows, mask), max_pool(rows, mask)], dim=1)
        return self.classifier(torch.cat(pooled.chunk(2), dim=1))


class Alignment(nn.Module):
    """For similarity. Each word finds its nearest in the other text, as in BERTScore (Zhang et al. 2020).

    It compares the word vectors and the ELMo vectors apart, and learns how much each word and each dimension counts.
    """

    def __init__(self, config: ElmoConfig, input_size: int, output_size: int) -> None:
        super().__init__()
        size, own_size = input_size + output_size, config.word_vector_size
        self.space_sizes = [each for each in (own_size, size - own_size) if each]
        self.importance = nn.Sequential(
            Linear(size, config.head_size), nn.ReLU(), Linear(config.head_size, 1, scale=0.1)
        )
        self.adapters = nn.ModuleList(Linear(each, each, scale=0.01) for each in self.space_sizes)
        self.classifier = nn.Sequential(
            Linear(_AGREEMENTS * len(self.space_sizes), config.head_size),
            nn.Tanh(),
            Linear(config.head_size, len(config.label_names), scale=0.1),
        )

    def forward(self, words: Words) -> Tensor:
        order, lengths = _first_texts_first(words, "two texts")
        features = torch.cat([words.at_input, words.at_output], dim=1)
        rows, mask = in_rows(features.index_select(0, order), lengths)
        partners = torch.arange(len(rows), device=rows.device).roll(len(words.mask))
        return self.compare(rows, mask, partners)[: len(words.mask)]

    def compare(self, rows: Tensor, mask: Tensor, partners: Tensor) -> Tensor:
        """The logits of each of the (B, T, size) texts with its partner among them. They are the same both ways."""
        shares = (lowest_outside(self.importance(rows)[:, :, 0], mask).softmax(1) * mask)[:, None]  # (B, 1, T)
        other_mask, agreements = mask.index_select(0, partners)[:, None], []
        for adapter, part in zip(self.adapters, rows.split(self.space_sizes, dim=2), strict=True):
            vectors = F.normalize(part + adapter(part), dim=2)
            cosines = vectors @ vectors.index_select(0, partners).mT
            nearest = torch.where(other_mask, cosines, 0).amax(2, keepdim=True)
            agreements.append((shares @ torch.cat([nearest, nearest.pow(3), nearest.pow(9)], dim=2))[:, 0])
            means = F.normalize((shares @ vectors)[:, 0], dim=1)
            agreements.append((means * means.index_select(0, partners)).sum(1, keepdim=True))
        own = 2 * torch.cat(agreements, dim=1) - 1
        other = own.index_select(0, partners)
        return self.classifier(torch.cat([torch.minimum(own, other), torch.maximum(own, other)], dim=1))


class Pooling(nn.Module):
    """The mean and the maximum over all the words, and a linear layer."""

    def __init__(self, config: ElmoConfig, input_size: int, output_size: int) -> None:
        super().__init__()
        self.classifier = Linear(2 * (input_size + output_size), len(config.label_names), scale=0.1)

    def forward(self, words: Words) -> Tensor:
        rows, mask = in_rows(torch.cat([words.at_input, words.at_output], dim=1), words.lengths)
        return self.classifier(torch.cat([mean_pool(rows, mask), max_pool(rows, mask)], dim=1))


class ElmoForSequenceClassification(ElmoEmbeddingBlock):
    """`config.classifier` chooses plain pooling, the biattentive network, or ESIM, which needs pairs.

    Args:
        config: With `id2label`, and a `problem_type` for regression or multi-label classification.
    """

    gives_gain = True

    def build_head(self, config: ElmoConfig) -> None:
        kind = {"pooling": Pooling, "bcn": Bcn, "esim": Esim, "alignment": Alignment}[config.classifier]
        self.head = kind(config, self.input_size, self.output_size)

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        char_ids: Tensor | None = None,
        labels: Tensor | None = None,
        **kwargs: Any,
    ) -> SequenceClassifierOutput:
        """`logits` is (B, K).

        Args:
            labels: (B,) ids, (B,) numbers for regression, or (B, K) for multi-label, as `problem_type` says.
                Where that is "single_label_classification", they may also be (B, K) probabilities.
        """
        words = self.embed_words(input_ids, attention_mask, char_ids, **kwargs)
        logits = self.head(words).float()
        mean, deviation = self.config.target_mean, self.config.target_deviation
        is_regression, loss = self.config.problem_type == "regression", None
        if labels is not None:
            total, count = self._summed_loss(logits, (labels - mean) / deviation if is_regression else labels)
            loss = mean_loss(total, count, "labels", kwargs.get("loss_shares")) + self.penalty
        if is_regression:
            logits = logits * deviation + mean
        fields: Any = {"loss": loss, "logits": logits, "hidden_states": words.hidden_states}
        return SequenceClassifierOutput(**fields)

    def _summed_loss(self, logits: Tensor, targets: Tensor) -> tuple[Tensor, Tensor | int]:
        """Also gives the number of its terms."""
        if self.config.problem_type == _SINGLE_LABEL and targets.shape == logits.shape and targets.is_floating_point():
            return F.cross_entropy(logits, targets, reduction="sum"), len(targets)
        loss = ForSequenceClassificationLoss(targets, logits, self.config, num_items_in_batch=1)  # may set problem_type
        if self.config.problem_type == _SINGLE_LABEL:
            return loss, (targets != IGNORED).sum()
        return loss * targets.numel(), targets.numel()  # for these, transformers gives a mean
