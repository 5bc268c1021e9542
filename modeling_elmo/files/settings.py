"""Settings files in YAML."""

import difflib
import re
from collections.abc import Collection, Iterable
from typing import Any

import yaml

from ..errors import ElmoError
from .reading import StrPath, read_lines

_MAX_LISTED = 50  # settings; Trainer has well over a hundred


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


# A date is a folder's name here, and need not be in the calendar.
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


class _AsTypedLoader(_Loader):
    """Leaves each setting's value as text, since 1.10 and 2025_01_15 may be paths. Nested values are read as usual."""

    def construct_document(self, node: yaml.Node) -> Any:
        for _, value in node.value if isinstance(node, yaml.MappingNode) else ():
            if isinstance(value, yaml.ScalarNode) and value.tag != "tag:yaml.org,2002:null":
                value.tag = "tag:yaml.org,2002:str"
        return super().construct_document(node)


def read_settings(path: StrPath, *, as_typed: bool = False) -> dict[str, Any]:
    try:
        settings = yaml.load("\n".join(read_lines(path)), _AsTypedLoader if as_typed else _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ElmoError(f"{path}{line} is not valid YAML: {error.problem}.") from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        if isinstance(error, ElmoError):
            raise
        raise ElmoError(f"{path} is not valid YAML: {str(error).splitlines()[0]}.") from error
    if not isinstance(settings, dict | None):
        raise ElmoError(f"{path} must hold lines of the form `name: value`.")
    return settings or {}


def check_keys(keys: Iterable[object], known: Collection[str]) -> None:
    for key in keys:
        if key not in known:
            close = difflib.get_close_matches(str(key).lower(), known, n=1)
            hint = f"Did you mean {close[0]}?" if close else _all_of(known)
            raise ElmoError(f"There is no setting {key!r}. {hint}")


def _all_of(known: Collection[str]) -> str:
    return f"The settings are {', '.join(known)}." if len(known) <= _MAX_LISTED else "A script's --help lists them."
