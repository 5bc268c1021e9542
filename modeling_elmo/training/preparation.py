"""From a task's files to a model and its encoded examples, for `elmo train` and the scripts alike."""

from typing import Any

from transformers import EvalPrediction

from ..errors import ElmoError
from ..model.heads import TASKS
from ..progress import say
from ..readers.labelled_file import LabelledFile
from ..storage.classes import class_of
from ..tasks.data_arguments import training_sample
from ..tasks.task import Plan, task_named
from . import summary
from .flags import Flags
from .hold_out import hold_out
from .starting_model import StartingModel


def head_class(task: str) -> Any:
    return class_of(TASKS[task])


class Preparation:
    """Reads the splits that the flags ask for, says what it read, and builds the head.

    Args:
        may_hold_out: Without a validation file, take some of the training examples for one.

    Attributes:
        task: The task, for this model.
        train, valid: The examples. `train_rows` and `valid_rows` are the same, encoded.
        files: What was read, for "train", "validation" and "test".
    """

    def __init__(self, name: str, flags: Flags, new_head: dict[str, Any], *, may_hold_out: bool = False) -> None:
        self._task_class, self._data, training = task_named(name), flags.data, flags.training
        task_class, data = self._task_class, self._data
        start = StartingModel(head_class(name), flags, new_head)
        self.files: dict[str, LabelledFile[Any]] = {}
        self.train: list[Any] = []
        self.valid: list[Any] = []

        plan = Plan(None, {})
        if training.do_train:
            self.train = self._read("train", start.trained_config)
            if may_hold_out and not task_class.has_validation(data):
                self.train, self.valid = hold_out(self.files["train"], task_class.labels_of, training.seed)
                say(f"Holding out {len(self.valid):,} of the {task_class.unit} for validation.")
            self.train = training_sample(data, task_class.for_training(self.train, data), training.seed)
            if not self.train:
                raise ElmoError("There is nothing to train on. Check --max_train_samples.")
            plan = task_class.plan(self.train, data, start.trained_config)
        self.model = start.build(task_class.sentences(self.train, start.tokenizer), plan.labels, plan.settings)
        self.task = task_class(self.model.config, start.tokenizer)
        if self.train:
            summary.say_labels(self.task, self.train, self.files["train"].examples[0])

        if training.do_eval and not self.valid:
            self.valid = self._read("validation", self.model.config)
        self.valid = self.valid[: data.max_eval_samples]
        if training.do_predict:
            self._read("test", self.model.config)
        for split, file in self.files.items():
            if split != "train" and file.has_labels:
                summary.check_labels(self.task, file.name, file.examples)

        self.train_rows = self.task.encode_for_training(self.train, data, training.seed) if self.train else []
        self.valid_rows = self.task.encode(self.valid)
        if training.do_eval and not self.valid_rows:
            raise ElmoError("There is nothing to validate on. Give a validation file that has labels.")

    def _read(self, split: str, config: Any) -> list[Any]:
        self.files[split] = self._task_class.read_split(split, self._data, config)
        summary.say_file(self._task_class, self.files[split])
        return self.files[split].examples

    def compute_metrics(self, result: EvalPrediction) -> dict[str, float]:
        return self.task.score(self.valid, self.task.decode(self.valid, result.predictions))

    def shrink_outputs(self, outputs: Any, labels: Any) -> Any:
        return self.task.shrink(outputs)
