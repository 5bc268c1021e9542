"""The delimiter, the quoting and the header of a delimited file or a sheet.

A row is a header only if the user says so, or if it has a known name of a column. It is data only if it is like the
rows below it. Anything else is refused, since a wrong guess would lose a row or make one up.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

from ...errors import ElmoError
from ..cells import is_number, plain_name
from ..delimited import read_delimited
from ..layout import Layout
from ..options import LayoutOptions, Quoting, Schema
from ..records import GridRow
from ..source import Source
from ..workbooks import filled_sheets, read_sheet
from .names import KNOWN_HEADINGS, LABEL_HEADINGS, ROLE_HEADINGS, TEXT_HEADINGS, is_position, names_words_and_tags
from .thresholds import MAJORITY, MAX_TITLE_ROWS, MIN_REGULAR_SHARE, NEARLY_ALL, SAMPLE_SIZE

DELIMITERS = ("\t", ",", ";")

_DECLARED_DELIMITER = re.compile(r'"?sep=([\t,;])"?')  # Excel's way to name it
_SCORED_PAIR_WIDTH = 3


def looks_like_table(head: Source) -> bool:
    lines = head.lines()
    if _DECLARED_DELIMITER.fullmatch(next(filter(str.strip, lines))):
        return True
    for delimiter in DELIMITERS:
        rows = _delimited_sample(head, Layout(format="csv", delimiter=delimiter))
        if are_scored_pairs([row.cells for row in rows]):
            return True
        if any(_heads_a_table(rows, number, lines, delimiter) for number in range(len(rows[: MAX_TITLE_ROWS + 1]))):
            return True
    return False


def _heads_a_table(rows: list[GridRow], number: int, lines: list[str], delimiter: str) -> bool:
    """Usual names of columns, above rows of the same width. A lone name of a text counts only at the very top."""
    header = rows[number]
    names = set(map(plain_name, header.cells))
    has_text = len(header.cells) > 1 and bool(names & TEXT_HEADINGS)
    has_labels = names_words_and_tags(header.cells) or (has_text and bool(names & LABEL_HEADINGS))
    if not (has_labels or (has_text and number == 0 and " " not in lines[header.place - 1])):
        return False
    regular_rows = sum(len(row.cells) == len(header.cells) for row in rows[number:])
    regular_lines = sum(line.count(delimiter) + 1 == len(header.cells) for line in lines[header.place - 1 :])
    return max(regular_rows, regular_lines) > max(MAJORITY * len(rows[number:]), bool(number))


def are_scored_pairs(rows: Sequence[Sequence[str]]) -> bool:
    """Two texts and a score, with no header, as the STS Benchmark comes. No other reading of that makes sense."""
    scored = [cells for cells in rows if len(cells) == _SCORED_PAIR_WIDTH and is_number(cells[-1])]
    if not scored or scored[0] != rows[0] or len(scored) < NEARLY_ALL * len(rows):
        return False
    firsts, seconds, scores = zip(*scored, strict=True)
    has_texts = not all(map(is_number, firsts)) and not all(map(is_number, seconds))
    return has_texts and any("." in score for score in scores)


def sniff_delimited(source: Source, layout: Layout, options: LayoutOptions, schema: Schema) -> Layout:
    layout = replace(layout, skip_rows=options.skip_rows or 0)
    delimiters: Sequence[str] = DELIMITERS
    place, first_line = next((pair for pair in enumerate(source.lines(), 1) if pair[1].strip()), (0, ""))
    if declared := _DECLARED_DELIMITER.fullmatch(first_line):
        delimiters = [declared[1]]
        layout = replace(layout, skip_rows=max(place, layout.skip_rows))
    if options.delimiter is not None:
        delimiters = [_as_delimiter(options.delimiter)]

    layout = replace(layout, quoting=options.quoting or "standard")
    samples = {each: _delimited_sample(source, replace(layout, delimiter=each)) for each in delimiters}
    delimiter = _choose_delimiter(samples, options, source.suffix)
    layout = sniff_header(samples[delimiter], replace(layout, delimiter=delimiter), options, schema, source.name)
    if delimiter == "\t" and options.quoting is None:
        return replace(layout, quoting=_quoting_with_tabs(source, layout))
    return layout


def sniff_workbook(source: Source, layout: Layout, options: LayoutOptions, schema: Schema) -> Layout:
    sheets = list(source.parsed(filled_sheets))
    if not sheets:
        raise ElmoError(f"{source.name} is empty.")
    if options.sheet not in (None, *sheets):
        raise ElmoError(f"{source.name} has no sheet {options.sheet!r} with cells. It has {', '.join(sheets):.200}.")
    if len(sheets) > 1:
        layout = replace(layout, sheet=options.sheet or sheets[0])
    rows = grid_sample(read_sheet(source, layout), options.skip_rows or 0)
    return sniff_header(rows, layout, options, schema, source.name)


def grid_sample(grid: Iterable[GridRow], skip_rows: int) -> list[GridRow]:
    """The first rows that can be read and are not blank, with their cells as text."""
    rows = (GridRow(place, list(map(str, cells))) for place, cells, _ in grid if place > skip_rows)
    return list(islice((row for row in rows if _filled_count(row)), SAMPLE_SIZE))


def _delimited_sample(source: Source, layout: Layout) -> list[GridRow]:
    return grid_sample(read_delimited(source, layout), layout.skip_rows)


def _filled_count(row: GridRow) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)


def _as_delimiter(value: str) -> str:
    if value.lower() in ("tab", "\\t"):
        return "\t"
    if len(value) != 1 or value in '"\r\n':
        raise ElmoError(f"--delimiter takes one character, or tab, but is {value!r}.")
    return value


def _choose_delimiter(samples: dict[str, list[GridRow]], options: LayoutOptions, suffix: str) -> str:
    """The one that gives a header, or else that splits most rows alike. Commas occur in texts too."""

    def regular_share(delimiter: str) -> float:
        widths = Counter(len(row.cells) for row in samples[delimiter] if len(row.cells) > 1)
        return max(widths.values(), default=0) / max(1, len(samples[delimiter]))

    ranked = sorted(samples, key=regular_share, reverse=True)
    for delimiter in ranked:
        header = _named_row(samples[delimiter], options)
        if header and len(header.cells) > 1:
            return delimiter
    if regular_share(ranked[0]) > MAJORITY:
        return ranked[0]
    # A table of one column. Only with commas or semicolons is a quoted cell sure to be one.
    usual_first = sorted(samples, key=lambda delimiter: (delimiter == "\t") != (suffix == ".tsv"))
    return next((delimiter for delimiter in usual_first if not regular_share(delimiter)), ranked[0])


def _quoting_with_tabs(source: Source, layout: Layout) -> Quoting:
    """Many tab-separated data sets quote nothing, and have texts that begin with a quotation mark."""
    width = len(layout.names)
    possible_widths = range(min(2, width), width + 1)
    lines = [line for line in source.lines()[layout.skip_rows :] if line.strip()]
    line_widths = [line.count("\t") + 1 for line in lines]
    regular_count = sum(count in possible_widths for count in line_widths)
    if regular_count < MIN_REGULAR_SHARE * len(lines):
        return "standard"
    if not any('"' in line for line in lines):
        return "per-line"

    rows = [row for row in read_delimited(source, layout) if row.place > layout.skip_rows]
    multiline_cells = [(row.place, cell) for row in rows for cell in row.cells if "\n" in cell or "\r" in cell]
    if not multiline_cells or any(row.problem or len(row.cells) not in (0, *possible_widths) for row in rows):
        return "per-line"
    may_hold_rows = set(line_widths) == {width} or any("\t" in cell for _, cell in multiline_cells)
    if may_hold_rows and regular_count == len(lines):
        raise ElmoError(
            f"{source.name}, line {multiline_cells[0][0]} may open a quoted cell of several lines, or have a quotation "
            "mark as text. For the first add --quoting standard, and for the second --quoting none."
        )
    return "standard"


def sniff_header(rows: list[GridRow], layout: Layout, options: LayoutOptions, schema: Schema, name: str) -> Layout:
    """The layout with its first row, whether that is a header, and the columns' names. `rows` is a `grid_sample`."""
    if not rows:
        return layout
    first, has_header = _first_row(rows, options, schema, name)
    names = first.cells if has_header else map(str, range(len(first.cells)))
    return replace(layout, skip_rows=first.place - 1, header=has_header, names=tuple(names))


