"""From a task's files to a model and its encoded examples, for `elmo train` and the scripts alike."""

from itertools import chain
from typing import Any

from transformers import EvalPrediction

from ..errors import ElmoError
from ..model.heads import TASKS
from ..progress import say
from ..readers.labelled_file import LabelledFile
from ..storage.classes import class_of
from ..tasks.data_arguments import training_sample
from ..tasks.task import Plan, task_named
from ..teaching.lesson import Lesson
from . import summary
from .flags import Flags
from .hold_out import hold_out, hold_out_model_labelled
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
        lesson: The model-labelled text, if the flags name a teacher. `train_rows` then has its rows too.
    """

    def __init__(self, name: str, flags: Flags, new_head: dict[str, Any], *, may_hold_out: bool = False) -> None:
        self._task_class, self._data, training = task_named(name), flags.data, flags.training
        task_class, data = self._task_class, self._data
        start = StartingModel(head_class(name), flags, new_head)
        self.files: dict[str, LabelledFile[Any]] = {}
        self.train: list[Any] = []
        self.valid: list[Any] = []

        has_teacher = training.do_train and _has_teacher(data)
        plan = Plan(None, {})
        if training.do_train and (task_class.has_training(data) or not has_teacher):
            self.train = self._read("train", start.trained_config)
            if may_hold_out and not task_class.has_validation(data):
                self.train, self.valid = hold_out(self.files["train"], task_class.labels_of, training.seed)
                say(f"Holding out {len(self.valid):,} of the {task_class.unit} for validation.")
            self.train = training_sample(data, task_class.for_training(self.train, data), training.seed)
            if not self.train:
                raise ElmoError("There is nothing to train on. Check --max_train_samples.")
            plan = task_class.plan(self.train, data, start.trained_config)
        sentences = task_class.sentences(self.train, start.tokenizer)
        self.lesson = None
        if has_teacher:
            self.lesson = Lesson(task_class, flags, start.tokenizer, self.train, plan, start.trained_config)
            plan, sentences = self.lesson.plan, chain(sentences, *self.lesson.words)
            if may_hold_out and not (self.train or task_class.has_validation(data)):
                self.valid = hold_out_model_labelled(self.lesson.examples, training.seed)
                say(f"Holding out {len(self.valid):,} of them, so the scores measure agreement with the teacher.")
        self.model = start.build(sentences, plan.labels, plan.settings)
        self.task = task_class(self.model.config, start.tokenizer)
        if self.train:
            summary.say_labels(self.task, self.train, self.files["train"].examples[0])
        if self.lesson:
            say("Model-labelled, by the teacher:")
            summary.say_labels(self.task, self.lesson.examples, self.lesson.examples[0])

        if training.do_eval and not self.valid:
            self.valid = self._read("validation", self.model.config)
        self.valid = self.valid[: data.max_eval_samples]
        if training.do_predict:
            self._read("test", self.model.config)
        for split, file in self.files.items():
            if split != "train" and file.has_labels:
                summary.check_labels(self.task, file.name, file.examples)

        self.train_rows = self._training_rows(training.seed)
        self.valid_rows = self.task.encode(self.valid)
        if training.do_eval and not self.valid_rows:
            raise ElmoError("There is nothing to validate on. Give a validation file that has labels.")

    def _training_rows(self, seed: int) -> Any:
        if self.lesson:
            scored = self.valid + (self.files["test"].examples if "test" in self.files else [])
            return self.lesson.rows(self.task, self.train, scored, self._data, seed)
        return self.task.encode_for_training(self.train, self._data, seed) if self.train else []

    def _read(self, split: str, config: Any) -> list[Any]:
        self.files[split] = self._task_class.read_split(split, self._data, config)
        summary.say_file(self._task_class, self.files[split])
        return self.files[split].examples

    def compute_metrics(self, result: EvalPrediction) -> dict[str, float]:
        return self.task.score(self.valid, self.task.decode(self.valid, result.predictions))

    def shrink_outputs(self, outputs: Any, labels: Any) -> Any:
        return self.task.shrink(outputs)


def _has_teacher(data: Any) -> bool:
    teacher, files = (getattr(data, name, None) for name in ("teacher_name_or_path", "unlabelled_files"))
    if bool(teacher) != bool(files):
        raise ElmoError("A teacher and its text go together: give both --teacher and --unlabelled.")
    return bool(teacher)
