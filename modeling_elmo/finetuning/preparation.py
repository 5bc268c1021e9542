"""From a task's files to a model and its encoded examples."""

import hashlib
import logging
from itertools import chain
from typing import Any, cast

from transformers import EvalPrediction

from ..errors import ElmoError
from ..formats.records import LabelledFile
from ..loading.classes import class_of
from ..loading.folders import read_config
from ..loading.locations import bundled_model
from ..model.elmo_heads import TASKS
from ..tasks import summary
from ..tasks.classification import Classification
from ..tasks.ner import Tagging
from ..tasks.task import Plan, task_named
from ..text.tag_schemes import is_iob2, types_of
from .distillation import DistillationData
from .hold_out import Folds, folds_of, hold_out, hold_out_model_labelled
from .rehearsal import Rehearsal
from .settings import Settings
from .starting_model import StartingModel
from .word_vectors import is_english

logger = logging.getLogger(__name__)

_TEACHER_AND_TEXT = "A teacher and its text go together: give both --teacher and --unlabelled."
_MAX_WORDS_OF_A_SMALL_FILE = 50_000
_GENTLE_UPDATES = {"learning_rate": 1e-3, "weight_decay": 0.0}


class Preparation:
    """Reads the splits that the settings ask for, says what it read, and builds the head.

    Attributes:
        task: The task, for this model.
        train, valid: The examples. `train_rows` and `valid_rows` are the same, encoded.
        files: What was read, for "train", "validation" and "test".
        folds: Of the training examples, if the head is a linear one that is cross-validated, and takes no updates.
        is_further_training: Whether the run starts from a trained head.
        has_starting_weights: Whether `model` has that head's weights, so that the run may fall back on them.
        rehearsal: What keeps such a tagger from forgetting. `train_rows` then has its rows too.
        distillation: The model-labelled text, if the settings name a teacher. `train_rows` then has its rows too.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings, self._task_class = settings, task_named(settings.name)
        task_class, data, training, teacher = self._task_class, settings.data, settings.training, settings.teacher
        if teacher.teacher_name_or_path and not teacher.unlabelled_files:
            raise ElmoError(_TEACHER_AND_TEXT)
        has_teacher = training.do_train and bool(teacher.teacher_name_or_path)
        if training.do_train and not (has_teacher or task_class.has_training(data)):
            raise ElmoError("Give --train, or --teacher and --unlabelled, or all three.")
        start = StartingModel(class_of(TASKS[settings.name]), settings)
        data.model_splitter = start.tokenizer.splitter
        self.files: dict[str, LabelledFile[Any]] = {}
        self.train: list[Any] = []
        self.valid: list[Any] = []
        self.folds: Folds = []

        holds_out = training.do_train and training.do_eval and not task_class.has_validation(data)
        plan = Plan(None, {})
        if training.do_train and task_class.has_training(data):
            self.train = self._read("train", start.trained_config, start.known_labels)
            has_linear_head = start.trained_config is None and self._suits_linear_head()
            if holds_out and not has_linear_head:
                self.train, self.valid = hold_out(self.files["train"], task_class.labels_of, training.seed)
                logger.info(f"Holding out {len(self.valid):,} of the {task_class.unit} for validation.")
            self.train = data.sample(task_class.for_training(self.train, data), training.seed)
            if not self.train:
                raise ElmoError("There is nothing to train on. Check --max_train_samples.")
            plan = task_class.plan(self.train, data, start.trained_config)
            if has_linear_head:
                self.folds, plan.settings["classifier"] = (
                    folds_of(self.files["train"], self.train, training.seed),
                    "pooling",
                )
            if self._suits_bundled_tagger(plan, start):
                logger.info(
                    "Starting from the bundled tagger, which knows these types. For a new head, add --rehearse false."
                )
                settings.start_from(bundled_model("ner"))
                start = StartingModel(class_of(TASKS[settings.name]), settings, keeps_labels=False)
        self.is_further_training = training.do_train and start.trained_config is not None
        self.has_starting_weights = self.is_further_training and not start.is_replaced
        start.notice_characters(task_class.sentences(self.train, start.tokenizer))
        sentences = task_class.sentences(self.train, start.tokenizer)
        self.distillation = None
        if has_teacher:
            self.distillation = DistillationData(
                task_class, settings, start.tokenizer, self.train, plan, start.trained_config
            )
            plan, sentences = self.distillation.plan, chain(sentences, *self.distillation.words)
            if holds_out and not self.train:
                self.valid = hold_out_model_labelled(self.distillation.examples, training.seed)
                logger.info(
                    f"Holding out {len(self.valid):,} of them, so the scores measure agreement with the teacher."
                )
        self.model = start.build(sentences, plan.labels, plan.settings)
        self.task = task_class(self.model.config, start.tokenizer)
        data.model_splitter = start.tokenizer.splitter
        rehearses = data.rehearse and self.is_further_training and not has_teacher and is_iob2(self.task.label_names)
        if teacher.unlabelled_files and not (teacher.teacher_name_or_path or rehearses):
            raise ElmoError(_TEACHER_AND_TEXT)
        if self.train:
            summary.say_labels(self.task, self.train, self.files["train"].examples[0])
        if self.distillation:
            logger.info("Model-labelled, by the teacher:")
            summary.say_labels(self.task, self.distillation.examples, self.distillation.examples[0])

        if training.do_eval and not holds_out:
            self.valid = self._read("validation", self.model.config, self.task.label_names)
        self.valid = self.valid[: data.max_eval_samples]
        if training.do_predict:
            self._read("test", self.model.config, self.task.label_names)
        for split, file in self.files.items():
            if split != "train" and file.has_labels:
                summary.check_labels(self.task, file.name, file.examples)

        if learnt := self.train or (self.distillation and self.distillation.examples):
            task_class.choose_augmentation(learnt, data)
        self.rehearsal = self._start_rehearsal() if rehearses else None
        if isinstance(self.task, Classification) and self.train:
            self.task.detect_class_imbalance(self.files["train"].examples)
        self.task.unscored_types = self.unmarked_types(self.valid)
        self.train_rows = self._training_rows(training.seed)
        self.valid_rows = self.task.encode(self.valid)
        if training.do_eval and not (self.valid_rows or self.folds):
            raise ElmoError("There is nothing to validate on. Give a validation file that has labels.")

    def _suits_linear_head(self) -> bool:
        """A few single texts, and no wish for any other head."""
        data = self.settings.data
        if not data.most_linear_examples or self.settings.is_training_chosen or len(self.train[0].texts) > 1:
            return False
        examples = data.sample(self._task_class.for_training(self.train, data), self.settings.training.seed)
        return len(examples) <= data.most_linear_examples

    def _suits_bundled_tagger(self, plan: Plan, start: StartingModel) -> bool:
        """A small English file, of its types."""
        if self.settings.is_model_chosen or not (self.settings.data.rehearse and is_iob2(plan.labels or ())):
            return False
        sentences, known = [words for words, _ in self.train], read_config(bundled_model("ner")).label_names
        is_small = sum(map(len, sentences)) <= _MAX_WORDS_OF_A_SMALL_FILE
        return is_small and set(plan.labels or ()) <= set(known) and is_english(sentences, start.tokenizer)

    def _start_rehearsal(self) -> Rehearsal:
        """With gentle updates and a frozen biLM, unless the user has chosen otherwise."""
        settings = self.settings
        for name, value in _GENTLE_UPDATES.items():
            setattr(settings.training, name, settings.chosen.get(name, value))
        if "freeze_bilm" not in settings.head:
            self.model.freeze_bilm()
        return Rehearsal(cast("Tagging", self.task), settings, self.train)

    def unmarked_types(self, examples: list[Any]) -> set[str]:
        """Those that a rehearsing tagger knows, and that neither these examples nor the training ones mention."""
        marked = (tag for _, tags in (*self.train, *examples) for tag in tags) if self.rehearsal else None
        return set() if marked is None else types_of(self.task.label_names) - types_of(marked)

    def _training_rows(self, seed: int) -> Any:
        if self.rehearsal:
            return self.rehearsal.rows()
        if self.distillation:
            scored = self.valid + (self.files["test"].examples if "test" in self.files else [])
            return self.distillation.rows(self.task, self.train, scored, self.settings.data, seed)
        return self.task.encode_for_training(self.train, self.settings.data, seed) if self.train else []

    def _read(self, split: str, config: Any, known_labels: list[str]) -> list[Any]:
        data = self.settings.data
        file = self.files[split] = self._task_class.read_split(split, data, config)
        summary.say_file(self._task_class, file)
        if file.has_labels and data.merge_labels is not False:
            self._task_class.merge_labels(file, known_labels, data)
        return file.examples

    def digest(self) -> str:
        """A hash of the examples, and of any teacher and its text."""
        digest = hashlib.sha256()
        for example in (*self.train, "validation", *self.valid):
            digest.update(ascii(tuple(example)).encode())
        if self.distillation:
            digest.update(self.distillation.digest.encode())
        return digest.hexdigest()

    def compute_metrics(self, result: EvalPrediction) -> dict[str, float]:
        return self.task.score(self.valid, self.task.decode(self.valid, result.predictions))

    def shrink_outputs(self, outputs: Any, labels: Any) -> Any:
        return self.task.shrink(outputs)
