"""Reading tables and matrices from files, whole or in chunks."""

import math
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet
import python_calamine
import scipy.sparse as sp
from numpy.lib import format as npy

from contextures.io.delimited import decimal_mark, frames, read_delimited
from contextures.prepare import cells
from contextures.prepare.columns import Conventions
from contextures.prepare.table import Table
from contextures.runtime.errors import InputError, listing
from contextures.runtime.notices import Code, notify, notify_count
from contextures.runtime.types import Matrix

# A chunk is sized in cells, so that a wide table takes no more memory than a narrow one.
CHUNK_CELLS = 2_000_000
_LEAST_PARQUET_ROWS = 1024
_TEXT = (".csv", ".tsv", ".tab", ".txt", ".gz")
_EXCEL = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_PARQUET = (".parquet", ".pq")
_MATRIX = (".npy", ".npz")


@dataclass(frozen=True)
class Reading:
    """What the user says about a file's spelling."""

    encoding: str = "utf-8"
    decimal: str | None = None
    date_order: str | None = None


def is_matrix(path: Path) -> bool:
    return path.suffix.lower() in _MATRIX


def parquet_files(path: Path) -> list[Path]:
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [file for file in files if file.suffix.lower() in _PARQUET and file.is_file()]


def read_data(path: Path, reading: Reading) -> Table | Matrix:
    return read_matrix(path) if is_matrix(path) else read_table(path, reading)


def read_table(path: Path, reading: Reading, keep_empty: bool = False) -> Table:
    """Read a whole table. With `keep_empty`, the empty rows of a one-column file are kept."""
    chunks = list(table_chunks(path, reading, keep_empty))
    frame = pd.concat([chunk.frame for chunk in chunks], ignore_index=True)
    return Table(frame, chunks[-1].conventions)


def table_chunks(path: Path, reading: Reading, keep_empty: bool = False) -> Iterator[Table]:
    _check_file(path)
    decimal = reading.decimal
    n_rows = 0
    for frame, separator in _raw_chunks(path, reading):
        if not (keep_empty and frame.shape[1] == 1):
            frame = without_empty_rows(frame, path)
        if not len(frame):
            continue
        if decimal is None and separator is not None:
            decimal = decimal_mark(frame, separator, path)
        n_rows += len(frame)
        yield Table(frame, Conventions(decimal, reading.date_order, str(path.parent)))
    if not n_rows:
        raise InputError(f"{path} has a header but no rows.")


def without_empty_rows(frame: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Drop the empty rows, with a notice if other rows follow them."""
    empty = np.ones(len(frame), bool)
    for _, column in frame.items():
        blank = column.isna()
        if column.dtype == object or isinstance(column.dtype, pd.StringDtype):
            blank |= column.isin([""])
        empty &= blank.to_numpy(bool)
        if not empty.any():
            return frame
    up_to_last_filled = np.trim_zeros(~empty, "b")
    inner = int((~up_to_last_filled).sum())
    if inner:
        notify_count(
            Code.SKIPPED_LINES,
            f"Empty rows of {path.name}",
            inner,
            "skipped, so later rows move up.",
        )
    return frame[~empty].reset_index(drop=True)


def _check_file(path: Path) -> None:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path} is empty.")


def _raw_chunks(path: Path, reading: Reading) -> Iterator[tuple[pd.DataFrame, str | None]]:
    """Yield frames, each with its separator, or with None if its cells are typed and not text."""
    suffix = path.suffix.lower()
    if files := parquet_files(path):
        return ((chunk, None) for file in files for chunk in _parquet_chunks(file))
    if path.is_file() and suffix in _TEXT:
        return read_delimited(path, reading.encoding, CHUNK_CELLS)
    if path.is_file() and suffix in _EXCEL:
        return ((chunk, ",") for chunk in _excel_chunks(path))
    raise InputError(
        f"{path} is of no kind that can be read. Use .csv, .tsv, .parquet (or a folder of "
        "them), .xlsx, .npy, .npz, or a folder of images or recordings."
    )


def _parquet_chunks(path: Path) -> Iterator[pd.DataFrame]:
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            size = max(_LEAST_PARQUET_ROWS, CHUNK_CELLS // max(1, len(file.schema_arrow)))
            for batch in file.iter_batches(size):
                yield arrow_frame(batch, path)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{path} is damaged or is no Parquet file: {error}") from error


def arrow_frame(batch: Any, path: Path) -> pd.DataFrame:
    """Convert a batch of Arrow rows, and add the columns that its folders' names give."""
    columns: dict[str, Any] = {}
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        if name.startswith("__index_level_"):
            continue
        if pyarrow.types.is_nested(column.type):
            columns.update(_flattened(column, name, path))
        else:
            # NumPy would turn integers with gaps into floats.
            keep_type = pyarrow.types.is_integer(column.type) and column.null_count
            columns[name] = column.to_pandas(types_mapper=pd.ArrowDtype if keep_type else None)
    for folder in path.parts[:-1]:
        if "=" in folder:  # a partitioned data set's column
            name, _, value = folder.partition("=")
            columns.setdefault(name, [unquote(value)] * len(batch))
    return pd.DataFrame(columns)


def _flattened(column: Any, name: str, path: Path) -> dict[str, Any]:
    """Return the plain columns that stand for a nested one.

    Lists of words, and records, become text. Lists of numbers of equal length, such as
    embeddings, become one column for each position.
    """
    inner = getattr(column.type, "value_type", column.type)
    if pyarrow.types.is_string(inner) or pyarrow.types.is_large_string(inner):
        return {name: [" ".join(sorted(filter(None, words or []))) for words in column.to_pylist()]}
    if pyarrow.types.is_struct(inner):
        return {name: [None if record is None else str(record) for record in column.to_pylist()]}
    try:
        vectors = np.array(column.to_pylist(), np.float64).reshape(len(column), -1)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Column {name!r} of {path} is nested, and is no list of numbers of one length."
        ) from error
    return {f"{name}[{j}]": vector for j, vector in enumerate(vectors.T)}


