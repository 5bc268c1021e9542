"""What each task's module provides. Training, evaluation and prediction know a task only through this."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, cast

from ..errors import ElmoError
from ..files.reading import StrPath
from ..files.settings import Settings
from ..formats.annotated_copies import copy_suffix
from ..model.elmo_heads import TASKS
from ..text.split_text import SplitText
from .data_arguments import TASK_SETTINGS, DataArguments
from .examples import Example, LabelledFile, joined_files
from .features import Features
from .metrics import Annotations

if TYPE_CHECKING:  # `elmo evaluate` runs without transformers
    from ..inference.base_predictor import BasePredictor
    from ..inference.torch_head import TorchHead
    from ..model.elmo_settings import ElmoSettings
    from ..model.tokenization_elmo import ElmoTokenizer

Result = dict[str, Any]  # for one input of `Predictor`
Scored = dict[Any, tuple[str, float]]  # a label and its score, by the places that `Annotations` have
Outputs = Any  # a model's `output_fields`: a tensor or arrays, or a tuple of them
Run = Callable[..., Any]  # a `Runner`


class Plan(NamedTuple):
    """What the training examples decide about a new head."""

    labels: list[str] | None
    settings: Settings


class Task(ABC, Generic[Example]):
    """The class reads examples and plans a head. An instance, which has the model's config, encodes and decodes.

    Attributes:
        name: As `elmo train` takes it. Its defaults are in recipes/, under that name.
        settings: Those of `TaskArguments`, and the columns, that apply to it.
        takes_teacher: Whether it can be distilled from another model.
        unit: What its examples are called.
        output_fields: What `decode` reads of the model's output.
        text_counts: How many texts an input of `predict` may have.
        unscored_types: Entity types that the gold labels don't mark. Predictions of them count for nothing.
    """

    name: ClassVar[str]
    settings: ClassVar[tuple[str, ...]] = ()
    takes_teacher: ClassVar[bool] = False
    unit: ClassVar[str] = "sentences"
    output_fields: ClassVar[tuple[str, ...]] = ("logits",)
    is_regression = False
    text_counts: tuple[int, ...] = (1,)
    unscored_types: Collection[str] = ()

    @classmethod
    @abstractmethod
    def read(
        cls, path: str, data: DataArguments, config: ElmoSettings | None, labels_optional: bool
    ) -> LabelledFile[Example]:
        """Read a file. `config` is that of the head that it must suit, if there is one yet."""

    @classmethod
    def read_file(cls, path: StrPath) -> LabelledFile[Example]:
        """`read`, with no flags and no head."""
        return cls.read(str(path), DataArguments(), None, labels_optional=False)

    @classmethod
    @abstractmethod
    def write(cls, path: Path, file: LabelledFile[Example], predictions: Sequence[Any]) -> None:
        """Write the file again in its own format, with what `decode` gave for its examples."""

    @classmethod
    def output_suffix(cls, file: LabelledFile[Example]) -> str:
        """Of what `write` writes."""
        return copy_suffix(file.input.layout)

    @classmethod
    def read_split(cls, split: str, data: DataArguments, config: ElmoSettings | None) -> LabelledFile[Example]:
        return cls.join([cls.read(path, data, config, labels_optional=split == "test") for path in data.paths(split)])

    @classmethod
    def join(cls, files: list[LabelledFile[Example]]) -> LabelledFile[Example]:
        """Raises an `ElmoError` if one model could not learn from them all."""
        kinds = {cls.kind_of(file): file.name for file in reversed(files)}
        if len(kinds) > 1:
            raise ElmoError(", but ".join(f"{name} has {kind}" for kind, name in reversed(kinds.items())) + ".")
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
    def texts_of(cls, examples: list[Example]) -> list[str] | None:
        """By which near-duplicates are found. None for a task whose files keep their documents apart by themselves."""
        return None

    @classmethod
    def labels_of(cls, example: Example) -> Sequence[str]:
        return ()

    @classmethod
    def plan(cls, examples: list[Example], data: DataArguments, config: ElmoSettings | None) -> Plan:
        labels = sorted({label for example in examples for label in cls.labels_of(example)})
        return Plan(labels or None, {})

    @classmethod
    def resolve(
        cls, requested: Settings, examples: list[Example], file_examples: list[Example], plan: Plan
    ) -> Settings:
        """The values of the task's own settings that are `auto`.

        Args:
            examples: Those that it learns from, which may be a teacher's.
            file_examples: All those of the training file, as they stand there.
        """
        return {}

    @classmethod
    def metric_for(cls, labels: Sequence[str], data: DataArguments) -> str:
        """The score by which the best model is chosen."""
        return "f1"

    @classmethod
    @abstractmethod
    def show(cls, example: Example) -> str:
        """An example in a line, so that the user can see that the file was read as it was meant."""

    def __init__(self, config: ElmoSettings, tokenizer: ElmoTokenizer) -> None:
        self.config, self.tokenizer = config, tokenizer
        self.label_names = config.label_names
        self.label_ids = {name: number for number, name in enumerate(self.label_names)}

    @abstractmethod
    def encode(self, examples: list[Example]) -> list[Features]:
        """The rows that the model reads, with any labels. An example may have several rows, or none."""

    def encode_for_training(self, examples: list[Example], data: DataArguments, seed: int) -> list[Features]:
        return self.encode(examples)

    def shrink(self, outputs: Outputs) -> Outputs:
        """Keep of a batch's outputs only what `decode` needs."""
        return outputs

    @abstractmethod
    def decode(self, examples: list[Example], outputs: Outputs) -> list[Any]:
        """A prediction for each example, from the shrunk outputs for all the rows of `encode(examples)`."""

    def predictions(self, examples: list[Example], predictor: BasePredictor) -> tuple[list[Any], Scored]:
        """What `decode` gives, from a `Predictor`; and the scores, if it gives any."""
        outputs = cast("TorchHead", predictor.backend).runner(
            self.encode(examples), *self.output_fields, shrink=self.shrink
        )
        return self.decode(examples, outputs), {}

    def candidates(self, examples: list[Example], predictor: BasePredictor, threshold: float) -> Scored:
        """The entities or labels that reach a threshold, for a model that gives scores."""
        return {}

    def error(self, example: Example, prediction: Any) -> dict[str, Any] | None:
        """The example with its gold and predicted labels, if those differ."""
        raise ElmoError(f"--errors is for taggers and classifiers, not for {self.name}.")

    @abstractmethod
    def score(self, examples: list[Example], predictions: list[Any]) -> dict[str, float]:
        """The task's usual scores. A label that the model doesn't know counts as missed."""

    def entity_types(self, labels: Iterable[str]) -> set[str]:
        """Those that these labels mark, for a tagger of entities."""
        return set()

    def annotations(self, examples: list[Example], predictions: list[Any]) -> tuple[Annotations, Annotations]:
        """The gold labels and the predicted ones, for the scores by label. A task without labels has none."""
        return {}, {}

    def predict(self, inputs: list[list[SplitText]], run: Run) -> Iterator[Result]:
        """`Predictor`'s result for each input. Those of taggers and classifiers it makes by itself."""
        raise NotImplementedError


_TASK_CLASSES = {
    "ner": ("ner", "Tagging"),
    "classification": ("classification", "Classification"),
    "nli": ("classification", "Entailment"),
    "qa": ("qa", "Answering"),
    "srl": ("srl", "RoleLabelling"),
    "coref": ("coref", "Coreference"),
}


def task_named(name: str) -> type[Task]:
    if name not in TASKS:
        raise ElmoError(f"There is no task named {name!r}. Choose from {', '.join(TASKS)}.")
    module, class_name = _TASK_CLASSES[name]
    return getattr(import_module(f".{module}", __package__), class_name)


def check_applies(task: type[Task], names: Iterable[str]) -> None:
    """Raises an `ElmoError` if any of these settings belongs only to other tasks."""
    for name in names:
        if name in TASK_SETTINGS and name not in task.settings:
            raise ElmoError(f"The setting {name} doesn't apply to {task.name}.")
