"""Temperature scaling (Guo et al. 2017), so that of the predictions with a score of 0.8, eight in ten are right."""

import logging
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, softmax, xlogy

from ..formats.records import UNLABELLED
from ..inference.span_scores import Span, SpanScorer
from ..inference.torch_head import TorchHead
from ..model.modeling_elmo_block import ElmoEmbeddingBlock
from ..tasks.classification import Classification
from ..tasks.examples import Labelled, TaggedSentence
from ..tasks.results import MULTI_LABEL, REGRESSION
from ..tasks.task import Task
from ..text.sentences import words_of
from ..text.tag_schemes import spans_of

logger = logging.getLogger(__name__)

ScoresAt = Callable[[float], np.ndarray]  # from a temperature

_MIN_TEMPERATURE = 0.2
_MAX_TEMPERATURE = 10.0
_MIN_PROBABILITY = 1e-12
_MIN_PREDICTIONS = 20  # fewer say nothing about their scores


class HeldOut(NamedTuple):
    """A model, with examples that it has not learnt from."""

    model: ElmoEmbeddingBlock
    examples: list


def fit_temperature(task: Task, parts: Sequence[HeldOut]) -> float:
    """For a tagger of entities or a classifier, and else 1. Its best predictions stay the same."""
    heads = [TorchHead(part.model, task.tokenizer) for part in parts]
    if heads[0].span_scorer:
        scorers = [
            _entity_scorer(head, part.examples, task.unscored_types) for head, part in zip(heads, parts, strict=True)
        ]
        correct = np.concatenate([correct for _, correct in scorers])
        return _fit(lambda temperature: np.concatenate([scores_at(temperature) for scores_at, _ in scorers]), correct)
    if not isinstance(task, Classification) or task.problem == REGRESSION:
        return 1.0
    logits: list[np.ndarray] = []
    for head, part in zip(heads, parts, strict=True):
        logits += head.classify([[words_of(text, task.tokenizer) for text in texts] for texts, _ in part.examples])
    return temperature_of_classifier(task, np.stack(logits), [example for part in parts for example in part.examples])


def temperature_of_classifier(task: Classification, logits: np.ndarray, examples: list[Labelled]) -> float:
    is_gold = task.targets(examples)
    if task.problem == MULTI_LABEL:
        return _fit(lambda temperature: expit(logits / temperature).ravel(), is_gold.ravel())
    correct = is_gold[np.arange(len(logits)), logits.argmax(1)]
    return _fit(lambda temperature: softmax(logits / temperature, axis=1).max(1), correct)


def _entity_scorer(
    head: TorchHead, examples: list[TaggedSentence], unscored_types: Collection[str]
) -> tuple[ScoresAt, np.ndarray]:
    """The scores of the predicted entities, and whether each is correct."""
    examples = [example for example in examples if example.words]
    tag_ids, emissions = head.tag([words for words, _ in examples])
    lengths = np.array([len(words) for words, _ in examples])
    is_labelled = np.array([tag != UNLABELLED for _, tags in examples for tag in tags])
    gold = set()
    for start, (_, tags) in zip(lengths.cumsum() - lengths, examples, strict=True):
        gold |= {(start + first, start + last, label) for label, first, last in spans_of(tags)}

    def spans_at(temperature: float) -> list[Span]:
        spans = SpanScorer(head.labels, head.transitions, temperature).of_tags(tag_ids, emissions, lengths)
        return [
            span for span in spans if span.label not in unscored_types and is_labelled[span.first : span.last + 1].any()
        ]

    correct = np.array([span[:3] in gold for span in spans_at(1)], bool)
    return lambda temperature: np.array([span.score for span in spans_at(temperature)]), correct


def _fit(scores_at: ScoresAt, correct: np.ndarray) -> float:
    """The targets are smoothed as by Platt (1999), so that a few right predictions don't make the model certain."""
    if len(correct) < _MIN_PREDICTIONS:
        logger.warning(
            f"The model's scores are not calibrated: that needs {_MIN_PREDICTIONS} validation predictions, and there "
            f"are {len(correct)}. Don't read them as probabilities."
        )
        return 1.0
    targets = np.where(correct, 1 - 1 / (correct.sum() + 2), 1 / ((~correct).sum() + 2))

    def log_loss(log_temperature: float) -> float:
        scores = scores_at(np.exp(log_temperature)).astype(float).clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
        return -float(np.mean(xlogy(targets, scores) + xlogy(1 - targets, 1 - scores)))

    bounds = np.log([_MIN_TEMPERATURE, _MAX_TEMPERATURE])
    return round(float(np.exp(minimize_scalar(log_loss, bounds=bounds, options={"xatol": 0.01}).x)), 3)
