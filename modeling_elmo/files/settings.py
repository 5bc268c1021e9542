"""Settings from a YAML file, from flags or from keywords, all checked by the same rules."""

import difflib
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields
from typing import Any, get_type_hints

import yaml

from ..errors import ElmoError
from ..model.elmo_fields import Rule
from .reading import StrPath, read_lines

AUTO = "auto"  # the value of a setting that the data decides. Only a rule with `auto=True` takes it.

Settings = dict[str, Any]  # by their names, each of the type that its rule has
Rules = Mapping[str, Rule]

_MAX_LISTED = 50  # settings; Trainer has well over a hundred


def rules_of(*dataclasses: type) -> dict[str, Rule]:
    """Those of their fields. Of two with one name, the later one holds."""
    rules = {}
    for kind in dataclasses:
        types = get_type_hints(kind)  # and not the fields' own, which HfArgumentParser changes in place
        for declared in fields(kind):
            if declared.init:
                rules[declared.name] = Rule(declared.name, types[declared.name], declared.metadata)
    return rules


def parse_settings(values: Mapping[str, object], rules: Rules) -> Settings:
    """Each in its own type. One that is None counts as left out.

    Raises:
        ElmoError: For an unknown name or an impossible value.
    """
    check_keys(values, rules)
    settings = {}
    for name, value in values.items():
        if isinstance(value, str) and value == AUTO and rules[name].metadata.get("auto"):
            settings[name] = AUTO
        elif value is not None:
            try:
                settings[name] = rules[name].parse(value)
            except ValueError as error:
                raise ElmoError(str(error)) from error
    return settings


def check_keys(keys: Iterable[object], known: Collection[str]) -> None:
    for key in keys:
        if key in known:
            continue
        hint = "`elmo train --help-all` lists them."
        if close := difflib.get_close_matches(str(key).lower(), known, n=1):
            hint = f"Did you mean {close[0]}?"
        elif len(known) <= _MAX_LISTED:
            hint = f"The settings are {', '.join(known)}."
        raise ElmoError(f"There is no setting {key!r}. {hint}")


def read_recipe(path: StrPath, rules: Rules) -> Settings:
    return parse_recipe(path, read_yaml(path), rules)


def parse_recipe(path: StrPath, values: Settings, rules: Rules) -> Settings:
    """`parse_settings`, for the values of this file."""
    if not values:
        raise ElmoError(f"{path} has no settings. For the defaults, leave out --config.")
    try:
        return parse_settings(values, rules)
    except ElmoError as error:
        raise ElmoError(f"{path}: {error}") from error


class _Loader(yaml.SafeLoader):
    def construct_document(self, node: yaml.Node) -> object:
        if isinstance(node, yaml.MappingNode):
            for _, value in node.value:
                if isinstance(value, yaml.ScalarNode) and value.tag != "tag:yaml.org,2002:null":
                    value.tag = "tag:yaml.org,2002:str"
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is set twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


# For nested values. YAML 1.1 reads 1e-3 as a string; and a date is a folder's name here, and need not be a real one.
_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), None)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def read_yaml(path: StrPath) -> Settings:
    """A setting's own value stays text until its rule parses it, since 1.10 and 2025_01_15 may be paths."""
    try:
        values = yaml.load("\n".join(read_lines(path)), _Loader)
    except ElmoError:
        raise
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ElmoError(f"{path}{line} is not valid YAML: {error.problem}.") from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise ElmoError(f"{path} is not valid YAML: {str(error).splitlines()[0]}.") from error
    if not isinstance(values, dict | None):
        raise ElmoError(f"{path} must hold lines of the form `name: value`.")
    return values or {}
