"""The fit by gradient descent: Trainer runs, and the best checkpoint becomes the model."""

import logging
import math
from copy import deepcopy
from pathlib import Path
from typing import NamedTuple, cast

from torch import nn
from transformers import Trainer, TrainerState, TrainingArguments

from ..files.run_files import TRAINER_STATE
from ..inference.evaluation import Evaluation
from ..loading.folders import quiet_transformers
from .calibration import calibrate
from .callbacks import Criterion, Schedule, train_saving_in_time
from .checkpoints import is_finished
from .preparation import Run, TaskRun

logger = logging.getLogger(__name__)

_MAX_EPOCHS = 100  # that a small file gets, to reach `min_updates`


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
    step = _train(trainer, run, criterion)
    if isinstance(run, TaskRun) and run.data.valid and run.training.should_save:
        calibrate(run.model, run.task.tokenizer, run.data.valid)
    description = f"This is the model of step {step:,}"
    if run.config.schedule.load_best_model_at_end and step in dict(criterion.history(trainer.state)):
        description += (
            f", which had the best validation {criterion.metric}. As those examples chose it, their scores are a "
            "little optimistic"
        )
    return Fit(f"Kept the model of step {step:,}", description, step)


def total_updates(training: TrainingArguments, row_count: int, min_updates: int) -> int:
    if training.max_steps > 0:
        return training.max_steps
    batches = math.ceil(row_count / (training.train_batch_size * training.world_size))
    in_an_epoch = math.ceil(batches / training.gradient_accumulation_steps)
    updates = math.ceil(training.num_train_epochs * in_an_epoch)
    return max(updates, min(min_updates, _MAX_EPOCHS * in_an_epoch))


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

    may_keep_start = isinstance(run, TaskRun) and run.start.has_starting_weights and training.do_eval and keeps_best
    starting_weights = deepcopy(model.state_dict()) if may_keep_start else None
    training.eval_on_start = not checkpoint and (training.eval_on_start or may_keep_start)
    if checkpoint:
        _resume(trainer, checkpoint, criterion, patience)
    else:
        train_saving_in_time(trainer, None)

    for step in criterion.ranked_steps(trainer.state) if keeps_best else ():
        if step == 0 and starting_weights:
            logger.info("No update improved on the starting model's validation score, so its weights are kept.")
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
