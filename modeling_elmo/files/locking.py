"""One run at a time in a folder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import ElmoError


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder, and have it to oneself. The system lifts the lock of a run that is killed."""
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
