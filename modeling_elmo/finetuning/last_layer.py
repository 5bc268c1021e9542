"""Fit a tagger's last layer before the rest is tuned, so that its errors don't distort the trained layers below.

This is linear probing and then fine-tuning (Kumar et al. 2022).
"""

import random
from collections.abc import Collection, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from ..inference.torch_devices import evaluating
from ..model.elmo_ids import IGNORED
from ..model.modeling_elmo_tagging import ElmoForTokenClassification
from ..tasks.collation import collate
from ..tasks.examples import TaggedSentence
from ..tasks.ner import Tagging
from ..text.tag_schemes import is_iob2

_MAX_SENTENCES = 1000
_SENTENCES_AT_ONCE = 100
_PENALTY = 10.0  # on the squared change of the weights, beside a loss that is summed over words
_ITERATIONS = 30
_OWN_SHARE = 0.5  # of a tag's weights, beside those that it shares with others


def fit_last_layer(
    model: ElmoForTokenClassification, task: Tagging, examples: list[TaggedSentence], known_tags: Collection[str]
) -> None:
    """By logistic regression. If any of the types were known to the starting model, it starts from their weights."""
    layer = model.classifier
    features, targets = _features(model, task, random.Random(0).sample(examples, min(len(examples), _MAX_SENTENCES)))
    has_prior = bool(set(known_tags).intersection(task.label_names) - {"O"})
    prior_weight = layer.weight.detach().float() * has_prior
    prior_bias = layer.bias.detach().float() * has_prior
    parts_of_tags = _parts_of(task.label_names).to(features)
    parts = features.new_zeros(parts_of_tags.shape[1], features.shape[1], requires_grad=True)
    bias = prior_bias.clone().requires_grad_()
    optimizer = torch.optim.LBFGS([parts, bias], max_iter=_ITERATIONS, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        logits = F.linear(features, prior_weight + parts_of_tags @ parts, bias)
        total = F.cross_entropy(logits, targets, reduction="sum") + _PENALTY * parts.square().sum()
        mean = total / max(1, len(targets))
        mean.backward()
        return mean

    optimizer.step(loss)
    layer.load_state_dict({"weight": prior_weight + parts_of_tags @ parts.detach(), "bias": bias.detach()})


@torch.no_grad()
def _features(
    model: ElmoForTokenClassification, task: Tagging, examples: list[TaggedSentence]
) -> tuple[Tensor, Tensor]:
    """What the last layer reads of each labelled word, and that word's tag."""
    features: list[Tensor] = []
    targets = []
    rows = task.encode(examples)
    with model.classifier.register_forward_pre_hook(lambda _, inputs: features.append(inputs[0])), evaluating(model):
        for start in range(0, len(rows), _SENTENCES_AT_ONCE):
            some = rows[start : start + _SENTENCES_AT_ONCE]
            model(**{key: value.to(model.device) for key, value in collate(some).items() if key != "labels"})
            targets += [tag for row in some for tag in row["labels"][1:-1]]
    tag_ids = torch.tensor(targets, device=model.device)
    return torch.cat(features).float()[tag_ids != IGNORED], tag_ids[tag_ids != IGNORED]


def _parts_of(tags: Sequence[str]) -> Tensor:
    """(tags, parts). A tag's weights are a sum of its own, its type's, its prefix's and those of any entity.

    So a type with few examples borrows where entities begin and end from all the others.
    """
    own = torch.eye(len(tags))
    if not is_iob2(tags):
        return own
    shared = [{f"type {tag[2:]}", f"prefix {tag[0]}", "entity"} if tag != "O" else {"outside"} for tag in tags]
    names = sorted(set().union(*shared))
    has_part = torch.tensor([[name in parts for name in names] for parts in shared])
    return torch.cat([_OWN_SHARE * own, has_part], dim=1)
