"""A classifier for little data: a linear model on pooled vectors, with its penalty chosen by cross-validation.

With a few hundred examples that beats any deeper head, and a tenth of them would be too few to validate on.
"""

import logging
from collections.abc import Iterator
from copy import copy
from itertools import cycle, islice
from typing import Any

import numpy as np
import torch
from scipy.special import log_expit, log_softmax

from ..formats.records import Labelled
from ..inference.base_predictor import BasePredictor, HeadBackend
from ..inference.evaluation import Evaluation, evaluate
from ..inference.predictor import Predictor
from ..inference.runner import Runner
from ..tasks.classification import Classification
from ..tasks.results import MULTI_LABEL, REGRESSION
from .calibration import temperature_of_classifier
from .hold_out import Folds
from .linear_models import fit_linear
from .schedule import Criterion

logger = logging.getLogger(__name__)

_PENALTIES = (1e4, 3e3, 1e3, 300.0, 100.0, 30.0, 10.0, 1.0)  # on standardised features
_ADJUSTMENTS = (0, 0.1, 0.2, 0.3, 0.4, 0.5, -0.25, -0.5)  # at 0.5 all classes count alike, and -0.5 undoes the weights
_MIN_DEVIATION = 1e-4


def fit_linear_head(
    model: Any, task: Classification, examples: list[Labelled], folds: Folds, criterion: Criterion, is_chosen: bool
) -> Evaluation:
    """Set the weights and the temperature of a pooling head. Gives the scores of the out-of-fold predictions.

    Args:
        criterion: Chooses how far the logits of skewed classes are adjusted (Menon et al. 2021).
        is_chosen: Whether it is the user's own. Only then does it choose the penalty too, as the loss is steadier.
    """
    pooled, targets, weights = _pooled(model, task, examples), task.targets(examples), task.class_weights(examples)
    mean, deviation = pooled.mean(0), pooled.std(0).clip(min=_MIN_DEVIATION)
    features = (pooled - mean) / deviation

    def out_of_fold_logits(penalty: float) -> np.ndarray:
        logits = np.zeros(targets.shape, np.float32)
        for train, held in folds:
            fitted = fit_linear(task.problem, features[train], targets[train], penalty, weights[train])
            logits[held] = fitted(features[held])
        return logits

    def loss(logits: np.ndarray) -> float:
        return float(np.average(_losses(task.problem, logits, targets), weights=weights))

    def objective(logits: np.ndarray) -> float:
        if criterion.metric == "loss":
            return loss(logits)
        score = criterion.score_in(task.score(examples, task.decode(examples, logits)), prefix="")
        return -score if criterion.greater_is_better else score

    by_penalty = {penalty: out_of_fold_logits(penalty) for penalty in _PENALTIES}
    penalty = min(by_penalty, key=lambda each: (objective if is_chosen else loss)(by_penalty[each]))
    rarity = -np.log(targets.mean(0)) if task.is_skewed else 0
    adjustment = min((rarity * power for power in _ADJUSTMENTS), key=lambda each: objective(by_penalty[penalty] + each))
    logits = by_penalty[penalty] + adjustment
    logger.info(f"Fitted a linear head. Cross-validation in {len(folds)} folds chose an L2 penalty of {penalty:g}.")

    weight, bias = fit_linear(task.problem, features, targets, penalty, weights)
    weight, bias, config = weight / deviation, bias + adjustment - weight @ (mean / deviation), model.config
    if task.problem == REGRESSION:
        weight, bias = weight / config.target_deviation, (bias - config.target_mean) / config.target_deviation
    else:
        config.temperature = temperature_of_classifier(task, logits, examples)
    model.head.classifier.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
    return evaluate(_Replay(Predictor(model, task.tokenizer), logits), examples)


def _pooled(model: Any, task: Classification, examples: list[Labelled]) -> np.ndarray:
    """What the head's linear layer reads."""
    classifier, model.head.classifier = model.head.classifier, torch.nn.Identity()
    try:
        outputs = np.stack(Runner(model)(task.encode(examples), "logits"))
    finally:
        model.head.classifier = classifier
    return (outputs - model.config.target_mean) / model.config.target_deviation  # which a regression has applied


def _losses(problem: str, logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    if problem == REGRESSION:
        return np.square(logits - targets).sum(1)
    if problem == MULTI_LABEL:
        return -log_expit(np.where(targets, logits, -logits)).sum(1)
    return -(log_softmax(logits, axis=1) * targets).sum(1)


class _Replay(BasePredictor):
    """Answers each pass over the examples from these logits, so that they are scored as a model's would be."""

    def __init__(self, predictor: Predictor, logits: np.ndarray) -> None:
        rows: Iterator[np.ndarray] = cycle(logits)
        self.splitter, self._backend = predictor.splitter, copy(predictor.backend)
        setattr(self._backend, "classify", lambda inputs: list(islice(rows, len(inputs))))  # noqa: B010

    @property
    def backend(self) -> HeadBackend:
        return self._backend
