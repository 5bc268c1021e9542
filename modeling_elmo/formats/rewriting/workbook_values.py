"""A new workbook from the old one's cell values and number formats. Its other parts may hold any text, so they go."""

import logging
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import datetime, time
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import ElmoError
from ..cells import Cell as Value
from ..inputs import InputFile
from ..records import GridRow
from ..sniff import with_given_columns
from ..sniff.grid import grid_sample, sniff_header
from ..sniff.names import MissingColumnError
from ..workbooks import set_cell, whole_as_integer
from .rewriter import SCHEMA, Rewriter, fields_of

logger = logging.getLogger(__name__)

WRITABLE_WORKBOOKS = (".xlsx", ".xlsm")

_GENERAL = "General"
_FORMAT_CODE = re.compile(r"(?i)[dhmsy]+|general|am|pm|red|e")
_BRACKETS_AS_PARENTHESES = str.maketrans("[]", "()")  # a sheet's name may have no brackets
_MAX_TITLE_CHARACTERS = 31


class Cell(NamedTuple):
    value: Value
    number_format: str

    @property
    def text(self) -> str:
        if isinstance(self.value, datetime) and self.value.time() == time.min:
            return str(self.value.date())
        return str(whole_as_integer(self.value))


class Sheet(NamedTuple):
    title: str
    state: str  # visible or hidden
    rows: dict[int, dict[int, Cell]]  # those that have a value, by their places from 0


def rewrite_workbook(file: InputFile, output: Path, rewriter: Rewriter) -> None:
    path = Path(file.source.path)
    sheets = []
    errors = []
    for sheet in _read_sheets(path):
        try:
            _rewrite_cells(sheet, f"{path}: the sheet {sheet.title!r}", file, rewriter)
            sheets.append(sheet)
        except MissingColumnError as error:
            errors.append(error)
    if errors and not any(sheet.rows for sheet in sheets):
        raise errors[0]
    for each in errors:
        logger.warning(f"{each} It is left out.")
    _write_sheets(output, sheets, rewriter)
    logger.warning(
        f"{path}: only cell values and number formats are written. Comments, links, charts and the rest are left out."
    )


def _rewrite_cells(sheet: Sheet, name: str, file: InputFile, rewriter: Rewriter) -> None:
    """A number or a date stays one, unless its text changes."""
    if not sheet.rows:
        return
    rows = list(sheet.rows.values())
    width = max(max(row) + 1 for row in rows)
    grid = [
        GridRow(number + 1, [row[place].text if place in row else "" for place in range(width)])
        for number, row in sheet.rows.items()
    ]
    layout = sniff_header(grid_sample(grid, file.options.skip_rows or 0), file.layout, file.options, SCHEMA, name)
    all_fields = fields_of(grid, with_given_columns(layout, file.options, name))
    all_texts = rewriter.texts(list(fields.values()) for fields in all_fields)
    for row, fields, texts in zip(rows, all_fields, all_texts, strict=True):
        for (place, field), text in zip(fields.items(), texts, strict=True):
            if text != field.text:
                row[place] = Cell(text, _GENERAL)


def _read_sheets(path: Path) -> list[Sheet]:
    """A formula gives the value that was stored with it."""
    try:
        sheets = []
        blanks = set()
        for title, state, cells in _cells_by_sheet(path, data_only=True):
            sheets.append(Sheet(title, state, {}))
            for cell in cells:
                if cell.value is None:
                    blanks.add((title, cell.coordinate))
                else:
                    sheets[-1].rows.setdefault(cell.row - 1, {})[cell.column - 1] = _as_cell(cell)
        if blanks and (count := _count_formulas(path, blanks)):
            logger.warning(
                f"{path}: {count:,} formulas have no stored value, so their cells are empty. A spreadsheet stores them."
            )
    except Exception as error:  # of zipfile, of XML, or openpyxl's own
        raise ElmoError(f"Cannot read {path} as a workbook: {error}") from error
    return sheets


def _cells_by_sheet(path: Path, data_only: bool) -> Iterator[tuple[str, str, Iterable[Any]]]:
    import openpyxl
    from openpyxl.cell.read_only import EMPTY_CELL

    with warnings.catch_warnings(action="ignore"):  # about the parts that it does not support
        book = openpyxl.load_workbook(path, read_only=True, data_only=data_only, keep_links=False)
        with closing(book):
            sheet: Any
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # which may be too small, or reach the last row for one stray format
                cells = (cell for row in sheet.iter_rows() for cell in row if cell is not EMPTY_CELL)
                yield sheet.title, sheet.sheet_state, cells


def _as_cell(cell: Any) -> Cell:
    from openpyxl.utils.escape import unescape

    return Cell(unescape(cell.value) if isinstance(cell.value, str) else cell.value, cell.number_format)


def _count_formulas(path: Path, places: set[tuple[str, str]]) -> int:
    sheets = _cells_by_sheet(path, data_only=False)
    return sum(
        cell.data_type == "f" and (title, cell.coordinate) in places for title, _, cells in sheets for cell in cells
    )


def _harmless_formats(sheets: list[Sheet], rewriter: Rewriter) -> set[str]:
    """A number format may spell out any text beside its codes."""
    formats = {cell.number_format for sheet in sheets for row in sheet.rows.values() for cell in row.values()}
    literals = {}
    for number_format in formats:
        words = re.split(r"""[\s"\[\]/;,:()#?*]+|\b0+\b""", number_format.replace("\\", ""))
        has_text = any(not _FORMAT_CODE.fullmatch(run) for word in words for run in re.findall(r"[^\W\d_]{2,}", word))
        literals[number_format] = " ".join(filter(None, words)) if has_text or '"' in number_format else ""
    rewritten = rewriter.identifiers(literals.values())
    return {number_format for number_format, literal in literals.items() if rewritten[literal] == literal}


def _write_sheets(output: Path, sheets: list[Sheet], rewriter: Rewriter) -> None:
    import openpyxl

    titles = rewriter.identifiers(sheet.title for sheet in sheets)
    formats = _harmless_formats(sheets, rewriter)
    has_visible_sheet = any(sheet.state == "visible" for sheet in sheets)
    book = openpyxl.Workbook()
    book.remove(book.worksheets[0])
    for title, state, rows in sheets:
        sheet = book.create_sheet(titles[title].translate(_BRACKETS_AS_PARENTHESES)[:_MAX_TITLE_CHARACTERS])
        sheet.sheet_state = state if has_visible_sheet else "visible"
        for number, row in rows.items():
            for place, (value, number_format) in row.items():
                cell = sheet.cell(number + 1, place + 1)
                set_cell(cell, value)
                if number_format != _GENERAL and number_format in formats:
                    cell.number_format = number_format
    book.save(output)
