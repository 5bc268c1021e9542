"""FASTA: proteins and other sequences, whose residues are their words."""

from collections.abc import Iterator

from ..errors import ElmoError
from .layout import Layout
from .records import TextRecord
from .source import Source


def read_fasta(source: Source, layout: Layout) -> Iterator[TextRecord]:
    """Each residue is a word, in upper case. The id is the header up to its first space."""
    record = None
    pieces: list[str] = []
    count = 0
    for place, line in enumerate(map(str.strip, source.stream()), 1):
        if line.startswith(">"):
            if record:
                yield _with_residues(record, pieces)
            if not line[1:].strip():
                raise ElmoError(f"{source.name}, line {place} starts a record without an id.")
            record = TextRecord([], count, line[1:].split()[0], place=place)
            pieces = []
            count += 1
        elif line and not line.startswith(";"):  # which starts a comment
            piece = "".join(line.split())
            if record is None or not all(letter.isalpha() or letter in "*-." for letter in piece):
                raise ElmoError(f"{source.name}, line {place} is neither a FASTA header nor residues: {line!r:.40}.")
            pieces.append(piece)
    if record:
        yield _with_residues(record, pieces)


def _with_residues(record: TextRecord, pieces: list[str]) -> TextRecord:
    sequence = "".join(pieces).upper().removesuffix("*")  # a last star marks the stop codon
    return record._replace(text=list(sequence))