def _excel_chunks(path: Path) -> Iterator[pd.DataFrame]:
    try:
        book = python_calamine.CalamineWorkbook.from_path(path)
        shown = python_calamine.SheetVisibleEnum.Visible
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == shown]
        sheets = {name: book.get_sheet_by_name(name) for name in names}
        name = max(sheets, key=lambda name: sheets[name].height * sheets[name].width)
        rows = sheets[name].to_python()
    except (python_calamine.CalamineError, ValueError) as error:
        raise InputError(f"{path} is damaged or is no spreadsheet: {error}") from error
    if sum(sheet.height > 0 for sheet in sheets.values()) > 1:
        notify(
            Code.PART_OF_FILE, f"{path.name} has several sheets. The largest, {name!r}, was read."
        )
    text = ([_typed_text(cell) for cell in row] for row in rows)
    return frames(enumerate(text, 1), path, CHUNK_CELLS)


def _typed_text(cell: Any) -> str:
    """Return a cell as text. The number 1.234 becomes 1.2340, so it cannot be read as 1234."""
    text = cells.cell_text(cell)
    return text + "0" if isinstance(cell, float) and text[-4:-3] == "." else text


def read_matrix(path: Path) -> Matrix:
    """The array in a .npy file, memory-mapped, or the largest or the sparse one in a .npz file."""
    _check_file(path)
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.lib.npyio.NpzFile):
            with loaded:
                loaded = _from_archive(loaded, path)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        reason = "it holds Python objects" if "object" in str(error).lower() else "it is damaged"
        raise InputError(f"{path} cannot be read as a NumPy array: {reason}.") from error
    if loaded.ndim == 0 or 0 in loaded.shape:
        raise InputError(f"{path} is empty: its array has the shape {loaded.shape}.")
    if loaded.dtype.kind == "c":
        raise InputError(f"{path} holds complex numbers. Give their real and imaginary parts.")
    return loaded


def _from_archive(archive: Any, path: Path) -> Matrix:
    if {"format", "shape", "data"} <= set(archive.files):
        return sp.csr_array(sp.load_npz(path))
    if not archive.files:
        return np.zeros(0)
    return archive[_largest(archive)]


def _largest(archive: Any) -> str:
    """The array with the most numbers, as the headers tell."""

    def merit(name: str) -> tuple[bool, int, int]:
        with archive.zip.open(f"{name}.npy") as file:
            if npy.read_magic(file) == (1, 0):
                shape, _, dtype = npy.read_array_header_1_0(file)
            else:
                shape, _, dtype = npy.read_array_header_2_0(file)
        return dtype.kind in "biuf", math.prod(shape), len(shape)

    return max(archive.files, key=merit)


def archive_columns(path: Path, n_rows: int) -> pd.DataFrame:
    """The one-dimensional arrays of a .npz file with one entry for each row, such as labels."""
    if path.suffix.lower() != ".npz":
        return pd.DataFrame(index=range(n_rows))
    with np.load(path, allow_pickle=False) as archive:
        if "format" in archive.files:
            return pd.DataFrame(index=range(n_rows))
        largest = _largest(archive)
        others = {}
        for name in archive.files:
            if name == largest:
                continue
            try:
                others[name] = archive[name]
            except ValueError as error:
                raise InputError(
                    f"The array {name!r} of {path} holds Python objects, which are never loaded. "
                    'Save it as numbers, or as text with "" for a gap.'
                ) from error
    if wide := [name for name, array in others.items() if array.ndim > 1]:
        notify(
            Code.PART_OF_FILE,
            f"{path.name}: the largest array, {largest!r}, was read, and not {listing(wide)}.",
        )
    columns = {name: array for name, array in others.items() if array.shape == (n_rows,)}
    return pd.DataFrame(columns, index=range(n_rows))
