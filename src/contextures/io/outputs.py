"""Writing one row of output for each row of input, a chunk at a time."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet

from contextures.io.atomic import new_file
from contextures.runtime.errors import InputError

_FORMULA = re.compile(r"[=@\t\r]|[+-](?!\d*\.?\d*([eE][+-]?\d+)?$)")


def check_output(path: Path, *inputs: Path | None) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"The output {path} must end in one of {', '.join(_WRITERS)}.")
    if path.exists() and any(other and other.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"The output {path} is also an input. Name another file.")


def write_chunks(path: Path, chunks: Iterable[pd.DataFrame]) -> int:
    """Write the frames in order, and return the number of rows."""
    check_output(path)
    with new_file(path) as draft:
        return sum(_WRITERS[path.suffix.lower()](draft, chunks))


def with_paths(
    frames: Iterable[tuple[pd.DataFrame, list[str]]], every: list[str], out: Path
) -> Iterator[pd.DataFrame]:
    """Frames whose index counts the paths beside them, led by those paths.

    A .npy file has no paths, so there each skipped one of `every` file gets a row of NaN.
    """
    numbers, done = pd.Index(every), 0
    for frame, paths in frames:
        own = np.array(paths, object)[frame.index]
        if out.suffix.lower() != ".npy":
            frame.insert(0, "path", own)
        elif "frame" in frame:
            frame.insert(0, "row", numbers.get_indexer(own))
        else:
            rows = numbers.get_indexer(own)
            frame, done = frame.set_axis(rows).reindex(range(done, rows[-1] + 1)), rows[-1] + 1
        yield frame
    if 0 < done < len(every):
        yield frame.reindex(range(done, len(every)))


def as_text(cell: object) -> object:
    """A cell that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _write_text(path: Path, chunks: Iterable[pd.DataFrame]) -> Iterator[int]:
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, chunk in enumerate(chunks):
            chunk = chunk.apply(lambda c: c if c.dtype.kind in "biufM" else c.map(as_text))
            chunk = chunk.rename(columns=as_text)
            chunk.to_csv(file, sep=separator, index=False, header=number == 0, float_format="%.10g")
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
            file.seek(0, 2)
            file.write(chunk.to_numpy("<f8").tobytes())
            yield len(chunk)


_WRITERS = {
    ".csv": _write_text,
    ".tsv": _write_text,
    ".parquet": _write_parquet,
    ".npy": _write_array,
}
