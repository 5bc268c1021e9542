"""Settings as the fields of a dataclass, and the one way in which any of them is validated.

A field's annotation is its type, and its metadata has its bounds. msgspec or pydantic could do this, but this file is
carried with every checkpoint, whose users have neither.
"""

import math
import operator
import os
from collections.abc import Mapping, Sequence
from dataclasses import Field, field, fields
from enum import Enum
from pathlib import PurePath
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin

_BOUNDS = {"at_least": operator.ge, "above": operator.gt, "at_most": operator.le, "below": operator.lt}
_TYPE_NAMES = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "a string",
    dict: "a block of `name: value` lines",
    NoneType: "None",
}
_TRUE_WORDS = ("true", "t", "yes", "y", "on", "1")
_FALSE_WORDS = ("false", "f", "no", "n", "off", "0")


def setting(default: object, description: str = "", /, *aliases: str, **metadata: object) -> Any:
    """A field of a dataclass.

    Args:
        description, aliases: Of its flag. The last alias is the one that `--help` shows.
        metadata: The bounds `at_least`, `above`, `at_most` and `below`, and whatever else its users look for.
    """
    return field(default=default, metadata={"help": description, "aliases": aliases, **metadata})


class _Mismatch(Exception):
    pass


class Rule(NamedTuple):
    """What a setting may be."""

    name: str
    annotation: object
    metadata: Mapping[str, Any] = {}

    @classmethod
    def of(cls, declared: Field) -> "Rule":
        return cls(declared.name, declared.type, declared.metadata)

    @property
    def types(self) -> tuple[object, ...]:
        return _alternatives(self.annotation)

    @property
    def choices(self) -> Sequence[object]:
        """Its only values, if it has a list of them."""
        literals = [value for kind in self.types if get_origin(kind) is Literal for value in get_args(kind)]
        return self.metadata.get("choices") or (() if str in self.types else literals)

    def check(self, value: object) -> None:
        """Raises a ValueError that says what it must be."""
        self._validated(value, is_lenient=False)

    def parse(self, value: object) -> Any:
        """Likewise, but it converts what has an obvious meaning, such as "3" or 1e4 for a whole number."""
        return self._validated(value, is_lenient=True)

    def _validated(self, value: object, is_lenient: bool) -> object:
        try:
            converted: Any = _convert(value, self.annotation, is_lenient)
        except _Mismatch:
            raise ValueError(f"{self.name} must be {self._expected()}, but is {value!r}.") from None
        if converted is None:
            return None
        if self.choices and not isinstance(converted, list) and converted not in self.choices:
            raise ValueError(f"{self.name} must be {self._expected()}, but is {value!r}.")
        bounds = {name: self.metadata[name] for name in _BOUNDS if name in self.metadata}
        if not all(_BOUNDS[name](converted, bound) for name, bound in bounds.items()):
            limits = " and ".join(f"{name.replace('_', ' ')} {bound}" for name, bound in bounds.items())
            raise ValueError(f"{self.name} must be {limits}, but is {converted!r}.")
        return converted

    def _expected(self) -> str:
        if self.choices:
            return f"one of {', '.join(map(str, self.choices))}"
        names = (_TYPE_NAMES.get(get_origin(kind) or kind, "a list") for kind in self.types)  # type: ignore[arg-type]
        return self.metadata.get("expected") or ", or ".join(dict.fromkeys(names))


def check_fields(settings: object, declaring_class: type) -> None:
    """Raises a ValueError for the first field of that dataclass that has an impossible value in the settings."""
    for declared in fields(declaring_class):
        Rule.of(declared).check(getattr(settings, declared.name))


def _alternatives(annotation: object) -> tuple[object, ...]:
    """A union's types. A string comes last, since a flag's value is always one."""
    if get_origin(annotation) not in (Union, UnionType):
        return (annotation,)
    return tuple(sorted(get_args(annotation), key=lambda kind: kind is str))


def _convert(value: object, annotation: object, is_lenient: bool) -> object:
    for kind in _alternatives(annotation):
        try:
            return _convert_to(value, kind, is_lenient)
        except (_Mismatch, ValueError, TypeError, OverflowError):
            continue
    raise _Mismatch


def _convert_to(value: Any, kind: Any, is_lenient: bool) -> object:
    origin = get_origin(kind) or kind
    if kind is Any:
        return value
    if origin is Literal and value in get_args(kind):
        return value
    if origin in (list, Sequence):
        if not isinstance(value, list | tuple):
            if not is_lenient or value is None:
                raise _Mismatch
            value = [value]
        return [_convert(item, next(iter(get_args(kind)), Any), is_lenient) for item in value]
    if is_lenient and value is not None:
        value = _coerce(value, kind)
    if isinstance(value, bool) and kind is not bool:
        raise _Mismatch
    if kind is float and isinstance(value, int | float):
        if not math.isfinite(value):
            raise _Mismatch
        return float(value)
    if isinstance(origin, type) and isinstance(value, origin):
        return value
    raise _Mismatch


def _coerce(value: Any, kind: object) -> object:
    """The value that a flag, a recipe or a keyword must mean. Anything else stays as it is."""
    if isinstance(value, Enum):
        value = value.value
    if kind is bool and str(value).lower() in (*_TRUE_WORDS, *_FALSE_WORDS):
        return str(value).lower() in _TRUE_WORDS
    if isinstance(value, bool):
        return "no" if kind is str and not value else value  # which YAML reads as false
    if kind is str and isinstance(value, os.PathLike | int | float):
        return str(value)
    if isinstance(kind, type) and issubclass(kind, Enum | PurePath):
        return kind(value)
    if kind is float:
        return float(str(value))
    if kind is int and str(value).lstrip("+-").isdecimal():
        return int(value)
    if kind is int and float(str(value)).is_integer():
        return int(float(value))
    return value
