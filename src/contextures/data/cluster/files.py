"""Parquet files or a .npy file, which the workers open, and what they write in turn."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from contextures.data.cluster.embedding import Pieces
from contextures.data.cluster.input import AsInput, ClusterInput
from contextures.data.cluster.rows import ClusterRows
from contextures.data.cluster.segments import counted_in_all
from contextures.data.cluster.workers import joined
from contextures.data.columns.base import Conventions
from contextures.data.columns.embedded import Embedder
from contextures.data.columns.table import Table, find_column
from contextures.data.dataset import (
    Dataset,
    Wanted,
    known_rows,
    refuse_dropping,
    unused_columns,
    with_named_columns,
)
from contextures.data.files.data_file import DataFile
from contextures.data.files.outputs import check_output
from contextures.data.joining.digests import MatrixContents, TableContents
from contextures.data.joining.rows import KnownRows
from contextures.data.labels.gaps import may_be_labels
from contextures.data.labels.named_rows import NamedRows
from contextures.data.labels.reading import without_markers
from contextures.data.labels.tag_cells import is_collection
from contextures.data.pretrained.embedding import column_to_embed
from contextures.data.source import Chunk, Convert, Reader
from contextures.data.table.input import TableFile
from contextures.runtime.errors import InputError, argument
from contextures.runtime.types import Array
from contextures.store.atomic import new_folder

T = TypeVar("T")
MOST_LABELS = 1_000_000  # they are all gathered on one machine

#: Takes a piece of the rows, and the position of its first. Returns the frame to write for it.
OfPiece = Callable[[Any, int], pd.DataFrame]


class ClusterFiles(TableFile):
    def __init__(self, data: DataFile, as_input: AsInput) -> None:
        super().__init__(data)
        self.as_input = as_input
        # A worker may have started in any folder.
        folder = str(self.path.absolute().parent)
        self.conventions = Conventions(data.decimal, data.date_order, folder)

    def connected(self) -> AbstractContextManager[Any]:
        return joined(self.data.scheduler or "local")

    @cached_property
    def cluster(self) -> ClusterRows:
        """All the rows, with all their columns. It takes a pass to count them."""
        return ClusterRows.read(self.path, keeps_lists=self.data.tags is not None)

    def read(self, wanted: Wanted) -> Dataset:
        data, cluster = self.data, self.cluster
        named = self._named_rows(wanted)
        drawn = cluster.some_positions(wanted.seed, len(named))
        places = np.union1d(drawn, named)
        rows = cluster.take(places)
        known = replace(_known(data, rows, self.conventions), fetched=places)
        if isinstance(rows, pd.DataFrame):
            unused = unused_columns(known.table.frame, data, wanted.names)
            rows = known.table.without(unused)
            cluster = cluster.map(partial(_without, unused))
        else:
            refuse_dropping(data)
        dataset = replace(with_named_columns(rows, data, known, wanted), fetched=places)
        segments = [counted_in_all(each, self.cluster, known) for each in dataset.segments]
        dataset = _without_strays(replace(dataset, segments=segments), drawn, wanted)
        gathered = self.as_input(dataset.X)
        if data.columns:
            gathered = gathered.with_kinds(data.columns)
        assert dataset.fetched is not None
        X = ClusterInput(cluster, gathered, dataset.fetched, self.as_input, bool(wanted.target))
        return replace(dataset, X=X)

    def _named_rows(self, wanted: Wanted) -> Array:
        """Return the positions of the rows that have a target, or that a file of labels names."""
        if not wanted.target and not (self.data.label_files and wanted.names):
            return np.zeros(0, np.int64)
        named = NamedRows.of(self.data, wanted.names)
        marks = partial(_have_labels, self.data, self.conventions, named, wanted.target)
        stated = named.positions()
        positions = np.union1d(
            stated[stated < self.cluster.n_rows], self.cluster.positions_where(marks)
        )
        if len(positions) > MOST_LABELS:
            raise InputError(
                f"{len(positions):,} rows have labels, and {argument('scheduler')} gathers at most "
                f"{MOST_LABELS:,}."
            )
        return positions

    def some_rows(self) -> Table:
        return Table(self.cluster.take(self.cluster.some_positions()), self.conventions)

    def results(
        self, reader: Reader, work: Callable[[Chunk], T], held: Table | None = None
    ) -> Iterator[T]:
        pieces = Pieces(self.cluster, self.conventions, reader.preparation.embedders(), held)
        return pieces.results(self._of_chunk(reader, work))

    def write_converted(self, reader: Reader, convert: Convert, out: Path, overwrite: bool) -> int:
        embedders = reader.preparation.embedders()
        return self._write(self._of_chunk(reader, convert), embedders, out, overwrite)

    def _of_chunk(self, reader: Reader, work: Callable[[Chunk], T]) -> Callable[[Any, int], T]:
        plain = TableFile(self.data)  # this one would bring every part's recipe to the workers

        def of_piece(rows: Any, start: int) -> T:
            if isinstance(rows, Table):
                return work(plain.chunk(rows, reader, start))
            return work(Chunk(rows, start + np.arange(len(rows))))

        return of_piece

    def write_vectors(
        self, embedder: Embedder, convert: Convert, out: Path, overwrite: bool
    ) -> int:
        plain = TableFile(self.data)
        name = str(column_to_embed(self.some_rows(), self.data.files or self.data.text))

        def of_piece(table: Table, start: int) -> pd.DataFrame:
            if name not in table.embedded:
                raise InputError(f"Some files of {plain.path} have no texts or paths in {name!r}.")
            positions = start + np.arange(len(table))
            return convert(Chunk(table.embedded[name].vectors, positions, plain.named_ids(table)))

        return self._write(of_piece, {name: embedder}, out, overwrite)

    def _write(
        self, of_piece: OfPiece, embedders: Mapping[str, Embedder], out: Path, overwrite: bool
    ) -> int:
        """The workers convert. If `out` has no suffix, they write a folder of Parquet files too."""
        pieces = Pieces(self.cluster, self.conventions, embedders)
        if out.suffix:
            check_output(out)
            return self.write(pieces.results(of_piece), out, overwrite)
        with new_folder(out) as folder:
            return sum(pieces.results(partial(_write_piece, of_piece, folder)))


def _known(data: DataFile, rows: Any, conventions: Conventions) -> KnownRows:
    """Describe some rows of a table, or of a matrix, which has no named column."""
    if isinstance(rows, pd.DataFrame):
        table = Table(rows, conventions).flat()
        return known_rows(data, table, TableContents(table))
    return known_rows(data, Table(pd.DataFrame(index=range(len(rows)))), MatrixContents(rows))


def _without(labels: set[Any], part: pd.DataFrame) -> pd.DataFrame:
    return part.drop(columns=list(labels), errors="ignore")


def _have_labels(
    data: DataFile, conventions: Conventions, named: NamedRows, target: str | None, part: Any
) -> Array:
    known = _known(data, part, conventions)
    marked = named.marks(known)
    label = None if target is None else find_column(known.table.frame, target)
    if label is not None:
        emptied = without_markers(known.table.frame[label], data.unlabelled, None)
        marked |= may_be_labels(emptied, data.real_labels)
        if data.tags is not None:  # an empty list is a label too
            marked |= emptied.map(is_collection).to_numpy(bool)
    return marked


def _without_strays(dataset: Dataset, drawn: Array, wanted: Wanted) -> Dataset:
    """Leave out the rows that a file names without a label, unless chance has `drawn` them too.

    The unlabelled rows must stand for all the others. A test still needs those that were skipped.
    """
    assert dataset.fetched is not None
    is_kept = np.isin(dataset.fetched, drawn)
    if wanted.target is not None:
        column = dataset.named[wanted.target]
        is_kept |= column.are_filled(wanted.target)
        if column.is_random is not None and not wanted.is_new:
            is_kept |= column.is_random
    if is_kept.all():
        return dataset
    kept = replace(dataset.only(np.flatnonzero(is_kept)), whole=None)
    if isinstance(dataset.X, Table):  # these are still enough rows to judge a column by
        return replace(kept, X=replace(kept.X, conventions=dataset.X.conventions))
    return kept


def _write_piece(of_piece: OfPiece, folder: Path, rows: Any, start: int) -> int:
    """A piece's file is named by its first row, so the names sort as the rows do."""
    if not folder.is_dir():
        raise InputError(f"{folder.parent} cannot be reached. Write to one file instead.")
    frame = of_piece(rows, start)
    frame.to_parquet(folder / f"part-{start:012}.parquet", index=False)
    return len(frame)