def _first_row(rows: list[GridRow], options: LayoutOptions, schema: Schema, name: str) -> tuple[GridRow, bool]:
    """The table's first row, below any title, and whether it is a header."""
    if named_by_user(options):
        return _named_row(rows, options) or rows[0], True
    if options.header is False or schema.all_columns:
        return rows[0], bool(options.header)
    if options.header is None and are_scored_pairs([row.cells for row in rows]):
        return rows[0], False
    if header := _named_row(rows, options):
        return header, True
    if options.header:
        return rows[0], True
    if _is_like_rows_below(rows) and not _known_names(rows[0], KNOWN_HEADINGS):
        return rows[0], False
    cure = "" if schema.reads_labels else " For plain lines, add --format lines."
    raise ElmoError(
        f"{name} may start with a header or with data: {', '.join(rows[0].cells)!r:.80}. Add --header or --no-header, "
        f"or name a column by its header. --skip-rows N passes over a title.{cure}"
    )


def named_by_user(options: LayoutOptions) -> set[str]:
    """The texts' columns that are given by name, or else the label's."""
    texts = [*options.columns, options.text_column_name, options.pair_column_name]
    names = {plain_name(column) for column in texts if column is not None and not is_position(column)}
    label = (options.label_column_name or "0").split(",")[0]
    if names or is_position(label):
        return names
    return {plain_name(label)}


