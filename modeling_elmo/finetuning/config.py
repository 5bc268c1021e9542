"""A run, with everything decided. It is what the run stores, what its card shows, and what --resume reads."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from types import MappingProxyType
from typing import Self, TypeVar

from transformers import SchedulerType

from ..errors import ElmoError
from ..files.settings import AUTO, Settings
from ..inference.evaluation import NOT_SHARES
from ..model.elmo_heads import TASKS
from ..model.elmo_settings import HEAD_SETTINGS
from ..tasks.arguments import TrainingArguments
from ..tasks.data_arguments import TASK_SETTINGS, DataArguments
from ..tasks.task import task_named
from .arguments import ModelArguments, ScheduleArguments, TeacherArguments
from .recipes import trainer_rules

Arguments = TypeVar("Arguments")

_DONE_BY_THE_DRIVER = ("load_best_model_at_end", "push_to_hub")  # for any schedule, and with the card


@dataclass(frozen=True, kw_only=True)
class RunConfig:
    """
    Attributes:
        task: Or the name of the class of a head that has none.
        head: All of `HEAD_SETTINGS`.
        trainer: Those of Trainer's other settings that are not left to its defaults.
    """

    task: str
    data: DataArguments
    model: ModelArguments
    head: Mapping[str, object]
    schedule: ScheduleArguments
    teacher: TeacherArguments
    trainer: Mapping[str, object]

    @classmethod
    def of(cls, task: str, settings: Settings, data_class: type[DataArguments] = DataArguments) -> Self:
        """From the settings that `resolve` has decided."""
        return cls(
            task=task,
            data=data_arguments(settings, data_class),
            model=from_settings(ModelArguments, settings),
            head=MappingProxyType({name: settings[name] for name in HEAD_SETTINGS}),
            schedule=from_settings(ScheduleArguments, settings),
            teacher=from_settings(TeacherArguments, settings),
            trainer=MappingProxyType({name: settings[name] for name in trainer_rules() if name in settings}),
        )

    def as_settings(self) -> Settings:
        """The recipe that repeats the run: all that has a value, and applies to the task."""
        data = asdict(self.data)
        if self.data.train_file:
            data["train_file"] = self.data.paths("train")
        del data["more_train_files"], data["save_train_text"]
        if self.task in TASKS:
            applies = task_named(self.task).settings
            data = {name: value for name, value in data.items() if name in applies or name not in TASK_SETTINGS}
        teacher = asdict(self.teacher) if self.teacher != TeacherArguments() else {}
        settings = {**data, **asdict(self.model), **self.head, **asdict(self.schedule), **teacher, **self.trainer}
        return {name: value for name, value in settings.items() if value is not None}


def from_settings(kind: type[Arguments], settings: Settings) -> Arguments:
    """A dataclass with its fields from the settings. One that is `AUTO` gets the field's own default."""
    values = {}
    for declared in fields(kind):  # type: ignore[arg-type]
        is_undecided = declared.metadata.get("auto") and settings.get(declared.name) == AUTO
        if declared.init and declared.name in settings and not is_undecided:
            values[declared.name] = settings[declared.name]
    try:
        return kind(**values)
    except TypeError as error:  # a script's own flag has no default
        raise ElmoError(f"A setting is missing: {error}") from error


def data_arguments(settings: Settings, data_class: type[DataArguments] = DataArguments) -> DataArguments:
    files = list(dict.fromkeys(settings["train_file"] or ()))
    data = from_settings(data_class, settings | {"train_file": next(iter(files), None)})
    data.more_train_files = files[1:]
    return data


def training_arguments(settings: Settings) -> TrainingArguments:
    """Trainer's share of the settings. Making them also joins this process to the others of its launcher."""
    names = {declared.name for declared in fields(TrainingArguments)} - {*_DONE_BY_THE_DRIVER, "resume_from_checkpoint"}
    values = {name: value for name, value in settings.items() if name in names and value not in (AUTO, None)}
    values.setdefault("eval_strategy", "steps" if values["do_train"] and values["do_eval"] else "no")
    values.setdefault("logging_strategy", "steps" if "logging_steps" in values else "no")
    metric = values.setdefault("metric_for_best_model", "loss").removeprefix("eval_")
    values.setdefault("greater_is_better", metric not in NOT_SHARES)
    try:
        training = TrainingArguments(**values)
    except (ValueError, TypeError, ImportError, RuntimeError) as error:  # from its own checks
        raise ElmoError(f"These settings don't go together: {' '.join(str(error).split())}") from error
    if training.lr_scheduler_type == SchedulerType.REDUCE_ON_PLATEAU:
        mode = "max" if training.greater_is_better else "min"
        training.lr_scheduler_kwargs = {"mode": mode} | dict(training.lr_scheduler_kwargs or {})  # type: ignore[arg-type]
    return training
