"""The folder of a training run. Only files that a run wrote, and that nobody has changed, are ever lost from it."""

import hashlib
import json
import logging
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path

from ..errors import ElmoError
from ..model.elmo_backup import back_up
from .reading import StrPath
from .run_files import (
    CARD,
    CHECKPOINT_FILES,
    CONFIG,
    LOCK,
    MANIFEST,
    NEW_CARD,
    PRIVATE_FILES,
    STALE_FILES,
    WEIGHTS,
    files_named,
    ignoring_private_files,
)
from .writing import TMP_PREFIX, atomic_write, clear_tmp_folders, write_json

logger = logging.getLogger(__name__)


@contextmanager
def lock_output_dir(
    folder: Path,
    outputs: Sequence[str],
    inputs: Iterable[StrPath | None],
    *,
    resume: bool,
    overwrite: bool,
    is_resumable: Callable[[], bool],
) -> Iterator[None]:
    """Lock the folder, if the run would replace nothing in it that it was not told to.

    Args:
        outputs: Patterns for the names of the files that the run writes, beside its checkpoints.
        inputs: The files and models that it reads.
        is_resumable: Tells whether the folder holds a run of this kind to go on with.
    """
    if resume and overwrite:
        raise ElmoError("Give either --resume or --overwrite.")
    check_keeps_inputs(folder, outputs, inputs)
    with locked(folder):
        clear_tmp_folders(folder)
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
            if not parts and (source / CONFIG).exists():
                raise ElmoError(f"{folder} is both a model that the run reads and its output. Choose another folder.")
            if parts and _matches(parts[0], [*outputs, "checkpoint-*"]):
                raise ElmoError(f"{source} is an input, and the run could replace it. Choose another output folder.")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder, and lock it. The system lifts the lock of a run that is killed."""
    from filelock import FileLock, Timeout

    is_new = not folder.exists()
    lock = FileLock(folder / LOCK, timeout=0)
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
            (folder / LOCK).unlink()
        lock.release()
        if is_new:
            with suppress(OSError):  # which leaves any folder that the run has written to
                folder.rmdir()


def checkpoints_in(folder: Path) -> list[Path]:
    """Oldest first."""
    found = [path for path in folder.glob("checkpoint-*") if re.fullmatch(r"checkpoint-[0-9]+", path.name)]
    return sorted(found, key=lambda path: int(path.name.removeprefix("checkpoint-")))


def remove_checkpoints(checkpoints: Iterable[Path]) -> None:
    """What the user has put into one is backed up."""
    for checkpoint in checkpoints:
        users_files = [path.name for path in checkpoint.glob("*") if not _matches(path.name, CHECKPOINT_FILES)]
        back_up(checkpoint.parent, [f"{checkpoint.name}/{name}" for name in users_files])
        # It is renamed first, so that no half-deleted checkpoint keeps its name.
        shutil.rmtree(checkpoint.rename(checkpoint.with_name(TMP_PREFIX + checkpoint.name)))


@contextmanager
def write_results(folder: Path) -> Iterator[Path]:
    """`atomic_write` for a run's folder, with a manifest of the files' hashes.

    A new model takes away all that described the old one. An edited card stays, and any other file of the user's that
    is in the way is backed up.
    """
    retired: list[str] = []
    with atomic_write(folder, folder=True, retired=retired) as tmp_path:
        yield tmp_path
        written = _read_manifest(folder)
        untouched = {name for name, digest in written.items() if _digest(folder / name) == digest}
        is_new_model = _digest(tmp_path / WEIGHTS) not in (None, _digest(folder / WEIGHTS))
        has_own_card = (folder / CARD).is_file() and CARD not in untouched and (CARD in written or not is_new_model)
        if has_own_card and (tmp_path / CARD).exists():
            (tmp_path / CARD).rename(tmp_path / NEW_CARD)
            logger.info(f"{folder / CARD} has been edited, so it stays. This model's card is {NEW_CARD}.")

        new = {file.name: _digest(file) for file in tmp_path.iterdir()}
        if is_new_model:
            retired += [name for name in {*untouched, *STALE_FILES} - new.keys() if (folder / name).is_file()]
        replaced = [name for name, digest in new.items() if _digest(folder / name) not in (None, digest)]
        back_up(folder, {*replaced, *retired} - untouched)
        kept = {name: digest for name, digest in written.items() if name not in retired}
        write_json(tmp_path / MANIFEST, kept | new)


def public_files(folder: Path) -> list[str]:
    """The names of the card, and of all that runs have written there and that holds none of the user's text."""
    return sorted(name for name in {CARD, *_read_manifest(folder)} if not _matches(name, PRIVATE_FILES))


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def _read_manifest(folder: Path) -> dict[str, str]:
    """Without a sound one, no file counts as ours."""
    with suppress(OSError, ValueError, AttributeError):
        listed = json.loads((folder / MANIFEST).read_bytes())
        return {name: digest for name, digest in listed.items() if Path(name).name == name and digest}
    return {}


def _digest(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
