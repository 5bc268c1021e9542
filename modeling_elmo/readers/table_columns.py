"""Which line of a table is its header, and where the wanted columns are."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..errors import ElmoError
from .delimited import SEPARATORS, split_line

MOST_LINES_ABOVE_HEADER = 20  # room for a title and some notes


class Column(NamedTuple):
    """A column that is wanted: the flag that names it, and the names that it may have. A number counts from 0."""

    flag: str
    names: Sequence[str]

    @property
    def position(self) -> int | None:
        return int(self.names[0]) if re.fullmatch(r"-?[0-9]{1,9}", self.names[0]) else None


Choice = Sequence[Column]  # columns that must all be there


class MissingColumnsError(ElmoError):
    pass


def plain_name(name: str) -> str:
    return "_".join(name.casefold().split())


def find_columns(header: Sequence[str], choice: Choice, by_position: bool = True) -> list[int] | None:
    """The place of each of the choice's columns in this header, if it has them all."""
    names, found = list(map(plain_name, header)), []
    is_by_number = all(column.position is not None for column in choice)  # then a cell that reads "1" may be data
    for column in choice:
        places = [names.index(name) for name in map(plain_name, column.names) if name in names]
        if by_position and column.position is not None and -len(header) <= column.position < len(header):
            places.insert(0 if is_by_number else len(places), column.position % len(header))
        if not places:
            return None
        found.append(places[0])
    return found if len(set(found)) == len(found) else None


def lacks_columns(found: str, choice: Choice) -> str:
    usual, flags = ", ".join(column.names[0] for column in choice), ", ".join(dict.fromkeys(c.flag for c in choice))
    return f"lacks one of the columns {usual}: it has {found:.100}. Name yours with {flags}"


def plainest(choices: Sequence[Choice]) -> Choice:
    """The one to name in a message: a single text if that would do, or else the best."""
    for choice in choices:
        names = [column.names[0] for column in choice]
        if names[0] == "text" and "text_pair" not in names:
            return choice
    return choices[0]


def find_header(lines: list[str], name: str, choices: Sequence[Choice]) -> tuple[int, str, Choice, list[int]]:
    """The line that has the wanted columns, its separator, the choice that it fits, and their places."""
    filled = [(number, line) for number, line in enumerate(lines[: MOST_LINES_ABOVE_HEADER + 1]) if line.strip()]
    if filled and (declared := re.fullmatch(r'"?sep=([\t,;])"?', filled[0][1])):  # Excel's way to name it
        filled, separators = filled[1:], [declared[1]]
    else:
        separators = _by_regularity([line for _, line in filled])
    # A line of one cell is a header only if nothing better is found: it may be a title, or a word of the data.
    for least_cells in (2, 1):
        for number, line in filled[: None if least_cells > 1 else 1]:
            for separator in separators:
                header = split_line(line, separator)
                for choice in choices:
                    if len(header) >= least_cells and (places := find_columns(header, choice)):
                        return number, separator, choice, places
    first = next(line for line in lines if line.strip())
    raise MissingColumnsError(f"{name} {lacks_columns(first, plainest(choices))}; with no header, by number, from 0.")


def _by_regularity(lines: list[str]) -> list[str]:
    """The separators, with the one that splits the most lines alike first. Commas occur in texts too."""

    def regular_lines(separator: str) -> int:
        widths = Counter(len(split_line(line, separator)) for line in lines)
        return max((count for width, count in widths.items() if width > 1), default=0)

    return sorted(SEPARATORS, key=regular_lines, reverse=True)


def is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?", text.strip()))


def looks_like_header(first: list[str], rows: list[list[str]], places: list[int]) -> bool:
    """Where columns are named by number: whether the first row differs from the others as a header would."""
    if any(plain_name(first[place]) in ("text", "sentence", "label") for place in places):
        return True
    if len(first) > 1 and first == list(map(str, range(len(first)))):  # as pandas numbers them
        return True
    cells_below = {cell for cells in rows for cell in cells}
    are_names = all(cell.isidentifier() and cell not in cells_below for cell in first)
    for place, cell in enumerate(first):
        others = [cells[place] for cells in rows if place < len(cells)]
        if others and not is_number(cell) and all(map(is_number, others)):
            return True
        has_words = bool(others) and all(" " in other.strip() for other in others)
        if place in places and has_words and are_names:
            return True
        counts = Counter(others)
        is_a_column_of_classes = bool(counts) and min(counts.values()) > 1 and len(counts) > 1
        if is_a_column_of_classes and cell not in counts and not is_number(cell):
            return True
    return False
