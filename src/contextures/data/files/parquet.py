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

from contextures.data.cells.arrow import as_series
from contextures.runtime.errors import InputError

_SUFFIXES = (".parquet", ".pq")
_LEAST_BATCH_ROWS = 1024
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"  # names the folder of rows that lack the partition's value
# Beside their Parquet files, these formats keep a log of which ones still count.
_LOGS = {"Delta": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json"}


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
    if root.is_dir():
        _refuse_logged_tables(found)
    return sorted(found, key=lambda file: [_natural_key(part) for part in file.parts])


def _refuse_logged_tables(files: list[Path]) -> None:
    folders = {file.parent.absolute() for file in files}
    for folder in folders.union(*(each.parents for each in folders)):
        for kind, log in _LOGS.items():
            if any(folder.glob(log)):
                raise InputError(
                    f"{folder} is a table of {kind}, which keeps the files that it has replaced, "
                    "so deleted and outdated rows would be read. Export it to plain Parquet."
                )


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


def parquet_chunks(
    root: Path, chunk_cells: int, keeps_lists: bool = False
) -> Iterator[pd.DataFrame]:
    return (_frame(batch, file, root, keeps_lists) for batch, file in _batches(root, chunk_cells))


def parquet_tables(root: Path, chunk_cells: int) -> Iterator[Any]:
    """Yield the rows of `parquet_chunks` as Arrow tables, with the types that they were given."""
    for batch, file in _batches(root, chunk_cells):
        table = pyarrow.Table.from_batches([batch]).replace_schema_metadata()
        table = table.drop_columns(list(filter(_is_unnamed_index, table.column_names)))
        for name, value in _partitions(file, root).items():
            if name not in table.column_names:
                table = table.append_column(name, pyarrow.array([value] * len(table), "string"))
        yield table


def _batches(root: Path, chunk_cells: int) -> Iterator[tuple[Any, Path]]:
    for file in parquet_files(root):
        with opened_parquet(file) as opened:
            size = max(_LEAST_BATCH_ROWS, chunk_cells // max(1, len(opened.schema_arrow)))
            start = 0
            for batch in opened.iter_batches(size):
                yield _with_range_index(batch, opened, start), file
                start += len(batch)


def row_group_frame(file: Path, group: int, root: Path, keeps_lists: bool = False) -> pd.DataFrame:
    with opened_parquet(file) as opened:
        start = sum(opened.metadata.row_group(earlier).num_rows for earlier in range(group))
        return _frame(
            _with_range_index(opened.read_row_group(group), opened, start), file, root, keeps_lists
        )


def _with_range_index(batch: Any, opened: Any, start: int) -> Any:
    """Add a named index of evenly spaced numbers, of which pandas stores only the range."""
    for index in (opened.schema_arrow.pandas_metadata or {}).get("index_columns", []):
        if not isinstance(index, dict) or index["name"] in (None, *batch.schema.names):
            continue
        values = range(index["start"], index["stop"], index["step"])
        if len(values) == opened.metadata.num_rows:  # or else the rows were filtered since
            column = pyarrow.array(values[start : start + len(batch)], pyarrow.int64())
            batch = batch.append_column(str(index["name"]), column)
    return batch


def _frame(batch: Any, file: Path, root: Path, keeps_lists: bool) -> pd.DataFrame:
    """Convert a batch of rows, and add the columns that the folders from `root` to `file` name."""
    columns: dict[str, Any] = {}
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        if _is_unnamed_index(name):
            continue
        if pyarrow.types.is_nested(column.type):
            columns.update(_flattened(column, name, keeps_lists))
        else:
            columns[name] = as_series(column)
    for name, value in _partitions(file, root).items():
        columns.setdefault(name, [value] * len(batch))
    return pd.DataFrame(columns)


def _is_unnamed_index(name: str) -> bool:
    return name.startswith("__index_level_") or name == "__null_dask_index__"


def _partitions(file: Path, root: Path) -> dict[str, str | None]:
    values: dict[str, str | None] = {}
    for folder in file.relative_to(root).parts[:-1]:
        name, is_partition, value = folder.partition("=")
        if is_partition:
            values.setdefault(name, None if value == _NO_VALUE else unquote(value))
    return values


def _flattened(column: Any, name: str, keeps_lists: bool) -> dict[str, Any]:
    """Return the columns that stand for a nested one.

    Lists of words become text, and lists of numbers of one length a column for each position.
    Records, and any other lists, stay as Python's objects. So do, with `keeps_lists`, those that
    may be tags.
    """
    values = column.to_pylist()
    inner = getattr(column.type, "value_type", column.type)
    are_words = inner in (pyarrow.string(), pyarrow.large_string(), pyarrow.string_view())
    if keeps_lists and (are_words or pyarrow.types.is_integer(inner)):
        return {name: pd.Series(values, dtype=object)}
    if are_words:
        return {name: [" ".join(sorted(filter(None, words or []))) for words in values]}
    filled = [row for row, value in enumerate(values) if value]
    try:
        known = np.array([values[row] for row in filled], np.float64).reshape(len(filled), -1)
    except (TypeError, ValueError):
        return {name: pd.Series(values, dtype=object)}
    vectors = np.full((len(values), known.shape[1]), np.nan)
    vectors[filled] = known
    return {f"{name}[{position}]": vector for position, vector in enumerate(vectors.T)}
