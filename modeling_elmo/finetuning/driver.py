"""The one driver of fine-tuning: claim the folder, train, keep the best model, and write it with its scores."""

import logging
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from copy import deepcopy
from pathlib import Path
from typing import Any, cast

from transformers import PrinterCallback, SchedulerType, TrainerState
from transformers.trainer import TRAINER_STATE_NAME

from ..errors import ElmoError
from ..files.reading import StrPath
from ..files.run_files import CONFIG, MODEL_FILES, REPORT_FILES, WEIGHT_FILES, files_named, ignoring_private_files
from ..files.run_folder import (
    check_keeps_inputs,
    checkpoints_in,
    lock_output_dir,
    locked,
    remove_checkpoints,
    write_results,
)
from ..inference.evaluation import NOT_SHARES
from ..loading.folders import quiet_transformers, save
from ..loading.locations import with_bundled_resolved
from ..processes import main_process_only
from ..tasks.classification import Classification
from .calibration import calibrate
from .checkpoints import checkpoint_to_resume, is_finished, last_checkpoint, train_saving_in_time
from .linear_head import fit_linear_head
from .preparation import Preparation
from .publishing import create_repository, upload
from .record import RECORD_FILE, Record
from .report import Outcome, write_card, write_scores
from .schedule import Criterion, Schedule, epochs_with_a_teacher, total_updates
from .settings import Settings
from .trainer import ElmoTrainer, check_finite

logger = logging.getLogger(__name__)

_TIMINGS = ("_runtime", "_per_second", "_preparation_time")


def train(
    task: str,
    train: StrPath | Sequence[StrPath] | None,
    output_dir: StrPath,
    *,
    valid: StrPath | None = None,
    test: StrPath | None = None,
    model: StrPath | None = None,
    config: StrPath | None = None,
    epochs: float | None = None,
    max_steps: int | None = None,
    seed: int | None = None,
    patience: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    teacher: StrPath | None = None,
    unlabelled: StrPath | Sequence[StrPath] | None = None,
    **settings: Any,
) -> dict[str, float]:
    """Train a task model, and write it with its scores, plots and card. This is `elmo train`.

    Args:
        task: "ner", "classification", "nli", "qa", "srl" or "coref".
        train: The labelled file to learn from, or a list of them. With a teacher it may be None.
        output_dir: The folder to write, which `Predictor.from_pretrained` then loads.
        valid: The labelled file that chooses the best model. By default a tenth of `train` is held out.
        test: A file that is predicted once, at the end, and scored if it has labels.
        model: The biLM, or a task model to train further. By default the bundled "mini-v3", but a tagger gets the
            first layer of "mini", for speed.
        config: A YAML file of settings, which override the task's recipe.
        epochs, max_steps: How long to train at most. By default the recipe's epochs, or more for a small file.
        seed: Of the first weights, the order of the examples and the choice of those that are held out.
        patience: Stop after this many validations in a row that are below the best. By default 4; 0 never stops.
        resume: Go on from the folder's last checkpoint, if it has one.
        overwrite: Replace a model or a run that the folder holds.
        teacher, unlabelled: For a tagger or classifier: a Hugging Face model or one of ours, and the files of raw text
            that it labels for this one to learn from.
        settings: Any other setting, such as `learning_rate` or `label_column_name`. They override `config`.

    Returns:
        What eval_results.json and any test_results.json hold, such as "eval_f1" and "test_f1". Of a launcher's
        processes, only the first gets them.

    Raises:
        ElmoError: For a bad file or setting, a folder that holds a model already, or a run that diverges.

    Examples:
        >>> train("ner", "train.conll", "my-tagger", valid="dev.conll")["eval_f1"]  # doctest: +SKIP
    """
    files: dict[str, Any] = {
        "train_file": train,
        "validation_file": valid,
        "test_file": test,
        "unlabelled_files": unlabelled,
    }
    folders = {"model_name_or_path": model, "teacher_name_or_path": teacher, "output_dir": output_dir}
    run = {"num_train_epochs": epochs, "max_steps": max_steps, "seed": seed, "patience": patience, "recipe": config}
    named = files | folders | run | {"resume": resume or None, "overwrite": overwrite or None}
    return train_task(task, settings | {name: value for name, value in named.items() if value is not None}).scores


