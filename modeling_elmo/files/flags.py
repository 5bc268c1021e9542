"""Command-line flags from the fields of a dataclass. They only gather strings, which `Rule.parse` then converts."""

import argparse
import copy
from collections.abc import Iterable, Sequence
from typing import get_origin

from ..model.elmo_fields import Rule

_METAVARS: dict[object, str] = {int: "N", float: "N"}


class OneFile(argparse.Action):
    """For a flag that takes one file. argparse would let a second one replace the first in silence."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, value: object, flag: str | None = None
    ) -> None:
        earlier = getattr(namespace, self.dest, None)
        if earlier is not None and earlier is not self.default and earlier != value:
            raise argparse.ArgumentError(self, f"takes one file, but is given both {earlier} and {value}")
        setattr(namespace, self.dest, value)


class HelpFormatter(argparse.RawDescriptionHelpFormatter):
    """Shows the last of a flag's spellings, and no value for a switch."""

    def add_usage(
        self, usage: str | None, actions: Iterable[argparse.Action], groups: Iterable, prefix: str | None = None
    ) -> None:
        super().add_usage(usage, list(map(_as_shown, actions)), groups, prefix)

    def _format_action_invocation(self, action: argparse.Action) -> str:
        return super()._format_action_invocation(_as_shown(action))


def _as_shown(action: argparse.Action) -> argparse.Action:
    shown = copy.copy(action)
    shown.option_strings = action.option_strings[-1:]
    if action.const is True:
        shown.nargs = 0
    return shown


def spellings(name: str, aliases: Sequence[str] = (), prefix: str = "") -> list[str]:
    """With underscores and with hyphens, as transformers' scripts take them; and then any short forms."""
    flag = f"--{prefix}{name}"
    return list(dict.fromkeys([flag, flag.replace("_", "-"), *aliases]))


def add_flags(
    group: argparse._ActionsContainer, rules: Iterable[Rule], *, hidden: bool = False, switch_values: bool = False
) -> None:
    """A flag that is not given is None.

    Args:
        hidden: Leave them out of `--help`.
        switch_values: A switch may be followed by true or false, which would swallow a command's positional arguments.
    """
    for rule in rules:
        aliases = rule.metadata.get("aliases") or ()
        flags = spellings(rule.name, [aliases] if isinstance(aliases, str) else aliases)
        description = argparse.SUPPRESS if hidden else rule.metadata.get("help")
        if bool not in rule.types:
            group.add_argument(*flags, dest=rule.name, help=description, **_value_options(rule))
            continue
        if switch_values:
            group.add_argument(*flags, dest=rule.name, nargs="?", const=True, help=description)
        else:
            group.add_argument(*flags, dest=rule.name, action="store_const", const=True, help=description)
        negations = spellings(rule.name, prefix="no_")
        group.add_argument(*negations, dest=rule.name, action="store_const", const=False, help=argparse.SUPPRESS)


def _value_options(rule: Rule) -> dict:
    metavar = rule.metadata.get("metavar") or "|".join(map(str, rule.choices)) or _METAVARS.get(rule.types[0])
    if rule.metadata.get("action"):
        return {"action": rule.metadata["action"], "metavar": metavar}
    if any(get_origin(kind) is list for kind in rule.types):
        return {"action": "extend", "nargs": "+", "metavar": metavar}
    return {"metavar": metavar}
