"""A tag for each word: the tagger, and the semantic role labeller of He et al. (2017)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.modeling_outputs import TokenClassifierOutput
from transformers.utils import ModelOutput, can_return_tuple

from .configuration_elmo import ElmoConfig
from .elmo_crf import NEARLY_NEVER, Crf
from .elmo_ids import IGNORED, UNKNOWN_TAG
from .elmo_layers import AlternatingHighwayLstm, BiLstm
from .elmo_linear import Linear
from .elmo_packing import mask_for, pad, unpad
from .elmo_parallel import mean_loss, weights_of
from .elmo_transfers import to_device, to_host
from .elmo_transitions import FORBIDDEN
from .modeling_elmo_block import ElmoEmbeddingBlock, Words

_NEW_TAG_BIAS = -1.0
_FLAG_SIZE, _FINDER_SIZE = 100, 64


def _decoded(crf: Crf, scores: Tensor, lengths: Tensor) -> Tensor:
    mask = mask_for(lengths)
    return unpad(crf.max_marginals(pad(scores, mask), mask), mask)


def _windows(features: Tensor, mask: Tensor, size: int) -> Tensor:
    """(N, size · D): each word's features, and then those of the words before it in its row, or zeros.

    With the word before, IOB2 emissions can score the end of an entity, which otherwise takes BIOES.
    """
    places = to_device(mask.cumsum(1)[mask][:, None], features.device)
    return torch.cat([features, *(features.roll(back, 0) * (places > back) for back in range(1, size))], dim=1)


@dataclass
class ElmoTaggerOutput(TokenClassifierOutput):
    """
    Attributes:
        emissions: (B, T, K), each word's own scores, before any CRF. Only with `output_emissions=True`.
    """

    emissions: Tensor | None = None


class ElmoForTokenClassification(ElmoEmbeddingBlock):
    """An optional biLSTM, a linear layer and an optional CRF. With both, it is the paper's tagger.

    Args:
        config: With the tags in `id2label`. `tagger`, `emission_window`, `use_crf` and the `head_` settings shape it.
    """

    gives_gain = True

    def build_head(self, config: ElmoConfig) -> None:
        self.bilstm, size = None, self.input_size
        if config.tagger == "bilstm":
            self.bilstm = BiLstm(size, config.head_size, config.head_layers, config.head_dropout)
            size = 2 * config.head_size
        self.classifier = Linear(config.emission_window * (size + self.output_size), len(config.label_names), scale=0.1)
        self.crf = Crf(config.label_names) if config.use_crf else None

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        char_ids: Tensor | None = None,
        labels: Tensor | None = None,
        output_hidden_states: bool | None = None,
        output_emissions: bool = False,
        **kwargs: Any,
    ) -> ElmoTaggerOutput:
        """`logits` is (B, T, K), zero at padding, `<S>` and `</S>`. With a CRF, its argmax is the best legal sequence.

        A training step, which is a call with labels in training mode, skips that decoding and gives the emissions.

        Args:
            labels: (B, T) tag ids, with -100 for none; or (B, T, K) probabilities, as from a teacher, with -1 for a
                tag that it takes for O. The loss is a mean over words, plus the mixes' penalty.
        """
        if labels is None or labels.dim() == 2:
            input_ids, attention_mask, char_ids, labels = to_host(input_ids, attention_mask, char_ids, labels)
        words = self.embed_words(
            input_ids, attention_mask, char_ids, output_hidden_states=output_hidden_states, **kwargs
        )
        features = words.at_input if self.bilstm is None else self.bilstm(words.at_input, words.lengths)
        features = _windows(torch.cat([features, words.at_output], dim=1), words.host_mask, self.config.emission_window)
        scores = self.classifier(features).float()  # (N, K)

        emissions = pad(scores, words.host_mask) if output_emissions else None
        loss = None
        if labels is not None:
            total, count = self._summed_loss(scores, unpad(labels, words.host_mask), words.lengths)
            loss = mean_loss(total, count, "tags", kwargs.get("loss_shares")) + self.penalty
        if self.crf is not None and not (self.training and labels is not None):
            scores = _decoded(self.crf, scores, words.lengths)

        fields: Any = {"loss": loss, "logits": pad(scores, words.host_mask), "hidden_states": words.hidden_states}
        return ElmoTaggerOutput(**fields, emissions=emissions)

    @torch.no_grad()
    def set_tags(self, tags: Sequence[str]) -> None:
        """Keep what it has learnt of the tags that stay. A new one starts out unlikely."""
        old, weight, bias = self.config.label_names, self.classifier.weight, self.classifier.bias
        sources = torch.tensor([old.index(tag) if tag in old else len(old) + 1 for tag in tags])
        self.config.id2label, self.config.label2id = dict(enumerate(tags)), {tag: i for i, tag in enumerate(tags)}
        self.classifier = Linear(weight.shape[1], len(tags)).to(weight)
        self.classifier.weight.copy_(F.pad(weight, (0, 0, 0, 2))[sources])
        self.classifier.bias.copy_(F.pad(bias, (0, 2), value=_NEW_TAG_BIAS)[sources])
        if self.crf is not None and self.crf.transitions is not None:
            with_edge = F.pad(sources, (0, 1), value=len(old))
            transitions = F.pad(self.crf.transitions, (0, 1, 0, 1))[with_edge][:, with_edge]
            self.crf = Crf(tags).to(weight)
            self.crf.load_state_dict({"transitions": transitions})

    def _summed_loss(self, scores: Tensor, labels: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor | int]:
        """From (N, K) scores, and (N,) tags or (N, K) probabilities. Also gives how many words have a label."""
        mask = mask_for(lengths)
        if labels.dim() == 1:
            tags = labels.long()
            count = (tags != IGNORED).sum()
            if self.crf is None:
                return F.cross_entropy(scores, to_device(tags, scores.device), reduction="sum"), count
            return self.crf(pad(scores, mask), mask, pad(tags, mask)).sum(), count

        labels = to_device(labels, scores.device)
        scores = self._merged_into_outside(scores, labels == UNKNOWN_TAG)
        probabilities = labels.float().clamp(min=0)
        if self.crf is None:
            return F.cross_entropy(scores, probabilities, reduction="sum"), len(labels)
        return self.crf.cross_entropy(pad(scores, mask), mask, pad(probabilities, mask)), len(labels)

    def _merged_into_outside(self, scores: Tensor, is_unknown: Tensor) -> Tensor:
        is_outside = to_device(np.array(self.config.label_names) == "O", scores.device)
        merged = scores.masked_fill(~(is_unknown | is_outside), FORBIDDEN).logsumexp(1, keepdim=True)
        return torch.where(is_outside, merged, scores.masked_fill(is_unknown, NEARLY_NEVER))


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
        self.classifier = Linear(config.head_size + self.output_size, len(config.label_names), scale=0.1)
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
        input_ids, attention_mask, char_ids, all_predicates = to_host(
            input_ids, attention_mask, char_ids, all_predicates
        )
        words = self.embed_words(input_ids, attention_mask, char_ids, **kwargs)
        if predicate_mask is None:
            if labels is not None:
                raise ValueError("labels are the roles of one predicate. Mark it in predicate_mask.")
            found = pad(self._find(words.at_input, words.lengths), words.host_mask)
            return ElmoRolesOutput(predicate_logits=found, hidden_states=words.hidden_states)

        flags = self.flag(unpad(predicate_mask, words.host_mask).eq(1).long())
        features = self.lstms(torch.cat([words.at_input, flags], dim=1), words.lengths)
        scores = self.classifier(torch.cat([features, words.at_output], dim=1)).float()
        loss = None
        if labels is not None:
            tags = unpad(labels, words.host_mask).long()
            shares = kwargs.get("loss_shares")
            total = F.cross_entropy(scores, tags, reduction="sum")
            loss = mean_loss(total, (tags != IGNORED).sum(), "tags", shares) + self.penalty
            if all_predicates is not None:
                loss = loss + mean_loss(*self._finder_loss(words, all_predicates), "predicates", shares)
        if not self.training:  # training has no use for the decoder's time
            scores = _decoded(self.decoder, scores, words.lengths)
        return ElmoRolesOutput(loss=loss, logits=pad(scores, words.host_mask), hidden_states=words.hidden_states)

    def _find(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """No gradient goes back to the inputs, so the finder leaves the paper's model as it is."""
        return self.finder_scores(self.finder(inputs.detach(), lengths))[:, 0].float()

    def _finder_loss(self, words: Words, all_predicates: Tensor) -> tuple[Tensor, int]:
        """The sum over the labelled words, and their number."""
        labelled = words.host_mask & (all_predicates != IGNORED)
        scores = self._find(unpad(words.at_input, labelled[words.host_mask]), labelled.sum(1))
        targets = to_device(all_predicates[labelled].float(), scores.device)
        total = F.binary_cross_entropy_with_logits(scores, targets, reduction="sum")
        if not len(scores):  # DDP waits for every weight's gradient, from a process without such words too
            total = total + 0 * sum(weight.sum() for weight in weights_of(self.finder))
        return total, len(scores)
