"""Writing one row of output for each row of input, a chunk at a time."""

import csv
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet

from contextures.data.files.folders import files_in
from contextures.runtime.errors import InputError
from contextures.runtime.progress import Advance
from contextures.store.atomic import can_write_in, new_file
from contextures.store.stamps import check_replaceable, stamp

#: The column that gives a row's position in the input, where it has no ID.
POSITION_COLUMN = "row"
#: Columns of our own booleans. A class that is a boolean keeps the spelling that Python gives it.
MARK_COLUMNS = ("sure", "unfamiliar")
#: Without this at its start, Excel reads a file in the encoding of the machine's language.
BYTE_ORDER_MARK = "\ufeff"
_FORMULA = re.compile(r"[=@\t\r]|[+-](?!\d*\.?\d*([eE][+-]?\d+)?$)")


def check_output(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"The output {path} must end in one of {', '.join(_WRITERS)}.")


def check_place(path: Path, overwrite: bool) -> None:
    """Refuse, before the work, a file that could not be written after it."""
    if not can_write_in(path.resolve() if path.is_dir() else path.resolve().parent):
        raise InputError(f"You may not write to the folder of {path}. Name another place.")
    if not overwrite:
        check_replaceable(path)


def check_apart(output: Path, data: Path) -> None:
    """Refuse an output that would replace the `data`, or be read as a part of it next time."""
    if data.is_dir():
        places = (output.resolve(), output.parent.resolve() / output.name)
        if any(place.is_relative_to(data.resolve()) for place in places):
            raise InputError(
                f"The output {output} is inside the input folder {data}. Name a place outside it."
            )
    if not output.exists():
        return
    inputs = files_in(data) if data.is_dir() else [data]
    if any(file.exists() and output.samefile(file) for file in inputs):
        raise InputError(f"The output {output} is also an input. Name another file.")


def holds_only_numbers(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def write_chunks(
    path: Path,
    chunks: Iterable[pd.DataFrame],
    n_inputs: int | None = None,
    advance: Advance = lambda: None,
    overwrite: bool = False,
) -> int:
    """Write the frames in order, and return the number of rows.

    Without `overwrite`, only a file that this function wrote, and that is unchanged, is replaced.

    A .npy file has no IDs. So if `n_inputs` is given, the frames must be indexed by their inputs'
    positions, and each input that was skipped gets a row of NaN.
    """
    check_output(path)
    if n_inputs is not None and holds_only_numbers(path):
        chunks = _with_skipped_rows(chunks, n_inputs)
    n_rows = 0
    with new_file(path) as draft:
        for written in _WRITERS[path.suffix.lower()](draft, chunks):
            n_rows += written
            advance()
        stamp(draft)
        if not overwrite:
            check_replaceable(path)
    return n_rows


def write_sheet(path: Path, lines: pd.DataFrame, is_replaceable: bool) -> None:
    """Write a file for a spreadsheet, over any at `path`. One with answers is not replaceable."""
    with new_file(path) as draft:
        if path.suffix.lower() == ".parquet":
            lines.to_parquet(draft, index=False)
        else:  # the answers may have any letters, even if the rows do not
            draft.write_bytes(f"{BYTE_ORDER_MARK}{_as_text_file(lines, path, True)}".encode())
        if is_replaceable:
            stamp(draft)


def _with_skipped_rows(chunks: Iterable[pd.DataFrame], n_inputs: int) -> Iterator[pd.DataFrame]:
    done = 0
    for chunk in chunks:
        if POSITION_COLUMN in chunk:  # each row names its input, so none need be filled in
            yield chunk
            continue
        end = chunk.index[-1] + 1
        yield chunk.reindex(range(done, end))
        done = end
    if 0 < done < n_inputs:
        yield chunk.reindex(range(done, n_inputs))


def as_text(cell: object) -> object:
    """A cell that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell[1:]) else cell


def _without_formulas(column: pd.Series) -> pd.Series:
    if column.name in MARK_COLUMNS and column.dtype.kind == "b":
        return column.map({True: "true", False: "false"})
    return column if column.dtype.kind in "biufM" else column.map(as_text)


def _as_text_file(chunk: pd.DataFrame, path: Path, has_header: bool) -> str:
    chunk = chunk.apply(_without_formulas).rename(columns=as_text)
    layout: dict[str, Any] = {
        "sep": "\t" if path.suffix.lower() == ".tsv" else ",",
        "index": False,
        "header": has_header,
        "float_format": "%.10g",
        "lineterminator": "\n",
    }
    text = chunk.to_csv(**layout)
    if "\r" in text:  # readers end a line there, but the csv module sees no need to quote it
        return chunk.to_csv(quoting=csv.QUOTE_ALL, **layout)
    return text


def _write_text(path: Path, chunks: Iterable[pd.DataFrame]) -> Iterator[int]:
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, chunk in enumerate(chunks):
            text = _as_text_file(chunk, path, has_header=number == 0)
            if number == 0 and not text.isascii():
                file.write(BYTE_ORDER_MARK)
            file.write(text)
            yield len(chunk)


def _write_parquet(path: Path, chunks: Iterable[pd.DataFrame]) -> Iterator[int]:
    tables = (pyarrow.Table.from_pandas(chunk, preserve_index=False) for chunk in chunks)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        yield len(first)
        for table in tables:
            writer.write_table(table.cast(first.schema))
            yield len(table)


def _write_array(path: Path, chunks: Iterable[pd.DataFrame]) -> Iterator[int]:
    """NumPy pads its header so that the number of rows can be rewritten in place."""
    rows = 0
    with path.open("wb") as file:
        for chunk in chunks:
            if text := [name for name in chunk if chunk[name].dtype.kind not in "biuf"]:
                raise InputError(f"{text[0]!r} is text, which a .npy file cannot hold. Use .csv.")
            rows += len(chunk)
            header = {"descr": "<f8", "fortran_order": False, "shape": (rows, chunk.shape[1])}
            file.seek(0)
            np.lib.format.write_array_header_1_0(file, header)
            file.seek(0, os.SEEK_END)
            file.write(chunk.to_numpy("<f8").tobytes())
            yield len(chunk)


_WRITERS = {
    ".csv": _write_text,
    ".tsv": _write_text,
    ".parquet": _write_parquet,
    ".npy": _write_array,
}
