"""A tag for each word: the CRF, the tagger, and the semantic role labeller of He et al. (2017)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import initialization as init
from transformers.modeling_outputs import TokenClassifierOutput
from transformers.utils import ModelOutput, can_return_tuple

from .configuration_elmo import ElmoConfig
from .elmo_ids import IGNORED, UNKNOWN_TAG
from .elmo_layers import AlternatingHighwayLstm, BiLstm
from .elmo_linear import Linear, kernel_for
from .elmo_parallel import mean_loss, weights_of
from .elmo_recurrence import in_rows, pad
from .elmo_transitions import FORBIDDEN, MARGIN, allowed_transitions
from .modeling_elmo_block import ElmoEmbeddingBlock, Words

_NEARLY_NEVER = -50.0  # a log-probability that leaves some legal sequence possible, and sums of it precise

_NEW_TAG_BIAS = -1.0
_FLAG_SIZE, _FINDER_SIZE = 100, 64


def _split_transitions(scores: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return scores[-1, :-1], scores[:-1, :-1], scores[:-1, -1]


def _log_partition(scores: Tensor, mask: Tensor, all_transitions: Tensor) -> Tensor:
    """(B,) the log of the summed weights of all tag sequences, by the forward algorithm."""
    kernel = kernel_for(scores, all_transitions)
    if kernel and (totals := kernel.log_partition(scores, mask, all_transitions)) is not None:
        return totals
    start, transitions, end = _split_transitions(all_transitions)
    first, *rest = scores.unbind(1)
    total = start + first
    for t, step in enumerate(rest, 1):
        total = torch.where(mask[:, t, None], (total[:, :, None] + transitions).logsumexp(1) + step, total)
    return (total + end).logsumexp(1) * mask[:, 0]


def _windows(features: Tensor, mask: Tensor, size: int) -> Tensor:
    """(N, size · D): each word's features, and then those of the words before it in its row, or zeros.

    With the word before, IOB2 emissions can score the end of an entity, which otherwise takes BIOES.
    """
    places = mask.cumsum(1)[mask][:, None]
    return torch.cat([features, *(features.roll(back, 0) * (places > back) for back in range(1, size))], dim=1)


class Crf(nn.Module):
    """A linear-chain CRF that knows which tags may follow which.

    Scores are (B, T, K), with each sentence's words at the start of its row, as the (B, T) mask says.

    Unless it is `learned`, every legal transition scores zero, and it is only a constrained decoder.
    """

    def __init__(self, tags: Sequence[str], *, learned: bool = True) -> None:
        super().__init__()
        self.tags, self.legal = list(tags), np.array(allowed_transitions(tags))
        self.transitions = nn.Parameter(torch.zeros(len(tags) + 1, len(tags) + 1)) if learned else None

    def reset_parameters(self) -> None:
        if self.transitions is not None:
            init.zeros_(self.transitions)

    def transition_parts(self, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
        """The scores of starting with a tag, of going from one to the next, and of ending with one."""
        return _split_transitions(self.transition_scores(device))

    def transition_scores(self, device: torch.device) -> Tensor:
        """(K + 1, K + 1), from each tag to each. The last row and column stand for the sentence's edge."""
        legal = torch.tensor(self.legal, device=device)
        return torch.where(legal, 0.0 if self.transitions is None else self.transitions.float(), FORBIDDEN)

    def forward(self, scores: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
        """(B,) negative log-likelihoods. A word labelled -100 may have any tag."""
        tags = torch.arange(len(self.tags), device=labels.device)
        agrees = (labels[:, :, None] == tags) | (labels == IGNORED)[:, :, None]
        transitions = self.transition_scores(scores.device)
        both = torch.cat([scores.float(), scores.float().masked_fill(~agrees, FORBIDDEN)])
        of_all, of_labels = _log_partition(both, mask.repeat(2, 1), transitions).chunk(2)
        if (of_labels < FORBIDDEN / 2).any():
            self._check_labels(labels, agrees, mask)
        return of_all - of_labels

    def cross_entropy(self, scores: Tensor, mask: Tensor, probabilities: Tensor) -> Tensor:
        """The summed loss against a teacher who gives (B, T, K) probabilities, and so one for each legal sequence.

        It is the log of the total weight, less the score that the teacher's sequences have on average.
        """
        scores, transitions = scores.float(), self.transition_scores(scores.device)
        with torch.inference_mode(False), torch.enable_grad():
            is_legal = torch.tensor(self.legal, device=scores.device)
            of_teacher = [probabilities.float().log().clamp(min=_NEARLY_NEVER), torch.where(is_legal, 0.0, FORBIDDEN)]
            of_tags, of_transitions = (part.detach().requires_grad_() for part in of_teacher)
            total = _log_partition(of_tags, mask, of_transitions).sum()
            tag_counts, transition_counts = torch.autograd.grad(
                total, [of_tags, of_transitions]
            )  # the expected uses of each
        expected_score = (tag_counts * scores).sum() + (transition_counts * transitions * is_legal).sum()
        return _log_partition(scores, mask, transitions).sum() - expected_score

    def _check_labels(self, labels: Tensor, agrees: Tensor, mask: Tensor) -> None:
        """Score the labels with nothing learned, since the scores of a run that diverges can be as low as any."""
        legal = torch.where(torch.tensor(self.legal, device=labels.device), 0.0, FORBIDDEN)
        totals = _log_partition(torch.where(agrees, 0.0, FORBIDDEN), mask, legal)
        if (impossible := totals < FORBIDDEN / 2).any():
            row = int(impossible.nonzero()[0])
            names = [self.tags[i] if 0 <= i < len(self.tags) else str(i) for i in labels[row][mask[row]].tolist()]
            raise ValueError(
                f"The CRF allows no such tag sequence: {' '.join(names)}. Labels must be IOB2 or BIOES, "
                "where I-X only follows B-X or I-X. Convert IOB1 first, or set use_crf=False."
            )

    @torch.no_grad()
    def max_marginals(self, scores: Tensor, mask: Tensor) -> Tensor:
        """For each word and tag, the best sequence through it, less the best of all. The argmax is Viterbi's path."""
        scores, all_transitions = scores.float(), self.transition_scores(scores.device)
        if kernel := kernel_for(scores, all_transitions):
            return kernel.max_marginals(scores, mask.sum(1), all_transitions, MARGIN)

        start, transitions, end = _split_transitions(all_transitions)
        steps = scores.unbind(1)
        after = [end.expand_as(steps[0])]
        for t in range(len(steps) - 1, 0, -1):
            after.append(torch.where(mask[:, t, None], (transitions + (steps[t] + after[-1])[:, None]).amax(2), end))

        before, entering, marginals, path = start, start, [], []
        for step, rest in zip(steps, reversed(after), strict=True):
            marginals.append(before + step + rest)
            path.append((entering + step + rest).argmax(1))
            before, entering = ((before + step)[:, :, None] + transitions).amax(1), transitions[path[-1]]

        # Tied sequences, picked word by word, could make an illegal one. So one path is kept strictly ahead.
        best = torch.stack(marginals, dim=1)
        behind = (best - best.amax(2, keepdim=True)).clamp(max=-MARGIN)
        return behind.scatter(2, torch.stack(path, dim=1)[:, :, None], 0.0)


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
        words = self.embed_words(
            input_ids, attention_mask, char_ids, output_hidden_states=output_hidden_states, **kwargs
        )
        features = words.at_input if self.bilstm is None else self.bilstm(words.at_input, words.lengths)
        features = _windows(torch.cat([features, words.at_output], dim=1), words.mask, self.config.emission_window)
        scores = self.classifier(features).float()  # (N, K)

        loss, emissions = None, pad(scores, words.mask) if output_emissions else None
        if labels is not None:
            total, count = self._summed_loss(scores, labels[words.mask], words.lengths)
            loss = mean_loss(total, count, "tags", kwargs.get("loss_shares")) + self.penalty
        if self.crf is not None and not (self.training and labels is not None):
            rows, mask = in_rows(scores, words.lengths)
            scores = self.crf.max_marginals(rows, mask)[mask]

        fields: Any = {"loss": loss, "logits": pad(scores, words.mask), "hidden_states": words.hidden_states}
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
        is_soft = labels.dim() == 2
        labels, count = (labels.float(), len(labels)) if is_soft else (labels.long(), (labels != IGNORED).sum())
        if is_soft and (is_unknown := labels == UNKNOWN_TAG).any():
            scores, labels = self._merged_into_outside(scores, is_unknown), labels.clamp(min=0)
        if self.crf is None:
            return F.cross_entropy(scores, labels, ignore_index=IGNORED, reduction="sum"), count
        rows, mask = in_rows(scores, lengths)
        loss_of = self.crf.cross_entropy if is_soft else self.crf
        return loss_of(rows, mask, pad(labels, mask)).sum(), count

    def _merged_into_outside(self, scores: Tensor, is_unknown: Tensor) -> Tensor:
        is_outside = torch.tensor([tag == "O" for tag in self.config.label_names], device=scores.device)
        merged = scores.masked_fill(~(is_unknown | is_outside), FORBIDDEN).logsumexp(1, keepdim=True)
        return torch.where(is_outside, merged, scores.masked_fill(is_unknown, _NEARLY_NEVER))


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
