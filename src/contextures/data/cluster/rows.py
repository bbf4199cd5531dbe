"""Rows in Dask partitions. Workers send back sums and bounded samples, never all their rows."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import dask
import numpy as np
import pandas as pd

from contextures.core.sample import PILOT_ROWS, Summary, shuffled_keys
from contextures.data.files.data_file import FROM_DISK
from contextures.data.files.matrices import read_matrix
from contextures.data.files.parquet import opened_parquet, parquet_files, row_group_frame
from contextures.data.files.tables import without_empty_rows
from contextures.runtime.advice import calling, current_call
from contextures.runtime.errors import (
    InputError,
    argument,
    import_extra,
)
from contextures.runtime.notices import holding
from contextures.runtime.resources import blocks, parallel_sum, row_blocks, using
from contextures.runtime.types import Array, Matrix, dense, stack_rows
from contextures.store.atomic import create_folder, draft_folder, is_unused

_FAN_IN = 8  # results that one task combines, which bounds what a worker holds
_MATRIX_PART_ROWS = 100_000
_PARTS_IN_FLIGHT = 16  # results that the client holds while it writes them in order
_CONNECTION_SECONDS = 10


@contextmanager
def joined(address: str) -> Iterator[None]:
    """Send work to the scheduler at `address`, or for "local" to a new cluster here.

    For "disk", this process reads one part after another.
    """
    if address == FROM_DISK:
        with dask.config.set(scheduler="synchronous"):
            yield
        return
    distributed = import_extra("distributed", "distributed")
    try:
        if address == "local":
            client = distributed.Client(threads_per_worker=1, dashboard_address=None)
        else:
            client = distributed.Client(address, timeout=_CONNECTION_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        yield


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
        parts = [
            dask.delayed(_parquet_part)(file, group, path, keeps_lists)
            for file in parquet_files(path)
            for group in range(_count_row_groups(file))
        ]
        if not parts:
            raise InputError(
                f"{argument('scheduler')} needs Parquet files or a .npy file, and {path} has none."
            )
        return cls._counted(parts)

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

    def some_positions(self) -> Array:
        """Draw as many rows as a pilot holds, the same each time, in ascending order."""
        count = min(self.n_rows, PILOT_ROWS)
        return np.sort(np.random.default_rng(0).choice(self.n_rows, count, replace=False))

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

    def in_order(self) -> Iterator[Any]:
        """Fetch the parts in order, a few at a time."""
        for wave in blocks(len(self.parts), _PARTS_IN_FLIGHT):
            yield from dask.compute(*self.parts[wave])

    def write_parquet(self, folder: Path) -> int:
        """Have the workers write a file for each part into a new `folder`. Count the rows."""
        taken = InputError(f"{folder} is not empty. Name a new folder.")
        if folder.is_file() or not is_unused(folder):
            raise taken
        with draft_folder(folder) as draft:
            writes = [
                dask.delayed(_write_part)(part, draft / f"part-{number:07}.parquet")
                for number, part in enumerate(self.parts)
            ]
            n_rows = sum(dask.compute(*writes))
            if not create_folder(draft, folder):
                raise taken
        return n_rows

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
    filled = (rows for part in partitions if (rows := part.compute()).shape[0])
    first = next(filled, None)
    if first is None:
        raise InputError("X has no rows.")
    example = method(first[:1])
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
    on_worker = functools.partial(_on_worker, function, current_call())
    shared = dask.delayed(on_worker, traverse=False)  # sent once, and not with each task
    return [dask.delayed(operator.call)(shared, part) for part in parts]


def _on_worker(function: Callable[[Any], Any], call: Any, part: Any) -> Any:
    with using(), calling(call):
        return function(part)


def _rows_at(part: Any, positions: Array) -> Any:
    return part.iloc[positions] if isinstance(part, pd.DataFrame) else part[positions]


def _concatenated(parts: list[Any]) -> Any:
    if isinstance(parts[0], pd.DataFrame):
        return pd.concat(parts, ignore_index=True)
    return stack_rows(parts)


def _count_row_groups(file: Path) -> int:
    with opened_parquet(file) as opened:
        return opened.num_row_groups


def _matrix_part(path: Path, at: slice) -> Array:
    rows = dense(read_matrix(path)[at])
    return np.array(rows.reshape(len(rows), -1))


def _parquet_part(file: Path, group: int, root: Path, keeps_lists: bool) -> pd.DataFrame:
    return without_empty_rows(row_group_frame(file, group, root, keeps_lists), file)


def _write_part(frame: pd.DataFrame, file: Path) -> int:
    frame.to_parquet(file, index=False)
    return len(frame)
