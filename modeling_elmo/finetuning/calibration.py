"""Temperature scaling (Guo et al. 2017), so that of the predictions with a score of 0.8, eight in ten are right."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, softmax, xlogy

from ..inference.span_scores import SpanScorer
from ..inference.torch_head import TorchHead
from ..model.modeling_elmo_block import ElmoEmbeddingBlock
from ..model.tokenization_elmo import ElmoTokenizer
from ..tasks.classification import Classification
from ..tasks.examples import Labelled, TaggedSentence
from ..tasks.results import MULTI_LABEL, SINGLE_LABEL
from ..text.sentences import words_of
from ..text.tag_schemes import spans_of

_MIN_TEMPERATURE = 0.2
_MAX_TEMPERATURE = 10.0
_MIN_PROBABILITY = 1e-12
_MIN_PREDICTIONS = 20  # fewer say nothing about their scores


def calibrate(model: ElmoEmbeddingBlock, tokenizer: ElmoTokenizer, examples: list[Any]) -> None:
    """Fit the `temperature` of a tagger of entities or a classifier. Its best predictions stay the same."""
    head = TorchHead(model, tokenizer)
    if head.span_scorer:
        model.config.temperature = _temperature_of_tagger(head, examples)
    elif isinstance(head.encoding, Classification) and head.problem_type in (SINGLE_LABEL, MULTI_LABEL):
        inputs = [[words_of(text, tokenizer) for text in texts] for texts, _ in examples]
        model.config.temperature = temperature_of_classifier(
            head.encoding, np.stack(list(head.classify(inputs))), examples
        )


def temperature_of_classifier(task: Classification, logits: np.ndarray, examples: list[Labelled]) -> float:
    is_gold = task.targets(examples)
    if task.problem == MULTI_LABEL:
        return _fit(lambda temperature: expit(logits / temperature).ravel(), is_gold.ravel())
    correct = is_gold[np.arange(len(logits)), logits.argmax(1)]
    return _fit(lambda temperature: softmax(logits / temperature, axis=1).max(1), correct)


def _temperature_of_tagger(head: TorchHead, examples: list[TaggedSentence]) -> float:
    """A type that the examples never mention may just not be marked, so its entities are left out."""
    sentences = [words for words, _ in examples if words]
    (tag_ids, emissions) = head.tag(sentences)
    lengths = np.array(list(map(len, sentences)))

    starts = lengths.cumsum() - lengths
    gold = set()
    for start, tags in zip(starts, (tags for _, tags in examples if tags), strict=True):
        gold |= {(start + first, start + last, label) for label, first, last in spans_of(tags)}
    types = {label for _, _, label in gold}

    def spans_at(temperature: float) -> list[Any]:
        spans = SpanScorer(head.labels, head.transitions, temperature).of_tags(tag_ids, emissions, lengths)
        return [span for span in spans if span.label in types]

    correct = np.array([span[:3] in gold for span in spans_at(1)], bool)
    return _fit(lambda temperature: np.array([span.score for span in spans_at(temperature)]), correct)


def _fit(scores_at: Callable[[float], np.ndarray], correct: np.ndarray) -> float:
    """The targets are smoothed as by Platt (1999), so that a few right predictions don't make the model certain."""
    if len(correct) < _MIN_PREDICTIONS:
        return 1.0
    targets = np.where(correct, 1 - 1 / (correct.sum() + 2), 1 / ((~correct).sum() + 2))

    def log_loss(log_temperature: float) -> float:
        scores = scores_at(np.exp(log_temperature)).astype(float).clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
        return -float(np.mean(xlogy(targets, scores) + xlogy(1 - targets, 1 - scores)))

    bounds = np.log([_MIN_TEMPERATURE, _MAX_TEMPERATURE])
    return round(float(np.exp(minimize_scalar(log_loss, bounds=bounds, options={"xatol": 0.01}).x)), 3)
