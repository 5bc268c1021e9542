"""The settings of a training run, from flags, recipes or keywords. All are checked by one parser."""

import json
import sys
from argparse import Action, ArgumentParser
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from enum import Enum
from typing import Any, Literal, NamedTuple, NoReturn

import transformers

from ..errors import ElmoError
from ..files.settings import check_keys, read_settings
from ..tasks.arguments import TrainingArguments
from ..tasks.data_arguments import described

_YAML_SWITCHES = {"on": "true", "off": "false"}  # the parser knows YAML's other words for these


@dataclass
class ModelArguments:
    model_name_or_path: str | None = described("A biLM, or a task model to go on with. By default mini.")
    word_vectors_file: str | None = described("GloVe's or word2vec's format. Without it, vectors are learned.")
    max_file_words: int = described("How many of its first words are kept, beside the training text's.", 100_000)
    standardize_word_vectors: bool = described("Give each of its dimensions a mean of 0 and a variance of 1.", False)
    min_word_count: int = described("How often a word must occur, to learn a vector.", 2)
    splitter: str | None = described(
        "How raw text is split, in place of the model's own way. It is saved with the head."
    )


@dataclass
class HeadArguments:
    """Settings of `ElmoConfig`. One that is left out is a trained model's own, or else the script's default."""

    elmo_at: Literal["none", "input", "output", "both"] | None = None
    mix_layers: Literal["all", "top"] | None = None
    mix_dropout: float | None = None
    mix_l2: float | None = None
    mix_layer_norm: bool | None = None
    freeze_bilm: bool | None = None
    bilm_learning_rate: float | None = None
    word_vector_size: int | None = None
    freeze_word_vectors: bool | None = None
    word_dropout: float | None = None
    task_char_filters: int | None = None
    embedding_dropout: float | None = None
    head_size: int | None = field(default=None, metadata={"aliases": ["--tagger_hidden_size"]})
    head_layers: int | None = field(default=None, metadata={"aliases": ["--tagger_num_layers"]})
    head_dropout: float | None = field(default=None, metadata={"aliases": ["--tagger_dropout"]})
    tagger: Literal["linear", "bilstm"] | None = None
    use_crf: bool | None = None
    classifier: Literal["pooling", "bcn", "esim"] | None = None
    max_span_width: int | None = None
    spans_per_word: float | None = None
    max_antecedents: int | None = None
    mention_loss_weight: float | None = None
    keep_singletons: bool | None = None


HEAD_SETTINGS = [setting.name for setting in fields(HeadArguments)]


class Flags(NamedTuple):
    model: ModelArguments
    head: HeadArguments
    data: Any
    training: TrainingArguments
    recipe: str | None = None  # the file that some came from

    @property
    def head_settings(self) -> dict[str, Any]:
        """Those that were given."""
        return {name: value for name, value in asdict(self.head).items() if value is not None}

    def value_of(self, name: str) -> Any:
        parts = self.model, self.head, self.data, self.training
        value = next(getattr(part, name) for part in parts if hasattr(part, name))
        return value.value if isinstance(value, Enum) else value


class FlagParser(transformers.HfArgumentParser):
    """The model's, the head's, the data's and the training's flags. A fault in them is an `ElmoError` of one line."""

    def __init__(self, data_class: type, defaults: Mapping[str, Any], description: str | None = None) -> None:
        self._settings: dict[str, Action] = {}
        classes: Any = (ModelArguments, HeadArguments, data_class, TrainingArguments)
        super().__init__(classes, description=description)
        self.set_defaults(**defaults, disable_tqdm=not sys.stderr.isatty())
        self.add_argument("--recipe", help="A YAML file of any of these settings, like those in configuration/tasks/.")

    def add_argument(self, *args: Any, **kwargs: Any) -> Action:
        action = super().add_argument(*args, **kwargs)
        if action.dest not in ("help", "recipe"):
            self._settings.setdefault(action.dest, action)
        return action

    def error(self, message: str) -> NoReturn:
        raise ElmoError(f"{message[:1].upper()}{message[1:]}.")

    def parse(self, flags: Sequence[str]) -> Flags:
        try:
            *parts, _, unknown = self.parse_args_into_dataclasses(
                list(flags), return_remaining_strings=True, look_for_args_file=False
            )
        except ElmoError:
            raise
        except (ValueError, TypeError, ImportError, RuntimeError) as error:  # from TrainingArguments' own checks
            raise ElmoError(f"These settings don't go together: {' '.join(str(error).split())}") from error
        if unknown and unknown[0].startswith("--"):
            check_keys([unknown[0][2:].partition("=")[0]], self._settings)
        if unknown:
            raise ElmoError(f"{unknown[0]!r} belongs to no flag.")
        return Flags(*parts)

    def as_flags(self, settings: Mapping[str, Any]) -> list[str]:
        """So that a recipe's values get the checks that flags get."""
        check_keys(settings, self._settings)
        flags: list[str] = []
        for name, value in settings.items():
            if isinstance(value, list | tuple):
                flags += [f"--{name}", *map(str, value)]
            elif value is not None:
                flags.append(f"--{name}={self._as_text(name, value)}")
        return flags

    def _as_text(self, name: str, value: Any) -> str:
        text, action = json.dumps(value) if isinstance(value, dict) else str(value), self._settings[name]
        if action.type is int:
            with suppress(ValueError):
                return f"{float(text):.0f}" if "e" in text.lower() and float(text).is_integer() else text  # as in 1e4
        if text.lower() in ("false", "off") and "no" in (action.choices or ()):
            return "no"
        return _YAML_SWITCHES.get(text.lower(), text) if action.const is True else text

    def read_recipe(self, path: str) -> dict[str, Any]:
        settings = read_settings(path, as_typed=True)
        if not settings:
            raise ElmoError(f"{path} has no settings. For the defaults, leave it out.")
        try:
            check_keys(settings, self._settings)
        except ElmoError as error:
            raise ElmoError(f"{path}: {error}") from error
        return settings


def parse_command_line(data_class: type, defaults: Mapping[str, Any]) -> Flags:
    """A script's flags, which override its --recipe, as that does the defaults."""
    parser = FlagParser(data_class, defaults, sys.modules["__main__"].__doc__)
    finder = ArgumentParser(add_help=False, allow_abbrev=False)
    finder.add_argument("--recipe")
    found, flags = finder.parse_known_args()
    if found.recipe:
        flags = [*parser.as_flags(parser.read_recipe(found.recipe)), *flags]
    return parser.parse(flags)._replace(recipe=found.recipe)


def given_settings(flags: Sequence[str]) -> dict[str, Any]:
    """What these flags and their --recipe set, unchecked. Numbers are read as numbers.

    Raises:
        ElmoError: If a value comes before any flag, or the recipe cannot be read.
    """
    given: dict[str, Any] = {}
    for flag in flags:
        if flag.startswith("--"):
            name, has_value, flag = flag[2:].partition("=")
            name = name.replace("-", "_")
            given[name] = True
            if not has_value:
                continue
        elif not given:
            raise ElmoError(f"{flag!r} belongs to no flag.")
        given[name] = flag if given[name] is True else f"{given[name]} {flag}"
        with suppress(ValueError):
            given[name] = float(given[name])
    return (read_settings(str(given.pop("recipe"))) if "recipe" in given else {}) | given
