"""What a run is asked to do. The defaults yield to a run that is resumed, then to a recipe, and then to flags."""

import argparse
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import NoReturn

from ..errors import ElmoError
from ..files.flags import HelpFormatter, add_flags
from ..files.settings import AUTO, Rules, Settings, check_keys, parse_settings
from ..loading.locations import STRONGEST_NAME
from ..model.elmo_settings import HEAD_SETTINGS
from ..tasks.data_arguments import DataArguments
from ..tasks.task import check_applies, task_named
from .arguments import InvocationArguments, ModelArguments, ScheduleArguments, TeacherArguments, rules_by_group
from .config import from_settings
from .recipes import all_rules, auto_values, default_head, default_settings, trainer_rules
from .stored_runs import StoredRun, read_config_file, read_stored_run

# These suit only the recipe's own head, so a script that brings another does without them.
_OF_THE_DEFAULT_HEAD = ("word_vectors_file", "most_linear_examples", "weight_decay")
_OF_THE_FAST_TAGGER = ("model_name_or_path", "bilm_layers", "weight_decay")


@dataclass(frozen=True, kw_only=True)
class Request:
    """
    Attributes:
        name: Of the task, or of the class of a head that has none.
        settings: Every setting of ours, of which some are `AUTO`, and any of Trainer's others that has a value.
        defaults: Likewise, if nothing had been given.
        auto_values: What `AUTO` stands for, for a new head and plenty of data.
        new_head: The settings of `ElmoConfig` for a head that is not trained yet.
        has_default_head: Whether those are the task's own, and not a script's.
        stored: The run that is resumed.
    """

    name: str
    settings: Settings
    defaults: Settings
    auto_values: Settings
    new_head: Settings
    has_default_head: bool
    data_class: type[DataArguments]
    stored: StoredRun | None

    @property
    def invocation(self) -> InvocationArguments:
        return from_settings(InvocationArguments, self.settings)

    @property
    def folder(self) -> Path:
        return Path(self.settings["output_dir"])

    def changed(self, names: Iterable[str]) -> Settings:
        """Those of these settings whose value is neither their default nor `AUTO`, however it was given."""
        values = {name: self.settings.get(name) for name in names}
        return {name: value for name, value in values.items() if value not in (AUTO, self.defaults.get(name))}


def task_request(
    task: str, given: Mapping[str, object], new_head: Settings | None = None, **script_defaults: object
) -> Request:
    """With the task's recipe, or with a script's own head and defaults."""
    recipe = default_settings(task)
    autos = auto_values(task)
    has_default_head = new_head in (None, default_head(task))
    if not has_default_head:
        recipe = _without(recipe, [*HEAD_SETTINGS, *_OF_THE_DEFAULT_HEAD])
        autos = _without(autos, [*HEAD_SETTINGS, *_OF_THE_FAST_TAGGER])
    head = default_head(task) if new_head is None else new_head
    request = _request(task, given, recipe | script_defaults, autos, head, has_default_head, DataArguments)
    check_applies(task_named(task), request.changed(request.settings))
    if request.settings["teacher_name_or_path"] and not task_named(task).takes_teacher:
        raise ElmoError(f"Distillation is for ner, classification and nli, but not {task}.")
    return request


def head_request(
    name: str, given: Mapping[str, object], new_head: Settings, defaults: Settings, data_class: type[DataArguments]
) -> Request:
    """For a script's own head and data."""
    return _request(name, given, defaults, {}, new_head, False, data_class)


def _request(
    name: str,
    given: Mapping[str, object],
    own_defaults: Settings,
    autos: Settings,
    new_head: Settings,
    has_default_head: bool,
    data_class: type[DataArguments],
) -> Request:
    rules = all_rules(data_class)
    defaults = _declared_defaults(data_class) | parse_settings(own_defaults, rules)
    chosen = _with_recipe(parse_settings(given, rules), rules, name)
    if not (defaults | chosen)["output_dir"]:
        raise ElmoError("Give --output-dir.")

    autos = {"model_name_or_path": STRONGEST_NAME} | autos
    stored = read_stored_run(from_settings(InvocationArguments, defaults | chosen), rules)
    if stored:
        autos |= stored.auto_values
        chosen = overridden(stored.settings, stored.allowed_changes(name, chosen, defaults, autos | new_head))
    settings = overridden(defaults, chosen)
    return Request(
        name=name,
        settings=settings | _stages(settings) | _keeping_best(settings),
        defaults=defaults,
        auto_values=autos,
        new_head=new_head,
        has_default_head=has_default_head,
        data_class=data_class,
        stored=stored,
    )


