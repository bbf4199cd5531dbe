"""Rows in Dask partitions. Workers send back sums and bounded samples, never all their rows."""

import functools
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import dask
import numpy as np
import pandas as pd
import pyarrow.parquet

from contextures.core.sample import PILOT_ROWS, Sample, Summary, shuffled_keys
from contextures.io.tables import arrow_frame, parquet_files, read_matrix, without_empty_rows
from contextures.prepare.preparation import Preparation, column_sums, fit_preparation
from contextures.runtime.errors import InputError, import_extra
from contextures.runtime.resources import blocks, parallel_sum, row_blocks, using
from contextures.runtime.types import Array, Matrix, stack_rows

_FAN_IN = 8


@contextmanager
def joined(address: str) -> Iterator[Any]:
    """A client of the scheduler at `address`, or of a new cluster on this machine for "local"."""
    distributed = import_extra("distributed", "distributed")
    try:
        if address == "local":
            client = distributed.Client(threads_per_worker=1, dashboard_address=None)
        else:
            client = distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        yield client


def _on_worker(function: Callable[[Any], Any], part: Any) -> Any:
    with using():
        return function(part)


def _concatenated(parts: list[Any]) -> Any:
    tables = isinstance(parts[0], pd.DataFrame)
    return pd.concat(parts, ignore_index=True) if tables else stack_rows(parts)


@dataclass(frozen=True)
class ClusterRows:
    """`parts` are delayed frames or matrices."""

    parts: list[Any]

    @classmethod
    def of(cls, X: Any) -> "ClusterRows":
        """From a Dask array or DataFrame."""
        if hasattr(X, "rechunk"):
            return cls(list(X.reshape(X.shape[0], -1).rechunk({1: -1}).to_delayed().ravel()))
        return cls(X.to_delayed())

    @classmethod
    def read(cls, path: Path) -> "ClusterRows":
        """A part for each Parquet row group, or slice of a .npy file. Workers open the path."""
        path = path.resolve()
        if path.suffix.lower() == ".npy":
            spans = blocks(len(read_matrix(path)), 100_000)
            return cls([dask.delayed(_matrix_part)(path, at) for at in spans])
        try:
            counts = {
                f: pyarrow.parquet.read_metadata(f).num_row_groups for f in parquet_files(path)
            }
        except (pyarrow.ArrowException, OSError) as error:
            raise InputError(
                f"A file in {path} is damaged or is no Parquet file: {error}"
            ) from error
        if not sum(counts.values()):
            raise InputError(
                f"--scheduler needs Parquet files or a .npy file, and {path} has none."
            )
        part = dask.delayed(_parquet_part)
        return cls([part(file, group) for file, count in counts.items() for group in range(count)])

    def map(self, function: Callable[[Any], Any]) -> "ClusterRows":
        shared = dask.delayed(function, traverse=False)  # sent once, not with each task
        return ClusterRows([dask.delayed(_on_worker)(shared, part) for part in self.parts])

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

    @cached_property
    def n_rows(self) -> int:
        return self.sum(len)

    @cached_property
    def some(self) -> Any:
        """About 30,000 rows, evenly spaced."""
        step = -(-self.n_rows // PILOT_ROWS)
        return self.gather(lambda part: part[::step].copy())

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.n_rows, *self.some.shape[1:])

    def preparation(self, scale: bool | None) -> Preparation:
        """Column kinds come from `some` rows; means and deviations from all."""
        preparation, _ = fit_preparation(self.some, scale)
        if not preparation.standardises or len(self.some) == self.n_rows:
            return preparation
        shift = np.nan_to_num(np.nanmedian(preparation.numbers(self.some), axis=0))
        sums = self.sum(lambda part: column_sums(preparation.numbers(part), shift))
        return preparation.with_sums(sums, shift)

    def prepared(self, preparation: Preparation) -> "PreparedRows":
        return PreparedRows(self.map(preparation), self.n_rows)

    def sample(self, preparation: Preparation, seed: int) -> Sample:
        """The same pilot as on one machine, with the partitions behind it."""

        def lowest(rows: Matrix, counts: Array) -> tuple[Matrix, Array]:
            keys = shuffled_keys(rows, seed)
            _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
            return rows[first[:PILOT_ROWS]], np.bincount(inverse, counts)[:PILOT_ROWS]

        def merge(pilots: list[tuple[Matrix, Array]]) -> tuple[Matrix, Array]:
            rows, counts = zip(*pilots, strict=True)
            return lowest(stack_rows(list(rows)), np.concatenate(counts))

        prepared = self.prepared(preparation)
        rows, counts = prepared.rows.map(lambda X: lowest(X, np.ones(X.shape[0]))).reduce(merge)
        order = np.arange(len(counts))
        return Sample(rows, counts, order, preparation.sources, seed, partitions=prepared)


@dataclass(frozen=True)
class PreparedRows:
    rows: ClusterRows
    n_rows: int

    def total(self, summary: Summary, width: int) -> Any:
        def of_part(X: Matrix) -> Any:
            spans = row_blocks(X.shape[0], width) if X.shape[0] else []
            return parallel_sum(lambda at: summary(X[at], np.ones(at.stop - at.start)), spans)

        return self.rows.sum(of_part)


def _matrix_part(path: Path, at: slice) -> Array:
    rows = read_matrix(path)[at]
    return np.array(rows.reshape(len(rows), -1))


def _parquet_part(path: Path, group: int) -> pd.DataFrame:
    with pyarrow.parquet.ParquetFile(path) as file:
        return without_empty_rows(arrow_frame(file.read_row_group(group), path), path)


def by_partition(method: Callable[[Any], Array], X: Any, example: Array) -> Any:
    """A lazy Dask array of `method` on each partition, whose rows are like those of `example`."""
    from dask import array

    parts = ClusterRows.of(X).map(method).parts
    lengths = X.chunks[0] if hasattr(X, "chunks") else [np.nan] * len(parts)
    shapes = ((length, *example.shape[1:]) for length in lengths)
    pieces = map(array.from_delayed, parts, shapes, [example.dtype] * len(parts))
    return array.concatenate(list(pieces))
