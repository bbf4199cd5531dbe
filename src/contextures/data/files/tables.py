"""Reading a table from any kind of file, whole or in chunks."""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import python_calamine

from contextures.data.cells import cells
from contextures.data.columns.base import Conventions
from contextures.data.columns.table import Table
from contextures.data.files import json_records, unquoted
from contextures.data.files.delimited import read_delimited, regular_cells
from contextures.data.files.folders import check_file
from contextures.data.files.header import find_names
from contextures.data.files.parquet import parquet_chunks, parquet_files
from contextures.data.files.references import holds_references, read_references
from contextures.data.files.text_cells import TextCells
from contextures.data.files.text_files import HEAD_LINES, has_suffix, suffix_by_content
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code, notify, notify_count
from contextures.runtime.types import LARGEST_EXACT_INTEGER, Array

# A chunk is sized in cells, so that a wide table takes no more memory than a narrow one.
CHUNK_CELLS = 2_000_000
_TEXT = (
    ".csv", ".tsv", ".tab", ".psv", ".txt", ".gz", ".data", ".dat", ".data-numeric",
    ".train", ".test", ".tra", ".tes", ".trn", ".tst",
)  # fmt: skip
_EXCEL = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")


@dataclass(frozen=True)
class Reading:
    """What the user says about a file's spelling. A `header` of None is for us to find out.

    `tags` is the separator, if the target holds several. Then Parquet's lists stay lists.
    """

    encoding: str = "utf-8"
    decimal: str | None = None
    date_order: str | None = None
    header: bool | None = None
    tags: str | None = None


def read_table(
    path: Path, reading: Reading, keep_empty: bool = False, as_text: Collection[str] | None = None
) -> Table:
    """Read a whole table. With `keep_empty`, its empty lines are rows too.

    A text file's cells stay text. If `as_text` is given, only those columns are sure to, and the
    others become floats where that loses nothing, which is much faster to prepare.
    """
    decimal = None
    named = True
    if is_typed(path):
        frame = pd.concat(list(_some(_typed_frames(path, reading), path)), ignore_index=True)
        is_kept = (
            np.ones(len(frame), bool)
            if keep_empty
            else _noting_empty(cells.filled_rows(frame), path)
        )
        frame = frame if is_kept.all() else frame[is_kept].reset_index(drop=True)
    else:
        found = list(_text_blocks(cell_blocks(path, reading), path, reading, keep_empty=True))
        whole = TextCells.stacked([block for block, _ in found])
        _, decimal = found[-1]
        found.clear()  # frees the blocks
        is_kept = (
            np.ones(len(whole), bool) if keep_empty else _noting_empty(whole.filled_rows(), path)
        )
        whole = whole.only(is_kept)
        named = whole.named
        frame = whole.frame() if as_text is None else whole.typed_frame(decimal, as_text)
    if not is_kept.any():
        raise _no_rows(path)
    table = _table(frame, decimal, path, reading, named)
    return table if is_kept.all() else replace(table, filled_lines=is_kept)


def table_chunks(path: Path, reading: Reading) -> Iterator[Table]:
    """Yield the rows for a model to read."""
    if is_typed(path):
        frames = (without_empty_rows(frame, path) for frame in _typed_frames(path, reading))
        for frame in _some(frames, path):
            yield _table(frame, None, path, reading)
    else:
        blocks = cell_blocks(path, reading, for_model=True)
        for block, decimal in _text_blocks(blocks, path, reading, keep_empty=False):
            yield _table(block.frame(), decimal, path, reading, block.named)


def _table(
    frame: pd.DataFrame, decimal: str | None, path: Path, reading: Reading, named: bool = True
) -> Table:
    conventions = Conventions(decimal or reading.decimal, reading.date_order, str(path.parent))
    return Table(frame, conventions, named=named)


def is_delimited(path: Path) -> bool:
    """Say whether it is a text file with a separator between its cells."""
    return not is_typed(path) and path.suffix.lower() in _TEXT and not is_workbook(path)


def is_typed(path: Path) -> bool:
    """Say whether the file's cells have types of their own. Refuse an unknown kind of file."""
    check_file(path)
    if parquet_files(path) or (path.is_file() and has_suffix(path, *json_records.SUFFIXES)):
        return True
    if path.is_file() and path.suffix.lower() in (*_TEXT, *_EXCEL, ".ris"):
        return False
    raise InputError(
        f"{path} is of no kind that can be read. Use .csv, .tsv, .txt, .data, .json, .jsonl, .ris, "
        ".parquet (or a folder of them), .xlsx, .npy, .npz, or a folder of images, recordings or "
        ".txt documents."
    )


def is_workbook(path: Path) -> bool:
    """People rename a workbook to .csv, in the hope that this converts it."""
    return path.suffix.lower() in _EXCEL or suffix_by_content(path) in _EXCEL


