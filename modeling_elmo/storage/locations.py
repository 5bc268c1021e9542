"""Where a model is: in a folder, in the package, or on the Hub."""

from pathlib import Path
from typing import Any, NamedTuple

from ..deployment.folder import is_exported
from ..errors import ElmoError
from ..files.reading import StrPath, read_json
from ..model.configuration_elmo import ElmoConfig

BUNDLED_NAME = "mini"
BUNDLED = Path(__file__).with_name(BUNDLED_NAME)
JSON_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")

_HOW_TO_GET_ONE = "The bundled model is named mini, and `elmo convert small DIR` fetches AllenAI's."


class Location(NamedTuple):
    """What to pass to `from_pretrained`."""

    path: StrPath
    hub_options: dict[str, Any]

    def __str__(self) -> str:
        return str(self.path)


ModelName = StrPath | Location | None


def is_bundled(name: StrPath) -> bool:
    """A folder of the same name comes first."""
    return str(name) == BUNDLED_NAME and not Path(name).is_dir()


def locate(
    name: ModelName, revision: str | None = None, token: str | bool | None = None, subfolder: str | None = None
) -> Location:
    """A folder, which is checked; the bundled model, for None or its name; or else a repository on the Hub."""
    if isinstance(name, Location):
        return name
    if name is None or is_bundled(name):
        name = BUNDLED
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
            f"{folder} is an ONNX export. `elmo embed`, `elmo predict` and its own elmo_onnx.py run it; "
            "all else needs the model that it came from."
        )
    for name in JSON_FILES:
        if not Path(folder, name).is_file():
            raise ElmoError(
                f"{folder} is not a model folder: it has no {name}. Other tools' files need `elmo convert`."
            )
    config = read_json(Path(folder, "config.json"))
    if not isinstance(config, dict) or config.get("model_type") != ElmoConfig.model_type:
        raise ElmoError(f'{folder} is not an ELMo model: its config.json lacks "model_type": "elmo".')
