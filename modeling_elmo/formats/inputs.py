"""The input of a command: a file, or several, a folder or a pattern. Each file is sniffed once, and then read."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..errors import ElmoError
from ..files.reading import STANDARD_STREAM, NotTextError, StrPath, files_matching
from ..files.settings import parse_settings, rules_of
from .cells import plain_name
from .layout import TABLE_FORMATS, Layout
from .options import LayoutOptions, LayoutSettings, Schema
from .reading import read
from .records import TextRecord
from .skipped import screened
from .sniff import sniff
from .sniff.file_format import is_saved_dataset
from .source import Source
from .standoff import brat_files
from .text import on_one_line, paragraphs_in_cell, sentences_in

logger = logging.getLogger(__name__)

_PLAIN_FORMATS = ("lines", "paragraphs", "document")


class InputFile(NamedTuple):
    source: Source
    layout: Layout
    options: LayoutOptions

    @property
    def name(self) -> str:
        return self.source.name

    def sound_records(self) -> list[TextRecord]:
        """With any labels. The others are counted and reported."""
        return list(screened(read(self.source, self.layout), self.name, self.layout))

    def texts(self, *, whole_paragraphs: bool = False, quiet: bool = False) -> Iterator[TextRecord]:
        """A record for each line, row, sentence or sequence. A row that cannot be read keeps its place.

        Args:
            whole_paragraphs: Leave out the sentence segmentation of `--format paragraphs`.
            quiet: Neither log how the file is read, nor count its faulty rows.
        """
        records = read(self.source, self.layout)
        if not quiet and self.layout.format not in _PLAIN_FORMATS:
            self._log_layout()
            records = screened(records, self.name, self.layout, keep_rows=True)
        if self.options.format != "paragraphs":
            return records
        return self._segmented(records, whole_paragraphs)

    def plain_texts(self) -> Iterator[TextRecord]:
        """`texts`, with spaces for the line ends inside a paragraph's sentences."""
        if self.options.format != "paragraphs":
            return self.texts()
        return map(on_one_line, self.texts())

    def _log_layout(self) -> None:
        layout = replace(self.layout, label_columns=())
        if layout.format == "jsonl" and list(map(plain_name, layout.text_columns)) == ["text"]:
            return
        if layout.format in TABLE_FORMATS:
            logger.info(f"{self.name}: read as {layout}.")
        else:
            logger.info(f"{self.name}: read as {layout}. For plain lines, add --format lines.")

    def _segmented(self, records: Iterator[TextRecord], whole_paragraphs: bool) -> Iterator[TextRecord]:
        is_table = self.layout.format in TABLE_FORMATS
        if is_table:
            records = (paragraph for record in records for paragraph in paragraphs_in_cell(record))
        if not whole_paragraphs:
            records = (sentence for record in records for sentence in sentences_in(record, self.options.language))
        if is_table:
            return records
        return (record._replace(number=number) for number, record in enumerate(records))


def open_file(
    path: StrPath, options: LayoutOptions | None = None, schema: Schema | None = None, *, verbatim: bool = False
) -> InputFile:
    """A file, a folder that is one data set, or standard input for "-". `verbatim` is as for `Source`."""
    options = options or LayoutOptions()
    verbatim = verbatim or options.format == "paragraphs"  # whose sentences have offsets
    source = Source(path, options.encoding, verbatim=verbatim, is_json=options.format == "json")
    return InputFile(source, sniff(source, options, schema or Schema()), options)


