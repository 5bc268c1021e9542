"""A model folder, read without torch or transformers, for the engine."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

from safetensors import SafetensorError, safe_open

from ..engine.weights import Weights, WeightsError
from ..errors import ElmoError
from ..files.reading import diagnose, read_json
from ..files.run_files import WEIGHTS
from ..model.elmo_ids import BOS, EOS, PAD, UNK, CharacterEncoder, ids_of_words
from ..model.elmo_settings import ElmoSettings, migrated
from ..model.elmo_splitting import SPLITTERS
from .locations import BILM_PARTS, JSON_FILES, Location
from .pairing import TOKENIZER_SETTINGS, check_pairing

_FILES = (*JSON_FILES, WEIGHTS)
_NUMPY_TYPES = {"F64", "F32", "F16", "I64", "I32", "I8", "U8"}


@dataclass(kw_only=True, eq=False)
class SavedConfig(ElmoSettings):
    """The settings of `ElmoConfig`, with those of transformers that ELMo reads."""

    name_or_path: str
    architectures: list[str] | None = None
    id2label: dict[Any, str] | None = None
    problem_type: str | None = None

    @classmethod
    def read(cls, path: Path, name: str) -> Self:
        try:
            settings = migrated(read_json(path))
            known: Any = {field.name: settings[field.name] for field in fields(cls) if field.name in settings}
            config = cls(**known | {"name_or_path": name})
            config.id2label = config.id2label or {i: f"LABEL_{i}" for i in range(2)}
            config.validate()
            config.check_labels()
            if not all(isinstance(text, str) for text in (*config.label_names, *(config.architectures or ()))):
                raise TypeError("The names in id2label and architectures must be strings.")
        except (ValueError, TypeError, AttributeError) as error:
            raise ElmoError(f"Cannot load {path}: {error}") from error
        return config


class SavedTokenizer:
    """What inference needs of an `ElmoTokenizer`, under the same names."""

    def __init__(self, folder: Path, name: str) -> None:
        rules = read_json(folder / "tokenizer.json")
        settings = read_json(folder / "tokenizer_config.json")
        try:
            vocabulary = rules["model"]["vocab"]
            self._words = list(dict.fromkeys([BOS, EOS, UNK, *sorted(vocabulary, key=vocabulary.__getitem__), PAD]))
            self.init_kwargs = {key: settings[key] for key in TOKENIZER_SETTINGS if key in settings}
            self.splitter = SPLITTERS[SPLITTERS.index(settings.get("splitter", "moses"))]
            self.max_characters_per_token = width = settings.get("max_characters_per_token", 50)
            self.character_encoder = CharacterEncoder(width, settings.get("alphabet"))
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise ElmoError(f"The tokenizer.json or tokenizer_config.json of {name} is damaged ({error}).") from error
        self.name_or_path = name
        self._longest_word = width - 2 if settings.get("look_up_cut_words") else None
        self._ids = {word: number for number, word in enumerate(self._words)}

    def __len__(self) -> int:
        return len(self._words)

    def get_vocab(self) -> dict[str, int]:
        return self._ids

    def convert_ids_to_tokens(self, ids: Iterable[int]) -> list[str]:
        return [self._words[number] for number in ids]

    def convert_words_to_ids(self, words: Iterable[str]) -> list[int]:
        return ids_of_words(words, self._ids.get, self._longest_word)


def full_tokenizer(tokenizer: Any) -> Any:
    """The `ElmoTokenizer` that a `SavedTokenizer` stands for."""
    if not isinstance(tokenizer, SavedTokenizer):
        return tokenizer
    from .classes import rebuilt

    return rebuilt(tokenizer)


@dataclass(frozen=True)
class SavedModel:
    folder: Path
    config: SavedConfig
    tokenizer: SavedTokenizer
    contents: dict[str, bytes] | None = None

    @classmethod
    def find(cls, location: Location) -> Self | None:
        """None for a model that only transformers can load, or can say what is wrong with."""
        folder = local_folder(location)
        name = str(location)
        if folder is None or not (folder / WEIGHTS).is_file() or (folder / "adapter_config.json").exists():
            return None
        with _opened(folder / WEIGHTS) as file:
            if not _NUMPY_TYPES.issuperset(file.get_slice(key).get_dtype() for key in file.keys()):  # noqa: SIM118
                return None
        return cls(folder, SavedConfig.read(folder / "config.json", name), SavedTokenizer(folder, name))

    @contextmanager
    def open_weights(self, *, bilm_only: bool = False) -> Iterator[Weights]:
        """The file is mapped until the block ends. By then the engine must have taken all the weights."""
        check_pairing(self.config, self.tokenizer, has_softmax=False, has_word_vectors=not bilm_only)
        with _opened(self.folder / WEIGHTS) as file:
            names = {key.removeprefix("elmo.") if bilm_only else key: key for key in file.keys()}  # noqa: SIM118
            wanted = {name: key for name, key in names.items() if not bilm_only or name.startswith(BILM_PARTS)}
            weights = Weights(wanted, file.get_tensor)
            try:
                yield weights
                weights.check_all_taken()
            except WeightsError as error:
                raise ElmoError(
                    f"The weights in {self.config.name_or_path} don't fit its config.json: {error} is missing, unused "
                    "or misshapen."
                ) from error

    def in_memory(self) -> Self:
        """With its files' contents, since the folder may be gone or changed by the time that they are wanted."""
        return replace(self, contents={name: (self.folder / name).read_bytes() for name in _FILES})

    def load_in_torch(self) -> Any:
        from .folders import load_as_saved

        with tempfile.TemporaryDirectory() as folder:
            for name, content in (self.contents or {}).items():
                Path(folder, name).write_bytes(content)
            model, _ = load_as_saved(folder)
        model.config.name_or_path = self.config.name_or_path
        return model


def local_folder(location: Location) -> Path | None:
    """The model's own folder, or that of its files in the Hub's cache."""
    if Path(location.path).is_dir():
        return Path(location.path)
    from huggingface_hub import hf_hub_download

    def fetch(name: str) -> Path:
        return Path(hf_hub_download(str(location), name, **location.hub_options))

    try:
        is_elmo = read_json(fetch("config.json"))["model_type"] == "elmo"
        (folder,) = {fetch(name).parent for name in _FILES} if is_elmo else {None}
    except Exception:  # the client's errors have no common base, and transformers explains each
        return None
    return folder


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with safe_open(path, "numpy") as file:
            yield file
    except SafetensorError as error:
        raise ElmoError(f"{path} {diagnose(path) or f'is damaged or cut short ({error})'}.") from error
