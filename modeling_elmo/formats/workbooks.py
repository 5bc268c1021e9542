"""Excel's and LibreOffice's workbooks. The first visible sheet that has any cells is the table."""

import csv
import io
import logging
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, time, timedelta
from decimal import Decimal
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import ElmoError
from .delimited import table_of_lines
from .source import WORKBOOK_SUFFIXES
from .table import Choice, Row, Table, as_scalar, is_missing
from .tabular import TableFormat

logger = logging.getLogger(__name__)

_MAX_CELL_CHARACTERS = 32767
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MAX_EXACT_INTEGER = 10**15 - 1  # a spreadsheet keeps fifteen digits
_FIRST_YEAR = 1900


class Sheet(NamedTuple):
    name: str
    rows: list[list[Any]]  # from the first, and each from column A


class Workbook(TableFormat):
    name = "table"
    suffixes = WORKBOOK_SUFFIXES

    def table(self, choices: Sequence[Choice], *, head_only: bool = False) -> Table:
        """Its header is found as a CSV file's is."""
        rows = self.sheet.rows
        table = table_of_lines(self._lines, self.source.name, choices, ends=["\n"] * len(rows), separator=",")

        def with_types(row: Row) -> Row:
            number = int(row.place.split()[1])
            return row._replace(place=f"row {number}", record=dict(zip(row.record, rows[number - 1], strict=False)))

        write = partial(write_workbook, header=table.header if table.has_header else None)
        return replace(table, description="a workbook", suffix=".xlsx", rows=map(with_types, table.rows), write=write)

    @cached_property
    def sheet(self) -> Sheet:
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

        try:
            with Path(self.source.path).open("rb") as file:
                book = CalamineWorkbook.from_filelike(file)
            sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
            hidden = {sheet.name for sheet in book.sheets_metadata if sheet.visible != SheetVisibleEnum.Visible}
            filled = sorted((name for name, sheet in sheets.items() if sheet.height), key=hidden.__contains__)
            rows = sheets[filled[0]].to_python(skip_empty_area=False) if filled else []
        except (CalamineError, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            raise ElmoError(f"Cannot read {self.source.name} as a workbook: {cause}") from error
        if not filled:
            raise ElmoError(f"{self.source.name} is empty.")
        if len(filled) > 1:
            logger.info(f"{self.source.name}: only the sheet {filled[0]!r} is read, of its {len(filled)}.")
        return Sheet(filled[0], [list(map(whole_as_integer, row)) for row in rows])

    @cached_property
    def _lines(self) -> list[str]:
        return list(map(_as_line, self.sheet.rows))


def whole_as_integer(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _as_line(row: list[Any]) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(row)
    return line.getvalue().removesuffix("\r\n") if any(cell != "" for cell in row) else ""


def write_workbook(path: Path, records: list[dict[str, Any]], header: dict[str, str] | None) -> None:
    """`header` renames keys. With None there is no header."""
    import openpyxl

    book, keys = openpyxl.Workbook(), list(dict.fromkeys(chain.from_iterable(records)))
    rows: Iterator[list[Any]] = ([as_scalar(record.get(key)) for key in keys] for record in records)
    for number, row in enumerate(rows if header is None else [[header.get(key, key) for key in keys], *rows], 1):
        for column, value in enumerate(row, 1):
            set_cell(book.worksheets[0].cell(number, column), value)
    book.save(path)


def _fits_a_cell(value: Any) -> bool:
    """Whether a workbook can hold this number, date or time without loss."""
    if isinstance(value, date | time):
        return getattr(value, "tzinfo", None) is None and getattr(value, "year", _FIRST_YEAR) >= _FIRST_YEAR
    if isinstance(value, int):
        return abs(value) <= _MAX_EXACT_INTEGER
    if isinstance(value, Decimal):
        return Decimal(str(float(value))) == value
    return value is None or isinstance(value, timedelta) or (isinstance(value, float) and not math.isinf(value))


def set_cell(cell: Any, value: Any) -> None:
    """Text stays text, even if it looks like a formula. What a workbook cannot hold becomes text."""
    if _fits_a_cell(value):
        cell.value = None if is_missing(value) else value
        return
    value = value.isoformat() if isinstance(value, date | time) else str(value)
    if len(value) > _MAX_CELL_CHARACTERS:
        raise ElmoError(f"A workbook's cell holds {_MAX_CELL_CHARACTERS:,} characters, and one has more. Write .csv.")
    cell.value = _NOT_IN_XML.sub("\ufffd", value) or None
    cell.data_type = "s" if value else "n"
