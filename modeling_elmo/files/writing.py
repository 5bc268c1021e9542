"""Write every output whole or not at all."""

import json
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from ..errors import ElmoError
from ..signals import DeferredSignals, stop_if_signalled
from .reading import STANDARD_STREAM, StrPath

if TYPE_CHECKING:
    import h5py

TMP_PREFIX = ".elmo-partial-"
_MOVED_LAST = "config.json"  # without it, a folder is not taken for a model
_PREVIOUS = ".previous"  # beside a temporary folder: the files that it replaces


@contextmanager
def atomic_write(
    path: StrPath, *, folder: bool = False, inputs: Iterable[StrPath] = (), retired: Collection[str] = ()
) -> Iterator[Path]:
    """Give a temporary path to write, which takes the name `path` only if the block ends well.

    A path that cannot be written, or is one of `inputs`, is refused before the block starts. A temporary
    folder's files join those of a folder that exists already, and replace the ones of the same name.
    In the same step that folder loses the files that are `retired` when the block ends.
    """
    target = Path(path).resolve()  # write through a link, not over it
    _check_target(path, target, folder, inputs)
    home = target if folder and target.is_dir() else target.parent
    try:
        home.mkdir(parents=True, exist_ok=True)
        tmp_folder = Path(tempfile.mkdtemp(prefix=TMP_PREFIX, dir=home))
    except OSError as error:
        raise ElmoError(f"Cannot write {path}: {error.strerror} ({home}).") from error
    try:
        tmp_path = tmp_folder / target.name
        if folder:
            tmp_path.mkdir()
        yield tmp_path
        _publish(tmp_path, target, retired)
    except OSError as error:
        is_elsewhere = isinstance(error.filename, str) and TMP_PREFIX not in error.filename
        if error.errno is None or is_elsewhere or isinstance(error, BrokenPipeError):
            raise
        raise ElmoError(f"Cannot write {path}: {os.strerror(error.errno).lower()}.") from error
    finally:
        shutil.rmtree(tmp_folder, ignore_errors=True)


@contextmanager
def open_output(path: StrPath, *, inputs: Iterable[StrPath] = ()) -> Iterator[TextIO]:
    """A text file that is written whole, or standard output for "-". Either is UTF-8, whatever the locale."""
    if path == STANDARD_STREAM:
        if isinstance(sys.stdout, TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
        yield sys.stdout
        return
    with atomic_write(path, inputs=inputs) as tmp_path, open_text(tmp_path) as file:
        yield file


def open_text(tmp_path: Path, encoding: str = "utf-8") -> TextIO:
    """For writing. It is compressed if its name says so."""
    from xopen import xopen

    return xopen(tmp_path, "wt", encoding=encoding, errors="backslashreplace", newline="", threads=0)


def write_text(path: StrPath, text: str) -> None:
    with atomic_write(path) as tmp_path:
        tmp_path.write_text(text, encoding="utf-8", newline="\n")


def to_json(value: object, **options: Any) -> str:
    """JSON that any program can read, which Python's NaN and Infinity are not."""
    try:
        return json.dumps(value, allow_nan=False, check_circular=False, **options)
    except ValueError as error:
        raise ElmoError(
            "A result is not a finite number. The model's weights are damaged, or its training diverged."
        ) from error


def check_empty(folder: StrPath) -> None:
    if Path(folder).is_dir() and any(not file.name.startswith(TMP_PREFIX) for file in Path(folder).iterdir()):
        raise ElmoError(f"{folder} is not empty. Choose another folder, or pass --overwrite.")


def _check_target(path: StrPath, target: Path, folder: bool, inputs: Iterable[StrPath]) -> None:
    if not target.exists():
        return
    if not (target.is_dir() if folder else target.is_file()):
        raise ElmoError(f"Cannot write {path}: it exists, and is not a {'folder' if folder else 'regular file'}.")
    for source in inputs:
        if source == STANDARD_STREAM:
            is_same = os.path.samestat(os.fstat(0), target.stat())
        else:
            is_same = Path(source).exists() and target.samefile(source)
        if is_same:
            raise ElmoError(f"{path} is both an input and the output. Choose another name for the output.")


def _publish(tmp_path: Path, target: Path, retired: Collection[str]) -> None:
    for file in tmp_path.rglob("*") if tmp_path.is_dir() else [tmp_path]:
        if file.is_file():
            with file.open("rb+") as written:
                os.fsync(written.fileno())  # or a power cut could leave the name on an empty file
            _set_permissions(file, tmp_path, target / file.relative_to(tmp_path))
    stop_if_signalled()
    if target.is_dir():
        _exchange(tmp_path, target, retired)
    else:
        tmp_path.replace(target)


def _exchange(tmp_path: Path, target: Path, retired: Collection[str]) -> None:
    """The old files all leave before any new one comes. A signal waits, and a failure undoes the moves."""
    new = sorted(tmp_path.iterdir(), key=lambda file: file.name == _MOVED_LAST)
    old = [target / name for name in (*(file.name for file in reversed(new)), *retired)]
    if folders := [path for path in old if path.is_dir() and any(path.iterdir())]:
        raise ElmoError(f"Cannot write {folders[0]}: a folder has that name.")
    previous = tmp_path.with_name(_PREVIOUS)
    moves = [(file, previous / file.name) for file in old if os.path.lexists(file)]
    moves += [(file, target / file.name) for file in new]
    with DeferredSignals() as signals, ExitStack() as undo:
        previous.mkdir()
        for source, destination in moves:
            source.replace(destination)
            undo.callback(destination.replace, source)
        undo.pop_all()
    if signals.received:
        signal.raise_signal(signals.received)


def clear_tmp_folders(folder: Path) -> None:
    """Delete what a killed run was writing. If it was moving a finished folder in, finish that first."""
    for tmp_folder in list(folder.glob(f"{TMP_PREFIX}*")):
        if (tmp_folder / _PREVIOUS).is_dir():
            for file in sorted(
                (tmp_folder / folder.resolve().name).glob("*"), key=lambda file: file.name == _MOVED_LAST
            ):
                file.replace(folder / file.name)
        shutil.rmtree(tmp_folder, ignore_errors=True)


def _set_permissions(file: Path, tmp_path: Path, replaced: Path) -> None:
    """Those of the file that it replaces, or else the usual ones: safetensors alone would make its files private."""
    with suppress(PermissionError):  # some file systems have none
        file.chmod(replaced.stat().st_mode if replaced.exists() else tmp_path.stat().st_mode & 0o666)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """The lines have their ends."""
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(lines)


def write_json(path: Path, content: object) -> None:
    write_text(path, to_json(content, indent=2) + "\n")


@contextmanager
def create_hdf5(path: Path, libver: tuple[str, str] | None = None) -> Iterator["h5py.File"]:
    """Written through a Python file, which makes a full disk an ordinary OSError."""
    import h5py

    with path.open("w+b") as raw, h5py.File(raw, "w", libver=libver) as file:
        yield file


@contextmanager
def cache_folder(name: str) -> Iterator[Path]:
    """For what is slow to fetch or compute, and safe to delete."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("ELMO_CACHE_DIR") or user_cache / "modeling-elmo") / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield folder
    except OSError as error:
        raise ElmoError(f"Cannot write to the cache {folder}: {error.strerror}. ELMO_CACHE_DIR moves it.") from error
