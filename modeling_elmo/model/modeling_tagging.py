"""A tag for each word: named entities, parts of speech and the like."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers.modeling_outputs import TokenClassifierOutput
from transformers.utils import can_return_tuple

from .characters import SENTENCE_END, SENTENCE_START
from .configuration_elmo import ElmoConfig
from .crf import Crf
from .linear import Linear
from .modeling_bilm import IGNORED, ElmoModel, ElmoPreTrainedModel
from .packing import pad
from .scalar_mix import ScalarMix
from .task_rnn import BiLstm
from .tokenization_elmo import BOS_ID, EOS_ID


class ElmoForTokenClassification(ElmoPreTrainedModel):
    """A mix of the biLM's layers, then an optional biLSTM, a linear layer and an optional CRF."""

    def __init__(self, config: ElmoConfig) -> None:
        super().__init__(config)
        self.elmo = ElmoModel(config)
        self.mix = ScalarMix(
            config.num_hidden_layers + 1, layer_norm=config.mix_layer_norm, dropout=config.mix_dropout, l2=config.mix_l2
        )
        self.bilstm, size = None, config.hidden_size
        if config.tagger == "bilstm":
            self.bilstm = BiLstm(size, config.tagger_hidden_size, config.tagger_num_layers, config.tagger_dropout)
            size = 2 * config.tagger_hidden_size
        tags = [tag for _, tag in sorted((int(i), tag) for i, tag in (config.id2label or {}).items())]
        self.classifier = Linear(size, len(tags), gain=0.1)
        self.crf = Crf(tags) if config.use_crf else None
        self.post_init()
        self.freeze_bilm(config.freeze_bilm)

    def _finish_loading(self) -> None:
        super()._finish_loading()
        if self.config.freeze_bilm and not self._hf_peft_config_loaded:
            self.freeze_bilm()  # loading makes new parameters, which all want gradients

    def freeze_bilm(self, frozen: bool = True) -> None:
        """Stop the biLM's weights from training or, with False, let them. The choice is saved with the model."""
        self.config.freeze_bilm = frozen
        self.elmo.requires_grad_(not frozen)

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
            labels: (B, T) tag ids, with -100 for none. The loss is a mean over words, plus the mix's penalty.
        """
        encoded = self.elmo._encode(input_ids, attention_mask, char_ids)
        is_word = encoded.mask & ~_is_boundary(input_ids, char_ids)
        lengths = is_word.sum(1)

        features = self.mix(encoded.layers)[is_word[encoded.mask]]
        if self.bilstm is not None:
            features = self.bilstm(features, lengths)
        scores = self.classifier(features).float()  # (words, K)

        tags = None if labels is None else labels[is_word].long()
        loss = None
        if self.crf is None or not len(scores):
            if tags is not None:
                loss = F.cross_entropy(scores, tags, ignore_index=IGNORED, reduction="sum")
        else:
            rows = torch.arange(int(lengths.max()), device=lengths.device) < lengths[:, None]
            in_rows = pad(scores, rows)
            if tags is not None:
                loss = self.crf(in_rows, rows, pad(tags, rows)).sum()
            scores = self.crf.max_marginals(in_rows, rows)[rows]
        if loss is not None and tags is not None:
            loss = loss / (tags != IGNORED).sum().clamp(min=1) + self.mix.penalty

        fields: Any = {"loss": loss, "logits": pad(scores, is_word)}
        return TokenClassifierOutput(**fields, hidden_states=self._padded(encoded, output_hidden_states))


def _is_boundary(input_ids: Tensor | None, char_ids: Tensor | None) -> Tensor:
    if char_ids is not None:
        return (char_ids[:, :, 1] == SENTENCE_START) | (char_ids[:, :, 1] == SENTENCE_END)
    assert input_ids is not None
    return (input_ids == BOS_ID) | (input_ids == EOS_ID)