def train_task(task: str, given: Mapping[str, Any]) -> Outcome:
    """From a task's files to a scored model, with the default Trainer."""
    settings = Settings.of_task(task, given)
    check_folder(settings)
    prepared = Preparation(settings)
    return fine_tune(default_trainer(prepared), settings, prepared)


def default_trainer(prepared: Preparation) -> ElmoTrainer:
    if not prepared.valid_rows:
        prepared.settings.training.eval_strategy = "no"
    return ElmoTrainer(
        prepared.model,
        prepared.settings.training,
        train_dataset=prepared.train_rows or None,
        eval_dataset=prepared.valid_rows or None,
        processing_class=prepared.task.tokenizer,
        compute_metrics=prepared.compute_metrics,
        preprocess_logits_for_metrics=prepared.shrink_outputs,
    )


def check_folder(settings: Settings) -> None:
    """Refuse at once what `fine_tune` would refuse once the data is read."""
    with _locked_output_dir(settings):
        checkpoint_to_resume(settings.training)


def fine_tune(trainer: Any, settings: Settings, prepared: Preparation | None = None) -> Outcome:
    """Train, evaluate and save, as the settings say. Of a launcher's processes, only the first gets the scores.

    Args:
        prepared: The task's examples. Without them, the scores are Trainer's alone, and there is no card.
    """
    training, folder = settings.training, settings.folder
    if training.logging_strategy == "no":
        trainer.remove_callback(PrinterCallback)
    criterion = _criterion(settings, prepared)
    with _locked_output_dir(settings), redirect_stdout(sys.stderr):  # where Trainer's log lines belong
        repository = create_repository(training) if settings.pushes and training.should_save else None
        kept, out_of_fold = None, None
        if training.do_train:
            _begin_run(settings, prepared)
            if prepared and prepared.folds:
                is_chosen = "metric_for_best_model" in settings.chosen
                task = cast("Classification", prepared.task)
                kept, out_of_fold = (
                    0,
                    fit_linear_head(prepared.model, task, prepared.train, prepared.folds, criterion, is_chosen),
                )
            else:
                kept = _train(trainer, settings, prepared, criterion)
        validates = training.do_eval and trainer.eval_dataset is not None
        metrics = trainer.predict(trainer.eval_dataset, metric_key_prefix="eval").metrics if validates else {}
        scores = {name: value for name, value in metrics.items() if not name.endswith(_TIMINGS)}
        if not training.should_save:
            return Outcome({}, {})

        if prepared and prepared.valid and kept is not None and not out_of_fold:
            calibrate(prepared.model, prepared.task.tokenizer, prepared.valid)
        with write_results(folder) as tmp_path:
            outcome = write_scores(tmp_path, scores, prepared, out_of_fold)
            if kept is not None:
                check_finite(trainer.model)
                save(trainer.model, trainer.processing_class, tmp_path)
                trainer.state.save_to_json(str(tmp_path / TRAINER_STATE_NAME))
                if prepared:
                    write_card(tmp_path, prepared, outcome, trainer.state, criterion, kept)
        if kept is not None:
            logger.info(
                f"Saved the model in {folder}" if out_of_fold else f"Kept the model of step {kept:,} in {folder}"
            )
            if repository:
                upload(repository, training)
        return outcome


@contextmanager
def _locked_output_dir(settings: Settings) -> Iterator[None]:
    """Of several processes, the first holds the lock. A run that only evaluates replaces no model."""
    training, folder = settings.training, settings.folder

    def is_resumable() -> bool:
        has_record = (folder / RECORD_FILE).exists()
        if last_checkpoint(folder):
            return has_record or bool(training.resume_from_checkpoint)
        return has_record and not files_named(folder, *MODEL_FILES)

    flags = {"resume": training.resume and not settings.resumes_elsewhere, "overwrite": training.overwrite}
    with ExitStack() as stack:
        with main_process_only() as is_main:
            if is_main and training.do_train:
                stack.enter_context(
                    lock_output_dir(
                        folder, (*MODEL_FILES, *REPORT_FILES), settings.inputs, is_resumable=is_resumable, **flags
                    )
                )
            elif is_main:
                stack.enter_context(locked(folder))
                check_keeps_inputs(folder, REPORT_FILES, [path for path in settings.inputs if Path(path).is_file()])
                _check_holds_no_other_model(settings)
                stack.enter_context(ignoring_private_files(folder))
        yield


