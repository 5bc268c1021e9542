"""How a command or a script ends: with a status or one message, never a traceback for bad input."""

import io
import os
import signal
import sys
import warnings
from collections.abc import Callable

from .errors import ElmoError


def exit_status(program: str, run: Callable[[], None]) -> int | str:
    """Call `run`, and give what `sys.exit` takes."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a locale that lacks some of the text's letters
    on_terminate = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so drafts are removed
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"{program}: warning: {message}", file=sys.stderr)
            run()
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush would complain
        return 141
    except KeyboardInterrupt:
        return 130
    except (ElmoError, OSError) as error:
        return f"{program}: {error}"
    finally:
        signal.signal(signal.SIGTERM, on_terminate)
    return 0
