"""The `elmo` command. Each command imports torch only when it runs, so that help is instant."""

import argparse
import sys
from collections.abc import Sequence

from .. import __version__
from ..exit_status import exit_status
from ..files.flags import HelpFormatter
from . import (
    convert,
    embed,
    evaluate,
    export,
    info,
    neighbors,
    perplexity,
    predict,
    pretrain,
    probe,
    redact,
    train,
    weights,
)

_COMMANDS = (
    embed,
    train,
    evaluate,
    predict,
    redact,
    convert,
    export,
    info,
    pretrain,
    perplexity,
    neighbors,
    probe,
    weights,
)


def build_parser(only: str | None = None) -> argparse.ArgumentParser:
    """With the flags of every command, or of `only` one, which is quicker."""
    parser = argparse.ArgumentParser(prog="elmo", description="Deep contextualised word representations.")
    parser.add_argument("--version", action="version", version=f"modeling-elmo {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in _COMMANDS:
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(
            name,
            help=module.__doc__,
            description=module.__doc__,
            epilog=f"examples:\n{module.EXAMPLES}",
            formatter_class=HelpFormatter,
            allow_abbrev=False,  # or a new flag could break a script that abbreviates an old one
        )
        if only in (None, name):
            module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    args = build_parser("".join(argv[:1])).parse_args(argv)
    outcome = exit_status("elmo", lambda: args.run(args))
    if isinstance(outcome, str):
        print(outcome, file=sys.stderr)
        return 1
    return outcome
