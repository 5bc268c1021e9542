"""A classifier for little data: a linear model on pooled vectors, with its penalty chosen by cross-validation.

With a few hundred examples that beats any deeper head, and a tenth of them would be too few to validate on.
"""

import logging
import re
from collections.abc import Iterator
from copy import copy
from functools import cache
from itertools import cycle, islice
from typing import NamedTuple, cast

import numpy as np
import torch
from scipy.special import log_expit, log_softmax

from ..formats.cells import canonical_label
from ..inference.base_predictor import BasePredictor, HeadBackend
from ..inference.evaluation import evaluate
from ..inference.predictor import Predictor
from ..inference.runner import Runner
from ..model.modeling_elmo_classification import ElmoForSequenceClassification
from ..tasks.classification import Classification, class_weights
from ..tasks.examples import Labelled
from ..tasks.results import MULTI_LABEL, REGRESSION
from .calibration import temperature_of_classifier
from .callbacks import Criterion
from .linear_models import LinearModel, fit_linear
from .preparation import TaskRun
from .training import Fit

logger = logging.getLogger(__name__)

_PENALTIES = (1e4, 3e3, 1e3, 300.0, 100.0, 30.0, 10.0, 1.0)  # on standardised features
_ADJUSTMENTS = (0, 0.1, 0.2, 0.3, 0.4, 0.5, -0.25, -0.5)  # at 0.5 all classes count alike, and -0.5 undoes the weights
_MIN_DEVIATION = 1e-4
_WEIGHT_OF_MAXIMA = 0.5  # beside the means, which vary less by chance


class _Choice(NamedTuple):
    penalty: float
    reads_label_names: bool

    def __str__(self) -> str:
        if self.reads_label_names:
            return f"an L2 penalty of {self.penalty:g}, and to learn from each label's name as one more example"
        return f"an L2 penalty of {self.penalty:g}"


def fit_linear_head(run: TaskRun) -> Fit:
    """Set the weights and the temperature of a pooling head.

    The run's metric chooses how far the logits of imbalanced classes are adjusted (Menon et al. 2021). If it is not the
    task's own, it chooses the penalty too; otherwise the loss does, as that is steadier.
    """
    model = cast("ElmoForSequenceClassification", run.model)
    task = cast("Classification", run.task)
    examples = run.data.train
    folds = run.data.folds
    criterion = Criterion.of(run.training)
    balances_classes = run.config.data.balance_classes
    names = _label_names_as_examples(task, examples)
    pooled = _pooled(model, task, examples + names)
    all_targets = task.targets(examples + names)
    targets = all_targets[: len(examples)]
    weights = class_weights(examples, balances_classes)
    all_weights = np.concatenate([weights, np.ones(len(names))])
    mean = pooled[: len(examples)].mean(0)
    deviation = pooled[: len(examples)].std(0).clip(min=_MIN_DEVIATION)
    deviation[len(deviation) // 2 :] /= _WEIGHT_OF_MAXIMA
    features = (pooled - mean) / deviation

    def fitted(train: list[int], choice: _Choice) -> LinearModel:
        rows = [*train, *range(len(examples), len(features))] if choice.reads_label_names else train
        return fit_linear(task.problem, features[rows], all_targets[rows], choice.penalty, all_weights[rows])

    @cache
    def out_of_fold_logits(choice: _Choice) -> np.ndarray:
        logits = np.zeros(targets.shape, np.float32)
        for train, held_out in folds:
            logits[held_out] = fitted(train, choice)(features[held_out])
        return logits

    def loss(logits: np.ndarray) -> float:
        return float(np.average(_losses(task.problem, logits, targets), weights=weights))

    def objective(logits: np.ndarray) -> float:
        if criterion.metric == "loss":
            return loss(logits)
        score = criterion.score_in(task.score(examples, task.decode(examples, logits)), prefix="")
        return -score if criterion.greater_is_better else score

    has_usual_metric = criterion.metric == task.metric_for(task.label_names, run.config.data)
    judge = loss if has_usual_metric else objective
    choices = [_Choice(penalty, bool(names)) for penalty in _PENALTIES]
    best = min(choices, key=lambda choice: judge(out_of_fold_logits(choice)))
    best = min(best, best._replace(reads_label_names=False), key=lambda choice: judge(out_of_fold_logits(choice)))
    rarity = -np.log(targets.mean(0)) if balances_classes else 0
    adjustments = (rarity * power for power in _ADJUSTMENTS)
    adjustment = min(adjustments, key=lambda each: objective(out_of_fold_logits(best) + each))
    logits = out_of_fold_logits(best) + adjustment
    logger.info(f"Fitted a linear head. Cross-validation in {len(folds)} folds chose {best}.")

    weight, bias = fitted(list(range(len(examples))), best)
    bias = bias + adjustment - weight @ (mean / deviation)
    weight = weight / deviation
    config = model.config
    if task.problem == REGRESSION:
        weight = weight / config.target_deviation
        bias = (bias - config.target_mean) / config.target_deviation
    else:
        config.temperature = temperature_of_classifier(task, logits, examples)
    model.head.get_submodule("classifier").load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
    description = "This is a linear head, fitted to all the training examples"
    if not run.data.valid:
        description += ". Its validation scores are from cross-validation on them"
    out_of_fold = evaluate(_Replay(Predictor(model, task.tokenizer), logits), examples, groups=run.data.groups)
    return Fit("Saved the model", description, out_of_fold=out_of_fold)


def _label_names_as_examples(task: Classification, examples: list[Labelled]) -> list[Labelled]:
    """A name such as card_arrival or cardArrival describes its class as well as an example does."""
    if task.problem == REGRESSION or len(examples[0].texts) > 1:
        return []
    named = []
    for label in map(canonical_label, task.label_names):
        words = re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", label)
        if any(map(str.isalpha, words)):
            named.append(Labelled((" ".join(words).strip(),), (label,) if task.problem == MULTI_LABEL else label))
    return named


def _pooled(model: ElmoForSequenceClassification, task: Classification, examples: list[Labelled]) -> np.ndarray:
    """What the head's linear layer reads."""
    head: torch.nn.Module = model.head
    classifier = head.classifier
    head.classifier = torch.nn.Identity()
    try:
        outputs = np.stack(Runner(model)(task.encode(examples), "logits"))
    finally:
        head.classifier = classifier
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
        self.splitter = predictor.splitter
        self._backend = copy(predictor.backend)
        setattr(self._backend, "classify", lambda inputs: list(islice(rows, len(inputs))))  # noqa: B010

    @property
    def backend(self) -> HeadBackend:
        return self._backend
