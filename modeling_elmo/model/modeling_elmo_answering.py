"""The span of a passage that answers a question, by the reader of Clark and Gardner (2017)."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.modeling_outputs import QuestionAnsweringModelOutput
from transformers.utils import can_return_tuple

from .configuration_elmo import ElmoConfig
from .elmo_ids import IGNORED
from .elmo_layers import BiGru, SequenceDropout, Trilinear, attend, lowest_outside
from .elmo_linear import Linear
from .elmo_packing import in_rows, pad, repeat_rows, unpad
from .elmo_parallel import mean_loss
from .elmo_transfers import to_device
from .modeling_elmo_block import ElmoEmbeddingBlock

NOT_IN_PASSAGE = -1e4  # the logit of every other position


class ElmoForQuestionAnswering(ElmoEmbeddingBlock):
    """A shared biGRU, attention both ways between passage and question, self-attention, and a biGRU for each end.

    Args:
        config: `head_size` and `head_dropout` shape the head.
    """

    def build_head(self, config: ElmoConfig) -> None:
        size, dropout = config.head_size, config.head_dropout
        encoded = 2 * size + self.output_size
        self.encoder = BiGru(self.input_size, size, dropout)
        self.dropout = SequenceDropout(dropout)
        self.similarity = Trilinear(encoded)
        self.after_attention = nn.Sequential(Linear(4 * encoded, 2 * size), nn.ReLU())
        self.self_encoder = BiGru(2 * size, size, dropout)
        self.self_similarity = Trilinear(2 * size)
        self.after_self_attention = nn.Sequential(Linear(6 * size, 2 * size), nn.ReLU())
        self.start_encoder, self.end_encoder = BiGru(2 * size, size, dropout), BiGru(4 * size, size, dropout)
        self.start_scores, self.end_scores = Linear(2 * size, 1, biases=()), Linear(2 * size, 1, biases=())

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        char_ids: Tensor | None = None,
        start_positions: Tensor | None = None,
        end_positions: Tensor | None = None,
        **kwargs: Any,
    ) -> QuestionAnsweringModelOutput:
        """Each row is a pair: the question, then the passage. The logits are (B, T).

        Args:
            start_positions, end_positions: (B,) the answer's first and last word in the row. A position
                outside the passage adds nothing to the loss.
        """
        words = self.embed_words(input_ids, attention_mask, char_ids, **kwargs)
        parts = words.pair("a question and a passage")
        question, passage = (
            torch.cat([self.encoder(unpad(words.at_input, part), lengths), unpad(words.at_output, part)], dim=1)
            for part, lengths in parts
        )
        (_, question_lengths), (in_passage, lengths) = parts
        features = self._read_question(passage, lengths, question, question_lengths)
        features = features + self._read_itself(features, lengths)
        for_start = self.start_encoder(features, lengths)
        for_end = self.end_encoder(torch.cat([for_start, features], dim=1), lengths)

        mask = to_device(pad(in_passage, words.host_mask), features.device)
        start_logits, end_logits = (
            pad(scores[:, 0].float(), mask).masked_fill(~mask, NOT_IN_PASSAGE)
            for scores in (self.start_scores(for_start), self.end_scores(for_end))
        )
        loss = None
        if start_positions is not None and end_positions is not None:
            shares = kwargs.get("loss_shares")
            of_starts = mean_loss(*_total_loss(start_logits, start_positions, mask), "starts", shares)
            loss = of_starts + mean_loss(*_total_loss(end_logits, end_positions, mask), "ends", shares) + self.penalty
        fields: Any = {"loss": loss, "start_logits": start_logits, "end_logits": end_logits}
        return QuestionAnsweringModelOutput(**fields, hidden_states=words.hidden_states)

    def _read_question(self, passage: Tensor, lengths: Tensor, question: Tensor, question_lengths: Tensor) -> Tensor:
        """Each passage word with the question words that it matches, and with the best-matched passage words."""
        passage = self.dropout(passage, lengths)
        rows, mask = in_rows(passage, lengths)
        question, question_mask = in_rows(self.dropout(question, question_lengths), question_lengths)
        scores = self.similarity(rows, question)
        matches = attend(scores, question, question_mask)[mask]
        best = lowest_outside(scores, question_mask[:, None]).amax(2) * question_mask[:, :1]
        summary = repeat_rows(attend(best[:, None], rows, mask)[:, 0], lengths)
        return self.after_attention(torch.cat([passage, matches, passage * matches, passage * summary], dim=1))

    def _read_itself(self, features: Tensor, lengths: Tensor) -> Tensor:
        encoded = self.self_encoder(features, lengths)
        rows, mask = in_rows(encoded, lengths)
        others = mask[:, None] & ~torch.eye(mask.shape[1], dtype=torch.bool, device=mask.device)
        matches = attend(self.self_similarity(rows, rows), rows, others)[mask]
        return self.after_self_attention(torch.cat([encoded, matches, encoded * matches], dim=1))


def _total_loss(logits: Tensor, positions: Tensor, in_passage: Tensor) -> tuple[Tensor, Tensor]:
    """The sum over the rows whose position is in the passage, and their number."""
    positions = positions.long().view(-1)
    counts = ((torch.arange(logits.shape[1], device=logits.device) == positions[:, None]) & in_passage).any(1)
    return F.cross_entropy(logits, positions.masked_fill(~counts, IGNORED), reduction="sum"), counts.sum()
