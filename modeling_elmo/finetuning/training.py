"""The fit by gradient descent: Trainer runs, and the best checkpoint becomes the model."""

import logging
from copy import deepcopy
from pathlib import Path
from typing import NamedTuple, cast

from torch import nn
from transformers import Trainer, TrainerState

from ..files.run_files import TRAINER_STATE
from ..inference.evaluation import Evaluation
from ..loading.folders import quiet_transformers
from .calibration import HeldOut, fit_temperature
from .callbacks import Criterion, Schedule, train_saving_in_time
from .checkpoints import is_finished
from .cross_validation import calibrated_evaluation, cross_validate, scores_of, trainable_weights
from .preparation import Run, TaskRun, initialize_head, total_updates
from .trainer import ElmoTrainer

logger = logging.getLogger(__name__)

_NO_GAIN = "No update improved on the starting model's validation score, so its weights are kept."


class Fit(NamedTuple):
    """What a fit leaves beside the model's weights.

    Attributes:
        summary: Which model was kept, for the log.
        description: The same, for the card.
        step: The update after which it was kept.
        out_of_fold: The predictions of a cross-validation, which stand in for validation examples.
    """

    summary: str
    description: str
    step: int = 0
    out_of_fold: Evaluation | None = None


def fit_by_gradient(trainer: Trainer, run: Run) -> Fit:
    criterion = Criterion.of(run.training)
    if isinstance(run, TaskRun) and run.data.folds:
        return _fit_with_cross_validation(trainer, run, criterion)
    step = _train(trainer, run, criterion)
    if isinstance(run, TaskRun) and run.data.valid and run.training.should_save:
        run.model.config.temperature = fit_temperature(run.task, [HeldOut(run.model, run.data.valid)])
    description = f"This is the model of step {step:,}"
    if run.config.schedule.load_best_model_at_end and step in dict(criterion.history(trainer.state)):
        description += (
            f", which had the best validation {criterion.metric}. As those examples chose it, their scores are a "
            "little optimistic"
        )
    return Fit(f"Kept the model of step {step:,}", description, step)


def _fit_with_cross_validation(trainer: Trainer, run: TaskRun, criterion: Criterion) -> Fit:
    if type(trainer) is not ElmoTrainer or trainer.train_dataset is not run.train_rows:
        logger.warning("The folds get the default Trainer and data, not this script's. See --cross-validate.")
    starting_model = deepcopy(run.model)
    step = _train(trainer, run, criterion)
    parts = cross_validate(run, trainable_weights(starting_model))

    if run.start.has_starting_weights and run.config.schedule.load_best_model_at_end and criterion.metric != "loss":
        untrained = [HeldOut(starting_model, part.examples) for part in parts]
        before, after = (criterion.score_in(scores_of(run.task, some), prefix="") for some in (untrained, parts))
        if criterion.is_better(before, after):
            logger.info(_NO_GAIN)
            run.model.load_state_dict(starting_model.state_dict())
            parts = untrained
            step = 0
    description = (
        f"This is the model of step {step:,}, on all the training examples. Its validation scores are from "
        "cross-validation, whose models saw fewer, so they are a little pessimistic"
    )
    return Fit(f"Kept the model of step {step:,}", description, step, calibrated_evaluation(run, parts))


def _train(trainer: Trainer, run: Run, criterion: Criterion) -> int:
    """Leaves the model with the weights to keep, and gives their step."""
    training = run.training
    schedule = run.config.schedule
    checkpoint = run.start.checkpoint
    model = cast("nn.Module", trainer.model)
    keeps_best = schedule.load_best_model_at_end
    patience = schedule.patience if keeps_best else 0
    training.max_steps = total_updates(training, len(cast("list", trainer.train_dataset)), schedule.min_updates)
    trainer.add_callback(Schedule(criterion, patience))

    if isinstance(run, TaskRun):  # for a resumed run too, which may yet keep these weights
        initialize_head(run)
    may_keep_start = isinstance(run, TaskRun) and run.start.has_starting_weights and training.do_eval and keeps_best
    starting_weights = deepcopy(model.state_dict()) if may_keep_start else None
    training.eval_on_start = not checkpoint and (training.eval_on_start or may_keep_start)
    if checkpoint:
        _resume(trainer, checkpoint, criterion, patience)
    else:
        train_saving_in_time(trainer, None)

    for step in criterion.ranked_steps(trainer.state) if keeps_best else ():
        if step == 0 and starting_weights:
            logger.info(_NO_GAIN)
            model.load_state_dict(starting_weights)
            return step
        if is_finished(run.request.folder / f"checkpoint-{step}"):
            _load_weights(trainer, run.request.folder / f"checkpoint-{step}")
            return step
    return trainer.state.global_step


def _resume(trainer: Trainer, checkpoint: Path, criterion: Criterion, patience: int) -> None:
    state = TrainerState.load_from_json(str(checkpoint / TRAINER_STATE))
    logger.info(f"Resuming from step {state.global_step}")
    if state.global_step < trainer.args.max_steps and not criterion.is_out_of_patience(state, patience):
        train_saving_in_time(trainer, str(checkpoint))
        return
    logger.info("The run had finished its training.")
    trainer.state = state
    _load_weights(trainer, checkpoint)


def _load_weights(trainer: Trainer, checkpoint: Path) -> None:
    with quiet_transformers():
        trainer._load_from_checkpoint(str(checkpoint))  # no public method knows wrapped models and adapters
