"""Who did what to whom: a predicate's arguments, by the tagger of He et al. (2017)."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.utils import ModelOutput, can_return_tuple

from .configuration_elmo import ElmoConfig
from .crf import Crf
from .embedding_block import ElmoEmbeddingBlock, Words
from .linear import Linear
from .loss_shares import mean_loss
from .modeling_bilm import IGNORED
from .packing import in_rows, pad
from .replicas import weights_of
from .task_rnn import AlternatingHighwayLstm, BiLstm

_FLAG_SIZE, _FINDER_SIZE = 100, 64


@dataclass
class ElmoRolesOutput(ModelOutput):
    """
    Attributes:
        logits: (B, T, K), whose argmax is the best legal sequence of tags. Only with a `predicate_mask`.
            In training mode they are each word's own scores.
        predicate_logits: (B, T), above 0 at the words that seem to be predicates. Only without one.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    predicate_logits: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None


class ElmoForSemanticRoleLabeling(ElmoEmbeddingBlock):
    """Alternating highway LSTMs that are told the predicate, a softmax for each word, and constrained decoding.

    The paper is given its predicates. For raw text, a small biLSTM beside the model learns to find them.

    Args:
        config: With IOB2 tags in `id2label`. The `head_` settings shape the head.
    """

    def build_head(self, config: ElmoConfig) -> None:
        self.flag = nn.Embedding(2, _FLAG_SIZE)
        self.lstms = AlternatingHighwayLstm(
            self.input_size + _FLAG_SIZE, config.head_size, config.head_layers, config.head_dropout
        )
        self.classifier = Linear(config.head_size + self.output_size, len(config.label_names), gain=0.1)
        self.decoder = Crf(config.label_names, learned=False)
        self.finder, self.finder_scores = BiLstm(self.input_size, _FINDER_SIZE), Linear(2 * _FINDER_SIZE, 1)

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        char_ids: Tensor | None = None,
        predicate_mask: Tensor | None = None,
        labels: Tensor | None = None,
        all_predicates: Tensor | None = None,
        **kwargs: Any,
    ) -> ElmoRolesOutput:
        """Gives an `ElmoRolesOutput`.

        Args:
            predicate_mask: (B, T), 1 at the one predicate whose arguments are wanted.
            labels: (B, T) ids of IOB2 tags, with -100 for none.
            all_predicates: (B, T), 1 or 0 for each word, to train the finder. A row of -100 leaves a sentence out.
        """
        words = self.embed_words(input_ids, attention_mask, char_ids, **kwargs)
        if predicate_mask is None:
            if labels is not None:
                raise ValueError("labels are the roles of one predicate. Mark it in predicate_mask.")
            found = pad(self._find(words.at_input, words.lengths), words.mask)
            return ElmoRolesOutput(predicate_logits=found, hidden_states=words.hidden_states)

        flags = self.flag(predicate_mask[words.mask].eq(1).long())
        features = self.lstms(torch.cat([words.at_input, flags], dim=1), words.lengths)
        scores = self.classifier(torch.cat([features, words.at_output], dim=1)).float()
        loss = None
        if labels is not None:
            tags, shares = labels[words.mask].long(), kwargs.get("loss_shares")
            total = F.cross_entropy(scores, tags, reduction="sum")
            loss = mean_loss(total, (tags != IGNORED).sum(), "tags", shares) + self.penalty
            if all_predicates is not None:
                loss = loss + mean_loss(*self._finder_loss(words, all_predicates), "predicates", shares)
        if not self.training:  # training has no use for the decoder's time
            rows, mask = in_rows(scores, words.lengths)
            scores = self.decoder.max_marginals(rows, mask)[mask]
        return ElmoRolesOutput(loss=loss, logits=pad(scores, words.mask), hidden_states=words.hidden_states)

    def _find(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """No gradient goes back to the inputs, so the finder leaves the paper's model as it is."""
        return self.finder_scores(self.finder(inputs.detach(), lengths))[:, 0].float()

    def _finder_loss(self, words: Words, all_predicates: Tensor) -> tuple[Tensor, int]:
        """The sum over the labelled words, and their number."""
        labelled = words.mask & (all_predicates != IGNORED)
        scores = self._find(words.at_input[labelled[words.mask]], labelled.sum(1))
        total = F.binary_cross_entropy_with_logits(scores, all_predicates[labelled].float(), reduction="sum")
        if not len(scores):  # DDP waits for every weight's gradient, from a process without such words too
            total = total + 0 * sum(weight.sum() for weight in weights_of(self.finder))
        return total, len(scores)