def _some(chunks: Iterator[Any], path: Path) -> Iterator[Any]:
    """Yield the chunks that have rows, and refuse a file without any."""
    has_rows = False
    for chunk in filter(len, chunks):
        has_rows = True
        yield chunk
    if not has_rows:
        raise _no_rows(path)


def _no_rows(path: Path) -> InputError:
    return InputError(f"{path} has a header but no rows.")


def _typed_frames(path: Path, reading: Reading) -> Iterator[pd.DataFrame]:
    if parquet_files(path):
        yield from parquet_chunks(path, CHUNK_CELLS, keeps_lists=reading.tags is not None)
    else:
        yield json_records.read_json(path, reading.encoding)


def cell_blocks(path: Path, reading: Reading, for_model: bool = False) -> Iterator[TextCells]:
    """Yield the cells of any file that holds them as text.

    A model may ask for a field that none of these references has, so it gets them all.
    """
    encoding = reading.encoding
    if is_workbook(path):
        yield _largest_sheet(path, reading)
    elif holds_references(path, encoding):
        yield read_references(path, encoding, with_absent_fields=for_model)
    elif unquoted.holds_sentences(path, encoding):
        yield from unquoted.read_sentences(path, encoding, reading.header)
    elif separator := unquoted.unquoted_separator(path, encoding):
        yield from unquoted.read_unquoted(path, encoding, reading.header, separator, CHUNK_CELLS)
    else:
        yield from read_delimited(path, encoding, reading.header, CHUNK_CELLS)


def _text_blocks(
    blocks: Iterator[TextCells], path: Path, reading: Reading, keep_empty: bool
) -> Iterator[tuple[TextCells, str | None]]:
    """Yield blocks of rows, each with the decimal mark as far as it is known by then."""
    decimal = reading.decimal
    for block in _some(_without_other_rows(blocks, path, keep_empty), path):
        decimal = decimal or block.decimal_mark(path)
        yield block, decimal


def _without_other_rows(
    blocks: Iterator[TextCells], path: Path, keep_empty: bool
) -> Iterator[TextCells]:
    """Yield the blocks without a last row of totals, and perhaps without empty rows."""
    for block, following in itertools.pairwise(itertools.chain(blocks, [None])):
        assert block is not None
        if following is None:
            block = block.without_total(path)
        yield block if keep_empty else block.only(_noting_empty(block.filled_rows(), path))


def without_empty_rows(frame: pd.DataFrame, path: Path) -> pd.DataFrame:
    is_filled = _noting_empty(cells.filled_rows(frame), path)
    return frame if is_filled.all() else frame[is_filled].reset_index(drop=True)


def _noting_empty(is_filled: Array, path: Path) -> Array:
    """Give a notice of the empty rows that others follow, and pass the marks on."""
    inner = int((~np.trim_zeros(is_filled, "b")).sum())
    if inner:
        subject = f"Empty rows of {path.name}"
        notify_count(Code.SKIPPED_LINES, subject, inner, "skipped, so later rows move up.")
    return is_filled


def sheet_cells(path: Path) -> tuple[str, list[list[Any]]]:
    """Return the title of a workbook's largest sheet, and its rows of typed cells."""
    try:
        with path.open("rb") as file:  # given a path, calamine would go by its suffix
            book = python_calamine.CalamineWorkbook.from_filelike(file)
        shown = python_calamine.SheetVisibleEnum.Visible
        titles = [sheet.name for sheet in book.sheets_metadata if sheet.visible == shown]
        sheets = {title: book.get_sheet_by_name(title, load_merged_cells=False) for title in titles}
        title = max(sheets, key=lambda title: sheets[title].height * sheets[title].width)
        rows = sheets[title].to_python()
    except (python_calamine.CalamineError, ValueError) as error:
        raise InputError(
            f"{path} is damaged or is no spreadsheet ({error}). If it is text, rename it to .csv."
        ) from error
    if sum(sheet.height > 0 for sheet in sheets.values()) > 1:
        text = f"{path.name} has several sheets. The largest was read."
        notify(Code.PART_OF_FILE, text, quoting=f"That is {title!r}.")
    return title, rows


def _largest_sheet(path: Path, reading: Reading) -> TextCells:
    rows = [list(map(_typed_text, row)) for row in sheet_cells(path)[1]]
    names, start = find_names(rows[:HEAD_LINES], path, reading.header)
    return regular_cells(enumerate(rows[start:], start + 1), names, ",", path)


def whole_if_exact(cell: Any) -> Any:
    """A workbook holds its whole numbers as floats too."""
    is_whole = isinstance(cell, float) and cell.is_integer() and abs(cell) <= LARGEST_EXACT_INTEGER
    return int(cell) if is_whole else cell


def _typed_text(cell: Any) -> str:
    """Return a cell as text. The number 1.234 becomes 1.2340, so it cannot be read as 1234."""
    cell = whole_if_exact(cell)
    text = cells.cell_text(cell)
    return text + "0" if isinstance(cell, float) and text[-4:-3] == "." else text
