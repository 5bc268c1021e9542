"""Stop on SIGTERM as on Ctrl-C: by an exception, so that drafts are removed and earlier outputs stay."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_received: list[int] = []


def stop_if_signalled() -> None:
    """Python drops an exception that is raised inside a finaliser, such as h5py's. This raises it again."""
    if _received:
        raise KeyboardInterrupt if _received[0] == signal.SIGINT else SystemExit(128 + _received[0])


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    def receive(number: int, _: Any) -> None:
        _received.append(number)
        stop_if_signalled()

    def report_dropped(dropped: Any) -> None:
        if not (_received and isinstance(dropped.exc_value, KeyboardInterrupt | SystemExit)):
            usual_report(dropped)

    # A job in the background ignores SIGINT, and a program that calls us may have a handler of its own.
    has_usual_interrupt = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    numbers = [signal.SIGTERM, signal.SIGINT] if has_usual_interrupt else [signal.SIGTERM]
    handlers = {number: signal.signal(number, receive) for number in numbers}
    usual_report, sys.unraisablehook = sys.unraisablehook, report_dropped
    try:
        yield
        stop_if_signalled()
    finally:
        sys.unraisablehook = usual_report
        for number, handler in handlers.items():
            signal.signal(number, handler)
        _received.clear()
