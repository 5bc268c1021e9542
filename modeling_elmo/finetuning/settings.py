"""All the settings of a run. The defaults yield to those of a run that is resumed, a recipe, and then flags."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

from ..errors import ElmoError
from ..files.reading import StrPath
from ..loading.locations import STRONGEST_NAME, bundled_model, with_bundled_resolved
from ..model.configuration_elmo import ElmoConfig
from ..tasks.arguments import TrainingArguments
from ..tasks.data_arguments import DataArguments
from ..tasks.task import check_applies, default_head, default_settings, task_named
from .flags import LENGTHS, FlagParser, HeadArguments, ModelArguments, TeacherArguments, overridden
from .record import Record, read_record, recordable
from .word_vectors import ENGLISH

HEAD_SETTINGS = [setting.name for setting in fields(HeadArguments)]

_FOR_THE_DEFAULT_HEAD = ("word_vectors_file", "rehearse", "most_linear_examples", "weight_decay")
_FAST_BILM = {"model_name_or_path": bundled_model("mini"), "bilm_layers": 1}  # keeps a tagger faster than spaCy's
# A student reads more text, fewer times, and would underfit with the recipe's dropout.
_STUDENT_TAGGER = {"head_dropout": 0.2, "mix_dropout": 0.2, "embedding_dropout": 0.2}
_POSITIVE = (*LENGTHS, "per_device_train_batch_size", "eval_steps", "save_minutes", "bilm_layers")


@dataclass(frozen=True)
class Settings:
    """
    Attributes:
        name: Of the task, or of the class of a head that has none.
        chosen: The settings that the user gave, in this run or in the one that it resumes.
        defaults: The task's, or the script's, for the others.
        new_head: Those of the defaults that apply only to a head that is not trained yet.
        keeps_best: Whether the best checkpoint becomes the model, and not the last update.
        pushes: Whether the folder is uploaded at the end.
        earlier: The record of the run that is resumed.
    """

    name: str
    data: DataArguments
    training: TrainingArguments
    model: ModelArguments
    teacher: TeacherArguments
    chosen: dict[str, Any]
    defaults: dict[str, Any]
    new_head: dict[str, Any]
    keeps_best: bool
    pushes: bool
    earlier: Record | None

    @classmethod
    def of_task(
        cls, task: str, given: Mapping[str, Any], new_head: dict[str, Any] | None = None, **defaults: Any
    ) -> Self:
        """With the task's recipe, or with another head and other defaults."""
        recipe = {name: value for name, value in default_settings(task).items() if name not in HEAD_SETTINGS}
        head = default_head(task) if new_head is None else new_head
        student_head = None
        if head != default_head(task):
            recipe = {name: value for name, value in recipe.items() if name not in _FOR_THE_DEFAULT_HEAD}
        elif task == "ner":
            student_head = head | _STUDENT_TAGGER
            if "model_name_or_path" not in defaults:
                recipe |= _FAST_BILM
        settings = cls.of(task, given, head, recipe | defaults, student_head=student_head)
        check_applies(task_named(task), settings.chosen)
        if settings.teacher.teacher_name_or_path and not task_named(task).takes_teacher:
            raise ElmoError(f"Distillation is for ner, classification and nli, but not {task}.")
        return settings

    @classmethod
    def of(
        cls,
        name: str,
        given: Mapping[str, Any],
        new_head: dict[str, Any],
        defaults: Mapping[str, Any],
        data_class: type[DataArguments] = DataArguments,
        student_head: dict[str, Any] | None = None,
    ) -> Self:
        """For any head. `student_head` replaces `new_head` in a run that has a teacher."""
        parser = FlagParser(data_class, TrainingArguments)
        # The model is named by its folder, since a folder of the user's could hide its name.
        defaults = parser.checked({"model_name_or_path": bundled_model(STRONGEST_NAME), **defaults})
        chosen = parser.with_recipe(given)
        if not (defaults | chosen).get("output_dir"):
            raise ElmoError("Give --output-dir.")
        earlier = read_record(_run_folder(defaults | chosen)) if _resumes(defaults | chosen) else None
        has_teacher = (defaults | (earlier.settings if earlier else {}) | chosen).get("teacher_name_or_path")
        if has_teacher and student_head:
            new_head = student_head
        if earlier:
            defaults |= parser.checked(earlier.defaults)
            recorded = parser.checked(earlier.settings)
            usual = {key: action.default for key, action in parser.settings.items()}
            earlier.check_same_settings(name, usual | new_head | defaults | recorded, chosen)
            chosen = overridden(recorded, chosen)

        if "model_name_or_path" in chosen:  # which keeps all its layers
            defaults.pop("bilm_layers", None)
        values = _completed(defaults | chosen)
        wants_best = values.pop("load_best_model_at_end", None)  # which the driver does, for any schedule
        pushes = values.pop("push_to_hub", False)
        if wants_best and values.get("save_strategy") == "no":
            raise ElmoError("load_best_model_at_end needs checkpoints, so save_strategy cannot be no.")
        first_train_file, *more_train_files = dict.fromkeys(values.get("train_file", [None]))
        try:
            data, training, model, teacher, _ = parser.parse_dict(values | {"train_file": first_train_file})
        except (ValueError, TypeError, ImportError, RuntimeError) as error:  # from TrainingArguments' own checks
            raise ElmoError(f"These settings don't go together: {' '.join(str(error).split())}") from error

        data.more_train_files = more_train_files
        keeps_best = wants_best is not False and training.save_strategy != "no"
        return cls(name, data, training, model, teacher, chosen, defaults, new_head, keeps_best, pushes, earlier)

    @property
    def folder(self) -> Path:
        return Path(str(self.training.output_dir))

    @property
    def resumes_elsewhere(self) -> bool:
        """Whether the checkpoint to resume is not one of the folder's, for which this is then a new run."""
        return _run_folder(self.defaults | self.chosen).resolve() != self.folder.resolve()

    @property
    def head(self) -> dict[str, Any]:
        """The settings of `ElmoConfig` that were given, which a trained head takes too."""
        return {name: value for name, value in (self.defaults | self.chosen).items() if name in HEAD_SETTINGS}

    @property
    def is_length_given(self) -> bool:
        return any(name in self.chosen for name in LENGTHS)

    @property
    def inputs(self) -> list[StrPath]:
        """The files and the models that the run reads."""
        data, teacher = self.data, self.teacher
        files = (
            data.train_file,
            *data.more_train_files,
            data.validation_file,
            data.test_file,
            self.model.word_vectors_file,
            self.training.recipe,
        )
        models = map(with_bundled_resolved, filter(None, [self.model.model_name_or_path, teacher.teacher_name_or_path]))
        return [*filter(None, files), *(teacher.unlabelled_files or ()), *models]

    @property
    def is_model_chosen(self) -> bool:
        """Whether the user has said anything about the model to start from or its head."""
        about_model = (*HEAD_SETTINGS, *(setting.name for setting in fields(ModelArguments)), "teacher_name_or_path")
        return not self.chosen.keys().isdisjoint(about_model)

    @property
    def is_training_chosen(self) -> bool:
        """Whether the user has shaped the head or its updates."""
        about_updates = (
            *LENGTHS,
            *HEAD_SETTINGS,
            "learning_rate",
            "per_device_train_batch_size",
            "teacher_name_or_path",
        )
        return not self.chosen.keys().isdisjoint(about_updates)

    def start_from(self, model: StrPath) -> None:
        self.model.model_name_or_path = self.defaults["model_name_or_path"] = str(model)

    def as_recipe(self, config: ElmoConfig) -> dict[str, Any]:
        """The settings that repeat the run."""
        names = ("learning_rate", "weight_decay", "per_device_train_batch_size", "max_steps", "seed")
        training = {name: getattr(self.training, name) for name in names}
        head = {name: getattr(config, name) for name in (*self.new_head, *self.head)}
        vectors = {"word_vectors_file": ENGLISH} if config.num_word_codes else {}
        return overridden(recordable(self.defaults | self.chosen), training) | head | vectors


