"""`elmo train`: from a user's files to a scored model."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from transformers import IntervalStrategy, PrinterCallback, SchedulerType, TrainerState
from transformers.trainer import TRAINER_STATE_NAME

from ..errors import ElmoError
from ..files.locking import locked
from ..files.reading import StrPath
from ..files.writing import write_whole
from ..inference.predictor import Predictor
from ..processes import main_process_only
from ..progress import say
from ..storage.loading import load, save
from . import schedule
from .card import task_card
from .checkpoints import all_checkpoints, check_continues, is_finished, last_checkpoint
from .evaluation import Evaluation, evaluate, write_json, write_test
from .output_folder import MODEL_FILES, RECORD, REPORTS, check_keeps_inputs, files_named
from .pictures import draw_pictures
from .preparation import Preparation
from .run_settings import RunSettings, read_record
from .saving import train_saving_in_time
from .trainer import ElmoTrainer


def train(
    task: str,
    train: StrPath | None,
    output_dir: StrPath,
    *,
    valid: StrPath | None = None,
    test: StrPath | None = None,
    model: StrPath | None = None,
    config: StrPath | None = None,
    epochs: float | None = None,
    max_steps: int | None = None,
    seed: int | None = None,
    patience: int = schedule.PATIENCE,
    resume: bool = False,
    overwrite: bool = False,
    teacher: StrPath | None = None,
    unlabelled: StrPath | Sequence[StrPath] | None = None,
    **settings: Any,
) -> dict[str, float]:
    """Train a task model, and write it with its scores, pictures and card. This is `elmo train`.

    Args:
        task: "ner", "classification", "nli", "qa", "srl" or "coref".
        train: The labelled file to learn from. With a teacher it may be None.
        output_dir: The folder to write, which `Predictor.from_pretrained` then loads.
        valid: The labelled file that chooses the best model. By default a tenth of `train` is held out.
        test: A file that is predicted once, at the end, and scored if it has labels.
        model: The biLM, or a task model to train further. By default the bundled "mini-v2".
        config: A YAML file of settings, which override the task's recipe.
        epochs, max_steps: How long to train at most. By default the recipe's epochs, or more for a small file.
        seed: Of the first weights, the order of the examples and the choice of those that are held out.
        patience: Stop after this many validations in a row that are below the best.
        resume: Go on from the folder's last checkpoint, if it has one.
        overwrite: Replace a model or a run that the folder holds.
        teacher, unlabelled: For a tagger or classifier: a Hugging Face model or one of ours, and the files of raw text
            that it labels for this one to learn from.
        settings: Any other flag of the task's script, such as `learning_rate` or `tag_column`. They override `config`.

    Returns:
        What eval_results.json and any test_results.json hold, such as "eval_f1" and "test_f1". Of a launcher's
        processes, only the first gets them.

    Raises:
        ElmoError: For a bad file or setting, a folder that holds a model already, or a run that diverges.

    Example:
        >>> train("ner", "train.conll", "my-tagger", valid="dev.conll")["eval_f1"]  # doctest: +SKIP
    """
    files = {"train_file": train, "validation_file": valid, "test_file": test, "unlabelled_files": unlabelled}
    folders = {"model_name_or_path": model, "teacher_name_or_path": teacher, "output_dir": output_dir}
    chosen = {"num_train_epochs": epochs, "max_steps": max_steps, "seed": seed}
    settings |= {name: value for name, value in {**files, **folders, **chosen}.items() if value is not None}
    evaluations = run_workflow(task, settings, str(config) if config else None, patience, resume, overwrite)
    return all_scores(evaluations)


def all_scores(evaluations: dict[str, Evaluation]) -> dict[str, float]:
    prefixes = {"validation": "eval", "test": "test"}
    return {
        key: value for split, some in evaluations.items() for key, value in some.named_scores(prefixes[split]).items()
    }


def run_workflow(
    task: str, given: dict[str, Any], config: str | None, patience: int, resume: bool, overwrite: bool
) -> dict[str, Evaluation]:
    """Gives the kept model's evaluation on the "validation" examples, and on any "test" file that has labels."""
    if resume and overwrite:
        raise ElmoError("Give either --resume or --overwrite.")
    if patience < 1:
        raise ElmoError(f"patience must be at least 1, but is {patience}.")
    folder = Path(given["output_dir"])
    earlier = read_record(folder) if resume else None
    settings = RunSettings(task, config, given, earlier)  # with which a launcher's processes join each other
    with ExitStack() as stack:
        with main_process_only() as is_main:
            if is_main:
                stack.enter_context(locked(folder))
                if not (earlier or overwrite):
                    _check_unused(folder, resume)
        check_keeps_inputs(settings.flags)
        prepared = Preparation(task, settings.flags, settings.new_head, may_hold_out=True)
        settings.check_same_data(prepared)
        trainer = _build_trainer(prepared, settings, patience)

        with main_process_only():
            if is_main:
                for checkpoint in all_checkpoints(folder):  # only now that all is ready
                    if overwrite or not is_finished(checkpoint):
                        shutil.rmtree(checkpoint)
                settings.write_record(folder, prepared)
        state = _train(trainer, prepared, folder, patience)
        return _write_outputs(task, prepared, settings, state, folder) if is_main else {}


