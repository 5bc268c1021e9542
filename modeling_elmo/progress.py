"""Progress bars, and the handler of the package's log. Both write to standard error, and bars only to a terminal."""

import logging
import os
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # importing the package must stay quick
    from tqdm import tqdm

_PART_OF_WORDS = "\u200c\u200d\u00a0\u202f"  # the joiners of Persian, Indic scripts and emoji, and no-break spaces


def progress_bar(description: str, unit: str, *, show: bool = True, **options: Any) -> "tqdm":
    from tqdm import tqdm

    return tqdm(desc=description, unit=unit, dynamic_ncols=True, disable=None if show else True, **options)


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
