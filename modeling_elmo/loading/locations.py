"""Where a model is: in a folder, in the package, or on the Hub."""

import re
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from ..errors import ElmoError
from ..files.reading import StrPath, read_json
from ..files.run_files import CODE_FILES, CONFIG, MODEL_FILES, TOKENIZER_FILES, files_named
from ..model.elmo_bundled import BUNDLED_FOLDER, BUNDLED_NAMES, is_bundled, resolve_bundled
from .exported import GRAPH_FILE, SETTINGS_FILE, is_exported

DEFAULT_NAME = "mini"  # for good, since people have stored its vectors
STRONGEST_NAME = "mini-v3"
JSON_FILES = (CONFIG, *TOKENIZER_FILES)
# How its weights' names begin. Not just "encoder.": the question-answering head has a part of that name too.
BILM_PARTS = ("token_encoder.", "encoder.forward_layers.", "encoder.backward_layers.", "encoder.start_")

_HOW_TO_GET_ONE = (
    f"The bundled models are named {', '.join(BUNDLED_NAMES)}; and `elmo convert small DIR` fetches AllenAI's."
)


class Location(NamedTuple):
    """What to pass to `from_pretrained`."""

    path: StrPath
    hub_options: dict[str, Any]

    def __str__(self) -> str:
        return str(self.path)


ModelName = StrPath | Location | None


def bundled_model(name: str) -> str:
    """The folder of a model that comes with the package, for other libraries, which don't know its name.

    Args:
        name: "mini", "mini-v2" or "mini-v3", the biLMs, or "ner", the tagger of English names.

    Raises:
        ElmoError: If no bundled model has that name.

    Examples:
        >>> from transformers import AutoConfig
        >>> AutoConfig.from_pretrained(bundled_model("mini")).hidden_size
        256
    """
    if name not in BUNDLED_NAMES:
        raise ElmoError(f"No model named {name!r} comes with the package. {_HOW_TO_GET_ONE}")
    return str(BUNDLED_FOLDER / name)


def with_bundled_resolved(name: StrPath | None) -> StrPath:
    """A bundled model's folder, for its name or for None. Anything else stays as it is."""
    if name is None:
        return bundled_model(DEFAULT_NAME)
    return resolve_bundled(name)


def lasting_name(name: str) -> str:
    """One that stands for the same model in any working directory, and for a bundled one in any installation."""
    folder = Path(name)
    if folder.parent == BUNDLED_FOLDER and is_bundled(folder.name):
        return folder.name
    return str(folder.absolute()) if folder.exists() else name


def model_files(name: StrPath | None) -> list[Path]:
    """The files of a model or an export in a folder, which no output may replace."""
    patterns = (*MODEL_FILES, *CODE_FILES, GRAPH_FILE, SETTINGS_FILE)
    return files_named(Path(with_bundled_resolved(name)), *patterns)


def locate(
    name: ModelName, revision: str | None = None, token: str | bool | None = None, subfolder: str | None = None
) -> Location:
    """A folder, which is checked; a bundled model, for its name or None; or else a repository on the Hub."""
    if isinstance(name, Location):
        return name
    name = with_bundled_resolved(name)
    if Path(name).exists():
        folder = Path(name, subfolder) if subfolder else name
        _check_folder(folder)
        return Location(folder, {})
    if not isinstance(name, str) or name.count("/") != 1 or name.startswith((".", "/", "~")):
        raise ElmoError(f"There is no model folder {name}. {_HOW_TO_GET_ONE}")
    options = {"revision": revision, "token": token, "subfolder": subfolder}
    return Location(name, {option: value for option, value in options.items() if value is not None})


def _check_folder(folder: StrPath) -> None:
    if is_exported(folder):
        raise ElmoError(
            f"{folder} is an ONNX export. `elmo embed`, `predict`, `evaluate` and its own elmo_onnx.py run it; "
            "all else needs the model that it came from."
        )
    for name in JSON_FILES:
        if not Path(folder, name).is_file():
            cure = "Other tools' files need `elmo convert`."
            if str(folder) in BUNDLED_NAMES:
                cure = f"It hides the bundled model of that name, which `elmo convert {folder} DIR` copies for you."
            raise ElmoError(f"{folder} is not a model folder: it has no {name}. {cure}")
    config = read_json(Path(folder, "config.json"))
    if not isinstance(config, dict) or config.get("model_type") != "elmo":
        raise ElmoError(f'{folder} is not an ELMo model: its config.json lacks "model_type": "elmo".')


def without_folders(value: Any, name: str = "") -> Any:
    """Settings with each local path cut to its last part: the rest says more of a machine than its owner means to.

    A name such as user/model is kept, unless it is the `name` of a file's setting or a path that exists.
    """
    if isinstance(value, dict):
        return {without_folders(key, "_file"): without_folders(item, str(key)) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [without_folders(item, name) for item in value]
    if not isinstance(value, str):
        return value
    may_be_on_hub = re.fullmatch(r"\w[\w.-]*/[\w.-]+", value) and not name.endswith(("_file", "_dir", "_text"))
    if may_be_on_hub and not Path(value).exists():
        return value
    return PureWindowsPath(value).name or value
