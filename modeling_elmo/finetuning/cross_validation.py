"""Scores for a file that is too small to spare a validation set. The model itself learns from every example."""

import logging
from collections.abc import Iterable, Iterator
from copy import copy, deepcopy
from dataclasses import replace
from itertools import islice

from torch import Tensor
from transformers import PrinterCallback, set_seed

from ..inference.base_predictor import BasePredictor, HeadBackend, Result
from ..inference.evaluation import Evaluation, evaluate, shown_score
from ..inference.inputs import Input
from ..inference.predictor import Predictor
from ..model.modeling_elmo_block import ElmoEmbeddingBlock
from ..tasks.task import Task
from .calibration import HeldOut, fit_temperature
from .callbacks import Criterion
from .preparation import TaskRun, default_trainer, initialize_head, total_updates, training_rows
from .splits import Split

logger = logging.getLogger(__name__)

Weights = dict[str, Tensor]


def trainable_weights(model: ElmoEmbeddingBlock) -> Weights:
    return {name: weight.detach().clone() for name, weight in model.named_parameters() if weight.requires_grad}


def cross_validate(run: TaskRun, starting_weights: Weights) -> list[HeldOut]:
    """For each fold, a model that was trained as the run's own is, with the examples that it has not seen."""
    model = deepcopy(run.model)
    layer_cache = None
    parts = []
    for number, fold in enumerate(run.data.folds, 1):
        model.load_state_dict(starting_weights, strict=False)
        fold_run = _run_of_fold(run, model, fold)
        set_seed(run.training.seed)
        initialize_head(fold_run)
        trainer = default_trainer(fold_run)
        trainer.remove_callback(PrinterCallback)
        trainer.layer_cache = layer_cache = layer_cache or trainer.layer_cache
        trainer.train()
        parts.append(HeldOut(deepcopy(model), [run.data.train[i] for i in fold.held_out]))
        _log_score(f"Fold {number} of {len(run.data.folds)}", run, parts[-1])
    return parts


def _run_of_fold(run: TaskRun, model: ElmoEmbeddingBlock, fold: Split) -> TaskRun:
    """It writes nothing."""
    data = replace(run.data, train=[run.data.train[i] for i in fold.train])
    rows = training_rows(run.task, run.config, data, run.training)
    training = copy(run.training)
    training.save_strategy = "no"
    training.logging_strategy = "no"
    training.report_to = []
    training.max_steps = run.config.schedule.max_steps
    training.max_steps = total_updates(training, len(rows), run.config.schedule.min_updates)
    return replace(run, model=model, data=data, train_rows=rows, training=training)


def _log_score(heading: str, run: TaskRun, part: HeldOut) -> None:
    criterion = Criterion.of(run.training)
    if criterion.metric != "loss":
        score = criterion.score_in(scores_of(run.task, [part]), prefix="")
        logger.info(f"{heading}: validation {criterion.metric} {shown_score(criterion.metric, score)}")


def scores_of(task: Task, parts: list[HeldOut]) -> dict[str, float]:
    examples = [example for part in parts for example in part.examples]
    predictions, _ = task.predictions(examples, _OutOfFold(task, parts))
    return task.score(examples, predictions)


def calibrated_evaluation(run: TaskRun, parts: list[HeldOut]) -> Evaluation:
    """Of all the held-out examples together. They also give the run's model its temperature."""
    temperature = fit_temperature(run.task, parts)
    for model in (run.model, *(part.model for part in parts)):
        model.config.temperature = temperature
    examples = [example for part in parts for example in part.examples]
    groups = [run.data.groups[number] for fold in run.data.folds for number in fold.held_out]
    return evaluate(_OutOfFold(run.task, parts), examples, unscored=run.task.unscored_types, groups=groups)


class _OutOfFold(BasePredictor):
    """Answers each of the held-out examples, in their order, with the model of its own fold."""

    def __init__(self, task: Task, parts: list[HeldOut]) -> None:
        self._predictors = [Predictor(part.model, task.tokenizer) for part in parts]
        self._counts = [len(part.examples) for part in parts]
        self.splitter = self._predictors[0].splitter

    @property
    def backend(self) -> HeadBackend:
        return self._predictors[0].backend

    def stream(
        self, items: Iterable[Input], *, pretokenized: bool = False, threshold: float | None = None
    ) -> Iterator[Result]:
        items = iter(items)
        for predictor, count in zip(self._predictors, self._counts, strict=True):
            yield from predictor.stream(islice(items, count), pretokenized=pretokenized, threshold=threshold)