def _named_row(rows: list[GridRow], options: LayoutOptions) -> GridRow | None:
    """The first row with the names that the user has given, or else with usual ones."""
    searched = range(len(rows[: MAX_TITLE_ROWS + 1 if options.skip_rows is None else 1]))
    if wanted := named_by_user(options):
        found = [rows[number] for number in searched if wanted <= set(map(plain_name, rows[number].cells))]
    else:
        found = [rows[number] for number in searched if _has_usual_names(rows, number, ROLE_HEADINGS)]
    if not (found or wanted) and rows and (_has_usual_names(rows, 0, KNOWN_HEADINGS) or _is_numbered(rows)):
        return rows[0]
    # A row of one cell is the header only if there is no other, as it may be a title.
    return next((row for row in found if _filled_count(row) > 1), found[0] if found else None)


def _known_names(row: GridRow, known: set[str]) -> dict[int, str]:
    return {position: cell for position, cell in enumerate(row.cells) if plain_name(cell) in known}


def _has_usual_names(rows: list[GridRow], number: int, known: set[str]) -> bool:
    """A single one could be a value, such as "comment". So it must not recur, and only a title may be above it."""
    row = rows[number]
    names = _known_names(row, known)
    if len(names) > 1 or names_words_and_tags(row.cells):
        return True
    is_below_title = all(_filled_count(above) < _filled_count(row) for above in rows[:number])
    recurs = any(cell in _column_below(rows[number:], position) for position, cell in names.items())
    return bool(names) and is_below_title and not recurs


def _is_numbered(rows: list[GridRow]) -> bool:
    """As pandas names the columns that have no names: 0, 1 and so on, though they hold text."""
    cells = rows[0].cells
    numbers = cells[1:] if cells[0] == "" else cells  # which heads its index
    has_text = not all(is_number(cell) for row in rows[1:] for cell in row.cells)
    return len(cells) > 1 and has_text and numbers == list(map(str, range(len(numbers))))


def _column_below(rows: list[GridRow], position: int) -> list[str]:
    """Its filled cells, without any repeat of the whole first row, as joined files have."""
    below = (row.cells for row in rows[1:] if row.cells != rows[0].cells)
    return [cells[position] for cells in below if position < len(cells) and cells[position].strip()]


def _is_like_rows_below(rows: list[GridRow]) -> bool:
    """Whether a cell of the first row recurs in its column, or is a number among numbers."""
    for position, cell in enumerate(rows[0].cells):
        below = _column_below(rows, position)
        if cell in below or all(map(is_number, [cell, *below])):
            return True
    return False
