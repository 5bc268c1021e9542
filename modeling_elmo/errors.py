"""The error that a user can fix."""

import importlib
from types import ModuleType


class ElmoError(ValueError):
    """Bad input: a file, a setting or an argument. The message names the cause and, where there is one, the cure."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ElmoError(
            f"{purpose} needs {module.partition('.')[0]}. "
            f'In a clone of modeling-elmo, install it with: pip install ".[{extra}]"'
        ) from error


def check_numbers(has_nan: object) -> None:
    if has_nan:
        raise ElmoError("The model gives NaN. Its weights are damaged, or its training diverged.")


def check_weight(name: str, is_finite: object) -> None:
    if not is_finite:
        raise ElmoError(f"The model's {name} has NaN or infinity. Its weights are damaged, or its training diverged.")
