"""The flags for reading labelled files, which `elmo train` and `elmo evaluate` share."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from dataclasses import fields
from typing import Any

from ..errors import ElmoError
from .arguments import add_encoding

# Each flag, its help, and the settings that it may stand for. It also has their spelling, as the scripts do.
_FLAGS = {
    "--text-column": (
        "the text, the first of a pair, or a tagger's words",
        ("word_column", "premise_column_name", "text_column_name"),
    ),
    "--pair-column": ("the second text of a pair", ("hypothesis_column_name", "pair_column_name")),
    "--label-column": (
        "the label or the tag; or columns of 0 and 1, as in a,b,c",
        ("tag_column", "label_column_name"),
    ),
    "--strip-prefix": ("take this off each of a tagger's words, such as en:", ("strip_prefix",)),
}


def add_reading_flags(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading the files", "A column is named by its header, or by its number from 0.")
    for flag, (text, settings) in _FLAGS.items():
        spellings = dict.fromkeys(f"--{name}" for name in settings)
        spellings |= dict.fromkeys(name.replace("_", "-") for name in list(spellings) if not name.endswith("_name"))
        spellings.pop(flag, None)
        group.add_argument(flag, metavar="TEXT" if flag == "--strip-prefix" else "COLUMN", help=text)
        group.add_argument(*spellings, dest=_dest(flag), help=SUPPRESS)
    add_encoding(parser)


def _dest(flag: str) -> str:
    return flag.removeprefix("--").replace("-", "_")


def reading_settings(args: Namespace, task: str) -> dict[str, Any]:
    """What the flags say, under the names of the task's own settings."""
    from ..tasks.task import task_named

    known = {setting.name for setting in fields(task_named(task).Arguments)}
    settings = {"encoding": args.encoding}
    for flag, (_, names) in _FLAGS.items():
        if (value := getattr(args, _dest(flag))) is not None:
            if (name := next((name for name in names if name in known), None)) is None:
                raise ElmoError(f"{flag} doesn't apply to the files of {task}.")
            settings[name] = value
    return settings
