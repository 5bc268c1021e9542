"""The settings for the model and a teacher, and the one parser, which checks flags, recipes and keywords alike."""

import json
import re
from argparse import Namespace
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NoReturn

from transformers import HfArgumentParser

from ..errors import ElmoError
from ..file_flags import OneFile
from ..files.settings import check_keys, read_settings
from ..tasks.data_arguments import setting

LENGTHS = ("num_train_epochs", "max_steps")

_YAML_SWITCHES = {"on": "true", "off": "false"}  # the parser knows YAML's other words for these


@dataclass
class ModelArguments:
    _argument_group_name = "the model"

    model_name_or_path: str | None = setting(
        "a biLM, or a task model to train further (default: mini-v3; for ner, the first layer of mini, for speed)",
        None,
        "--model",
        metavar="NAME",
    )
    bilm_layers: int | None = setting("keep only the biLM's first N LSTM layers, for speed")
    splitter: Literal["moses", "moses-elision", "whitespace", "characters"] | None = setting(
        "how raw text is split into words (default: the model's way); it is saved with the head"
    )
    word_vectors_file: str | None = setting(
        "GloVe's or word2vec's; en, the bundled table; or auto, that table if the text is English",
        None,
        "--word-vectors",
        action=OneFile,
        metavar="FILE",
    )
    max_file_words: int = setting("how many of its first words are kept", 100_000)
    standardize_word_vectors: bool = setting(
        "whether each of its dimensions gets a mean of 0 and a variance of 1", True
    )
    min_word_count: int = setting("there is a hashed vector for each word that occurs this often", 2)


@dataclass
class HeadArguments:
    """Settings of `ElmoConfig`. One that is left out is a trained model's own, or else the task's default."""

    _argument_group_name = "the head, as in ElmoConfig"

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
    head_size: int | None = None
    head_layers: int | None = None
    head_dropout: float | None = None
    tagger: Literal["linear", "bilstm"] | None = None
    emission_window: int | None = None
    use_crf: bool | None = None
    classifier: Literal["pooling", "bcn", "esim", "alignment"] | None = None
    max_span_width: int | None = None
    spans_per_word: float | None = None
    max_antecedents: int | None = None
    mention_loss_weight: float | None = None
    keep_singletons: bool | None = None


@dataclass
class TeacherArguments:
    _argument_group_name = "distillation, for ner, classification and nli"

    teacher_name_or_path: str | None = setting(
        "a Hugging Face token or sequence classifier, or a model of ours", None, "--teacher", metavar="MODEL"
    )
    unlabelled_files: list[str] | None = setting(
        "the raw text that it labels, once: files, folders or patterns",
        None,
        "--unlabeled",
        "--unlabelled",
        action="extend",
        metavar="FILES",
    )
    unlabelled_format: str | None = setting("as --format of `elmo predict`", metavar="FORMAT")
    unlabelled_columns: list[str] | None = setting(
        "the text's, or a pair's two", None, "--unlabelled-column", action="extend", metavar="COLUMN"
    )
    unlabelled_pretokenized: bool = setting("split that text at whitespace only", False)
    teacher_labels: list[str] | None = setting(
        "rename its labels or entity types; MISC=O drops one", action="extend", metavar="OLD=NEW"
    )
    teacher_precision: Literal["float32", "bfloat16", "float16"] = setting("default: float32", "float32")
    labelled_share: float = setting("labelled examples are repeated, to make about this share of an epoch", 1 / 3)


class FlagParser(HfArgumentParser):
    """Gives only the settings that were given, each in its own type. A fault is an `ElmoError` of one line.

    Args:
        data_class, training_class: The dataclasses to use beside those for the model, the head and a teacher.

    Attributes:
        settings: Each one's flag, by its name.
    """

    def __init__(self, data_class: type, training_class: type, **options: Any) -> None:
        groups: Any = (data_class, training_class, ModelArguments, TeacherArguments, HeadArguments)
        super().__init__(groups, allow_abbrev=False, **options)
        self.settings = {action.dest: action for action in reversed(self._actions) if action.dest != "help"}
        for action in self.settings.values():
            action.required = False  # a recipe may have it

    def error(self, message: str) -> NoReturn:
        message = re.sub(r"--\S+/(?=--)", "", message)  # all but the last spelling of a flag
        raise ElmoError(f"{message[:1].upper()}{message[1:]}.")

    def given(self, flags: Sequence[str]) -> dict[str, Any]:
        values, unknown = self.parse_known_args(flags, Namespace(**dict.fromkeys(self.settings)))
        if unknown and unknown[0].startswith("--"):
            check_keys([unknown[0][2:].partition("=")[0].replace("-", "_")], self.settings)
        if unknown:
            raise ElmoError(f"{unknown[0]!r} belongs to no flag.")
        return {name: value for name, value in vars(values).items() if value is not None}

    def checked(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """A recipe's or a call's settings, as if they had been flags."""
        check_keys(settings, self.settings)
        flags: list[str] = []
        for name, value in settings.items():
            if isinstance(value, list | tuple) and self.settings[name].nargs is None:
                flags += [f"--{name}={item}" for item in value]
            elif isinstance(value, list | tuple):
                flags += [f"--{name}", *map(str, value)] if value else []
            elif value is not None:
                flags.append(f"--{name}={self._as_text(name, value)}")
        return self.given(flags)

    def _as_text(self, name: str, value: Any) -> str:
        text, action = json.dumps(value) if isinstance(value, dict) else str(value), self.settings[name]
        if action.type is int:
            with suppress(ValueError):
                return f"{float(text):.0f}" if "e" in text.lower() and float(text).is_integer() else text  # as in 1e4
        if text.lower() in ("false", "off") and "no" in (action.choices or ()):
            return "no"
        return _YAML_SWITCHES.get(text.lower(), text) if action.const is True else text

    def with_recipe(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """The settings, checked, over those of any recipe that they name."""
        given = self.checked(settings)
        if not (path := given.get("recipe")):
            return given
        if not (recipe := read_settings(path, as_typed=True)):
            raise ElmoError(f"{path} has no settings. For the defaults, leave it out.")
        try:
            return overridden(self.checked(recipe), given)
        except ElmoError as error:
            raise ElmoError(f"{path}: {error}") from error


def overridden(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A new length takes the place of the old one, whether that was in epochs or in steps."""
    replaced = LENGTHS if any(name in changes for name in LENGTHS) else ()
    return {name: value for name, value in settings.items() if name not in replaced} | dict(changes)
