"""The names of the models that come with the package, which every `from_pretrained` takes."""

from pathlib import Path
from typing import Any

BUNDLED_NAMES = ("mini", "mini-v2", "mini-v3", "ner")
BUNDLED_FOLDER = Path(__file__).parents[1] / "bundled"  # which a checkpoint's copy of this code doesn't have


def is_bundled(name: object) -> bool:
    """A folder of the same name comes first."""
    return str(name) in BUNDLED_NAMES and not Path(str(name)).is_dir() and BUNDLED_FOLDER.is_dir()


def resolve_bundled(name: Any) -> Any:
    """A bundled model's folder, for its name. Anything else stays as it is."""
    return str(BUNDLED_FOLDER / str(name)) if is_bundled(name) else name
