"""The files of an exported folder."""

import json
import os
from pathlib import Path
from typing import Any

from ..errors import ElmoError
from ..model.elmo_splitting import SPLITTERS

FORMAT_VERSION = 2
GRAPH_FILE = "model.onnx"
SETTINGS_FILE = "elmo_onnx.json"
RUNTIME_FILE = "elmo_onnx.py"

_KINDS: dict[str, Any] = {
    **dict.fromkeys(["precision", "splitter"], str),
    **dict.fromkeys(["max_characters_per_token", "widest_filter", "word_vector_size"], int),
    **{"alphabet": str | None, "longest_word": int | None, "vocabulary": list},
}
_KINDS_OF_EACH: dict[str, dict[str, Any]] = {
    "embedder": {"layers": int, "learned_mixes": dict | None},
    "tagger": {"labels": list, "text_counts": list, "has_entities": bool},
    "classifier": {"labels": list, "text_counts": list, "problem_type": str},
}


def is_exported(path: str | os.PathLike[str] | None) -> bool:
    """A folder that also holds the model itself counts as that."""
    return path is not None and Path(path, SETTINGS_FILE).is_file() and not Path(path, "config.json").exists()


def read_export_settings(folder: Path) -> dict[str, Any]:
    try:
        settings = json.loads((folder / SETTINGS_FILE).read_bytes())
        is_newer = settings["format_version"] > FORMAT_VERSION
    except OSError as error:
        raise ElmoError(f"{folder} is not an exported model: {SETTINGS_FILE}: {error.strerror}.") from error
    except (ValueError, LookupError, TypeError) as error:
        raise ElmoError(f"{folder / SETTINGS_FILE} is damaged. Export the model again.") from error
    if is_newer:
        raise ElmoError(
            f"{folder} has format_version {settings['format_version']}, and this code reads up to {FORMAT_VERSION}. "
            f"Use the {RUNTIME_FILE} in that folder, or upgrade modeling-elmo."
        )
    kinds = _KINDS | _KINDS_OF_EACH.get(str(settings.get("kind")), {"kind": type(None)})
    faulty = [name for name, kind in kinds.items() if not isinstance(settings.get(name, ...), kind)]
    faulty += [name for name in ("labels", "text_counts", "max_characters_per_token") if not settings.get(name, True)]
    if faulty or str(settings["splitter"]) not in SPLITTERS:
        raise ElmoError(f"{folder / SETTINGS_FILE} has no valid {[*faulty, 'splitter'][0]}. Export the model again.")
    return settings
