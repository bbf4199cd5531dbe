"""Writing the user's rows as an Excel workbook, in which text is stored as text."""

import datetime
import decimal
import math
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from contextures.data.own_rows.cells import EXACT_DIGITS, plain_numbers, python_cells, written
from contextures.data.own_rows.rows import OwnRows
from contextures.runtime.advice import in_lines, retry, unused_name
from contextures.runtime.errors import InputError

# Excel's limits.
MOST_ROWS = 1_048_576
MOST_COLUMNS = 16_384
MOST_CHARACTERS = 32_767
_FIRST_DAY = datetime.date(1900, 3, 1)  # spreadsheets count the days before it in different ways
_ROWS_FOR_FORMATS = 300
_WIDTHS = (10, 50)  # of a column, in characters; a number in too narrow a one shows as ####
_ROWS_FOR_WIDTHS = 100
_GENERAL = "General"
# XML cannot hold these characters, so a workbook writes them as _x001F_, and escapes that too.
_ESCAPED = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

#: A cell's value, and its number format if it needs one.
_Cell = tuple[Any, str | None]


def number_formats(path: Path, title: str, start: int, names: list[str]) -> dict[str, str]:
    """Return the commonest format of each column's numbers and dates, such as 00000 or 0.0%.

    The data begins `start` rows under the sheet's first cell. Only .xlsx files tell their formats.
    """
    import openpyxl  # slow to import

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            sheet = openpyxl.load_workbook(file, read_only=True, data_only=True)[title]
        except (zipfile.BadZipFile, KeyError, OSError, ValueError, TypeError):
            return {}
        sheet.reset_dimensions()  # some programs state them wrongly
        rows = sheet.iter_rows(max_row=start + _ROWS_FOR_FORMATS)
        found = pd.DataFrame(
            [
                (cell.row, cell.column, cell.number_format, isinstance(cell.value, str))
                for row in rows
                for cell in row
                if cell.value is not None
            ],
            columns=["row", "column", "format", "is_text"],
        )
    found["column"] -= found["column"].min()
    found = found[(found["row"] >= found["row"].min() + start) & ~found["is_text"].astype(bool)]
    usual = {at: each.mode().iloc[0] for at, each in found.groupby("column")["format"]}
    return {name: usual[at] for at, name in enumerate(names) if usual.get(at, _GENERAL) != _GENERAL}


def check_size(own: OwnRows, path: Path, n_added: int = 0) -> None:
    """Refuse rows that no workbook at `path` can hold, with `n_added` more columns."""
    n_rows = len(own.top_rows()) + len(own)
    n_columns = len(own.names) + n_added
    if n_rows > MOST_ROWS:
        raise _too_large(f"{MOST_ROWS:,} rows, and this one would have {n_rows:,}", path)
    if n_columns > MOST_COLUMNS:
        raise _too_large(f"{MOST_COLUMNS:,} columns, and this one would have {n_columns:,}", path)
    for part in own.parts():
        for name, column in part.items():
            if column.dtype.kind in "biufMm":
                continue
            longest = max(_length(written(cell)) for cell in python_cells(column))
            if longest > MOST_CHARACTERS:
                found = f"one in {name!r} has {longest:,}"
                raise _too_large(f"{MOST_CHARACTERS:,} characters in a cell, and {found}", path)


def _length(text: str) -> int:
    """Excel counts an emoji as two, and openpyxl counts the escapes."""
    return len(_escaped(text).encode("utf-16-le", "replace")) // 2


def _too_large(limit: str, path: Path) -> InputError:
    instead = retry("To write CSV instead", to=unused_name(path.with_suffix(".csv")))
    return InputError(in_lines(f"A workbook holds at most {limit}.", instead))


def write_workbook(path: Path, own: OwnRows) -> None:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet(own.layout.sheet or "Sheet1")
    top = own.top_rows()
    sheet.freeze_panes = f"A{len(top) + 1}"
    first = next(own.parts()).iloc[:_ROWS_FOR_WIDTHS]
    for at, name in enumerate(own.names, 1):
        longest = max(len(written(cell)) for cell in [name, *python_cells(first[name])])
        width = min(max(longest + 2, _WIDTHS[0]), _WIDTHS[1])
        sheet.column_dimensions[openpyxl.utils.get_column_letter(at)].width = width

    def made(value: Any, number_format: str | None) -> Any:
        if value is None or value == "":
            return None
        is_text = isinstance(value, str)
        cell = openpyxl.cell.WriteOnlyCell(sheet, _escaped(value) if is_text else value)
        if is_text:
            cell.data_type = "s"  # or else =1+1 would be a formula, and #N/A an error
        elif number_format:
            cell.number_format = number_format
        return cell

    for row in top:
        sheet.append([made(*_typed(cell, None)) for cell in row])
    for part in own.parts():
        for cells in zip(*(_cells(part[name], own) for name in own.names), strict=True):
            sheet.append([made(*cell) for cell in cells])
    book.save(path)


def _escaped(text: str) -> str:
    return _ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def _cells(column: pd.Series, own: OwnRows) -> Iterator[_Cell]:
    """A text file's plain numbers become numbers, and show the decimals that they had."""
    values = python_cells(column)
    mark = own.layout.decimal or "."
    may_be_numbers = own.layout.is_text and column.name != own.id_column
    numbers = plain_numbers(values, mark) if may_be_numbers else None
    if numbers is None:
        return (_typed(value, own.layout.formats.get(str(column.name))) for value in values)
    decimals = (len((text or "").partition(mark)[2]) for text in values)
    return zip(numbers, (f"{0:.{count}f}" for count in decimals), strict=True)


def _typed(value: Any, number_format: str | None) -> _Cell:
    """Keep a value that a spreadsheet holds exactly, and make text of any other."""
    if value is None or isinstance(value, str | bool):
        return value, None
    if not _is_held_exactly(value):
        return written(value), None
    is_whole = isinstance(value, int | float) and value == int(value) and abs(value) < 1e21
    return value, number_format or ("0" if is_whole else None)  # or else 1.23457E+11 is shown


def _is_held_exactly(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int | decimal.Decimal):
        return len(decimal.Decimal(value).as_tuple().digits) <= EXACT_DIGITS
    if isinstance(value, datetime.datetime | datetime.time):
        is_finer_than_milliseconds = value.microsecond % 1000 or getattr(value, "nanosecond", 0)
        if value.tzinfo or is_finer_than_milliseconds:
            return False
    if isinstance(value, datetime.date):
        return datetime.date(value.year, value.month, value.day) >= _FIRST_DAY
    return isinstance(value, datetime.time | datetime.timedelta)
