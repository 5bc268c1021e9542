"""A run's model and reports. They change together, and only files that we wrote and nobody has changed are lost."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from itertools import count
from pathlib import Path

from ..progress import say
from .gitignore import PRIVATE_FILES
from .writing import write_json, write_whole

MANIFEST, WEIGHTS, CARD = ".elmo-written.json", "model.safetensors", "README.md"
_CARD_BESIDE = "README.new.md"

# What would be taken for a part of a new model, or for its scores, whoever wrote it.
_OF_A_MODEL = (
    *("pytorch_model.bin", "model.safetensors.index.json", "adapter_config.json", "adapter_model.safetensors"),
    *("modules.json", "sentence_bert_config.json"),
    *("eval_results.json", "test_results.json", "train_results.json", "all_results.json", "scores_by_label.json"),
    *("learning_curve.png", "confusion_matrix.png", "scatter.png", "reliability.png", "trainer_state.json"),
)


@contextmanager
def write_results(folder: Path) -> Iterator[Path]:
    """`write_whole` for a run's folder, with a manifest of the files' hashes.

    A new model takes away all that described the old one. An edited card stays, and any other file of the user's that
    is in the way goes into replaced-N/.
    """
    retired: list[str] = []
    with write_whole(folder, folder=True, retired=retired) as draft:
        yield draft
        written = _read_manifest(folder)
        untouched = {name for name, digest in written.items() if _digest(folder / name) == digest}
        is_new_model = _digest(draft / WEIGHTS) not in (None, _digest(folder / WEIGHTS))
        has_own_card = (folder / CARD).is_file() and CARD not in untouched and (CARD in written or not is_new_model)
        if has_own_card and (draft / CARD).exists():
            (draft / CARD).rename(draft / _CARD_BESIDE)
            say(f"{folder / CARD} has been edited, so it stays. This model's card and scores are in {_CARD_BESIDE}.")

        new = {file.name: _digest(file) for file in draft.iterdir()}
        if is_new_model:
            retired += [name for name in {*untouched, *_OF_A_MODEL} - new.keys() if (folder / name).is_file()]
        replaced = [name for name, digest in new.items() if _digest(folder / name) not in (None, digest)]
        _back_up(folder, sorted({*replaced, *retired} - untouched))
        write_json(draft / MANIFEST, {name: digest for name, digest in written.items() if name not in retired} | new)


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


def new_backup_folder(folder: Path) -> Path:
    backup = next(path for path in (folder / f"replaced-{number}" for number in count(1)) if not path.exists())
    backup.mkdir()
    return backup


def public_files(folder: Path) -> list[str]:
    """The names of the card, and of all that runs have written there and that holds none of the user's text."""
    names = {CARD, *_read_manifest(folder)}
    return sorted(name for name in names if not any(fnmatch(name, private) for private in PRIVATE_FILES))


def _back_up(folder: Path, names: list[str]) -> None:
    if not names:
        return
    backup = new_backup_folder(folder)
    for name in names:
        shutil.copy2(folder / name, backup)
    say(f"Moved to {backup}, since they may be yours: {', '.join(names)}")
