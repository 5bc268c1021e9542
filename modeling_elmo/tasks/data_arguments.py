"""The settings that say which data to read, and how. Each is a flag, a recipe's key and a keyword."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Literal

from ..errors import ElmoError
from ..files.flags import OneFile
from ..formats.options import LayoutOptions, LayoutSettings
from ..model.elmo_fields import setting
from ..model.elmo_splitting import SPLITTERS
from .examples import Example

if TYPE_CHECKING:
    from transformers import TrainingArguments


@dataclass(kw_only=True)
class TaskArguments:
    """Those that only some tasks have, as `Task.settings` lists them."""

    merge_labels: bool | None = setting(
        None, "read labels that differ only in case as one (auto: for classes and entity types)", auto=True
    )
    strip_prefix: str | None = setting(None, "ner: take this off each word, such as WikiANN's en:", metavar="TEXT")
    augment_case: bool = setting(
        False, "ner: also train on lower-cased and upper-cased copies (auto: unless case decides the tag)", auto=True
    )
    augment_typos: bool = setting(False, "ner: also train on misspelt copies of some sentences")
    augment_mentions: bool = setting(
        False,
        "ner: also train on copies with other entities of the same types (auto: few examples, new types)",
        auto=True,
    )
    fit_last_layer: bool = setting(
        False, "ner: fit a trained tagger's last layer first (auto: for new tags, without --keep-labels)", auto=True
    )
    keep_labels: bool = setting(
        True, "ner: a trained tagger keeps the types that the file lacks (auto: if --model names it)", auto=True
    )
    rehearse: bool = setting(False, "ner: keep a trained tagger from forgetting (auto: with --keep-labels)", auto=True)
    dataset_name: str | None = setting(None, "ner: read through `datasets`, in place of the files", metavar="NAME")
    dataset_config_name: str | None = setting(None, "ner: that data set's configuration", metavar="NAME")
    validation_split: str = setting("validation", "ner: its split to validate on, if it has that one", metavar="NAME")
    problem_type: Literal["single-label", "multi-label", "regression"] | None = setting(
        None, "classification, nli (auto: the labels decide)", auto=True
    )
    balance_classes: bool = setting(
        False, "classification, nli: give rare classes more weight (auto: if they are imbalanced)", auto=True
    )
    subtrees: bool = setting(False, "classification: train on every phrase of a tree, as the paper does")
    most_linear_examples: int = setting(
        0, "classification: --classifier auto is linear for up to N single texts", at_least=0
    )
    held_out_articles: int = setting(0, "qa: validate on the training file's last N articles", at_least=0)
    train_sentences: int = setting(100, "coref: train on pieces of documents, of at most N sentences", at_least=1)


COLUMN_SETTINGS = ("text_column_name", "pair_column_name", "label_column_name")
TASK_SETTINGS = (*COLUMN_SETTINGS, *(declared.name for declared in fields(TaskArguments)))


@dataclass(kw_only=True)
class FileArguments:
    train_file: str | None = setting(
        None, "the labelled examples; again for more", "--train", action="append", metavar="FILE"
    )
    validation_file: str | None = setting(
        None, "chooses the best model (default: a tenth of --train)", "--valid", action=OneFile, metavar="FILE"
    )
    test_file: str | None = setting(
        None, "predicted at the end, and scored if it has labels", "--test", action=OneFile, metavar="FILE"
    )
    cross_validate: bool = setting(
        False, "without --valid: score by folds, and train on all (auto: a small file, and a quick fit)", auto=True
    )
    skip_unreached: bool = setting(True, "leave out a long run of texts without labels at the end of a file")
    group_near_duplicates: bool = setting(True, "never validate on a near-duplicate of a training example")
    splitter: str | None = setting(
        None, "how raw text is split into words (auto: the model's way)", choices=SPLITTERS, auto=True
    )
    max_train_samples: int | None = setting(None, "train on the first N examples only", at_least=0)
    max_eval_samples: int | None = setting(None, "validate on the first N examples only", at_least=0)
    train_share: float = setting(1.0, "train on this share of the examples, drawn by --seed", above=0, at_most=1)
    save_train_text: str | None = setting(
        None, "write the training sentences, for `elmo pretrain --from`", action=OneFile, metavar="FILE"
    )


@dataclass(kw_only=True)
class DataArguments(TaskArguments, LayoutSettings, FileArguments):
    """The settings for data. Subclass it to add a script's own flags, and give that to `Experiment`."""

    more_train_files: list[str] = field(default_factory=list, init=False)  # after `train_file`, if the flag is repeated

    def paths(self, split: str) -> list[str]:
        """The files of "train", "validation" or "test". Raises an `ElmoError` that names the flag if there is none."""
        path = {"train": self.train_file, "test": self.test_file}.get(split, self.validation_file)
        if not path:
            raise ElmoError(f"Give --{split}_file.")
        return [path, *self.more_train_files] if split == "train" else [path]

    def path(self, split: str) -> str:
        """Likewise, for a script that reads only one."""
        path, *others = self.paths(split)
        if others:
            raise ElmoError(f"This script reads one --{split}_file, but is given {1 + len(others)}.")
        return path

    def read(
        self, training: "TrainingArguments", reader: Callable[[str], list[Example]]
    ) -> tuple[list[Example], list[Example]]:
        """The examples that `reader` gives for "train" and for "validation". A split that is not used is empty."""
        train = self.sample(reader("train"), training.seed) if training.do_train else []
        valid = reader("validation")[: self.max_eval_samples] if training.do_eval else []
        return train, valid

    def sample(self, examples: list[Example], seed: int) -> list[Example]:
        """Those that `max_train_samples` and `train_share` leave."""
        examples = examples[: self.max_train_samples]
        if examples and self.train_share < 1:
            return random.Random(seed).sample(examples, max(1, round(self.train_share * len(examples))))
        return examples

    def layout_options(self) -> LayoutOptions:
        """How its files are laid out, as far as the flags say."""
        return LayoutOptions(**{declared.name: getattr(self, declared.name) for declared in fields(LayoutSettings)})
