"""Reading a Parquet file, or a folder of them as pyarrow, Dask and Spark write it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet

from contextures.runtime.errors import InputError

_SUFFIXES = (".parquet", ".pq")
_LEAST_BATCH_ROWS = 1024
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"  # names the folder of rows that lack the partition's value


def parquet_files(root: Path) -> list[Path]:
    """List the files with part.2 before part.10. Names that start with _ or . hold no data."""
    files = root.rglob("*") if root.is_dir() else [root]
    found = [
        file
        for file in files
        if file.suffix.lower() in _SUFFIXES
        and not any(map(_is_hidden, file.relative_to(root).parts))
        and file.is_file()
    ]
    return sorted(found, key=lambda file: [_natural_key(part) for part in file.parts])


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _natural_key(name: str) -> list[Any]:
    pieces = re.split(r"(\d+)", name)  # every second one is a number
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)]


@contextmanager
def opened_parquet(file: Path) -> Iterator[Any]:
    try:
        # In nanoseconds, Spark's timestamps overflow after the year 2262.
        with pyarrow.parquet.ParquetFile(file, coerce_int96_timestamp_unit="us") as opened:
            yield opened
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{file} is damaged or is no Parquet file: {error}") from error


def parquet_chunks(root: Path, chunk_cells: int) -> Iterator[pd.DataFrame]:
    for file in parquet_files(root):
        with opened_parquet(file) as opened:
            size = max(_LEAST_BATCH_ROWS, chunk_cells // max(1, len(opened.schema_arrow)))
            for batch in opened.iter_batches(size):
                yield arrow_frame(batch, file, root)


def arrow_frame(batch: Any, file: Path, root: Path) -> pd.DataFrame:
    """Convert a batch of rows, and add the columns that the folders from `root` to `file` name."""
    columns: dict[str, Any] = {}
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        if name.startswith("__index_level_") or name == "__null_dask_index__":
            continue
        if pyarrow.types.is_nested(column.type):
            columns.update(_flattened(column, name))
        else:
            # NumPy would turn integers with gaps into floats.
            keep_type = pyarrow.types.is_integer(column.type) and column.null_count
            columns[name] = column.to_pandas(types_mapper=pd.ArrowDtype if keep_type else None)
    for folder in file.relative_to(root).parts[:-1]:
        name, is_partition, value = folder.partition("=")
        if is_partition:
            columns.setdefault(name, [None if value == _NO_VALUE else unquote(value)] * len(batch))
    return pd.DataFrame(columns)


def _flattened(column: Any, name: str) -> dict[str, Any]:
    """Return the columns that stand for a nested one.

    Lists of words become text, and lists of numbers of one length a column for each position.
    Records, and any other lists, stay as Python's objects.
    """
    values = column.to_pylist()
    inner = getattr(column.type, "value_type", column.type)
    if pyarrow.types.is_string(inner) or pyarrow.types.is_large_string(inner):
        return {name: [" ".join(sorted(filter(None, words or []))) for words in values]}
    filled = [row for row, value in enumerate(values) if value]
    try:
        known = np.array([values[row] for row in filled], np.float64).reshape(len(filled), -1)
    except (TypeError, ValueError):
        return {name: pd.Series(values, dtype=object)}
    vectors = np.full((len(values), known.shape[1]), np.nan)
    vectors[filled] = known
    return {f"{name}[{position}]": vector for position, vector in enumerate(vectors.T)}
