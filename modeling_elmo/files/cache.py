"""The folder for what is slow to fetch or compute, and safe to delete."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import ElmoError


@contextmanager
def cache_folder(name: str) -> Iterator[Path]:
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("ELMO_CACHE_DIR") or user_cache / "modeling-elmo") / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield folder
    except OSError as error:
        raise ElmoError(f"Cannot write to the cache {folder}: {error.strerror}. ELMO_CACHE_DIR moves it.") from error
