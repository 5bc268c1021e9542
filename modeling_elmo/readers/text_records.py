"""The records of the formats that hold text alone: lines, paragraphs and FASTA."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from ..errors import ElmoError
from ..text.sentence_splitting import sentence_spans


class TextRecord(NamedTuple):
    """A text of a file, as `read_texts` gives it.

    Attributes:
        text: A string; or a list of words, where the file has split them.
        number: Its line, for a file with a text on each, or else its place among the records. Both count from 0.
        id: What the file calls it, or None.
        start: For a sentence of a document, its first character there; or None.
        pair: A second text, for a model that reads two.
    """

    text: str | list[str]
    number: int
    id: Any = None
    start: int | None = None
    pair: str | list[str] | None = None


def paragraph_records(lines: Iterable[str], language: str | None, whole: bool = False) -> Iterator[TextRecord]:
    """Blank lines end paragraphs, whose other line ends count as spaces. `whole` leaves them unsplit."""
    start = number = 0
    for _, run in groupby(lines, lambda line: bool(line.strip())):
        paragraph = " ".join(run)
        for first, end in [(0, len(paragraph))] if whole and paragraph.strip() else sentence_spans(paragraph, language):
            yield TextRecord(paragraph[first:end], number, start=start + first)
            number += 1
        start += len(paragraph) + 1


def fasta_records(lines: Iterable[str], name: str) -> Iterator[TextRecord]:
    """Each residue is a word, in upper case. The id is the header up to its first space."""
    identifier, pieces, count = None, list[str](), 0
    for number, line in enumerate(map(str.strip, lines), 1):
        if line.startswith(">"):
            if identifier is not None:
                yield TextRecord(_residues(pieces), count, identifier)
                count += 1
            identifier, pieces = "".join(line[1:].split()[:1]), []
            if not identifier:
                raise ElmoError(f"{name}, line {number} starts a record without an id.")
        elif line and not line.startswith(";"):  # which starts a comment
            piece = "".join(line.split())
            if identifier is None or not all(letter.isalpha() or letter in "*-." for letter in piece):
                raise ElmoError(f"{name}, line {number} is neither a FASTA header nor its residues: {line!r:.40}.")
            pieces.append(piece)
    if identifier is not None:
        yield TextRecord(_residues(pieces), count, identifier)


def _residues(pieces: list[str]) -> list[str]:
    return list("".join(pieces).upper().removesuffix("*"))  # a last star marks the stop codon
