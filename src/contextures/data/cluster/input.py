"""Rows on a Dask cluster. Contexts work from sums over all, and the rest on a gathered part."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from contextures.core.context import Context, Trait
from contextures.core.sample import Sample
from contextures.data.cluster.rows import ClusterRows, joined
from contextures.data.columns.table import Table, find_column
from contextures.data.dataset import (
    Dataset,
    Wanted,
    known_rows,
    refuse_dropping,
    unused_columns,
    with_named_columns,
)
from contextures.data.default_contexts import Purpose
from contextures.data.files.data_file import DataFile
from contextures.data.files.outputs import check_output
from contextures.data.input import Input
from contextures.data.joining.digests import MatrixContents, TableContents
from contextures.data.joining.rows import KnownRows
from contextures.data.labels.gaps import may_be_labels
from contextures.data.labels.named_rows import NamedRows
from contextures.data.labels.reading import without_markers
from contextures.data.labels.tag_cells import is_collection
from contextures.data.matrix.preparation import MatrixPreparation
from contextures.data.moments import column_sums
from contextures.data.preparation import Preparation
from contextures.data.source import Chunk, Convert, Reader
from contextures.data.table.input import TableFile
from contextures.data.table.preparation import TablePreparation
from contextures.data.views import RowView
from contextures.runtime.errors import InputError, argument
from contextures.runtime.types import Array

MOST_LABELS = 1_000_000  # they are all gathered on one machine

#: Makes an `Input` of rows in memory.
AsInput = Callable[[Any], Input]


@dataclass
class ClusterInput(Input):
    """`gathered` holds the rows at `places`, which were drawn at random.

    With `holds_labels`, it has every labelled row too.
    """

    cluster: ClusterRows
    gathered: Input
    places: Array
    as_input: AsInput
    holds_labels: bool = False

    def __post_init__(self) -> None:
        self.rows = self.gathered.rows

    @classmethod
    def of(cls, cluster: ClusterRows, as_input: AsInput) -> "ClusterInput":
        places = cluster.some_positions()
        return cls(cluster, as_input(cluster.take(places)), places, as_input)

    def positions(self, rows: Array) -> Array:
        return self.places[rows]

    def total_rows(self) -> int:
        return self.cluster.n_rows

    def views(self, rows: Array) -> list[RowView]:
        return self.gathered.views(rows)

    def table(self) -> Table | None:
        return self.gathered.table()

    def preparation(self, scale: bool | None) -> Preparation:
        """Kinds of column come from the gathered rows, and means and deviations from all."""
        preparation = self.gathered.preparation(scale)
        if self.holds_labels or not preparation.standardises or len(self) == self.total_rows():
            return preparation
        assert isinstance(preparation, MatrixPreparation | TablePreparation)
        shift = np.nan_to_num(np.nanmedian(preparation.numbers(self.rows), axis=0))
        numbers = self.cluster.prepared(preparation.numbers).rows
        sums = numbers.sum(lambda part: column_sums(part, shift))
        return preparation.with_sums(sums, shift)

    def sample(self, preparation: Preparation, seed: int, merge: bool = True) -> Sample:
        prepared = self.cluster.prepared(preparation)
        if self.holds_labels:
            return replace(self.gathered.sample(preparation, seed, merge), partitions=prepared)
        rows, counts = prepared.pilot(seed)
        order = np.arange(len(counts))
        return Sample(rows, counts, order, preparation.sources, seed, partitions=prepared)

    def with_kinds(self, kinds: Mapping[str, str]) -> Input:
        return replace(self, gathered=self.gathered.with_kinds(kinds))

    def leaving_out(self, reasons: Mapping[str, str]) -> Input:
        return replace(self, gathered=self.gathered.leaving_out(reasons))

    def with_unlabelled(self, more: Any) -> Input:
        return self.for_labels().with_unlabelled(more)

    def for_labels(self) -> Input:
        """Labels that come apart from the rows name them by position, so all rows are fetched."""
        if self.holds_labels:
            return self
        return self.as_input(self.cluster.gather(lambda part: part))

    def local(self) -> Input:
        return self.gathered

    def scale_without_labels(self) -> bool | None:
        return self.gathered.scale_without_labels()

    def plain_part(self, rows: Array) -> Input:
        return self.gathered.plain_part(rows)

    def contexts(self, sample: Sample, purpose: Purpose) -> list[Context]:
        contexts = self.gathered.contexts(sample, purpose)
        return [context for context in contexts if context.has(Trait.STREAMS)]


class ClusterFiles(TableFile):
    """Parquet files or a .npy file, which the workers open."""

    def __init__(self, data: DataFile, as_input: AsInput) -> None:
        super().__init__(data)
        self.as_input = as_input

    def connected(self) -> AbstractContextManager[Any]:
        return joined(self.data.scheduler or "local")

    def read(self, wanted: Wanted) -> Dataset:
        data = self.data
        cluster = ClusterRows.read(self.path, keeps_lists=self.data.tags is not None)
        places = cluster.some_positions()
        rows = cluster.take(places)
        if wanted.target:
            places = np.union1d(places, self._labelled(cluster, wanted))
            rows = rows if len(places) == rows.shape[0] else cluster.take(places)
        known = replace(_known(data, rows), fetched=places)
        dataset = with_named_columns(rows, data, known, wanted)
        if isinstance(rows, pd.DataFrame):
            unused = list(unused_columns(rows, data, wanted.names))
            rows = rows.drop(columns=unused)
            cluster = cluster.map(lambda part: part.drop(columns=unused))
        else:
            refuse_dropping(data)
        gathered = self.as_input(rows)
        if data.columns:
            gathered = gathered.with_kinds(data.columns)
        X = ClusterInput(cluster, gathered, places, self.as_input, holds_labels=bool(wanted.target))
        return replace(dataset, X=X)

    def _labelled(self, cluster: ClusterRows, wanted: Wanted) -> Array:
        """Return the positions of the rows that have a target, or that a file of labels names."""
        data = self.data
        named = NamedRows.of(data, wanted.names)

        def marks(part: Any) -> Array:
            known = _known(data, part)
            marked = named.marks(known)
            label = find_column(known.table.frame, str(wanted.target))
            if label is not None:
                emptied = without_markers(part[label], data.unlabelled, None)
                marked |= may_be_labels(emptied, data.real_labels)
                if data.tags is not None:  # an empty list is a label too
                    marked |= emptied.map(is_collection).to_numpy(bool)
            return marked

        stated = named.positions()
        positions = np.union1d(stated[stated < cluster.n_rows], cluster.positions_where(marks))
        if len(positions) > MOST_LABELS:
            raise InputError(
                f"{len(positions):,} rows have labels, and {argument('scheduler')} gathers at most "
                f"{MOST_LABELS:,}."
            )
        return positions

    def write_converted(self, reader: Reader, convert: Convert, out: Path, overwrite: bool) -> int:
        """The workers convert. If `out` has no suffix, they write a folder of Parquet files too."""
        if out.suffix:
            check_output(out)

        def of_part(part: Any) -> pd.DataFrame:
            if isinstance(part, pd.DataFrame):
                return convert(self.chunk(Table(part), reader))
            return convert(Chunk(part, np.arange(len(part))))

        converted = ClusterRows.read(self.path).map(of_part)
        if not out.suffix:
            return converted.write_parquet(out)
        frames: Iterator[pd.DataFrame] = converted.in_order()
        return self.write(frames, out, overwrite)


def _known(data: DataFile, rows: Any) -> KnownRows:
    """Describe some rows of a table, or of a matrix, which has no named column."""
    if isinstance(rows, pd.DataFrame):
        table = Table(rows).flat()
        return known_rows(data, table, TableContents(table))
    return known_rows(data, Table(pd.DataFrame(index=range(len(rows)))), MatrixContents(rows))
