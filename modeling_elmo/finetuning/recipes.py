"""Each task's default settings, which are YAML files in tasks/recipes/."""

from pathlib import Path

from ..files.settings import AUTO, Rules, Settings, parse_settings, read_recipe, read_yaml, rules_of
from ..model.elmo_settings import HEAD_SETTINGS
from ..tasks.arguments import TrainingArguments
from ..tasks.data_arguments import DataArguments
from ..tasks.task import task_named
from .arguments import rules_by_group

_FOLDER = Path(__file__).parents[1] / "tasks" / "recipes"


def trainer_rules() -> Rules:
    """Those of `TrainingArguments` that we have none of our own for."""
    ours = {name for rules in rules_by_group().values() for name in rules}
    return {name: rule for name, rule in rules_of(TrainingArguments).items() if name not in ours}


def all_rules(data_class: type[DataArguments] = DataArguments) -> Rules:
    rules = dict(trainer_rules())
    for group in rules_by_group(data_class).values():
        rules.update(group)
    return rules


def auto_values(task: str) -> Settings:
    """What `auto` stands for in the task's recipe, for a new head and plenty of data."""
    return parse_settings(read_yaml(_FOLDER / "auto.yaml")[task_named(task).name], all_rules())


def default_settings(task: str, *, fill_auto: bool = False) -> Settings:
    """A task's recipe: the defaults of its head and its training. A run that is given them is the default run.

    Args:
        task: "ner", "classification", "nli", "qa", "srl" or "coref".
        fill_auto: Replace "auto", which leaves a setting to the data, by the value for a new head and a large file.

    Raises:
        ElmoError: For any other name.
    """
    recipe = read_recipe(_FOLDER / f"{task_named(task).name}.yaml", all_rules())
    if not fill_auto:
        return recipe
    return recipe | {name: value for name, value in auto_values(task).items() if recipe.get(name) == AUTO}


def default_head(task: str) -> Settings:
    """The settings of `ElmoConfig` that the task's recipe gives a new head."""
    return {name: value for name, value in default_settings(task, fill_auto=True).items() if name in HEAD_SETTINGS}
