"""Stop on SIGTERM as on Ctrl-C: by an exception, so that temporary files are removed and earlier outputs stay.

Training puts that off until it has saved a checkpoint.
"""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn, Self

_received: list[int] = []


def stop_if_signalled() -> None:
    """Python drops an exception that is raised inside a finaliser, such as h5py's. This raises it again."""
    if _received:
        exit_for(_received[0])


def exit_for(number: int) -> NoReturn:
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    def receive(number: int, _: object) -> None:
        _received.append(number)
        stop_if_signalled()

    def report_dropped(dropped: "sys.UnraisableHookArgs") -> None:
        if not (_received and isinstance(dropped.exc_value, KeyboardInterrupt | SystemExit)):
            usual_report(dropped)

    # A job in the background ignores SIGINT, and a program that calls us may have a handler of its own.
    has_usual_interrupt = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    numbers = [signal.SIGTERM, signal.SIGINT] if has_usual_interrupt else [signal.SIGTERM]
    handlers = {number: signal.signal(number, receive) for number in numbers}
    usual_report = sys.unraisablehook
    sys.unraisablehook = report_dropped
    try:
        yield
        stop_if_signalled()
    finally:
        sys.unraisablehook = usual_report
        for number, handler in handlers.items():
            signal.signal(number, handler)
        _received.clear()


class _Abandoned(BaseException):
    """Not an `Exception`, which the interrupted code might catch."""


class DeferredSignals:
    """Inside a `with` block, SIGINT and SIGTERM are only noted. A launcher may well send both.

    Attributes:
        received: The number of the first that came, or 0.
    """

    def __init__(self) -> None:
        self.received = 0
        self._may_abandon = False
        self._handlers: dict[signal.Signals, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():  # no other gets signals
            self._handlers = {each: signal.signal(each, self._receive) for each in (signal.SIGINT, signal.SIGTERM)}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def unless_signalled(self, work: Callable[[], object]) -> None:
        """Do work that can be thrown away. After a signal it is not begun, and a signal cuts it short."""
        with suppress(_Abandoned):
            try:
                self._may_abandon = True
                if not self.received:
                    work()
            finally:
                self._may_abandon = False

    def _receive(self, number: int, _: object) -> None:
        self.received = self.received or number
        if self._may_abandon:
            self._may_abandon = False
            raise _Abandoned
