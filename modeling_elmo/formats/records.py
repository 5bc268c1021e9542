"""What the readers give."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from .cells import Cell

UNLABELLED = ""  # the tag of a word that has none. It is neither learnt nor scored.
WHOLE_FILE = "whole file"  # the `document` of a record that is one


class Span(NamedTuple):
    """A labelled stretch of a record: of its string's characters or, if it came as a list, of its words.

    Attributes:
        end: The first place after it.
        text: What the file says that the offsets cover, if it does.
    """

    start: int
    end: int
    label: str
    text: str | None = None


class TextRecord(NamedTuple):
    """A text of a file, as `read_texts` gives it.

    Attributes:
        text: A string; or a list of words, where the file has split them.
        number: Its line, for a file with a text on each, or else its place among the records. Both count from 0.
        id: What the file calls it, or None.
        start: For a sentence of a document, its first character there; or None.
        pair: A second text, for a model that reads two.
        file, column: Their names, where several are read.
        row: All the cells of its row, if it comes from a table.
        place: The line or the row at which it starts, from 1.
        label, tags, spans: Its annotation, as the file spells it, if the layout has any.
        unlabelled: The parts of its text in which a word outside the spans may be anything.
        document: The same for all records of one document or article, where the file has any.
        word_places, word_cells: For a file with a word a line, each word's line, and all its columns.
        problem: Why it cannot be read, as in "has 3 cells". Its text is then empty.
        omission: What a sound record lacks, as in "has no text".
    """

    text: str | list[str]
    number: int
    id: Cell = None
    start: int | None = None
    pair: str | list[str] | None = None
    file: str | None = None
    column: str | None = None
    row: dict[str, Cell] | None = None
    place: int = 0
    label: Cell = None
    tags: Sequence[str] = ()
    spans: Sequence[Span] = ()
    unlabelled: Sequence[Span] = ()
    document: Hashable = None
    word_places: Sequence[int] = ()
    word_cells: Sequence[list[str]] = ()
    problem: str | None = None
    omission: str | None = None

    @property
    def names(self) -> dict[str, Cell]:
        """Those of its file, its id and its column that it has."""
        names = {"file": self.file, "id": self.id, "column": self.column}
        return {key: name for key, name in names.items() if name is not None}


class GridRow(NamedTuple):
    """A row of a delimited file or a sheet, before its columns have names."""

    place: int  # its first line, or its row, from 1
    cells: list[Cell]
    problem: str | None = None


class Row(NamedTuple):
    """A row of any table. The attributes are those of `TextRecord`."""

    place: int
    cells: dict[str, Cell]
    problem: str | None = None
    omission: str | None = None
    document: Hashable = None
    follows_blank: bool = False


class Field(NamedTuple):
    """A text to redact, with the column name or the key that it stands under, if there is one."""

    text: str
    heading: str = ""


class Embedding(NamedTuple):
    """One sentence's result.

    Attributes:
        vectors: As `Embedder.embed` gives them.
        words: What the sentence was split into.
        offsets: Each word's (start, end) in the string; None if the sentence came as a list of words.
    """

    vectors: np.ndarray
    words: list[str]
    offsets: list[tuple[int, int]] | None
