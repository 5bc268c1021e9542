"""A saved folder gets a copy of this code. No file of the user's may be lost under it."""

import filecmp
import os
import shutil
import warnings
from collections.abc import Iterable
from itertools import count
from pathlib import Path


def back_up_for_code(module_file: str, folder: str | os.PathLike[str]) -> None:
    """Call this before transformers copies a module, with all that it imports, into a folder."""
    from transformers.dynamic_module_utils import get_relative_import_files

    back_up_namesakes(map(Path, [module_file, *get_relative_import_files(module_file)]), Path(folder))


def back_up_namesakes(new_files: Iterable[Path], folder: Path) -> None:
    """Keep a copy of each file in the folder that a different one of the same name is about to replace, and say so."""
    replaced = [
        folder / new.name
        for new in sorted(set(new_files))
        if (folder / new.name).is_file() and not filecmp.cmp(new, folder / new.name, shallow=False)
    ]
    if not replaced:
        return
    candidates = (folder / f"replaced-code-{number}" for number in count(1))
    backup = next(candidate for candidate in candidates if not candidate.exists())
    backup.mkdir()
    for file in replaced:
        shutil.copy2(file, backup)
    warnings.warn(
        f"A saved model carries its own code, which replaces {', '.join(file.name for file in replaced)} in {folder}. "
        f"What was there is now in {backup}. If it is only an older version of that code, you can delete it.",
        stacklevel=2,
    )
