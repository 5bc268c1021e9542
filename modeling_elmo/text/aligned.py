"""Aligned columns, for a terminal or a card."""

from collections.abc import Sequence

from ..progress import printable


def aligned(rows: Sequence[Sequence[object]]) -> str:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(len(row[i]) for row in cells if i < len(row)) for i in range(max(map(len, cells)))]
    lines = ("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=False)) for row in cells)
    return "\n".join(map(str.rstrip, lines))


def print_table(rows: Sequence[Sequence[object]]) -> None:
    print(aligned(rows))