def script_flags(data_class: type[DataArguments] = DataArguments) -> dict[str, Any]:
    """What a script's command line sets."""
    return FlagParser(data_class, TrainingArguments, description=sys.modules["__main__"].__doc__).given(sys.argv[1:])


def given_settings(flags: Sequence[str]) -> dict[str, Any]:
    """What these flags of a script and their --recipe set.

    Raises:
        ElmoError: For a bad flag, or a recipe that cannot be read.
    """
    parser = FlagParser(DataArguments, TrainingArguments)
    return {name: value for name, value in parser.with_recipe(parser.given(flags)).items() if name != "recipe"}


def _resumes(values: Mapping[str, Any]) -> bool:
    return bool(values.get("resume")) or values.get("resume_from_checkpoint", "false").lower() != "false"


def _run_folder(values: Mapping[str, Any]) -> Path:
    """That of the run which is resumed."""
    checkpoint = values.get("resume_from_checkpoint", "false")
    return Path(values["output_dir"]) if checkpoint.lower() in ("true", "false") else Path(checkpoint).resolve().parent


def _completed(values: dict[str, Any]) -> dict[str, Any]:
    """Checked, and with the defaults that follow from other settings."""
    for name in _POSITIVE:
        if name in values and not values[name] > 0:
            raise ElmoError(f"{name} must be above 0, but is {values[name]}.")
    if values.get("patience", 0) < 0:
        raise ElmoError(f"patience must be at least 0, but is {values['patience']}.")

    does_all = values.keys().isdisjoint(["do_train", "do_eval", "do_predict"])
    steps = {
        "do_train": does_all,
        "do_eval": does_all or "validation_file" in values,
        "do_predict": "test_file" in values,
    }
    values = steps | values | {"resume": _resumes(values)}
    if not any(values[step] for step in steps):
        raise ElmoError("There is nothing to do. Add --do_train, --do_eval or --do_predict.")
    validates, logs = values["do_train"] and values["do_eval"], "logging_steps" in values
    return {"eval_strategy": "steps" if validates else "no", "logging_strategy": "steps" if logs else "no"} | values
