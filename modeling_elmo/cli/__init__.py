"""The `elmo` command. Each command imports torch only when it runs, so that help is instant."""

import argparse
import os
import signal
import sys
import warnings
from collections.abc import Sequence

from ..errors import ElmoError
from . import convert, embed, export, info, neighbors, perplexity, predict, pretrain, probe, weights

_COMMANDS = (embed, convert, export, info, pretrain, perplexity, predict, neighbors, probe, weights)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="elmo", description="Deep contextualised word representations.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in _COMMANDS:
        command = commands.add_parser(
            module.__name__.rpartition(".")[2],
            help=module.__doc__,
            description=module.__doc__,
            epilog=f"examples:\n{module.EXAMPLES}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,  # or a new flag could break a script that abbreviates an old one
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    on_terminate = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so drafts are removed
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"elmo: warning: {message}", file=sys.stderr)
            args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush would complain
        return 141
    except KeyboardInterrupt:
        return 130
    except (ElmoError, OSError) as error:
        print(f"elmo: {error}", file=sys.stderr)
        return 1
    finally:
        signal.signal(signal.SIGTERM, on_terminate)
    return 0
