"""How a command or a script ends: with a status or one message, never a traceback for bad input."""

import io
import os
import re
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

from .errors import ElmoError
from .progress import printable
from .signals import stopping_on_signals


def exit_status(program: str, run: Callable[[], None]) -> int | str:
    """Call `run`, and give what `sys.exit` takes."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a locale that lacks some of the text's letters
    try:
        with stopping_on_signals(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(
                f"{program}: warning: {_shown(message)}", file=sys.stderr
            )
            run()
        sys.stdout.flush()
        if "LOCAL_RANK" in os.environ and "torch" in sys.modules:  # under a launcher
            from .processes import leave_process_group

            leave_process_group()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush would complain
        return 141
    except KeyboardInterrupt:
        return 130
    except (ElmoError, OSError) as error:
        return f"{program}: {_shown(error)}"
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not re.search("can't allocate memory|out of memory", str(error)):
            raise
        return f"{program}: There is not enough memory. Shorter sentences, or a smaller batch or model, need less."
    return 0


def _shown(message: object) -> str:
    """It may quote a file, whose escape codes must not reach the terminal."""
    return "\n".join(map(printable, str(message).replace("\t", " ").split("\n")))


def run_script(main: Callable[[], None]) -> None:
    """Call a script's `main`. If the input is bad, exit with a message of one line, and no traceback."""
    if status := exit_status(Path(sys.argv[0]).name, main):
        sys.exit(status)
