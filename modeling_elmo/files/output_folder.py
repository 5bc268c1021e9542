"""The folder of a training run, and the guard that keeps a run from destroying anything unasked."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path

from ..errors import ElmoError
from .checkpoint_folders import checkpoints_in
from .gitignore import ignoring_private_files
from .reading import StrPath
from .writing import clear_drafts

MODEL_FILES = (
    "config.json",
    "*.safetensors",
    "pytorch_model.bin",
    "tokenizer.json",
    "tokenizer_config.json",
    "README.md",
)
CODE_FILES = ("*elmo*.py",)


def files_named(folder: Path, *patterns: str) -> list[Path]:
    return [file for pattern in patterns for file in sorted(folder.glob(pattern))]


@contextmanager
def claim(
    folder: Path,
    outputs: Sequence[str],
    inputs: Iterable[StrPath | None],
    *,
    resume: bool,
    overwrite: bool,
    is_resumable: Callable[[], bool],
) -> Iterator[None]:
    """Have the folder to oneself, if the run would replace nothing in it that it was not told to.

    Args:
        outputs: Patterns for the names of the files that the run writes, beside its checkpoints.
        inputs: The files and models that it reads.
        is_resumable: Tells whether the folder holds a run of this kind to go on with.
    """
    if resume and overwrite:
        raise ElmoError("Give either --resume or --overwrite.")
    check_keeps_inputs(folder, outputs, inputs)
    with locked(folder):
        clear_drafts(folder)
        taken = [*files_named(folder, *outputs), *checkpoints_in(folder)]
        if taken and not overwrite and not (resume and is_resumable()):
            cure = "Choose another folder, or add --overwrite to replace it"
            if is_resumable():
                cure += " or --resume to go on with its run"
            elif resume:
                cure = f"It has no run of this command to resume. {cure}"
            raise ElmoError(f"{folder} has a {taken[0].name} already. {cure}.")
        with ignoring_private_files(folder):
            yield


def check_keeps_inputs(folder: Path, outputs: Sequence[str], inputs: Iterable[StrPath | None]) -> None:
    for source in map(Path, filter(None, inputs)):
        if source.exists() and source.resolve().is_relative_to(folder.resolve()):
            parts = source.resolve().relative_to(folder.resolve()).parts
            if not parts and (source / "config.json").exists():
                raise ElmoError(f"{folder} is both a model that the run reads and its output. Choose another folder.")
            if parts and any(fnmatch(parts[0], written) for written in (*outputs, "checkpoint-*")):
                raise ElmoError(f"{source} is an input, and the run could replace it. Choose another output folder.")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder, and have it to oneself. The system lifts the lock of a run that is killed."""
    from filelock import FileLock, Timeout

    file, is_new = folder / ".lock", not folder.exists()
    lock = FileLock(file, timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise ElmoError(f"Another run is writing to {folder}.") from error
    except OSError as error:
        raise ElmoError(f"Cannot write to {folder}: {error.strerror}.") from error
    try:
        yield
    finally:
        with suppress(OSError):  # Windows deletes no open file; there, releasing the lock does
            file.unlink()
        lock.release()
        if is_new:
            with suppress(OSError):  # which leaves any folder that the run has written to
                folder.rmdir()