class InputFiles:
    """A plain file on its own has a text a line. Among several, it is one document, with its name as its id.

    Attributes:
        paths: For each file, its name in the results: relative to the folder that was given, or else as it was given.
        is_single: Whether the user named just one file.
    """

    def __init__(
        self, names: Sequence[str], options: LayoutOptions, schema: Schema | None = None, *, verbatim: bool = False
    ) -> None:
        self._names = names
        self._options = options
        self._schema = schema or Schema()
        self._verbatim = verbatim
        self._first: InputFile | None = None
        self.paths: dict[str, str] = {}
        for name in names:
            root = Path(name) if len(names) == 1 and Path(name).is_dir() else None
            for file in _files_of(name):
                self.paths[file] = (Path(file).relative_to(root) if root else Path(file)).as_posix()
        self.is_single = list(self.paths) == list(names[:1])

    @property
    def can_be_read_again(self) -> bool:
        return all(path != STANDARD_STREAM and Path(path).is_file() for path in self.paths)

    @property
    def single(self) -> InputFile | None:
        """The file, if the user named just one. It is opened once, as standard input must be."""
        if self.is_single and self._first is None:
            self._first = self._open(self._names[0])
        return self._first

    def _open(self, path: str) -> InputFile:
        file = open_file(path, self._options, self._schema, verbatim=self._verbatim)
        is_plain = file.layout.format == "lines" and file.layout.pair_column is None
        if is_plain and not (self.is_single or self._options.format):
            return file._replace(layout=replace(file.layout, format="document"))
        return file

    def files(self, *, first_pass: bool = False) -> Iterator[tuple[str, InputFile]]:
        """Each with its name. A binary file that only a folder or a pattern has brought in is passed over.

        Args:
            first_pass: Open them anew and log nothing, since they will be read again.
        """
        for path, name in self.paths.items():
            try:
                file = self._open(path) if first_pass else self.single or self._open(path)
            except NotTextError as error:
                if path in self._names:
                    raise
                if not first_pass:
                    logger.warning(f"{error} It is left out.")
            else:
                yield name, file

    def named(self, name: str, file: InputFile, records: Iterator[TextRecord]) -> Iterator[TextRecord]:
        """A file's records, with its name where that is needed to tell them from others."""
        if file.layout.format == "document":
            return (record._replace(id=name) for record in records)
        if self.is_single:
            return records
        return (record._replace(file=name) for record in records)

    def texts(self) -> Iterator[TextRecord]:
        for name, file in self.files():
            yield from self.named(name, file, file.plain_texts())


def _files_of(name: str) -> list[str]:
    if name == STANDARD_STREAM or Path(name).is_file():
        return [name]
    if Path(name).is_dir() and (is_saved_dataset(Path(name)) or brat_files(Source(name))):
        return [name]
    if files := files_matching(name):
        return list(map(str, files))
    if Path(name).is_dir():
        raise ElmoError(f"{name} has no files.")
    return [name]  # whose reader names the fault


def read_texts(
    path: StrPath,
    *,
    format: str | None = None,
    column: str | int | None = None,
    encoding: str | None = None,
    language: str | None = None,
    **layout: str | int | bool | None,
) -> Iterator[TextRecord]:
    """Read the texts of a file, in order, as the `elmo` commands do.

    Args:
        path: The file, perhaps compressed, or "-" for standard input.
        format: Such as "lines", "paragraphs", "table" or "conll"; docs/files.md lists them. By default the file's
            first lines or its extension decide, and what could be plain sentences is read as lines.
        column: The name, or the number from 0, of the column that has the text, if it is not a usual one.
        encoding: If it is not UTF-8, and has no byte-order mark.
        language: For "paragraphs": a code such as "de", whose abbreviations then end no sentence.
        layout: The commands' other flags for a layout, such as `header=False` or `delimiter="|"`.

    Returns:
        A `TextRecord` for each line, row, sentence or sequence. One without text keeps its place.

    Raises:
        ElmoError: If the file cannot be read in that format, or could be read in two ways.

    Examples:
        >>> [record.text for record in read_texts("reviews.csv", column="review")]  # doctest: +SKIP
    """
    settings = parse_settings({"format": format, "encoding": encoding, **layout}, rules_of(LayoutSettings))
    columns = [] if column is None else [str(column)]
    options = LayoutOptions(**settings, columns=columns, columns_flag="--column", language=language)
    return open_file(path, options).plain_texts()
