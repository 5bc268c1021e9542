"""The tagger and the classifiers on padded batches, from a head's layers and what its embedding block gives."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from ..model.elmo_layers import attend, max_pool, mean_pool
from ..model.modeling_elmo_classification import Alignment, Bcn, Esim, Pooling
from ..model.modeling_elmo_tagging import ElmoForTokenClassification
from .plain_bilm import TensorTuple, rearrange, reverse, run_lstm, scan, word_mask


class Rows(NamedTuple):
    at_input: Tensor  # (B, T, input_size)
    at_output: list[Tensor]  # the second mix, (B, T, 2P), if there is one
    lengths: Tensor  # (B,)

    @property
    def mask(self) -> Tensor:
        return word_mask(self.lengths, self.at_input.shape[1])

    def joined(self, features: Tensor) -> Tensor:
        return torch.cat([features, *self.at_output], dim=2)


def run_bilstm(bilstm: Any, inputs: Tensor, lengths: Tensor) -> Tensor:
    for forward, backward in zip(bilstm.forward_layers, bilstm.backward_layers, strict=True):
        zeros = inputs.new_zeros(forward.cell_size)
        behind = run_lstm(backward, reverse(inputs, lengths), zeros, zeros)
        inputs = torch.cat([run_lstm(forward, inputs, zeros, zeros), reverse(behind, lengths)], dim=2)
    return inputs


def tag(model: ElmoForTokenClassification, rows: Rows, transitions: TensorTuple | None) -> TensorTuple:
    """(B, T) ids, and the (B, T, K) emissions. `transitions` are the CRF's, if there is one."""
    features = rows.at_input if model.bilstm is None else run_bilstm(model.bilstm, rows.at_input, rows.lengths)
    length = features.shape[1]
    features = rows.joined(features)
    before = [F.pad(features, (0, 0, back, 0)).narrow(1, 0, length) for back in range(1, model.config.emission_window)]
    scores = model.classifier(torch.cat([features, *before], dim=2))
    if transitions is None:
        return scores.argmax(2), scores
    return best_path(scores, rows.lengths, *transitions), scores


def best_path(scores: Tensor, lengths: Tensor, start: Tensor, transitions: Tensor, end: Tensor) -> Tensor:
    """Viterbi's algorithm, which breaks ties as `Crf.max_marginals` does."""

    def step_back(state: TensorTuple, own: TensorTuple) -> tuple[TensorTuple, Tensor]:
        from_here = own[0] + state[0]  # the best that each tag of this word can reach by the end
        return ((transitions + from_here[:, None]).amax(2),), from_here

    def step_forward(state: TensorTuple, from_here: TensorTuple) -> tuple[TensorTuple, Tensor]:
        best = (state[0] + from_here[0]).argmax(1)
        return (F.embedding(best, transitions),), best

    count = scores.shape[0]
    _, reach = scan(step_back, (end.expand(count, -1),), (reverse(scores, lengths).transpose(0, 1),))
    reach = reverse(reach.transpose(0, 1), lengths).transpose(0, 1)
    return scan(step_forward, (start.expand(count, -1),), (reach,))[1].transpose(0, 1)


def classify_by_pooling(head: Pooling, rows: Rows) -> Tensor:
    features = rows.joined(rows.at_input)
    return head.classifier(torch.cat([mean_pool(features, rows.mask), max_pool(features, rows.mask)], dim=1))


def classify_by_bcn(head: Bcn, rows: Rows) -> Tensor:
    mask = rows.mask
    encoded = run_bilstm(head.encoder, head.before_encoder(rows.at_input), rows.lengths)
    context = attend(encoded @ encoded.mT, encoded, mask)
    compared = torch.cat([encoded, encoded - context, encoded * context], dim=2)
    features = rows.joined(run_bilstm(head.integrator, compared, rows.lengths))
    attended = attend(head.pooling_scores(features).mT, features, mask)[:, 0]
    pooled = [max_pool(features, mask), -max_pool(-features, mask), mean_pool(features, mask), attended]
    return head.classifier(torch.cat(pooled, dim=1))


def classify_by_esim(head: Esim, rows: Rows) -> Tensor:
    """The rows are a premise and its hypothesis by turns."""
    mask = rows.mask
    partners = _partners(rows)
    encoded = rows.joined(run_bilstm(head.encoder, rows.at_input, rows.lengths))
    other = encoded.index_select(0, partners)
    aligned = attend(encoded @ other.mT, other, mask.index_select(0, partners))
    compared = head.comparison(torch.cat([encoded, aligned, encoded - aligned, encoded * aligned], dim=2))
    composed = run_bilstm(head.composer, compared, rows.lengths)
    pooled = torch.cat([mean_pool(composed, mask), max_pool(composed, mask)], dim=1)
    return head.classifier(pooled.reshape(-1, 2 * pooled.shape[1]))


def classify_by_alignment(head: Alignment, rows: Rows) -> Tensor:
    logits = head.compare(rows.joined(rows.at_input), rows.mask, _partners(rows))
    return logits.reshape(-1, 2, logits.shape[1])[:, 0]


def _partners(rows: Rows) -> Tensor:
    numbers = torch.arange(rows.lengths.shape[0])
    return numbers + 1 - 2 * (numbers % 2)


def end_to_end(rows: Rows, texts: int) -> Rows:
    """Each run of `texts` rows as one row, with the padding moved behind all their words."""
    mask = rows.mask.unflatten(0, (-1, texts)).flatten(1)
    places = torch.arange(mask.shape[1])
    order = torch.where(mask, places, places + mask.shape[1]).argsort(1)
    at_input, *at_output = (
        rearrange(part.unflatten(0, (-1, texts)).flatten(1, 2), order) for part in (rows.at_input, *rows.at_output)
    )
    return Rows(at_input, at_output, mask.sum(1))
