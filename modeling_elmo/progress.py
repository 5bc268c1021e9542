"""Progress bars, and the handler of the package's log. Both write to standard error, and bars only to a terminal."""

import logging
import os
import sys
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:  # importing the package must stay quick
    from tqdm import tqdm

_PART_OF_WORDS = "\u200c\u200d\u00a0\u202f"  # the joiners of Persian, Indic scripts and emoji, and no-break spaces
_BAR_WITH_TOTAL = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
_BAR_WITHOUT_TOTAL = "{desc}: {elapsed}{postfix}"
_SECONDS_BETWEEN_UPDATES = 0.2


def progress_bar(description: str, unit: str, *, show: bool = True, **options: Any) -> "tqdm":
    from tqdm import tqdm

    return tqdm(desc=description, unit=unit, dynamic_ncols=True, disable=None if show else True, **options)


class TextProgress:
    """A bar for a job on texts: how many a second and, if their size is known, the share done and the time left.

    Args:
        measure: Gives the size of all the texts, as a rule in characters; or None. Only a terminal needs it.
    """

    def __init__(self, description: str, measure: Callable[[], int | None]) -> None:
        self._description = description
        self._measure = measure
        self._bar: tqdm | None = None
        self._texts = 0
        self._done = 0
        self._shown_at = 0.0

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            total = self._measure()
            layout = _BAR_WITH_TOTAL if total else _BAR_WITHOUT_TOTAL
            self._bar = progress_bar(self._description, "", total=total, bar_format=layout)
            self._began = time.monotonic()
            _show_unfinished.set(self.show)
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if self._bar is not None:
            _show_unfinished.set(None)
            self._shown_at = 0
            self.show(0 if error_type else sys.maxsize)
            self._bar.close()

    def advance(self, size: int) -> None:
        """By one text."""
        self._texts += 1
        self._done += size
        self.show()

    def show(self, unfinished: int = 0) -> None:
        if self._bar is None:
            return
        now = time.monotonic()
        if now < self._shown_at + _SECONDS_BETWEEN_UPDATES:
            return
        self._shown_at = now
        self._bar.n = max(self._bar.n, min(self._done + unfinished, self._bar.total or 0))
        rate = self._texts / max(now - self._began, _SECONDS_BETWEEN_UPDATES)
        self._bar.set_postfix_str(f"{self._texts:,} texts, {rate:,.0f} texts/s")


_show_unfinished: ContextVar[Callable[[int], None] | None] = ContextVar("show_unfinished", default=None)


def note_unfinished_text(characters: int) -> None:
    """Let the bar, if there is one, move within a long document."""
    if show := _show_unfinished.get():
        show(characters)


def printable(text: str) -> str:
    """Control characters would spoil an SVG file, or act on a terminal."""
    return "".join(letter if letter.isprintable() or letter in _PART_OF_WORDS else "\ufffd" for letter in text)


class _Handler(logging.Handler):
    """Prints a line without breaking a bar. Of the processes that a launcher starts, only the first logs."""

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        if "LOCAL_RANK" not in os.environ or os.environ.get("RANK", "0") == "0":
            tqdm.write(printable(self.format(record)), sys.stderr)


def set_up_logging() -> None:
    """As in transformers, the package's logger has a handler of its own. A level that the caller has set stays."""
    logger = logging.getLogger(__package__)
    logger.addHandler(_Handler())
    logger.setLevel(logger.level or logging.INFO)
    logger.propagate = False
