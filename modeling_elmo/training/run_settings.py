"""The settings of an `elmo train` run: the task's recipe, the user's changes, and the record that --resume reads."""

import hashlib
from pathlib import Path
from typing import Any

from ..errors import ElmoError
from ..files.reading import read_json
from ..files.settings import read_settings
from ..storage.locations import STRONGEST_NAME, bundled_model
from ..tasks.data_arguments import TeacherArguments
from ..tasks.task import task_named
from .evaluation import write_json
from .flags import HEAD_SETTINGS, FlagParser, Flags
from .output_folder import RECORD
from .preparation import Preparation

FORMAT_VERSION = 1
RECIPES = Path(__file__).parents[1] / "tasks/recipes"

_LENGTH = ("num_train_epochs", "max_steps")
_MAY_CHANGE = (
    *(*_LENGTH, "eval_steps", "save_minutes", "report_to"),
    *("use_cpu", "layer_cache_gigabytes", "per_device_eval_batch_size", "teacher_precision"),
)
_NOT_RECORDED = ("train_file", "validation_file", "test_file", "unlabelled_files", "output_dir", "hub_token")
# `Schedule` decides when to log, validate and save. A recipe that was written for a script may set these in vain.
_FIXED = {
    "do_train": True,
    "do_eval": True,
    "do_predict": False,
    "eval_strategy": "no",
    "logging_strategy": "no",
    "save_strategy": "steps",
    "save_steps": 10**9,
    "save_only_model": False,
    "load_best_model_at_end": False,
    "metric_for_best_model": None,
    "resume_from_checkpoint": None,
    "disable_tqdm": True,
}


class RunSettings:
    """
    Args:
        config: The user's recipe, if any. `given` overrides it.
        earlier: The record of the run that is resumed, whose settings need not be given again.

    Attributes:
        flags: All the settings, checked.
        new_head: The defaults for a head that is not trained yet.
        is_length_given: Whether the user chose the epochs or the steps.
    """

    def __init__(self, task: str, config: str | None, given: dict[str, Any], earlier: dict[str, Any] | None) -> None:
        task_class = task_named(task)
        self._task, self._earlier, self._parser = task, earlier, FlagParser(task_class.Arguments, task_class.defaults)
        recipe = read_settings(RECIPES / f"{task}.yaml")
        self._recipe_of_head = {name: recipe.pop(name) for name in HEAD_SETTINGS if name in recipe}
        # By its folder, since a folder of the user's could hide its name.
        self._recipe = {"model_name_or_path": bundled_model(STRONGEST_NAME)} | recipe

        if given.get("teacher_name_or_path") and not issubclass(task_class.Arguments, TeacherArguments):
            raise ElmoError(f"A teacher can teach ner, classification and nli, but not {task}.")
        given = _overridden(self._parser.read_recipe(config) if config else {}, given)
        self._chosen = _overridden(earlier["settings"] if earlier else {}, given)
        self.flags = self._parse(self._chosen)._replace(recipe=config)
        self.flags.training.do_predict = bool(self.flags.data.test_file)
        self.is_length_given = any(name in self._chosen for name in _LENGTH)
        if not self.flags.model.word_vectors_file:  # random vectors must be free to learn
            self._recipe_of_head.pop("freeze_word_vectors", None)
        self.new_head = task_class.new_head | self._recipe_of_head
        self._settings = {name: self.flags.value_of(name) for name in self._chosen if _is_recorded(name)}
        if earlier:
            self._check_same_settings(earlier, given)

    def _parse(self, chosen: dict[str, Any]) -> Flags:
        settings = self._recipe | chosen | _FIXED
        if settings.get("lr_scheduler_type") == "reduce_lr_on_plateau":  # refused without a plan for validating
            settings |= {"eval_strategy": "epoch", "greater_is_better": True}
        flags = self._parser.parse(self._parser.as_flags(settings))
        for name in _LENGTH:
            if name in chosen and not flags.value_of(name) > 0:
                raise ElmoError(f"{name} must be above 0, but is {chosen[name]}.")
        return flags

    def _check_same_settings(self, earlier: dict[str, Any], given: dict[str, Any]) -> None:
        if earlier["task"] != self._task:
            raise ElmoError(f"The run to resume is of {earlier['task']}, not of {self._task}.")
        before = self._parse(earlier["settings"] | {"output_dir": given["output_dir"]})
        for name in filter(_is_recorded, given):
            if name not in _MAY_CHANGE and before.value_of(name) != self.flags.value_of(name):
                raise ElmoError(
                    f"The run to resume has {name} {before.value_of(name)}, not {self.flags.value_of(name)}. "
                    "Leave that setting out, or start again with --overwrite."
                )

    def check_same_data(self, prepared: Preparation) -> None:
        if self._earlier and self._earlier["data_digest"] != _digest(prepared):
            raise ElmoError(
                "The training or validation examples are not those of the run to resume. Give the same files or, to "
                "train its model further on new ones, name that with --model."
            )

    def write_record(self, folder: Path, prepared: Preparation) -> None:
        record = {"format_version": FORMAT_VERSION, "task": self._task, "data_digest": _digest(prepared)}
        write_json(folder / RECORD, record | {"settings": self._settings})

    def in_effect(self, config: Any) -> dict[str, Any]:
        """A recipe that repeats the run."""
        names = ["learning_rate", "per_device_train_batch_size", *self._recipe, *self._settings, "max_steps", "seed"]
        values = {name: self.flags.value_of(name) for name in names if name != "num_train_epochs"}
        return values | {name: getattr(config, name) for name in (*self.new_head, *self.flags.head_settings)}


def read_record(folder: Path) -> dict[str, Any] | None:
    if not (path := folder / RECORD).exists():
        return None
    record = read_json(path)
    kinds = {"format_version": int, "task": str, "data_digest": str, "settings": dict}
    if (
        isinstance(record, dict)
        and isinstance(version := record.get("format_version"), int)
        and version > FORMAT_VERSION
    ):
        raise ElmoError(
            f"{path} has format_version {version}, and this modeling-elmo reads up to {FORMAT_VERSION}. "
            "Upgrade modeling-elmo to resume it."
        )
    if not (isinstance(record, dict) and all(isinstance(record.get(key), kind) for key, kind in kinds.items())):
        raise ElmoError(f"{path} is damaged, so the run cannot be resumed. Start again with --overwrite.")
    return record


def _overridden(settings: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A new length takes the place of the old one, whether that was in epochs or in steps."""
    changes = {name: value for name, value in changes.items() if value is not None}
    has_length = any(name in changes for name in _LENGTH)
    return {name: value for name, value in settings.items() if not (has_length and name in _LENGTH)} | changes


def _is_recorded(name: str) -> bool:
    return name not in _NOT_RECORDED and name not in _FIXED


def _digest(prepared: Preparation) -> str:
    digest = hashlib.sha256()
    for example in (*prepared.train, "validation", *prepared.valid):
        digest.update(ascii(tuple(example)).encode())
    if prepared.lesson:
        digest.update(prepared.lesson.digest.encode())
    return digest.hexdigest()
