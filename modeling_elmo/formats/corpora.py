"""Where training text comes from: files, folders, patterns and `datasets` names."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import ElmoError
from ..files.reading import STANDARD_STREAM, files_matching
from .detection import NoColumnsError, read_texts
from .sentence_spans import sentence_spans

DATASET_PREFIX = "datasets:"


@dataclass(frozen=True)
class TextSources:
    """Sentences from several sources, one source after another."""

    sources: tuple[str, ...]
    encoding: str | None = None
    column: str | None = None
    split: str = "train"
    format: str | None = None
    language: str | None = None

    def sentences(self) -> Iterator[str | list[str]]:
        """A cell of several lines gives a sentence for each."""
        for source in self.sources:
            for text in self._dataset_texts(source) if source.startswith(DATASET_PREFIX) else self._file_texts(source):
                is_whole = not isinstance(text, str) or self.format == "paragraphs"
                yield from [text] if is_whole else re.split(r"\r\n?|\n", unicodedata.normalize("NFC", str(text)))

    def _file_texts(self, source: str) -> Iterator[str | list[str]]:
        options = {"format": self.format, "encoding": self.encoding, "language": self.language}
        try:
            records = read_texts(source, column=self.column, **options)
        except NoColumnsError:  # a corpus may have plain files beside its tables
            if len(self.sources) == 1:
                raise
            records = read_texts(source, **options)
        return (record.text for record in records)

    def signature(self) -> list[Any] | None:
        """Something that changes when the text does, if that can be known without reading it."""
        if not all(Path(source).is_file() for source in self.sources):
            return None
        stats = {str(Path(source).resolve()): Path(source).stat() for source in self.sources}
        choices = [choice for choice in (self.format, self.column, self.language) if choice]
        return [self.encoding, *choices, *([name, stat.st_size, stat.st_mtime_ns] for name, stat in stats.items())]

    def _dataset_texts(self, source: str) -> Iterator[str]:
        from datasets import load_dataset

        name, _, rest = source.removeprefix(DATASET_PREFIX).partition(":")
        config, _, split = rest.partition(":")
        try:
            rows = load_dataset(name, config or None, split=split or self.split, streaming=True)
        except (OSError, ValueError) as error:
            raise ElmoError(f"Cannot load {source}: {str(error).splitlines()[0]}") from error
        column = self.column or "text"
        for row in rows:
            if column not in row or not isinstance(row[column], str | None):
                raise ElmoError(f"{source} has no text in {column!r}. Name one of {list(row)} with --column.")
            text = row[column] or ""
            if self.format == "paragraphs":
                yield from (text[start:end] for start, end in sentence_spans(text, self.language))
            else:
                yield text


def expand(names: list[str], output_dir: Path) -> tuple[str, ...]:
    """The sources that the names stand for, each once and in a fixed order."""
    sources: list[str] = []
    for name in names:
        if name == STANDARD_STREAM or name.startswith(DATASET_PREFIX):
            sources.append(name)
            continue
        files = [str(file) for file in files_matching(name, output_dir)]
        if not files:
            raise ElmoError(f"No file matches {name}. If it is a data set on the Hub, write {DATASET_PREFIX}{name}.")
        sources += files
    return tuple(dict.fromkeys(sources))
