"""What each task's module provides. Training, evaluation and prediction know a task only through this."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from importlib import import_module
from inspect import get_annotations
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple

from ..errors import ElmoError
from ..files.settings import read_settings
from ..formats.records import Example, LabelledFile, joined_files
from ..model.elmo_heads import TASKS
from ..model.elmo_settings import ElmoSettings
from ..text.split_text import SplitText
from .data_arguments import DataArguments, TaskArguments
from .features import Features
from .metrics import Annotations

if TYPE_CHECKING:  # `elmo evaluate` runs without transformers
    from ..model.configuration_elmo import ElmoConfig
    from ..model.tokenization_elmo import ElmoTokenizer

Result = dict[str, Any]  # for one input of `Predictor`
Scored = dict[Any, tuple[str, float]]  # a label and its score, by the places that `Annotations` have
Run = Callable[..., Any]  # a `Runner`


class Plan(NamedTuple):
    """What the training examples decide about a new head."""

    labels: list[str] | None
    settings: dict[str, Any]


class Task(ABC, Generic[Example]):
    """The class reads examples and plans a head. An instance, which has the model's config, encodes and decodes.

    Attributes:
        name: As `elmo train` takes it. Its defaults are in recipes/, under that name.
        settings: Those of `TaskArguments` that apply to it.
        takes_teacher: Whether it can be distilled from another model.
        unit: What its examples are called.
        output_fields: What `decode` reads of the model's output.
        main_metric: The score by which the best model is chosen.
        text_counts: How many texts an input of `predict` may have.
        unscored_types: Entity types that the gold labels don't mark. Predictions of them count for nothing.
    """

    name: ClassVar[str]
    settings: ClassVar[tuple[str, ...]] = ()
    takes_teacher: ClassVar[bool] = False
    unit: ClassVar[str] = "sentences"
    output_fields: ClassVar[tuple[str, ...]] = ("logits",)
    main_metric = "f1"
    text_counts: tuple[int, ...] = (1,)
    unscored_types: Collection[str] = ()

    @classmethod
    @abstractmethod
    def read(
        cls, path: str, data: DataArguments, config: ElmoConfig | None, labels_optional: bool
    ) -> LabelledFile[Example]:
        """Read a file. `config` is that of the head that it must suit, if there is one yet."""

    @classmethod
    def read_split(cls, split: str, data: DataArguments, config: ElmoConfig | None) -> LabelledFile[Example]:
        return cls.join([cls.read(path, data, config, labels_optional=split == "test") for path in data.paths(split)])

    @classmethod
    def join(cls, files: list[LabelledFile[Example]]) -> LabelledFile[Example]:
        """Raises an `ElmoError` if one model could not learn from them all."""
        first, *others = files
        for file in others:
            if cls.kind_of(file) != cls.kind_of(first):
                raise ElmoError(f"{first.name} has {cls.kind_of(first)}, but {file.name} has {cls.kind_of(file)}.")
        return joined_files(files)

    @classmethod
    def kind_of(cls, file: LabelledFile[Example]) -> str:
        """What its examples are, in a few words."""
        return cls.unit

    @classmethod
    def merge_labels(cls, file: LabelledFile[Example], known: Collection[str], data: DataArguments) -> None:
        """Give each label one spelling, as `label_spellings` chooses it. `known` are the model's labels."""

    @classmethod
    def has_training(cls, data: DataArguments) -> bool:
        return bool(data.train_file)

    @classmethod
    def has_validation(cls, data: DataArguments) -> bool:
        return bool(data.validation_file)

    @classmethod
    def for_training(cls, examples: list[Example], data: DataArguments) -> list[Example]:
        """The examples to learn from, once the validation ones are set apart."""
        return examples

    @classmethod
    @abstractmethod
    def sentences(cls, examples: list[Example], tokenizer: ElmoTokenizer) -> Iterable[Sequence[str]]:
        """The examples' words, from which the head's own vocabulary is made."""

    @classmethod
    def labels_of(cls, example: Example) -> Sequence[str]:
        return ()

    @classmethod
    def plan(cls, examples: list[Example], data: DataArguments, config: ElmoConfig | None) -> Plan:
        labels = sorted({label for example in examples for label in cls.labels_of(example)})
        return Plan(labels or None, {})

    @classmethod
    def choose_augmentation(cls, examples: list[Example], data: DataArguments) -> None:
        """Settle those of `data`'s settings that are left to the training examples."""

    @classmethod
    @abstractmethod
    def show(cls, example: Example) -> str:
        """An example in a line, so that the user can see that the file was read as it was meant."""

    def __init__(self, config: ElmoConfig, tokenizer: ElmoTokenizer) -> None:
        self.config, self.tokenizer = config, tokenizer
        self.label_names = config.label_names
        self.label_ids = {name: number for number, name in enumerate(self.label_names)}

    @abstractmethod
    def encode(self, examples: list[Example]) -> list[Features]:
        """The rows that the model reads, with any labels. An example may have several rows, or none."""

    def encode_for_training(self, examples: list[Example], data: DataArguments, seed: int) -> list[Features]:
        return self.encode(examples)

    def shrink(self, outputs: Any) -> Any:
        """Keep of a batch's outputs only what `decode` needs."""
        return outputs

    @abstractmethod
    def decode(self, examples: list[Example], outputs: Any) -> list[Any]:
        """A prediction for each example, from the shrunk outputs for all the rows of `encode(examples)`."""

    def predictions(self, examples: list[Example], predictor: Any) -> tuple[list[Any], Scored]:
        """What `decode` gives, from a `Predictor`; and the scores, if it gives any."""
        outputs = predictor.backend.runner(self.encode(examples), *self.output_fields, shrink=self.shrink)
        return self.decode(examples, outputs), {}

    def candidates(self, examples: list[Example], predictor: Any, threshold: float) -> Scored:
        """The entities or labels that reach a threshold, for a model that gives scores."""
        return {}

    def error(self, example: Example, prediction: Any) -> dict[str, Any] | None:
        """The example with its gold and predicted labels, if those differ."""
        raise ElmoError(f"--errors is for taggers and classifiers, not for {self.name}.")

    @abstractmethod
    def score(self, examples: list[Example], predictions: list[Any]) -> dict[str, float]:
        """The task's usual scores. A label that the model doesn't know counts as missed."""

    def annotations(self, examples: list[Example], predictions: list[Any]) -> tuple[Annotations, Annotations]:
        """The gold labels and the predicted ones, for the scores by label. A task without labels has none."""
        return {}, {}

    def predict(self, inputs: list[list[SplitText]], run: Run) -> Iterator[Result]:
        """`Predictor`'s result for each input. Those of taggers and classifiers it makes by itself."""
        raise NotImplementedError


def task_named(name: str) -> type[Task[Any]]:
    if name not in TASKS:
        raise ElmoError(f"There is no task named {name!r}. Choose from {', '.join(TASKS)}.")
    return import_module(f".{name}", __package__).TASK


def default_settings(task: str) -> dict[str, Any]:
    """A task's recipe: the defaults of its head and its training.

    Args:
        task: "ner", "classification", "nli", "qa", "srl" or "coref".

    Raises:
        ElmoError: For any other name.
    """
    return read_settings(Path(__file__).parent / "recipes" / f"{task_named(task).name}.yaml")


def default_head(task: str) -> dict[str, Any]:
    """Those of `default_settings(task)` that are settings of `ElmoConfig`, for a new head."""
    return {name: value for name, value in default_settings(task).items() if name in get_annotations(ElmoSettings)}


def check_applies(task: type[Task[Any]], given: Iterable[str]) -> None:
    for name in given:
        if name in get_annotations(TaskArguments) and name not in task.settings:
            raise ElmoError(f"The setting {name} doesn't apply to {task.name}.")
