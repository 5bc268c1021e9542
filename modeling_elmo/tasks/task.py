"""What each task's module provides. Training, evaluation and prediction know a task only through this."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from importlib import import_module
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from ..errors import ElmoError
from ..model.configuration_elmo import ElmoConfig
from ..model.heads import TASKS
from ..model.tokenization_elmo import ElmoTokenizer
from ..readers.labelled_file import LabelledFile
from ..text.features import Features
from ..text.split_text import Text
from .data_arguments import DataArguments

Example = TypeVar("Example")
Result = dict[str, Any]  # for one input of `Predictor`
Marks = dict[Hashable, str]  # the label of each thing that has one: a span, a word or a text
Run = Callable[..., Any]  # a `Runner`


class Plan(NamedTuple):
    """What the training examples decide about a new head."""

    labels: list[str] | None
    settings: dict[str, Any]


class Task(ABC, Generic[Example]):
    """The class reads examples and plans a head. An instance, which has the model's config, encodes and decodes.

    Attributes:
        new_head: The default settings of `ElmoConfig` for a head that is not trained yet.
        defaults: The scripts' defaults for other flags.
        Arguments: The flags for the task's data.
        unit: What its examples are called.
        output_fields: What `decode` reads of the model's output.
        main_metric: The score by which the best model is chosen.
        text_counts: How many texts an input of `predict` may have.
    """

    new_head: ClassVar[dict[str, Any]]
    defaults: ClassVar[dict[str, Any]] = {}
    Arguments: ClassVar[type[DataArguments]] = DataArguments
    unit: ClassVar[str] = "sentences"
    output_fields: ClassVar[tuple[str, ...]] = ("logits",)
    main_metric = "f1"
    text_counts: tuple[int, ...] = (1,)

    @classmethod
    @abstractmethod
    def read(cls, path: str, data: Any, config: ElmoConfig | None, labels_optional: bool) -> LabelledFile[Example]:
        """Read a file. `config` is that of the head that it must suit, if there is one yet."""

    @classmethod
    def read_split(cls, split: str, data: Any, config: ElmoConfig | None) -> LabelledFile[Example]:
        return cls.read(data.path(split), data, config, labels_optional=split == "test")

    @classmethod
    def has_training(cls, data: Any) -> bool:
        return bool(data.train_file)

    @classmethod
    def has_validation(cls, data: Any) -> bool:
        return bool(data.validation_file)

    @classmethod
    def for_training(cls, examples: list[Example], data: Any) -> list[Example]:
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
    def plan(cls, examples: list[Example], data: Any, config: ElmoConfig | None) -> Plan:
        labels = sorted({label for example in examples for label in cls.labels_of(example)})
        return Plan(labels or None, {})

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

    def encode_for_training(self, examples: list[Example], data: Any, seed: int) -> list[Features]:
        return self.encode(examples)

    def shrink(self, outputs: Any) -> Any:
        """Keep of a batch's outputs only what `decode` needs."""
        return outputs

    @abstractmethod
    def decode(self, examples: list[Example], outputs: Any) -> list[Any]:
        """A prediction for each example, from the shrunk outputs for all the rows of `encode(examples)`."""

    @abstractmethod
    def score(self, examples: list[Example], predictions: list[Any]) -> dict[str, float]:
        """The task's usual scores. A label that the model doesn't know counts as missed."""

    def marks(self, examples: list[Example], predictions: list[Any]) -> tuple[Marks, Marks]:
        """The right labels and the predicted ones, for the scores by label. A task without labels has none."""
        return {}, {}

    @abstractmethod
    def predict(self, inputs: list[list[Text]], run: Run) -> Iterator[Result]:
        """`Predictor`'s result for each input."""


def task_named(name: str) -> type[Task[Any]]:
    if name not in TASKS:
        raise ElmoError(f"There is no task named {name!r}. Choose from {', '.join(TASKS)}.")
    return import_module(f".{name}", __package__).TASK


def default_head(task: str) -> dict[str, Any]:
    """The settings of `ElmoConfig` that a task's new head has by default.

    Args:
        task: "ner", "classification", "nli", "qa", "srl" or "coref".

    Raises:
        ElmoError: For any other name.
    """
    return dict(task_named(task).new_head)
