"""Settings files in YAML."""

import difflib
import re
from collections.abc import Collection, Iterable
from typing import Any

import yaml

from ..errors import ElmoError
from .reading import StrPath, read_lines


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is set twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


# YAML 1.1 reads 1e-3 as a string.
_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), None)


def read_settings(path: StrPath) -> dict[str, Any]:
    try:
        settings = yaml.load("\n".join(read_lines(path)), _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ElmoError(f"{path}{line} is not valid YAML: {error.problem}.") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise ElmoError(f"{path} is not valid YAML: {str(error).splitlines()[0]}.") from error
    if not isinstance(settings, dict | None):
        raise ElmoError(f"{path} must hold lines of the form `name: value`.")
    return settings or {}


def check_keys(keys: Iterable[object], known: Collection[str]) -> None:
    for key in keys:
        if key not in known:
            close = difflib.get_close_matches(str(key).lower(), known, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"The settings are {', '.join(known)}."
            raise ElmoError(f"There is no setting {key!r}. {hint}")