def _check_holds_no_other_model(settings: Settings) -> None:
    model, folder = with_bundled_resolved(settings.model.model_name_or_path), settings.folder
    if files_named(folder, CONFIG, *WEIGHT_FILES) and Path(model).resolve() != folder.resolve():
        raise ElmoError(f"{folder} holds another model, which these scores don't describe. Choose another folder.")


def _criterion(settings: Settings, prepared: Preparation | None) -> Criterion:
    """The user's metric, or else the task's, or else the loss. Trainer and its callbacks are told of it too."""
    training = settings.training
    if "metric_for_best_model" not in settings.defaults | settings.chosen:
        training.metric_for_best_model = prepared.task.main_metric if prepared else "loss"
    metric = str(training.metric_for_best_model).removeprefix("eval_")
    training.greater_is_better = (settings.defaults | settings.chosen).get(
        "greater_is_better", metric not in NOT_SHARES
    )
    if training.lr_scheduler_type == SchedulerType.REDUCE_ON_PLATEAU:
        changes: Any = training.lr_scheduler_kwargs or {}
        training.lr_scheduler_kwargs = {"mode": "max" if training.greater_is_better else "min"} | changes
    return Criterion(metric, bool(training.greater_is_better))


def _begin_run(settings: Settings, prepared: Preparation | None) -> None:
    training, folder, digest = settings.training, settings.folder, prepared.digest() if prepared else ""
    if settings.earlier:
        settings.earlier.check_same_data(digest)
    with main_process_only() as is_main:
        if is_main:  # only now that all is ready
            remove_checkpoints(each for each in checkpoints_in(folder) if training.overwrite or not is_finished(each))
            Record(settings.name, digest, settings.chosen, settings.defaults).write(folder)


def _train(trainer: Any, settings: Settings, prepared: Preparation | None, criterion: Criterion) -> int:
    """Leaves the model with the weights to keep, and gives their step."""
    training, folder = settings.training, settings.folder
    checkpoint = checkpoint_to_resume(training)
    if prepared and (teaching := prepared.distillation or prepared.rehearsal) and not settings.is_length_given:
        training.num_train_epochs = epochs_with_a_teacher(training.num_train_epochs, teaching.repeats)
    training.max_steps = total_updates(training, len(trainer.train_dataset), settings.is_length_given)
    patience = training.patience if settings.keeps_best else 0
    trainer.add_callback(Schedule(criterion, patience))

    may_keep_start = prepared and prepared.has_starting_weights and training.do_eval and settings.keeps_best
    starting_weights = deepcopy(trainer.model.state_dict()) if may_keep_start else None
    training.eval_on_start = not checkpoint and (training.eval_on_start or bool(may_keep_start))

    state = TrainerState.load_from_json(str(checkpoint / TRAINER_STATE_NAME)) if checkpoint else None
    if state:
        logger.info(f"Resuming from step {state.global_step}")
    if state and (state.global_step >= training.max_steps or criterion.is_out_of_patience(state, patience)):
        logger.info("The run had finished its training.")
        trainer.state = state
        _load_weights(trainer, checkpoint)
    else:
        train_saving_in_time(trainer, str(checkpoint) if checkpoint else None)

    for step in criterion.ranked_steps(trainer.state) if settings.keeps_best else ():
        if step == 0 and starting_weights:
            logger.info("No update improved on the starting model's validation score, so its weights are kept.")
            trainer.model.load_state_dict(starting_weights)
            return step
        if is_finished(folder / f"checkpoint-{step}"):
            _load_weights(trainer, folder / f"checkpoint-{step}")
            return step
    return trainer.state.global_step


def _load_weights(trainer: Any, checkpoint: Path | None) -> None:
    with quiet_transformers():
        trainer._load_from_checkpoint(str(checkpoint))  # which knows wrapped models and adapters
