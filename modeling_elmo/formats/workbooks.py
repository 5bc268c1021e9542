"""Excel's and LibreOffice's workbooks."""

import math
import re
from collections.abc import Iterable, Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import ElmoError
from .cells import Cell, is_missing
from .layout import Layout
from .records import GridRow
from .source import Source

if TYPE_CHECKING:
    from openpyxl.cell import Cell as WorkbookCell
    from openpyxl.cell import MergedCell
    from python_calamine import CalamineSheet

_MAX_CELL_CHARACTERS = 32767
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MAX_EXACT_INTEGER = 10**15 - 1  # a spreadsheet keeps fifteen digits
_FIRST_YEAR = 1900


def filled_sheets(source: Source) -> dict[str, "CalamineSheet"]:
    """Those that have any cells, by their names. The visible ones come first."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with Path(source.path).open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        visible_first = sorted(book.sheets_metadata, key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)
        sheets = {sheet.name: book.get_sheet_by_name(sheet.name) for sheet in visible_first}
    except (CalamineError, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ElmoError(f"Cannot read {source.name} as a workbook: {cause}") from error
    return {name: sheet for name, sheet in sheets.items() if sheet.height}


def read_sheet(source: Source, layout: Layout) -> Iterator[GridRow]:
    """All its rows, each from column A. A number or a date stays one."""
    sheets = source.parsed(filled_sheets)
    sheet = sheets[layout.sheet or next(iter(sheets))]
    for place, values in enumerate(sheet.to_python(skip_empty_area=False), 1):
        yield GridRow(place, list(map(whole_as_integer, values)))


def whole_as_integer(value: Cell) -> Cell:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def write_workbook(path: Path, grid: Iterable[list[Cell]]) -> None:
    import openpyxl

    book = openpyxl.Workbook()
    for number, row in enumerate(grid, 1):
        for column, value in enumerate(row, 1):
            set_cell(book.worksheets[0].cell(number, column), value)
    book.save(path)


def _fits_a_cell(value: Cell) -> bool:
    """Whether a workbook can hold this number, date or time without loss."""
    if isinstance(value, date | time):
        return getattr(value, "tzinfo", None) is None and getattr(value, "year", _FIRST_YEAR) >= _FIRST_YEAR
    if isinstance(value, int):
        return abs(value) <= _MAX_EXACT_INTEGER
    if isinstance(value, Decimal):
        return Decimal(str(float(value))) == value
    return value is None or isinstance(value, timedelta) or (isinstance(value, float) and not math.isinf(value))


def set_cell(cell: "WorkbookCell | MergedCell", value: Cell) -> None:
    """Text stays text, even if it looks like a formula. What a workbook cannot hold becomes text."""
    if _fits_a_cell(value):
        cell.value = None if is_missing(value) else value
        return
    value = value.isoformat() if isinstance(value, date | time) else str(value)
    if len(value) > _MAX_CELL_CHARACTERS:
        raise ElmoError(f"A workbook's cell holds {_MAX_CELL_CHARACTERS:,} characters, and one has more. Write .csv.")
    cell.value = _NOT_IN_XML.sub("\ufffd", value) or None
    cell.data_type = "s" if value else "n"
