"""Deciding to read a file a part at a time, because its rows would not fit in memory."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from contextures.core.context import Context, Trait
from contextures.core.solver import Solver
from contextures.data.files.data_file import FROM_DISK, DataFile
from contextures.data.files.matrices import read_matrix
from contextures.data.files.parquet import opened_parquet, parquet_files
from contextures.data.labels.named_rows import NamedRows
from contextures.runtime.advice import (
    in_lines,
    rerun,
)
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code, notify
from contextures.runtime.resources import budget_for, current, fits, format_bytes

# The least that a fit in memory holds: each cell as read and as prepared, and each row's embedding.
_BYTES_A_CELL = 16
_BYTES_A_ROW = 2000
_LEAST_ROWS = 100_000  # streaming itself holds some tens of thousands


def streamed_if_large(data: DataFile, contexts: Sequence[Any], solver: str | Solver) -> DataFile:
    """Return `data`, set to be read from disk in parts if it is too large and the job allows it."""
    needs_all_rows = data.time or solver not in ("auto", "anchors")
    if data.scheduler or needs_all_rows or not find_spec("dask"):
        return data
    n_rows, n_cells = _size(data)
    need = _BYTES_A_ROW * n_rows + _BYTES_A_CELL * n_cells
    if n_rows < _LEAST_ROWS or fits(need):
        return data
    if not _can_stream(data, contexts):
        return data
    notify(
        Code.STREAMED,
        in_lines(
            f"{n_rows:,} rows do not fit the memory budget of {format_bytes(current().memory)}, so "
            "they are read a part at a time. They are linked to anchors in place of their "
            "neighbours, or a pretrained model reads a draw of them.",
            rerun("To hold them all, if the machine has that much", memory=budget_for(need)),
        ),
    )
    return replace(data, scheduler=FROM_DISK)


def _size(data: DataFile) -> tuple[int, int]:
    """Count the rows and cells from the files' headers, or give zeros if they have none."""
    path = data.location
    if path.suffix.lower() == ".npy" and path.is_file():
        matrix = read_matrix(path)
        return (matrix.shape[0], matrix.size) if matrix.ndim == 2 else (0, 0)
    n_rows = n_cells = 0
    for file in parquet_files(path):
        with opened_parquet(file) as opened:
            n_rows += opened.metadata.num_rows
            n_cells += opened.metadata.num_rows * opened.metadata.num_columns
    return n_rows, n_cells


def _can_stream(data: DataFile, contexts: Sequence[Any]) -> bool:
    try:
        NamedRows.of(data, [])
    except InputError:  # these files need all the rows to be joined to
        return False
    return all(isinstance(each, Context) and each.has(Trait.STREAMS) for each in contexts)