def _without(settings: Settings, names: Sequence[str]) -> Settings:
    return {name: value for name, value in settings.items() if name not in names}


def _declared_defaults(data_class: type[DataArguments]) -> Settings:
    defaults = dict.fromkeys(HEAD_SETTINGS, AUTO)
    for kind in (data_class, InvocationArguments, ModelArguments, ScheduleArguments, TeacherArguments):
        for declared in fields(kind):
            if declared.metadata.get("auto"):
                defaults[declared.name] = AUTO
            elif declared.init and declared.default is not MISSING:
                defaults[declared.name] = declared.default
    return defaults


def _with_recipe(given: Settings, rules: Rules, task: str | None = None) -> Settings:
    if "recipe" not in given:
        return given
    return overridden(read_config_file(given["recipe"], rules, task), given)


def overridden(settings: Settings, changes: Settings) -> Settings:
    """A number of epochs takes the place of any earlier length."""
    if changes.get("num_train_epochs", AUTO) != AUTO:
        return settings | {"max_steps": -1, "min_updates": AUTO} | changes
    return settings | changes


def _stages(settings: Settings) -> Settings:
    """Whether it trains, validates and predicts. That needs no data."""
    stages = {name: settings[name] for name in ("do_train", "do_eval", "do_predict")}
    does_all = True not in stages.values()
    automatic = {
        "do_train": does_all,
        "do_eval": does_all or bool(settings["validation_file"]),
        "do_predict": bool(settings["test_file"]),
    }
    stages = {name: automatic[name] if value == AUTO else value for name, value in stages.items()}
    if not any(stages.values()):
        raise ElmoError("There is nothing to do. Add --do_train, --do_eval or --do_predict.")
    if settings["max_steps"] == 0:
        raise ElmoError("max_steps must be above 0, but is 0.")
    return stages


def _keeping_best(settings: Settings) -> Settings:
    has_checkpoints = settings.get("save_strategy") != "no"
    if settings["load_best_model_at_end"] == AUTO:
        return {"load_best_model_at_end": has_checkpoints}
    if settings["load_best_model_at_end"] and not has_checkpoints:
        raise ElmoError("load_best_model_at_end needs checkpoints, so save_strategy cannot be no.")
    return {}


class _ScriptParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        message = re.sub(r"--\S+/(?=--)", "", message)  # all but the last spelling of a flag
        raise ElmoError(f"{message[:1].upper()}{message[1:]}.")


def script_flags(data_class: type[DataArguments] = DataArguments, flags: Sequence[str] | None = None) -> Settings:
    """What a script's command line sets, still as text. It takes all of Trainer's settings too."""
    parser = _ScriptParser(
        description=sys.modules["__main__"].__doc__, formatter_class=HelpFormatter, allow_abbrev=False
    )
    for heading, rules in (rules_by_group(data_class) | {"Trainer's other settings": trainer_rules()}).items():
        add_flags(parser.add_argument_group(heading), rules.values(), switch_values=True)
    values, unknown = parser.parse_known_args(flags)
    if unknown and unknown[0].startswith("--"):
        check_keys([unknown[0][2:].partition("=")[0].replace("-", "_")], all_rules(data_class))
    if unknown:
        raise ElmoError(f"{unknown[0]!r} belongs to no flag.")
    return vars(values)


def given_settings(flags: Sequence[str]) -> Settings:
    """What these flags of a script and their --recipe set.

    Raises:
        ElmoError: For a bad flag, or a recipe that cannot be read.
    """
    rules = all_rules()
    given = parse_settings(script_flags(flags=flags), rules)
    recipe = read_config_file(given.pop("recipe"), rules) if "recipe" in given else {}
    if "num_train_epochs" in given:
        recipe.pop("max_steps", None)
    return recipe | given
