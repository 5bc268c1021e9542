"""The checkpoints that Trainer writes, and which one to resume."""

import zipfile
from collections.abc import Callable
from pathlib import Path

from safetensors import SafetensorError, safe_open
from transformers import TrainerState
from transformers.trainer import OPTIMIZER_NAME, SCHEDULER_NAME, TRAINER_STATE_NAME

from ..errors import ElmoError
from ..files.reading import StrPath
from ..files.run_files import WEIGHTS
from ..files.run_folder import checkpoints_in
from .arguments import InvocationArguments


def is_finished(checkpoint: StrPath) -> bool:
    """Trainer writes its state last. It would take the weights of a folder without it, and count its steps from 0."""
    return Path(checkpoint, TRAINER_STATE_NAME).is_file()


def last_checkpoint(folder: Path) -> Path | None:
    return next(filter(is_finished, reversed(checkpoints_in(folder))), None)


def resumed_folder(invocation: InvocationArguments) -> Path | None:
    """That of the run which is resumed, if any is."""
    if isinstance(invocation.resume_from_checkpoint, str):
        return Path(invocation.resume_from_checkpoint).resolve().parent
    if invocation.resume or invocation.resume_from_checkpoint:
        return Path(invocation.output_dir)
    return None


def checkpoint_to_resume(invocation: InvocationArguments, needs_optimizer: bool) -> Path | None:
    """With --resume, the folder's last if it has one. --resume_from_checkpoint is a path, or True to insist on that."""
    if resumed_folder(invocation) is None:
        return None
    folder = Path(invocation.output_dir)
    named = invocation.resume_from_checkpoint
    latest = last_checkpoint(folder)
    checkpoint = Path(named) if isinstance(named, str) else latest
    if checkpoint is None:
        if named:
            raise ElmoError(f"{folder} has no finished checkpoint to resume from.")
        return None
    if not is_finished(checkpoint):
        raise ElmoError(f"{checkpoint} is no finished checkpoint: it has no {TRAINER_STATE_NAME}. Name another one.")
    if latest and checkpoint.resolve().parent == folder.resolve() and latest.resolve() != checkpoint.resolve():
        raise ElmoError(
            f"{latest} is later than {checkpoint}, and would be mixed up with this run's. "
            "Resume that one, or choose another output folder."
        )
    _check_whole(checkpoint, needs_optimizer)
    return checkpoint


def _check_whole(checkpoint: Path, needs_optimizer: bool) -> None:
    """Without its optimiser's state, Trainer would go on in silence from a new one."""
    checks: dict[str, Callable[[Path], object]] = {
        TRAINER_STATE_NAME: lambda path: TrainerState.load_from_json(str(path)),
        WEIGHTS: lambda path: safe_open(path, "numpy"),
    }
    archives = [path.name for path in checkpoint.glob("rng_state*.pth")]
    if needs_optimizer:
        archives += [OPTIMIZER_NAME, SCHEDULER_NAME]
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
