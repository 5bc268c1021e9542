"""The input of a command that reads text: a file, or several, a folder or a pattern."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..errors import ElmoError
from ..files.reading import STANDARD_STREAM, NotTextError, files_matching
from .brat import Brat
from .detection import open_file
from .lines import Document, Lines
from .records import TextRecord
from .saved_datasets import SavedDataset
from .source import Format, ReadingOptions, Source

logger = logging.getLogger(__name__)


class TextFiles:
    """A plain file on its own has a text a line. Among several, it is one document, with its name as its id.

    Attributes:
        paths: For each file, its name in the results: relative to the folder that was given, or else as it was given.
        is_single: Whether the user named just one file.
        current: The file that is being read.
    """

    def __init__(self, names: Sequence[str], options: ReadingOptions) -> None:
        self.options, self.paths = options, dict[str, str]()
        self._named = set(names)
        for name in names:
            is_one = name == STANDARD_STREAM or (
                _is_one_data_set(name) if Path(name).is_dir() else not files_matching(name)
            )
            files = [name] if is_one or Path(name).is_file() else list(map(str, files_matching(name)))
            if not files:
                raise ElmoError(f"{name} has no files.")
            root = Path(name) if len(names) == 1 and Path(name).is_dir() else None
            self.paths |= {file: (Path(file).relative_to(root) if root else Path(file)).as_posix() for file in files}
        self.is_single = list(self.paths) == list(names[:1])
        self.current: Format | None = None
        self._ahead: dict[str, Format] = {}

    @property
    def can_be_read_again(self) -> bool:
        return all(path != STANDARD_STREAM and Path(path).is_file() for path in self.paths)

    @property
    def first(self) -> Format:
        """The first file, opened ahead of its turn, since standard input can be opened only once."""
        path = next(iter(self.paths))
        self._ahead[path] = self.open(path)
        return self._ahead[path]

    def open(self, path: str) -> Format:
        file = self._ahead.pop(path, None) or open_file(path, self.options)
        is_document = (
            type(file) is Lines and not (self.is_single or self.options.format) and 1 in self.options.text_counts
        )
        return Document(file.source) if is_document else file

    def files(self) -> Iterator[tuple[str, Format]]:
        """Each with its name. A binary file that only a folder or a pattern has brought in is passed over."""
        for path, name in self.paths.items():
            try:
                self.current = self.open(path)
            except NotTextError as error:
                if path in self._named:
                    raise
                logger.info(f"{error} It is left out.")
            else:
                yield name, self.current

    def texts(self) -> Iterator[TextRecord]:
        for name, file in self.files():
            for record in file.texts():
                if record.origin.is_document:
                    yield record._replace(id=name)
                else:
                    yield record if self.is_single else record._replace(origin=record.origin._replace(file=name))


def _is_one_data_set(folder: str) -> bool:
    return any(kind.matches(Source(folder, ReadingOptions())) for kind in (SavedDataset, Brat))
