"""Having the workers run pretrained models: on rows that were fetched, and on all the rows."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.cells.nested import with_derived
from contextures.data.cluster.rows import ClusterRows
from contextures.data.cluster.workers import current_client, results_in_order, worker_address
from contextures.data.columns.base import PLAIN, Conventions
from contextures.data.columns.embedded import (
    Embedded,
    Embedder,
    holds_vectors,
    no_file_read,
    readable_rows,
)
from contextures.data.columns.table import Table, find_column
from contextures.data.forms import as_table
from contextures.runtime.errors import InputError
from contextures.runtime.progress import stage
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array

# A piece is some seconds' work for a thread. It bounds what a worker holds, and what its loss
# costs, however large a partition is.
_TEXTS_A_PIECE = 2000
_FILES_A_PIECE = 200
_PLAIN_ROWS_A_PIECE = 100_000
_FETCHED_BLOCKS_A_PIECE = 4  # fetched rows are few, so they are cut finer to keep all workers busy
_MOST_REPORTED_FILES = 10

#: For some columns, the places in a piece of the rows whose vectors are known, and those vectors.
Known = dict[str, tuple[Array, Array]]


@dataclass
class _Sight:
    """Some of the files that a `worker` did not find, and the columns of which it read any."""

    worker: str | None = field(default_factory=worker_address)
    absent: list[Path] = field(default_factory=list)
    are_read: dict[str, bool] = field(default_factory=dict)

    def note(self, column: str, files: list[Path], vectors: Array) -> None:
        readable = readable_rows(vectors)
        unread = (files[row] for row in np.delete(np.arange(len(files)), readable))
        self.absent += [file for file in unread if not file.exists()][:_MOST_REPORTED_FILES]
        self.are_read[column] = bool(len(readable))

    def check(self) -> None:
        """A file that nobody has is a gap. One that only the worker lacks must not pass for one."""
        if seen := next(filter(Path.exists, self.absent), None):
            raise InputError(
                f"The worker {self.worker} cannot find {seen}. Every worker must be able to open "
                "the files at the paths that they have on this machine."
            )


@dataclass(frozen=True)
class ClusterWorkers:
    """The workers of a cluster, with `n_threads` in all."""

    n_threads: int

    @classmethod
    def at_hand(cls) -> "ClusterWorkers | None":
        client = current_client()
        return client and cls(max(sum(client.nthreads().values()), 1))

    def embed(self, embedder: Embedder, inputs: list[Any]) -> Array:
        if embedder.files:
            inputs = [file.absolute() for file in inputs]
        codes, distinct = pd.factorize(np.array(inputs, object))
        spans = blocks(len(distinct), _rows_a_piece([embedder]) // _FETCHED_BLOCKS_A_PIECE)
        work = functools.partial(_of_block, embedder)
        found = []
        with stage(f"Running {embedder.name} on the workers", len(spans)) as advance:
            for vectors, sight in results_in_order(work, ((distinct[at],) for at in spans)):
                sight.check()
                found.append(vectors)
                advance()
        return np.concatenate(found)[codes]


def _of_block(embedder: Embedder, inputs: Array) -> tuple[Array, _Sight]:
    vectors, sight = embedder(list(inputs)), _Sight()
    if embedder.files:
        sight.note("", list(inputs), vectors)
    return vectors, sight


@dataclass(frozen=True)
class Pieces:
    """All the `rows`, in pieces. A table's have `conventions`, and vectors from its `embedders`.

    The rows that were fetched into `held`, and embedded there, are not embedded again.
    """

    rows: ClusterRows
    conventions: Conventions = PLAIN
    embedders: Mapping[str, Embedder] = field(default_factory=dict)
    held: Table | None = None

    def __len__(self) -> int:
        return sum(math.ceil(length / self._size) for length in self.rows.lengths)

    def results(self, work: Callable[[Any, int], Any]) -> Iterator[Any]:
        """Yield `work` of each piece, a table or a matrix, and of its first row's position."""
        on_piece = functools.partial(_of_piece, work, self.conventions, dict(self.embedders))
        jobs = ((piece, at.start, self._known(at)) for piece, at in self.rows.pieces(self._size))
        are_read: dict[str, bool] = {}
        absent: list[Path] = []
        with stage("Parts done", len(self)) as advance:
            for result, sight in results_in_order(on_piece, jobs):
                sight.check()
                absent = absent or sight.absent
                for name, is_read in sight.are_read.items():
                    are_read[name] = is_read or are_read.get(name, False)
                yield result
                advance()
        if unread := [name for name, is_read in are_read.items() if not is_read]:
            raise no_file_read(unread[0], next(iter(absent), None))

    @property
    def _size(self) -> int:
        return _rows_a_piece(self.embedders.values())

    def _known(self, at: slice) -> Known:
        if self.held is None or self.held.fetched is None:
            return {}
        positions = self.held.fetched.positions
        rows = slice(*np.searchsorted(positions, [at.start, at.stop]))
        places = positions[rows] - at.start
        return {name: (places, each.vectors[rows]) for name, each in self.held.embedded.items()}


def _rows_a_piece(embedders: Iterable[Embedder]) -> int:
    sizes = (_FILES_A_PIECE if each.files else _TEXTS_A_PIECE for each in embedders)
    return min(sizes, default=_PLAIN_ROWS_A_PIECE)


def _of_piece(
    work: Callable[[Any, int], Any],
    conventions: Conventions,
    embedders: dict[str, Embedder],
    rows: Any,
    start: int,
    known: Known,
) -> tuple[Any, _Sight]:
    sight = _Sight()
    if (table := as_table(rows)) is None:
        return work(rows, start), sight
    # The first piece speaks for the whole, where a column's kind is in doubt.
    conventions = replace(conventions, is_part=start > 0)
    frame, embedded = with_derived(table.frame, embedders), {}
    for name, embedder in embedders.items():
        label = find_column(frame, name) if table.named else frame.columns[0]
        if label is None or holds_vectors(frame[label]):  # that is for `work` to deal with
            continue
        inputs = embedder.inputs(frame[label], conventions.folder)
        embedded[name] = Embedded(embedder, _vectors(embedder, inputs, known.get(name)))
        if embedder.files:
            sight.note(name, inputs, embedded[name].vectors)
    return work(replace(table, conventions=conventions, embedded=embedded), start), sight


def _vectors(embedder: Embedder, inputs: list[Any], known: tuple[Array, Array] | None) -> Array:
    if known is None:
        return embedder(inputs)
    places, of_known = known
    vectors = np.empty((len(inputs), of_known.shape[1]), of_known.dtype)
    vectors[places] = of_known
    if len(others := np.delete(np.arange(len(inputs)), places)):
        vectors[others] = embedder([inputs[row] for row in others])
    return vectors
