"""A run's checkpoint-N folders. Deleting one never deletes what the user has put there."""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path

from ..progress import say
from .run_results import new_backup_folder
from .writing import DRAFT_PREFIX

# What `elmo pretrain` or Trainer writes into one, with any of its back ends.
_OUR_FILES = (
    *("config.json", "tokenizer.json", "tokenizer_config.json", "modules.json", "sentence_bert_config.json"),
    *("model.safetensors", "model-*-of-*.safetensors", "model.safetensors.index.json", "pytorch_model*"),
    *("adapter_config.json", "adapter_model.safetensors", "elmo_*.py", "*_elmo.py", "modeling_elmo_*.py"),
    *("optimizer.pt", "optimizer.bin", "optimizer_[0-9]*", "scheduler.pt", "scaler.pt", "rng_state*.pth"),
    *("trainer_state.json", "training_state.json", "training_args.bin", "global_step[0-9]*", "latest"),
    *("replaced-code-*", "__pycache__", f"{DRAFT_PREFIX}*"),
)


def checkpoints_in(folder: Path) -> list[Path]:
    """Oldest first."""
    found = [path for path in folder.glob("checkpoint-*") if re.fullmatch(r"checkpoint-[0-9]+", path.name)]
    return sorted(found, key=lambda path: int(path.name.removeprefix("checkpoint-")))


def remove_checkpoints(checkpoints: Iterable[Path]) -> None:
    for checkpoint in checkpoints:
        with keeping_users_files([checkpoint]):  # renamed first, so that no half-deleted one keeps its name
            shutil.rmtree(checkpoint.rename(checkpoint.with_name(DRAFT_PREFIX + checkpoint.name)))


@contextmanager
def keeping_users_files(checkpoints: list[Path]) -> Iterator[None]:
    """For a block that may delete any of these. The user's files of one that it does delete are then in replaced-N/."""
    users_files = {checkpoint: names for checkpoint in checkpoints if (names := _users_files(checkpoint))}
    if not users_files:
        yield
        return
    backup = new_backup_folder(checkpoints[0].parent)
    for checkpoint, names in users_files.items():
        _copy(checkpoint, names, backup / checkpoint.name)
    try:
        yield
    finally:
        for checkpoint, names in users_files.items():
            if _users_files(checkpoint) == names:
                shutil.rmtree(backup / checkpoint.name)
            else:
                say(f"Moved to {backup / checkpoint.name}, since they may be yours: {', '.join(names)}")
        with suppress(OSError):  # which leaves a backup that holds anything
            backup.rmdir()


def _users_files(checkpoint: Path) -> list[str]:
    names = sorted(path.name for path in checkpoint.glob("*"))
    return [name for name in names if not any(fnmatch(name, pattern) for pattern in _OUR_FILES)]


def _copy(folder: Path, names: list[str], destination: Path) -> None:
    def others(parent: str, children: list[str]) -> set[str]:
        return set(children).difference(names) if Path(parent) == folder else set()

    shutil.copytree(folder, destination, symlinks=True, ignore=others)
