"""A file that is being read."""

from collections.abc import Callable, Hashable, Iterator
from copy import copy
from itertools import chain, islice
from pathlib import Path
from typing import Self, TypeVar, cast

from ..files.reading import (
    BOM,
    MAX_JSON_LINE_CHARACTERS,
    MAX_LINE_CHARACTERS,
    STANDARD_STREAM,
    StrPath,
    name_of,
    plain_line,
    read_raw_lines,
    suffix_of,
)

DATASET_PREFIX = "datasets:"  # before NAME[:CONFIG[:SPLIT]], in place of a path

Parsed = TypeVar("Parsed")


class Source:
    """A file, a folder or standard input. What `sniff` has looked at is kept, so a pipe need be read only once.

    Args:
        verbatim: Give the text as it is written, so that offsets into it hold. By default it is in NFC.
        is_json: Allow the far longer lines that such a file may have.
    """

    def __init__(
        self, path: StrPath, encoding: str | None = None, *, verbatim: bool = False, is_json: bool = False
    ) -> None:
        self.path = path
        self.name = name_of(path)
        self.suffix = suffix_of(path)
        self.encoding = encoding
        self.verbatim = verbatim
        self.is_folder = path != STANDARD_STREAM and Path(path).is_dir()
        max_characters = MAX_JSON_LINE_CHARACTERS if is_json or self.suffix == ".json" else MAX_LINE_CHARACTERS
        self._unread = read_raw_lines(path, encoding, max_characters)
        self._raw_lines: list[str] = []
        self._lines: list[str] = []
        self._parsed: dict[Hashable, object] = {}

    @property
    def has_bom(self) -> bool:
        return any(line.startswith(BOM) for line in self._raw_lines[:1])

    def head(self, line_count: int) -> Self:
        """A source of only the first lines, which can be read any number of times."""
        self._raw_lines += islice(self._unread, max(0, line_count - len(self._raw_lines)))
        head = copy(self)
        head._unread = iter(())
        head._raw_lines = self._raw_lines[:line_count]
        head._lines = []
        head._parsed = {}
        return head

    def raw_lines(self) -> list[str]:
        """All of them, in memory, with their ends and any byte-order mark."""
        self._raw_lines += self._unread
        return self._raw_lines

    def raw_stream(self) -> Iterator[str]:
        """The same, as they are needed. Only those that are in memory already can be read again."""
        return chain(self._raw_lines, self._unread)

    def lines(self) -> list[str]:
        """All of them, in memory, without their ends."""
        self._lines += map(self._plain, self.raw_lines()[len(self._lines) :])
        return self._lines

    def stream(self) -> Iterator[str]:
        return map(self._plain, self.raw_stream())

    def parsed(self, parse: Callable[..., Parsed], *options: Hashable) -> Parsed:
        """`parse(source, *options)`, for a format that is parsed whole. `sniff` and the reader then share that work."""
        key = (parse, *options)
        if key not in self._parsed:
            self._parsed[key] = parse(self, *options)
        return cast("Parsed", self._parsed[key])

    def _plain(self, raw_line: str) -> str:
        return plain_line(raw_line, normalize=not self.verbatim)


def dataset_source(name: str, config: str | None, split: str) -> str:
    """What stands in place of a path for a data set of the `datasets` library."""
    return f"{DATASET_PREFIX}{name}:{config or ''}:{split}"
