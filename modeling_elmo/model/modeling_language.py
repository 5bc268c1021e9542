"""The biLM with its softmax."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint
from transformers.utils import ModelOutput, can_return_tuple

from .configuration_elmo import ElmoConfig
from .linear import Linear, is_bare, linear
from .loss_shares import mean_loss
from .model_inputs import checked_mask, known_ids
from .modeling_bilm import IGNORED, ElmoModel, ElmoPreTrainedModel, wants_hidden_states
from .packing import pad

_PIECE_ROWS, _PIECE_WORDS = 512, 4096  # the logits that exist at any one time


@dataclass
class ElmoLanguageModelOutput(ModelOutput):
    """In each (B, T, 2, ...) field, position t is about the word at t: first as the forward model
    predicts it from the words before, then as the backward model does from the words after.

    Attributes:
        loss: The sum of the two directions' mean negative log-likelihoods.
        log_probs: (B, T, 2), of the labels; zero where nothing is predicted.
        logits: (B, T, 2, V). Only without labels, since they are large.
    """

    loss: Tensor | None = None
    log_probs: Tensor | None = None
    logits: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None


class ElmoForLanguageModeling(ElmoPreTrainedModel):
    """Predicts each word from both sides, with one softmax for the two directions.

    Args:
        config: The biLM's settings.

    Raises:
        ValueError: If its `vocab_size` is 0, as after converting weights that came without a softmax.
    """

    def __init__(self, config: ElmoConfig) -> None:
        super().__init__(config)
        if not config.vocab_size:
            raise ValueError(
                "This model has no softmax (its vocab_size is 0), so it can embed text but not predict words. "
                "AllenAI's weight files come without one."
            )
        self.elmo = ElmoModel(config)
        self.softmax = Linear(config.projection_size, config.vocab_size)
        self.post_init()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        char_ids: Tensor | None = None,
        labels: Tensor | None = None,
        output_hidden_states: bool | None = None,
        **kwargs: Any,
    ) -> ElmoLanguageModelOutput:
        """Gives an `ElmoLanguageModelOutput`.

        Args:
            labels: (B, T), usually `input_ids` itself: they are shifted here. -100 leaves a word out.
        """
        dropout = self.config.lm_dropout if self.training else 0.0
        mask = checked_mask(self.config, input_ids, attention_mask, char_ids)
        all_layers = wants_hidden_states(self.config, output_hidden_states)
        output = self.elmo(
            input_ids, mask, char_ids, dropout=dropout, output_hidden_states=all_layers, return_dict=True
        )
        hidden_states = output.hidden_states

        forward, backward = F.dropout(output.last_hidden_state[mask], dropout).chunk(2, dim=1)
        contexts = torch.stack([forward.roll(1, 0), backward.roll(-1, 0)], dim=1)  # (N, 2, P)
        place = mask.cumsum(1)
        has_context = torch.stack([place > 1, place < place[:, -1:]], dim=2)[mask]  # (N, 2)
        if labels is None:
            logits = self.softmax(contexts.flatten(0, 1)).unflatten(0, (-1, 2)) * has_context[:, :, None]
            return ElmoLanguageModelOutput(logits=pad(logits, mask), hidden_states=hidden_states)

        targets = known_ids(self.config, labels[mask])[:, None].expand(-1, 2)
        scored = has_context & (targets != IGNORED)
        log_probs = pad(self._log_probs(contexts[scored], targets[scored]), scored)
        terms = zip(-log_probs.sum(0), scored.sum(0), ("forward", "backward"), strict=True)
        loss = torch.stack([mean_loss(*term, kwargs.get("loss_shares")) for term in terms]).sum()
        return ElmoLanguageModelOutput(loss=loss, log_probs=pad(log_probs, mask), hidden_states=hidden_states)

    def _log_probs(self, contexts: Tensor, targets: Tensor) -> Tensor:
        """The full softmax at (N,) targets from (N, P) contexts, in memory that is bounded for any vocabulary."""
        if not is_bare(self.softmax):  # pruned, hooked or adapted: it must be called, and so gives all its logits
            return -F.cross_entropy(self.softmax(contexts).float(), targets, reduction="none")
        weight, bias = self.softmax.weight, self.softmax.bias
        total = _log_total if not torch.is_grad_enabled() else partial(checkpoint, _log_total, use_reentrant=False)
        words = list(zip(weight.split(_PIECE_WORDS), bias.split(_PIECE_WORDS), strict=True))
        totals = [
            torch.stack([total(rows, *piece) for piece in words]).logsumexp(0) for rows in contexts.split(_PIECE_ROWS)
        ]
        return (contexts.float() * weight[targets]).sum(1) + bias[targets] - torch.cat(totals)


def _log_total(contexts: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    # Any word's logit minus its log-probability. The fused log_softmax is several times faster than logsumexp.
    logits = linear(contexts, weight, bias).float()
    return logits[:, 0] - logits.log_softmax(1)[:, 0]
