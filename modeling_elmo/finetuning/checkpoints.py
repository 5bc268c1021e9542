"""The checkpoints that Trainer writes: which one to resume, and those that are due by the clock or by a signal."""

import logging
import time
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from transformers import TrainerCallback, TrainerControl, TrainerState
from transformers.trainer import OPTIMIZER_NAME, SCHEDULER_NAME, TRAINER_STATE_NAME

from ..errors import ElmoError
from ..files.reading import StrPath
from ..files.run_files import WEIGHTS
from ..files.run_folder import checkpoints_in
from ..formats.labels import canonical_label
from ..model.configuration_elmo import ElmoConfig
from ..processes import from_every_process
from ..signals import DeferredSignals, exit_for
from ..tasks.arguments import TrainingArguments

logger = logging.getLogger(__name__)

# The settings that decide which weights a head has, and what their rows stand for.
_ARCHITECTURE = (
    *("tagger", "emission_window", "use_crf", "classifier", "head_size", "head_layers", "max_span_width"),
    *("elmo_at", "mix_layers", "word_vector_size", "task_char_filters", "cell_size", "projection_size"),
)
_SHAPING = (*_ARCHITECTURE, "freeze_bilm", "freeze_word_vectors")


def is_finished(checkpoint: StrPath) -> bool:
    """Trainer writes its state last. It would take the weights of a folder without it, and count its steps from 0."""
    return Path(checkpoint, TRAINER_STATE_NAME).is_file()


def last_checkpoint(folder: Path) -> Path | None:
    return next(filter(is_finished, reversed(checkpoints_in(folder))), None)


def checkpoint_to_resume(training: TrainingArguments) -> Path | None:
    """With --resume, the folder's last if it has one. --resume_from_checkpoint is a path, or True to insist on that."""
    folder, named = Path(str(training.output_dir)), str(training.resume_from_checkpoint).lower()
    if not training.resume:
        return None
    checkpoint = (
        last_checkpoint(folder) if named in ("none", "false", "true") else Path(str(training.resume_from_checkpoint))
    )
    if checkpoint is None and named == "true":
        raise ElmoError(f"{folder} has no finished checkpoint to resume from.")
    if checkpoint and not is_finished(checkpoint):
        raise ElmoError(f"{checkpoint} is no finished checkpoint: it has no {TRAINER_STATE_NAME}. Name another one.")
    if checkpoint and checkpoint.resolve().parent == folder.resolve():
        latest = last_checkpoint(folder) or checkpoint
        if latest.resolve() != checkpoint.resolve():
            raise ElmoError(
                f"{latest} is later than {checkpoint}, and would be mixed up with this run's. "
                "Resume that one, or choose another output folder."
            )
    if checkpoint:
        _check_whole(checkpoint, needs_optimizer=not training.save_only_model)
    return checkpoint


def _check_whole(checkpoint: Path, needs_optimizer: bool) -> None:
    """Without its optimiser's state, Trainer would go on in silence from a new one."""
    checks: dict[str, Callable[[Path], object]] = {
        TRAINER_STATE_NAME: lambda path: TrainerState.load_from_json(str(path)),
        WEIGHTS: lambda path: safe_open(path, "numpy"),
    }
    archives = [path.name for path in checkpoint.glob("rng_state*.pth")] + [
        OPTIMIZER_NAME,
        SCHEDULER_NAME,
    ] * needs_optimizer
    for name, check in (checks | dict.fromkeys(archives, _check_archive)).items():
        try:
            check(checkpoint / name)
        except (OSError, ValueError, TypeError, SafetensorError, zipfile.BadZipFile) as error:
            raise ElmoError(
                f"{checkpoint / name} is missing or damaged. Delete {checkpoint} to resume from the one before."
            ) from error


def _check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if damaged := archive.testzip():
            raise zipfile.BadZipFile(damaged)


def has_same_architecture(first: ElmoConfig, second: ElmoConfig) -> bool:
    return all(getattr(first, name) == getattr(second, name) for name in _ARCHITECTURE)


def check_continues(checkpoint: Path, saved: ElmoConfig, given: Mapping[str, Any], labels: list[str] | None) -> None:
    """The run goes on with the checkpoint's own model, so the settings and labels that it is given must be those."""
    if changed := [name for name in _SHAPING if getattr(saved, name) != given.get(name, getattr(saved, name))]:
        was, now = getattr(saved, changed[0]), given[changed[0]]
        raise ElmoError(f"{checkpoint} was trained with {changed[0]} {was}, so it cannot be resumed with {now}.")
    if not set(map(canonical_label, labels or ())) <= set(map(canonical_label, saved.label_names)):
        raise ElmoError(
            f"{checkpoint} was trained on other labels. Resume it with the same files or, to train it further on new "
            "ones, give it as the model to start from."
        )


class _SaveInTime(TrainerCallback):
    def __init__(self, signals: DeferredSignals) -> None:
        self._signals, self._stop_for, self._saved_at = signals, 0, time.monotonic()

    def on_step_end(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        minutes = args.save_minutes
        is_due = bool(minutes and time.monotonic() - self._saved_at >= 60 * minutes)
        is_due_anywhere, self._stop_for = from_every_process(is_due, self._signals.received).amax(0).int().tolist()
        control.should_save |= bool(is_due_anywhere or self._stop_for)

    def on_save(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        self._saved_at = time.monotonic()
        if self._stop_for:
            logger.info(f"Stopped, and saved step {state.global_step}.")
            exit_for(self._stop_for)


def train_saving_in_time(trainer: Any, checkpoint: str | None) -> None:
    """`trainer.train`, which obeys `save_minutes`, and on SIGTERM or Ctrl-C finishes its step, saves and exits."""
    if trainer.args.save_strategy == "no" and not trainer.args.save_minutes:
        trainer.train(resume_from_checkpoint=checkpoint)
        return
    with DeferredSignals() as signals:
        callback = _SaveInTime(signals)
        trainer.add_callback(callback)
        try:
            trainer.train(resume_from_checkpoint=checkpoint)
        finally:
            trainer.remove_callback(callback)
    if signals.received:  # after the last step
        exit_for(signals.received)
