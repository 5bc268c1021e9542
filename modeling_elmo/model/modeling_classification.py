"""A label for a text, or for a pair of texts: sentiment, entailment and the like."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.loss.loss_utils import ForSequenceClassificationLoss
from transformers.modeling_outputs import SequenceClassifierOutput
from transformers.utils import can_return_tuple

from .attention import max_pool, mean_pool
from .bcn import Bcn
from .configuration_elmo import ElmoConfig
from .embedding_block import ElmoEmbeddingBlock, Words
from .esim import Esim
from .linear import Linear
from .loss_shares import mean_loss
from .modeling_bilm import IGNORED
from .packing import in_rows

_SINGLE_LABEL = "single_label_classification"


class Pooling(nn.Module):
    """The mean and the maximum over all the words, and a linear layer."""

    def __init__(self, config: ElmoConfig, input_size: int, output_size: int) -> None:
        super().__init__()
        self.classifier = Linear(2 * (input_size + output_size), len(config.label_names), gain=0.1)

    def forward(self, words: Words) -> Tensor:
        rows, mask = in_rows(torch.cat([words.at_input, words.at_output], dim=1), words.lengths)
        return self.classifier(torch.cat([mean_pool(rows, mask), max_pool(rows, mask)], dim=1))


class ElmoForSequenceClassification(ElmoEmbeddingBlock):
    """`config.classifier` chooses plain pooling, the biattentive network, or ESIM, which needs pairs.

    Args:
        config: With `id2label`, and a `problem_type` for regression or for several labels a text.
    """

    def build_head(self, config: ElmoConfig) -> None:
        kind = {"pooling": Pooling, "bcn": Bcn, "esim": Esim}[config.classifier]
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
            labels: (B,) ids, (B,) numbers for regression, or (B, K) for several labels, as `problem_type` says.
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
