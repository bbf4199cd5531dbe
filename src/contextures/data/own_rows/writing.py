"""Writing the user's own rows as CSV, Parquet or a workbook."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow
import pyarrow.parquet

from contextures.data.files.data_file import DataFile
from contextures.data.files.outputs import BYTE_ORDER_MARK, as_text, check_apart, check_place
from contextures.data.own_rows.cells import arrow_column, plain_numbers, python_cells, written
from contextures.data.own_rows.rows import Layout, OwnRows
from contextures.data.own_rows.workbooks import check_size, write_workbook
from contextures.runtime.advice import in_lines, retry, unused_name
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code, notify
from contextures.store.atomic import check_is_unused, new_file, new_folder
from contextures.store.stamps import holds_others_work, stamp

# No formula, though it has a sign: -1,5 or -1.234,50 € or +3%.
_SIGNED_AMOUNT = re.compile(r"[+-][$€£¥]?[0-9]+([.,'’ ][0-9]{3})*([.,][0-9]+)? ?[$€£¥%]?")


def is_for_excel(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"


def check_destination(path: Path, data: DataFile) -> None:
    """Refuse a `path` to which the rows of `data` cannot be written, or must not be."""
    if data.scheduler and not path.suffix:
        check_is_unused(path)
    elif path.suffix.lower() not in _WRITERS:
        raise InputError(f"The output {path} must end in one of {', '.join(_WRITERS)}.")
    elif path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write to.")
    if file := next((folder for folder in path.parents if folder.is_file()), None):
        raise InputError(f"{file} is a file, so {path} cannot be written. Name another place.")
    for source in data.sources:
        check_apart(path, source)
    check_place(path, overwrite=True)
    check_is_ours(path)


def check_is_ours(path: Path, option: str = "to") -> None:
    """People correct such a file by hand, so it is then never replaced. The `option` named it."""
    if holds_others_work(path):
        cause = f"{path} is your own file, or was changed after it was written."
        remedy = retry("Delete it, or name another", **{option: unused_name(path)})
        raise InputError(in_lines(cause, remedy))


def write_own_rows(path: Path, own: OwnRows) -> None:
    """Write the whole file or folder, or nothing. Only an unchanged file of ours is replaced."""
    if not path.suffix:
        with new_folder(path) as folder:
            for number, table in enumerate(_arrow_tables(own)):
                pyarrow.parquet.write_table(table, folder / f"part-{number:07}.parquet")
        return
    if is_for_excel(path):
        check_size(own, path)
    with new_file(path) as draft:
        _WRITERS[path.suffix.lower()](draft, own)
        stamp(draft)
        check_is_ours(path)


def _write_text(path: Path, own: OwnRows) -> None:
    separator = "\t" if path.suffix.lower() == ".tsv" else _separator(own.layout)
    n_guarded = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, rows in enumerate(_text_rows(own)):
            guarded = [list(map(_guarded, row)) for row in rows]
            n_guarded += sum(row != safe for row, safe in zip(rows, guarded, strict=True))
            text = _delimited(guarded, separator)
            if number == 0 and not text.isascii():
                file.write(BYTE_ORDER_MARK)
            file.write(text)
    if n_guarded:
        notify(
            Code.GUARDED_CELLS,
            f"In {n_guarded:,} of the rows, text that a spreadsheet would run as a formula got a "
            "leading apostrophe. In .xlsx and .parquet it stays as it is.",
        )


def _text_rows(own: OwnRows) -> Iterator[list[list[str]]]:
    """Yield the rows a part at a time, the first with those above the data."""
    top: list[Any] = own.top_rows()
    for part in own.parts():
        rows = zip(*(_shown_cells(part[name], own.layout) for name in own.names), strict=True)
        yield [list(map(written, row)) for row in [*top, *rows]]
        top = []


def _shown_cells(column: pd.Series, layout: Layout) -> list[Any]:
    """A sheet's 7 in the format 00000 is the code 00007."""
    cells = python_cells(column)
    zeros = layout.formats.get(str(column.name), "")
    if not re.fullmatch("00+", zeros):
        return cells
    return [str(cell).zfill(len(zeros)) if type(cell) is int else cell for cell in cells]


def _separator(layout: Layout) -> str:
    """Keep the user's, since a spreadsheet goes by the separator of its own country."""
    if layout.separator in ",;|":
        return layout.separator
    return ";" if layout.decimal == "," else ","


def _guarded(cell: str) -> str:
    guarded = str(as_text(cell))
    return cell if guarded != cell and _SIGNED_AMOUNT.fullmatch(cell) else guarded


def _delimited(rows: Sequence[Iterable[str]], separator: str) -> str:
    # Readers end a line at \r, but the csv module sees no need to quote it.
    has_return = any("\r" in cell for row in rows for cell in row)
    quoting: Any = csv.QUOTE_ALL if has_return else csv.QUOTE_MINIMAL
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n", quoting=quoting).writerows(rows)
    return text.getvalue()


def _arrow_tables(own: OwnRows) -> Iterator[Any]:
    for part in own.parts():
        yield pyarrow.table({name: _arrow_column(part[name], own) for name in own.names})


def _write_parquet(path: Path, own: OwnRows) -> None:
    tables = _arrow_tables(own)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table.cast(first.schema))


def _arrow_column(column: pd.Series, own: OwnRows) -> Any:
    if column.dtype != object:
        return pyarrow.array(column)
    values = _shown_cells(column, own.layout)
    if own.layout.is_text or own.layout.sheet:  # there a gap is empty text
        values = [None if value == "" else value for value in values]
    if own.layout.is_text and column.name != own.id_column:
        numbers = plain_numbers(values, own.layout.decimal)
        if numbers and len(set(numbers)) == len(set(values)):  # version 1.10 is not 1.1
            values = numbers
    return arrow_column(values)


_WRITERS = {
    ".csv": _write_text,
    ".tsv": _write_text,
    ".parquet": _write_parquet,
    ".xlsx": write_workbook,
}
