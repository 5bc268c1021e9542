"""The one kind of backup: a file that is in the way, and may be the user's, is copied into replaced-N/."""

import filecmp
import shutil
import warnings
from collections.abc import Iterable
from itertools import count
from pathlib import Path


def back_up(folder: Path, names: Iterable[str]) -> None:
    """Copy these files or subfolders of the folder, which are about to be replaced or deleted, and warn of it."""
    names = sorted(set(names))
    if not names:
        return
    candidates = (folder / f"replaced-{number}" for number in count(1))
    backup = next(candidate for candidate in candidates if not candidate.exists())
    for name in names:
        source = folder / name
        (backup / name).parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir() and not source.is_symlink():
            shutil.copytree(source, backup / name, symlinks=True)
        else:
            shutil.copy2(source, backup / name, follow_symlinks=False)
    warnings.warn(f"Moved to {backup}, since they may be yours: {', '.join(names)}", stacklevel=2)


def back_up_namesakes(new_files: Iterable[Path], folder: Path) -> None:
    """Back up each file in the folder that a different one of the same name is about to replace."""
    namesakes = [new for new in new_files if (folder / new.name).is_file()]
    back_up(folder, [new.name for new in namesakes if not filecmp.cmp(new, folder / new.name, shallow=False)])
