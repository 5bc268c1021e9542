"""The settings that say which data to read, and how. Each is a flag, a recipe's key and a keyword."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ..errors import ElmoError
from ..file_flags import OneFile
from ..formats.detection import open_file
from ..formats.records import Example
from ..formats.source import ColumnSelection, Format, ReadingOptions


def setting(description: str, default: Any = None, *aliases: str, **options: Any) -> Any:
    """A field of a dataclass, with what `HfArgumentParser` needs to make it a flag. The last alias is the one shown."""
    return field(default=default, metadata={"help": description, "aliases": list(aliases), **options})


@dataclass(kw_only=True)
class TaskArguments:
    """Those that only some tasks have, as `Task.settings` lists them."""

    text_column_name: str | None = setting(
        "the text, the first of a pair, or a tagger's words: a header, or a number from 0",
        None,
        "--text-column",
        metavar="COLUMN",
    )
    pair_column_name: str | None = setting("the second text of a pair", None, "--pair-column", metavar="COLUMN")
    label_column_name: str | None = setting(
        "the label or the tag; or columns of 0 and 1, as in a,b,c", None, "--label-column", metavar="COLUMN"
    )
    merge_labels: bool | None = setting(
        "read labels that differ only in case as one (default: for classes and entity types; or give false)",
        nargs="?",
        const=True,
    )
    strip_prefix: str | None = setting("ner: take this off each word, such as WikiANN's en:", metavar="TEXT")
    augment_case: bool | None = setting(
        "ner: also train on lower-cased and upper-cased copies (default: unless case decides the label; or give false)",
        nargs="?",
        const=True,
    )
    augment_typos: bool = setting("ner: also train on misspelt copies of some sentences", False)
    rehearse: bool = setting(
        "ner: keep a trained tagger from forgetting, and start a small English file from the bundled one", False
    )
    dataset_name: str | None = setting("ner: read through `datasets`, in place of the files", metavar="NAME")
    dataset_config_name: str | None = setting("ner: that data set's configuration", metavar="NAME")
    validation_split: str = setting("ner: its split to validate on, if it has that one", "validation", metavar="NAME")
    problem_type: Literal["single-label", "multi-label", "regression"] | None = setting(
        "classification, nli: by default the labels decide"
    )
    subtrees: bool = setting("classification: train on every phrase of a tree, as the paper does", False)
    most_linear_examples: int = setting(
        "classification: up to N single texts get a cross-validated linear head, unless a head or a length is chosen", 0
    )
    held_out_articles: int = setting("qa: validate on the training file's last N articles", 0)
    train_sentences: int = setting("coref: train on pieces of documents, of at most N sentences", 100)


@dataclass(kw_only=True)
class FileArguments:
    train_file: str | None = setting(
        "the labelled examples; again for more; optional with --teacher",
        None,
        "--train",
        action="append",
        metavar="FILE",
    )
    validation_file: str | None = setting(
        "chooses the best model (default: a tenth of --train)", None, "--valid", action=OneFile, metavar="FILE"
    )
    test_file: str | None = setting(
        "predicted at the end, and scored if it has labels", None, "--test", action=OneFile, metavar="FILE"
    )
    format: Literal["conll", "table", "json", "trees", "fasttext"] | None = setting(
        "of these files (default: by each one's first lines or its extension)"
    )
    encoding: str | None = setting("such as cp1252 (UTF-8 and UTF-16 are recognised without it)")
    max_train_samples: int | None = setting("train on the first N examples only")
    max_eval_samples: int | None = setting("validate on the first N examples only")
    train_share: float = setting("train on this share of the examples, drawn by --seed", 1.0)
    save_train_text: str | None = setting(
        "write the training sentences, for `elmo pretrain --from`", action=OneFile, metavar="FILE"
    )


@dataclass(kw_only=True)
class DataArguments(TaskArguments, FileArguments):
    """The settings for data. Subclass it to add a script's own flags, and give that to `Experiment`."""

    _argument_group_name = "data"

    model_splitter: str = field(default="moses", init=False)  # which cuts a text with spans into words
    more_train_files: list[str] = field(default_factory=list, init=False)  # after `train_file`, if the flag is repeated

    def paths(self, split: str) -> list[str]:
        """The files of "train", "validation" or "test". Raises an `ElmoError` that names the flag if there is none."""
        if not (path := {"train": self.train_file, "test": self.test_file}.get(split, self.validation_file)):
            raise ElmoError(f"Give --{split}_file.")
        return [path, *self.more_train_files] if split == "train" else [path]

    def path(self, split: str) -> str:
        """Likewise, for a script that reads only one."""
        path, *others = self.paths(split)
        if others:
            raise ElmoError(f"This script reads one --{split}_file, but is given {1 + len(others)}.")
        return path

    def read(self, training: Any, reader: Callable[[str], list[Example]]) -> tuple[list[Example], list[Example]]:
        """The examples that `reader` gives for "train" and for "validation". A split that is not used is empty."""
        train = self.sample(reader("train"), training.seed) if training.do_train else []
        return train, reader("validation")[: self.max_eval_samples] if training.do_eval else []

    def sample(self, examples: list[Example], seed: int) -> list[Example]:
        """Those that `max_train_samples` and `train_share` leave."""
        if not 0 < self.train_share <= 1:
            raise ElmoError(f"--train_share must be above 0 and at most 1, but is {self.train_share}.")
        examples = examples[: self.max_train_samples]
        if examples and self.train_share < 1:
            return random.Random(seed).sample(examples, max(1, round(self.train_share * len(examples))))
        return examples

    def open(self, path: str, **options: Any) -> Format:
        """A file, with these settings and any others of `ReadingOptions`."""
        columns = ColumnSelection(self.text_column_name, self.pair_column_name, self.label_column_name)
        own = ReadingOptions(
            format=self.format,
            encoding=self.encoding,
            columns=columns,
            strip_prefix=self.strip_prefix,
            splitter=self.model_splitter,
        )
        return open_file(path, replace(own, **options))
