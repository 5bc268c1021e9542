"""A file that is being read, what its reader was told, and the interface of every format."""

import logging
import re
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import ClassVar, NoReturn, Self

from ..errors import ElmoError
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
from .records import CoreferenceDocument, Labelled, LabelledFile, Question, RoleSentence, TaggedSentence, TextRecord

logger = logging.getLogger(__name__)

HEAD_LINES = 200  # by which a format is detected
NEARLY_ALL = 0.9  # the share of them that must fit it
PARQUET_SUFFIXES = (".parquet", ".pq")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
SPACY_SUFFIX = ".spacy"


@dataclass(frozen=True)
class ColumnSelection:
    """The columns that the user has named, each by its header or by its number from 0.

    Attributes:
        text: The text, the first of a pair, or a tagger's words.
        pair: The second text of a pair.
        label: The label or the tag. For multi-label data it may be columns of 0 and 1, as in "a,b,c".
        others: More columns of text, each of which gives a record of its own.
        text_flag, pair_flag: What messages call the first two.
    """

    text: str | None = None
    pair: str | None = None
    label: str | None = None
    others: tuple[str, ...] = ()
    text_flag: str = "--text-column"
    pair_flag: str = "--pair-column"

    @classmethod
    def of_texts(cls, columns: Sequence[str] | None, text_counts: tuple[int, ...], flag: str = "--column") -> Self:
        """From a flag that is given once for each text."""
        if columns and len(columns) not in text_counts and 1 in text_counts:
            return cls(columns[0], others=tuple(columns[1:]), text_flag=flag)
        if columns and len(columns) not in text_counts:
            raise ElmoError(f"{flag} is given {len(columns)} times, but this reads {text_counts[0]} of them.")
        text, pair, *_ = *(columns or ()), None, None
        return cls(text, pair, text_flag=flag, pair_flag=flag)


@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    """
    Attributes:
        format, encoding: By default both are detected.
        language: Whose abbreviations end no sentence of a paragraph.
        task: That of the model which will read the file, if there is one.
        text_counts: How many texts a record may have.
        normalize: Read the text as NFC. Without it, offsets are those of the file.
        multi_label: Whether a text has a set of labels. None leaves that to the file.
        labels_optional: A file without labels is read too.
        strip_prefix: Is taken off each of a tagger's words.
        splitter: The tagger's, for texts with spans.
    """

    format: str | None = None
    encoding: str | None = None
    language: str | None = None
    columns: ColumnSelection = field(default_factory=ColumnSelection)
    task: str | None = None
    text_counts: tuple[int, ...] = (1,)
    normalize: bool = True
    multi_label: bool | None = None
    labels_optional: bool = False
    strip_prefix: str | None = None
    splitter: str = "moses"


def as_cell(word: str) -> str:
    """For a file with a word a line, in which any space would start another column or line."""
    return re.sub(r"\s", "_", word) or "_"


class Source:
    """A file, or standard input, that is read only once.

    Attributes:
        is_binary: Whether it has no lines, as Parquet, a workbook and a folder have none.
        head: Its first lines.
        filled_head: Those of them that are not blank.
    """

    def __init__(self, path: StrPath, options: ReadingOptions) -> None:
        self.path, self.name, self.suffix, self.options = path, name_of(path), suffix_of(path), options
        self.is_folder = path != STANDARD_STREAM and Path(path).is_dir()
        self.is_binary = self.is_folder or self.suffix in (*PARQUET_SUFFIXES, *WORKBOOK_SUFFIXES, SPACY_SUFFIX)
        may_be_one_line = options.format == "json" or self.suffix == ".json" or options.task == "qa"
        self._rest = read_raw_lines(
            path, options.encoding, MAX_JSON_LINE_CHARACTERS if may_be_one_line else MAX_LINE_CHARACTERS
        )
        self._raw = list(islice(self._rest, 0 if self.is_binary or options.format == "lines" else HEAD_LINES))
        self.has_bom = any(line.startswith(BOM) for line in self._raw[:1])
        self._read_head()

    def _read_head(self) -> None:
        self._plain = partial(plain_line, normalize=self.options.normalize and self.options.format != "paragraphs")
        self.head = list(map(self._plain, self._raw[:HEAD_LINES]))
        self._lines, self.filled_head = list(self.head), list(filter(str.strip, self.head))

    def as_written(self) -> Self:
        """The same file without normalisation, so that the offsets in it hold."""
        if not self.is_binary:
            self.raw_lines()
        exact = copy(self)
        exact.options = replace(self.options, normalize=False)
        exact._read_head()
        return exact

    def raw_lines(self) -> list[str]:
        """All of them, in memory, with their ends and any byte-order mark."""
        self._raw += self._rest
        return self._raw

    def raw_stream(self) -> Iterator[str]:
        """The same, as they are needed. Only the head can be read again."""
        return chain(self._raw, self._rest)

    def lines(self) -> list[str]:
        self._lines += map(self._plain, self.raw_lines()[len(self._lines) :])
        return self._lines

    def stream(self) -> Iterator[str]:
        return map(self._plain, self.raw_stream())


class Format:
    """A file in one format. A subclass has the test for that format, and reads whatever it can hold.

    Attributes:
        name: As --format takes it.
        suffixes: The extensions that stand for it, where no format's test is passed.
        holds_pairs: Whether a record can have two texts.
        has_columns: Whether --column means anything in it.
    """

    name: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]] = ()
    holds_pairs: ClassVar[bool] = False
    has_columns: ClassVar[bool] = False

    def __init__(self, source: Source) -> None:
        self.source, self.options = source, source.options

    @staticmethod
    def matches(source: Source) -> bool:
        """Whether the file's head, which has some text, shows this format. Plain sentences must never do so."""
        return False

    def texts(self) -> Iterator[TextRecord]:
        """A record for each line, row, sentence or sequence, without any labels."""
        raise NotImplementedError

    def tagged(self) -> LabelledFile[TaggedSentence]:
        self._cannot_hold("tagged words")

    def labelled(self) -> LabelledFile[Labelled]:
        self._cannot_hold("labelled texts")

    def questions(self) -> LabelledFile[Question]:
        self._cannot_hold("questions")

    def roles(self) -> LabelledFile[RoleSentence]:
        self._cannot_hold("semantic roles")

    def coreference(self) -> LabelledFile[CoreferenceDocument]:
        self._cannot_hold("coreference")

    def _say_read_as(self, layout: str) -> None:
        logger.info(f"{self.source.name}: read as {layout}. For plain lines, add --format lines.")

    def _cannot_hold(self, what: str) -> NoReturn:
        raise ElmoError(f"{self.source.name} is read as {self.name}, which cannot hold {what}. Check --format.")
