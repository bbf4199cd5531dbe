"""Rows in Dask partitions. Workers send back sums and bounded samples, never all their rows."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import dask
import numpy as np
import pandas as pd

from contextures.core.sample import PILOT_ROWS, Summary, shuffled_keys
from contextures.data.cluster.workers import as_task, worker_address
from contextures.data.files.matrices import read_matrix
from contextures.data.files.parquet import opened_parquet, parquet_files, row_group_frame
from contextures.data.files.tables import without_empty_rows
from contextures.runtime.errors import InputError, argument
from contextures.runtime.notices import Code, holding, notify_count
from contextures.runtime.resources import blocks, parallel_sum, row_blocks
from contextures.runtime.types import Array, Matrix, dense, stack_rows

_FAN_IN = 8  # results that one task combines, which bounds what a worker holds
_MATRIX_PART_ROWS = 100_000


@dataclass(frozen=True)
class ClusterRows:
    """`parts` are delayed frames or matrices, and `lengths` counts the rows of each."""

    parts: list[Any]
    lengths: list[int]

    @property
    def n_rows(self) -> int:
        return sum(self.lengths)

    @classmethod
    def of(cls, X: Any) -> "ClusterRows":
        """Take the partitions of a Dask array or DataFrame, and count their rows."""
        return cls._counted(_partitions(X))

    @classmethod
    def read(cls, path: Path, keeps_lists: bool = False) -> "ClusterRows":
        """Make a part of each Parquet row group, or slice of a .npy file. Workers open the path."""
        path = path.resolve()
        if path.suffix.lower() == ".npy":
            n_rows = read_matrix(path).shape[0]
            spans = blocks(n_rows, _MATRIX_PART_ROWS)
            lengths = [at.stop - at.start for at in spans]
            return cls([dask.delayed(_matrix_part)(path, at) for at in spans], lengths)
        sizes = {file: _row_group_sizes(file) for file in parquet_files(path)}
        parts = [
            dask.delayed(_parquet_part)(file, group, path, keeps_lists)
            for file in sizes
            for group in range(len(sizes[file]))
        ]
        if not parts:
            raise InputError(
                f"{argument('scheduler')} needs Parquet files or a .npy file, and {path} has none."
            )
        rows = cls._counted(parts)
        if n_empty := sum(map(sum, sizes.values())) - rows.n_rows:
            subject = f"Empty rows of {path.name}"
            notify_count(Code.SKIPPED_LINES, subject, n_empty, "skipped, so later rows move up.")
        return rows

    def map(self, function: Callable[[Any], Any]) -> "ClusterRows":
        return replace(self, parts=_mapped(function, self.parts))

    def reduce(self, combine: Callable[[list[Any]], Any]) -> Any:
        """Combine the parts in a fixed tree, so that the order of work changes no result."""
        level = self.parts
        while len(level) > 1:
            level = [dask.delayed(combine)(level[at]) for at in blocks(len(level), _FAN_IN)]
        return level[0].compute()

    def sum(self, function: Callable[[Any], Any]) -> Any:
        return self.map(function).reduce(functools.partial(functools.reduce, operator.add))

    def gather(self, function: Callable[[Any], Any]) -> Any:
        return self.map(function).reduce(_concatenated)

    def some_positions(self, seed: int | None = None, n_labelled: int = 0) -> Array:
        """Draw as many rows as a pilot holds, in ascending order.

        Rows to label are chosen from a draw with a `seed`. Choosing takes the doubtful rows out
        of a draw, which then stands for no others. So each number of labels gets a draw of its own.
        """
        rng = np.random.default_rng(0 if seed is None else [seed, n_labelled, *b"choose"])
        return np.sort(rng.choice(self.n_rows, min(self.n_rows, PILOT_ROWS), replace=False))

    def positions_where(self, marks: Callable[[Any], Array]) -> Array:
        """Return the positions of the rows for which `marks` of their part is true."""
        found = dask.compute(*_mapped(lambda part: np.flatnonzero(marks(part)), self.parts))
        starts = np.cumsum([0, *self.lengths[:-1]])
        return np.concatenate([start + each for start, each in zip(starts, found, strict=True)])

    def take(self, positions: Array) -> Any:
        """Fetch the rows at ascending `positions`."""
        starts = np.cumsum([0, *self.lengths[:-1]])
        by_part = np.split(positions, np.searchsorted(positions, starts[1:]))
        parts = [
            dask.delayed(_rows_at)(part, wanted - start)
            for part, wanted, start in zip(self.parts, by_part, starts, strict=True)
            if len(wanted)
        ]
        return replace(self, parts=parts).reduce(_concatenated)

    def prepared(self, preparation: Callable[[Any], Matrix]) -> "PreparedRows":
        def quietly(part: Any) -> Matrix:
            with holding():  # each pass would repeat the notices
                return preparation(part)

        return PreparedRows(self.map(quietly), self.n_rows)

    def pieces(self, most_rows: int) -> Iterator[tuple[Any, slice]]:
        """Yield delayed pieces of the parts in order, each with its place among all the rows."""
        start = 0
        for part, length in zip(self.parts, self.lengths, strict=True):
            if length <= most_rows:
                yield part, slice(start, start + length)
            else:
                kept = part.persist()  # or it would be read again for each piece
                for at in blocks(length, most_rows):
                    yield dask.delayed(_rows_at)(kept, at), slice(start + at.start, start + at.stop)
            start += length

    @classmethod
    def _counted(cls, parts: list[Any]) -> "ClusterRows":
        """Count the rows, and leave out the parts that have none."""
        lengths = dask.compute(*_mapped(lambda part: part.shape[0], parts))
        if not any(lengths):
            raise InputError("The data has no rows.")
        return cls(list(itertools.compress(parts, lengths)), list(filter(None, lengths)))


@dataclass(frozen=True)
class PreparedRows:
    """Partitions of features, over which a context takes its sums."""

    rows: ClusterRows
    n_rows: int

    def total(self, summary: Summary, width: int) -> Any:
        def of_part(X: Matrix) -> Any:
            spans = row_blocks(X.shape[0], width) if X.shape[0] else []
            return parallel_sum(lambda at: summary(X[at], np.ones(at.stop - at.start)), spans)

        return self.rows.sum(of_part)

    def pilot(self, seed: int) -> tuple[Matrix, Array]:
        """Fetch the distinct rows of lowest hash, as on one machine, and count their copies."""

        def lowest(rows: Matrix, counts: Array) -> tuple[Matrix, Array]:
            keys = shuffled_keys(rows, seed)
            _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
            return rows[first[:PILOT_ROWS]], np.bincount(inverse, counts)[:PILOT_ROWS]

        def merge(pilots: list[tuple[Matrix, Array]]) -> tuple[Matrix, Array]:
            rows, counts = zip(*pilots, strict=True)
            return lowest(stack_rows(list(rows)), np.concatenate(counts))

        return self.rows.map(lambda X: lowest(X, np.ones(X.shape[0]))).reduce(merge)


def by_partition(method: Callable[[Any], Array], X: Any) -> Any:
    """Return a lazy Dask array of `method` on each partition of the Dask collection `X`."""
    from dask import array

    partitions = _partitions(X)

    def of_first_row(rows: Any) -> Array | None:
        return method(_rows_at(rows, slice(1))) if rows.shape[0] else None

    examples = (each.compute() for each in _mapped(of_first_row, partitions))
    example = next((each for each in examples if each is not None), None)
    if example is None:
        raise InputError("X has no rows.")
    parts = _mapped(lambda rows: method(rows) if rows.shape[0] else example[:0], partitions)
    lengths = X.chunks[0] if hasattr(X, "chunks") else [np.nan] * len(parts)
    pieces = [
        array.from_delayed(part, (length, *example.shape[1:]), example.dtype)
        for part, length in zip(parts, lengths, strict=True)
    ]
    return array.concatenate(pieces)


def _partitions(X: Any) -> list[Any]:
    if not hasattr(X, "rechunk"):
        return X.to_delayed()
    whole_rows = X.rechunk(dict.fromkeys(range(1, X.ndim), -1))
    parts = list(whole_rows.to_delayed().ravel())
    # Dask cannot reshape an array whose chunks are of unknown length, but each chunk can be.
    return parts if X.ndim == 2 else [dask.delayed(_flat_rows)(part) for part in parts]


def _flat_rows(rows: Array) -> Array:
    return rows.reshape(len(rows), math.prod(rows.shape[1:]))


def _mapped(function: Callable[[Any], Any], parts: list[Any]) -> list[Any]:
    shared = dask.delayed(as_task(function), traverse=False)  # sent once, and not with each task
    return [dask.delayed(operator.call)(shared, part) for part in parts]


def _rows_at(part: Any, positions: Array | slice) -> Any:
    return part.iloc[positions] if _is_pandas(part) else part[positions]


def _concatenated(parts: list[Any]) -> Any:
    return pd.concat(parts, ignore_index=True) if _is_pandas(parts[0]) else stack_rows(parts)


def _is_pandas(part: Any) -> bool:
    return isinstance(part, pd.DataFrame | pd.Series)


def _row_group_sizes(file: Path) -> list[int]:
    with opened_parquet(file) as opened:
        return [opened.metadata.row_group(at).num_rows for at in range(opened.num_row_groups)]


def _matrix_part(path: Path, at: slice) -> Array:
    _check_is_here(path)
    rows = dense(read_matrix(path)[at])
    return np.array(rows.reshape(len(rows), -1))


def _parquet_part(file: Path, group: int, root: Path, keeps_lists: bool) -> pd.DataFrame:
    _check_is_here(file)
    with holding():  # each pass would repeat the notice
        return without_empty_rows(row_group_frame(file, group, root, keeps_lists), file)


def _check_is_here(file: Path) -> None:
    if (worker := worker_address()) and not file.exists():
        raise InputError(
            f"The worker {worker} cannot find {file}. Every worker must be able to open the data "
            "at the path that it has on this machine."
        )
