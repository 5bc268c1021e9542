"""What changes a file's texts, and which of a table's cells it is given."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from ..delimited import MAX_LINES_ABOVE_HEADER
from ..records import Field
from ..table import Choice, Column, MissingColumnsError, find_columns, lacks_columns


class Rewriter(Protocol):
    def texts(self, documents: Iterable[Sequence[Field]]) -> Iterator[list[str]]:
        """A document is a file, a row or a record."""

    def identifiers(self, names: Iterable[str]) -> dict[str, str]:
        """The new name of each key, column or sheet. Those that differ stay different."""


@dataclass(frozen=True)
class Scope:
    """What the user has said about a table. Nothing else exempts a cell.

    Attributes:
        columns: Names, or numbers from 0. None at all stands for every column.
        has_header: By default only a column's name shows that there is one.
    """

    columns: Sequence[str] = ()
    has_header: bool | None = None

    @property
    def choice(self) -> Choice:
        return [Column("--column", [name]) for name in self.columns]

    @property
    def names_a_column(self) -> bool:
        return any(column.position is None for column in self.choice)

    def fields_of(self, rows: Sequence[Sequence[str]], table: str) -> list[dict[int, Field]]:
        """For each row, the cells to rewrite, by their columns. A title above the header is rewritten whole.

        Raises:
            MissingColumnsError: If the table lacks one of the columns.
        """
        if not (filled := [number for number, row in enumerate(rows) if any(row)]):
            return [{} for _ in rows]
        first, wanted = self._find_columns(rows, filled, table)
        headings = dict(enumerate(rows[first]))  # of use even if that row is data, since a heading only adds matches

        fields: list[dict[int, Field]] = []
        for number, row in enumerate(rows):
            cells = {place: text for place, text in enumerate(row) if text}
            is_ragged = len(row) < len(headings) or any(row[len(headings) :])  # so that its cells may have shifted
            if wanted is not None and number >= first and not is_ragged:
                cells = {place: text for place, text in cells.items() if place in wanted}
            if number == first and (self.has_header or self.names_a_column):
                cells = {}
            above = headings if number > first else {}
            fields.append({place: Field(text, above.get(place, "")) for place, text in cells.items()})
        return fields

    def _find_columns(
        self, rows: Sequence[Sequence[str]], filled: list[int], table: str
    ) -> tuple[int, set[int] | None]:
        """The header's row or the first one, and the places of the wanted columns."""
        if not self.columns:
            return filled[0], None
        for number in filled[: MAX_LINES_ABOVE_HEADER + 1]:
            if places := find_columns(rows[number], self.choice):
                return number, set(places)
        raise MissingColumnsError(f"{table} {lacks_columns(', '.join(rows[filled[0]]), self.choice)}.")