def _check_unused(folder: Path, resume: bool) -> None:
    """A record alone is left by a run that failed before its first checkpoint, and is worth nothing."""
    if taken := [
        *files_named(folder, *MODEL_FILES),
        *all_checkpoints(folder),
        *files_named(folder, "README.md", *REPORTS),
    ]:
        cure = "Choose another folder, or add --overwrite to replace it"
        if (folder / RECORD).exists():
            cure += " or --resume to go on with its run"
        elif resume:
            cure = f"It has no run of `elmo train` to resume. {cure}"
        raise ElmoError(f"{folder} has a {taken[0].name} already. {cure}.")


def _build_trainer(prepared: Preparation, settings: RunSettings, patience: int) -> ElmoTrainer:
    training = settings.flags.training
    if prepared.lesson and not settings.is_length_given:
        training.num_train_epochs = schedule.epochs_with_a_teacher(training.num_train_epochs, prepared.lesson.repeats)
    training.max_steps = schedule.total_updates(training, len(prepared.train_rows), settings.is_length_given)
    interval, training.eval_steps = schedule.validation_interval(training), None
    if training.lr_scheduler_type == SchedulerType.REDUCE_ON_PLATEAU:
        training.eval_strategy, training.metric_for_best_model = IntervalStrategy.NO, prepared.task.main_metric
    trainer = ElmoTrainer(
        prepared.model,
        training,
        train_dataset=prepared.train_rows,
        eval_dataset=prepared.valid_rows,
        processing_class=prepared.task.tokenizer,
        compute_metrics=prepared.compute_metrics,
        preprocess_logits_for_metrics=prepared.shrink_outputs,
        callbacks=[schedule.Schedule(interval, prepared.task.main_metric, patience)],
    )
    trainer.remove_callback(PrinterCallback)
    return trainer


def _train(trainer: ElmoTrainer, prepared: Preparation, folder: Path, patience: int) -> TrainerState:
    """From the folder's last checkpoint, if it has one."""
    if checkpoint := last_checkpoint(folder):
        check_continues(checkpoint, prepared.model, prepared.task.tokenizer)
        state = TrainerState.load_from_json(str(checkpoint / TRAINER_STATE_NAME))
        say(f"Resuming from step {state.global_step}")
        has_stopped = schedule.has_run_out_of_patience(state, prepared.task.main_metric, patience)
        if has_stopped or state.global_step >= trainer.args.max_steps:
            say("The run had finished its training.")
            return state
    train_saving_in_time(trainer, str(checkpoint) if checkpoint else None)
    return trainer.state


def _write_outputs(
    task: str, prepared: Preparation, settings: RunSettings, state: TrainerState, folder: Path
) -> dict[str, Evaluation]:
    """The best checkpoint becomes the folder's model. It and its reports get their names together, or not at all."""
    metric = prepared.task.main_metric
    kept_step = schedule.best_step(state, metric)
    model, tokenizer = load(type(prepared.model), folder / f"checkpoint-{kept_step}")
    predictor = Predictor(model.to(prepared.model.device), tokenizer)
    evaluations = {"validation": evaluate(predictor, prepared.valid)}

    with write_whole(folder, folder=True) as draft:
        save(model, tokenizer, draft)
        if "test" in prepared.files and (test := write_test(predictor, prepared.files["test"], draft)).scores:
            evaluations["test"] = test
        write_json(draft / "eval_results.json", evaluations["validation"].named_scores("eval"))
        write_json(draft / "scores_by_label.json", {split: some.by_label for split, some in evaluations.items()})
        pictures = draw_pictures(draft, state, metric, evaluations["validation"])
        card = task_card(task, prepared, settings.in_effect(model.config), evaluations, kept_step, pictures)
        (draft / "README.md").write_text(card, encoding="utf-8", errors="replace")
        outdated = [file for file in files_named(folder, *REPORTS) if not (draft / file.name).exists()]
    for file in outdated:
        file.unlink()
    say(f"Kept the model of step {kept_step:,} in {folder}")
    return evaluations
