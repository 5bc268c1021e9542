"""The flags that say which data to read. Each task adds its own."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from ..errors import ElmoError

Example = TypeVar("Example")


def described(text: str, default: Any = None, **metadata: Any) -> Any:
    return field(default=default, metadata={"help": text, **metadata})


@dataclass
class DataArguments:
    """The flags for data that every script has. Subclass it to add a script's own, and give that to `Experiment`."""

    train_file: str | None = None
    validation_file: str | None = None
    encoding: str | None = described("Of the files, if not UTF-8 or UTF-16.")
    max_train_samples: int | None = None
    max_eval_samples: int | None = None
    train_share: float = described("Train on this share of the examples, drawn by --seed.", 1.0)
    save_train_text: str | None = described("Write the training sentences here, split, for `elmo pretrain --from`.")
    test_file: str | None = field(default=None, kw_only=True, metadata={"help": "Predicted, and scored, at the end."})

    def path(self, split: str) -> str:
        """The file of "train", "validation" or "test". Raises an `ElmoError` that names the flag if there is none."""
        if not (path := {"train": self.train_file, "test": self.test_file}.get(split, self.validation_file)):
            raise ElmoError(f"Give --{split}_file.")
        return path

    def read(self, training: Any, reader: Callable[[str], list[Example]]) -> tuple[list[Example], list[Example]]:
        """The examples that `reader` gives for "train" and for "validation". A split that is not used is empty."""
        train = training_sample(self, reader("train"), training.seed) if training.do_train else []
        return train, reader("validation")[: self.max_eval_samples] if training.do_eval else []


@dataclass(kw_only=True)
class TeacherArguments(DataArguments):
    """For the tasks that can also learn from what another model says of raw text."""

    teacher_name_or_path: str | None = described("A Hugging Face token or sequence classifier, or a model of ours.")
    unlabelled_files: list[str] | None = described("The text that it labels: files, folders or patterns.")
    unlabelled_format: str | None = described("As --format of `elmo predict`.")
    unlabelled_columns: list[str] | None = described("The text's column in those files, or a pair's two.")
    unlabelled_pretokenized: bool = described("Split that text at whitespace only.", False)
    teacher_labels: list[str] | None = described("Rename its labels or entity types: OLD=NEW, or MISC=O.")
    teacher_precision: Literal["float32", "bfloat16", "float16"] = "float32"
    labelled_share: float = described("Labelled examples are repeated, to make about this share of an epoch.", 1 / 3)


def training_sample(data: DataArguments, examples: list[Example], seed: int) -> list[Example]:
    if not 0 < data.train_share <= 1:
        raise ElmoError(f"--train_share must be above 0 and at most 1, but is {data.train_share}.")
    examples = examples[: data.max_train_samples]
    if examples and data.train_share < 1:
        return random.Random(seed).sample(examples, max(1, round(data.train_share * len(examples))))
    return examples
