"""What changes a file's texts, and which of a table's cells it is given."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from ..layout import Layout
from ..options import Schema
from ..records import Field, GridRow

SCHEMA = Schema(all_columns=True)


class Rewriter(Protocol):
    def texts(self, documents: Iterable[Sequence[Field]]) -> Iterator[list[str]]:
        """A document is a file, a row or a record."""

    def identifiers(self, names: Iterable[str]) -> dict[str, str]:
        """The new name of each key, column or sheet. Those that differ stay different."""


def fields_of(rows: Sequence[GridRow], layout: Layout) -> list[dict[int, Field]]:
    """For each row, the cells to rewrite, by their positions. Only a header and the layout's columns exempt any."""
    first_place = layout.skip_rows + 1
    first_row = next((row.cells for row in rows if row.place == first_place), [])
    headings = dict(enumerate(first_row))  # of use even if that row is data, since a heading only adds matches
    wanted = set(map(layout.position, layout.text_columns))

    fields = []
    for place, cells, _ in rows:
        positions = [position for position, text in enumerate(cells) if text]
        is_ragged = len(cells) < len(headings) or any(cells[len(headings) :])  # so that its cells may have shifted
        if wanted and place >= first_place and not is_ragged:
            positions = [position for position in positions if position in wanted]
        if place == first_place and layout.header:
            positions = []
        above = headings if place > first_place else {}
        fields.append({position: Field(cells[position], above.get(position, "")) for position in positions})
    return fields
