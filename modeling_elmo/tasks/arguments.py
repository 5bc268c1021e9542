"""The flags that all the scripts in examples/ take, from the command line or from a recipe."""

import json
import random
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import torch
import transformers

from ..errors import ElmoError
from ..files.settings import check_keys, read_settings

Example = TypeVar("Example")


def described(text: str, default: Any = None, **metadata: Any) -> Any:
    return field(default=default, metadata={"help": text, **metadata})


@dataclass
class ModelArguments:
    model_name_or_path: str | None = described("A biLM, or a task model to go on with. By default elmo-mini.")
    word_vectors_file: str | None = described("GloVe's or word2vec's text format. Without it, vectors are learned.")
    max_file_words: int = described("How many of its first words are kept, beside the training text's.", 100_000)
    standardize_word_vectors: bool = described("Give each of its dimensions a mean of 0 and a variance of 1.", False)
    min_word_count: int = described("How often a word must occur, to learn a vector.", 2)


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


@dataclass
class DataArguments:
    train_file: str | None = None
    validation_file: str | None = None
    encoding: str | None = described("Of the files, if not UTF-8 or UTF-16.")
    max_train_samples: int | None = None
    max_eval_samples: int | None = None
    train_share: float = described("Train on this share of the examples, drawn by --seed.", 1.0)
    save_train_text: str | None = described("Write the training sentences here, split, for `elmo pretrain --from`.")

    def path(self, split: str) -> str:
        if not (path := self.train_file if split == "train" else self.validation_file):
            raise ElmoError(f"Give --{split}_file.")
        return path

    def read(
        self, training: transformers.TrainingArguments, reader: Callable[[str], list[Example]]
    ) -> tuple[list[Example], list[Example]]:
        """The examples that `reader` gives for "train" and for "validation". An unused split is empty."""
        if not 0 < self.train_share <= 1:
            raise ElmoError(f"--train_share must be above 0 and at most 1, but is {self.train_share}.")
        train = reader("train")[: self.max_train_samples] if training.do_train else []
        if train and self.train_share < 1:
            train = random.Random(training.seed).sample(train, max(1, round(self.train_share * len(train))))
        return train, reader("validation")[: self.max_eval_samples] if training.do_eval else []


@dataclass
class TrainingArguments(transformers.TrainingArguments):
    """A head that starts from nothing needs a far higher rate than the fine-tuning of a transformer."""

    learning_rate: float = 3e-3
    per_device_train_batch_size: int = 32
    per_device_eval_batch_size: int = 64
    max_grad_norm: float = 5.0
    save_total_limit: int | None = 2
    dataloader_pin_memory: bool = torch.accelerator.is_available()
    use_adadelta: bool = described("In place of --optim, as in two of the paper's models.", False)
    layer_cache_gigabytes: float = described("For a frozen biLM's layers; 0 computes them in every epoch.", 2.0)


def parse_arguments(data_class: type, defaults: dict[str, Any]) -> tuple[Any, ...]:
    """The model's, head's, data's and training's arguments. Flags override --recipe, and that the defaults."""
    classes: Any = (ModelArguments, HeadArguments, data_class, TrainingArguments)
    parser = transformers.HfArgumentParser(classes, description=sys.modules["__main__"].__doc__)
    parser.add_argument("--recipe", help="A YAML file of any of these settings, such as those in configuration/tasks/.")
    parser.set_defaults(**defaults, disable_tqdm=not sys.stderr.isatty())
    finder = ArgumentParser(add_help=False, allow_abbrev=False)
    finder.add_argument("--recipe")
    found, flags = finder.parse_known_args()
    if found.recipe:
        flags = [*_as_flags(found.recipe, parser), *flags]
    model, head, data, training, _ = parser.parse_args_into_dataclasses(flags, look_for_args_file=False)
    if not (training.do_train or training.do_eval):
        raise ElmoError("There is nothing to do. Add --do_train, --do_eval or both.")
    return model, head, data, training


def given_settings(flags: Sequence[str]) -> dict[str, Any]:
    """What these flags and their --recipe set, unchecked. Numbers are read as numbers."""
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


def _as_flags(recipe: str, parser: ArgumentParser) -> list[str]:
    """So that a recipe's values get the checks that flags get."""
    settings, actions = read_settings(recipe), {action.dest: action for action in reversed(parser._actions)}
    if not settings:
        raise ElmoError(f"{recipe} has no settings. For the defaults, leave out --recipe.")
    try:
        check_keys(settings, [name for name in actions if name not in ("help", "recipe")])
    except ElmoError as error:
        raise ElmoError(f"{recipe}: {error}") from error
    flags: list[str] = []
    for name, value in settings.items():
        if value is False and "no" in (actions[name].choices or ()):  # YAML reads no as false
            value = "no"
        values: Sequence[Any] = value if isinstance(value, list) else [value]
        if value is not None:
            flags += [f"--{name}", *(json.dumps(item) if isinstance(item, dict) else str(item) for item in values)]
    return flags
