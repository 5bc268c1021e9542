"""A tag for each word: named entities, parts of speech and the like."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers.modeling_outputs import TokenClassifierOutput
from transformers.utils import can_return_tuple

from .configuration_elmo import ElmoConfig
from .crf import Crf
from .embedding_block import ElmoEmbeddingBlock
from .linear import Linear
from .loss_shares import mean_loss
from .modeling_bilm import IGNORED
from .packing import in_rows, pad
from .task_rnn import BiLstm


class ElmoForTokenClassification(ElmoEmbeddingBlock):
    """An optional biLSTM, a linear layer and an optional CRF. With both, it is the paper's tagger.

    Args:
        config: With the tags in `id2label`. `tagger`, `use_crf` and the `head_` settings shape the head.
    """

    def build_head(self, config: ElmoConfig) -> None:
        self.bilstm, size = None, self.input_size
        if config.tagger == "bilstm":
            self.bilstm = BiLstm(size, config.head_size, config.head_layers, config.head_dropout)
            size = 2 * config.head_size
        self.classifier = Linear(size + self.output_size, len(config.label_names), gain=0.1)
        self.crf = Crf(config.label_names) if config.use_crf else None

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        char_ids: Tensor | None = None,
        labels: Tensor | None = None,
        output_hidden_states: bool | None = None,
        **kwargs: Any,
    ) -> TokenClassifierOutput:
        """`logits` is (B, T, K), zero at padding, `<S>` and `</S>`. With a CRF, its argmax is the best legal sequence.

        Args:
            labels: (B, T) tag ids, with -100 for none; or (B, T, K) probabilities, as from a teacher. The loss is a
                mean over words, plus the mixes' penalty.
        """
        words = self.embed_words(
            input_ids, attention_mask, char_ids, output_hidden_states=output_hidden_states, **kwargs
        )
        features = words.at_input if self.bilstm is None else self.bilstm(words.at_input, words.lengths)
        scores = self.classifier(torch.cat([features, words.at_output], dim=1)).float()  # (N, K)

        loss = None
        if labels is not None:
            total, count = self._summed_loss(scores, labels[words.mask], words.lengths)
            loss = mean_loss(total, count, "tags", kwargs.get("loss_shares")) + self.penalty
        if self.crf is not None:
            rows, mask = in_rows(scores, words.lengths)
            scores = self.crf.max_marginals(rows, mask)[mask]

        fields: Any = {"loss": loss, "logits": pad(scores, words.mask), "hidden_states": words.hidden_states}
        return TokenClassifierOutput(**fields)

    def _summed_loss(self, scores: Tensor, labels: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor | int]:
        """From (N, K) scores, and (N,) tags or (N, K) probabilities. Also gives how many words have a label."""
        is_soft = labels.dim() == 2
        labels, count = (labels.float(), len(labels)) if is_soft else (labels.long(), (labels != IGNORED).sum())
        if self.crf is None:
            return F.cross_entropy(scores, labels, ignore_index=IGNORED, reduction="sum"), count
        rows, mask = in_rows(scores, lengths)
        loss_of = self.crf.cross_entropy if is_soft else self.crf
        return loss_of(rows, mask, pad(labels, mask)).sum(), count
