"""Rows on a Dask cluster. Contexts work from sums over all, and the rest on a gathered part."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from contextures.core.context import Context, Trait
from contextures.core.sample import Sample
from contextures.inputs.base import Input
from contextures.inputs.source import Chunk, Convert, Reader
from contextures.inputs.tables import TableFile
from contextures.inputs.views import RowView
from contextures.io.cluster import ClusterRows, joined
from contextures.io.data_file import DataFile
from contextures.io.dataset import Dataset, NamedColumn, unused_columns
from contextures.io.outputs import check_output
from contextures.prepare import cells
from contextures.prepare.moments import column_sums
from contextures.prepare.preparation import Preparation
from contextures.prepare.table import Table, id_text, require_column
from contextures.prepare.targets import without_markers
from contextures.runtime.errors import InputError, argument
from contextures.runtime.types import Array

MOST_LABELS = 1_000_000  # they are all gathered on one machine

#: Makes an `Input` of rows in memory.
AsInput = Callable[[Any], Input]


class ClusterInput(Input):
    """`gathered` holds evenly spaced rows. With `holds_labels`, it has every labelled one too."""

    def __init__(
        self, cluster: ClusterRows, gathered: Input, as_input: AsInput, holds_labels: bool = False
    ) -> None:
        self.cluster = cluster
        self.gathered = gathered
        self.rows = gathered.rows
        self.as_input = as_input
        self.holds_labels = holds_labels

    @classmethod
    def of(cls, cluster: ClusterRows, as_input: AsInput) -> "ClusterInput":
        return cls(cluster, as_input(cluster.spaced_rows()), as_input)

    def total_rows(self) -> int:
        return self.cluster.n_rows

    def column_names(self) -> Array | None:
        return self.gathered.column_names()

    def views(self, rows: Array) -> list[RowView]:
        return self.gathered.views(rows)

    def table(self) -> Table | None:
        return self.gathered.table()

    def preparation(self, scale: bool | None) -> Preparation:
        """Kinds of column come from the gathered rows, and means and deviations from all."""
        preparation = self.gathered.preparation(scale)
        if self.holds_labels or not preparation.standardises or len(self) == self.total_rows():
            return preparation
        shift = np.nan_to_num(np.nanmedian(preparation.numbers(self.rows), axis=0))
        sums = self.cluster.sum(lambda part: column_sums(preparation.numbers(part), shift))
        return preparation.with_sums(sums, shift)

    def sample(self, preparation: Preparation, seed: int, merge: bool = True) -> Sample:
        prepared = self.cluster.prepared(preparation)
        if self.holds_labels:
            return replace(self.gathered.sample(preparation, seed, merge), partitions=prepared)
        rows, counts = prepared.pilot(seed)
        order = np.arange(len(counts))
        return Sample(rows, counts, order, preparation.sources, seed, partitions=prepared)

    def with_kinds(self, kinds: Mapping[str, str]) -> Input:
        gathered = self.gathered.with_kinds(kinds)
        return ClusterInput(self.cluster, gathered, self.as_input, self.holds_labels)

    def with_unlabelled(self, more: Any) -> Input:
        return self.for_labels().with_unlabelled(more)

    def for_labels(self) -> Input:
        """Labels that come apart from the rows name them by position, so all rows are fetched."""
        if self.holds_labels:
            return self
        return self.as_input(self.cluster.gather(lambda part: part))

    def local(self) -> Input:
        return self.gathered

    def plain_part(self, rows: Array) -> Input:
        return self.gathered.plain_part(rows)

    def model_contexts(self, sample: Sample) -> list[Context]:
        return _streaming(self.gathered.model_contexts(sample))

    def candidate_contexts(self, sample: Sample) -> list[Context]:
        return _streaming(self.gathered.candidate_contexts(sample))

    def safe_contexts(self, sample: Sample) -> list[Context]:
        return _streaming(self.gathered.safe_contexts(sample))


def _streaming(contexts: list[Context]) -> list[Context]:
    return [context for context in contexts if context.has(Trait.STREAMS)]


class ClusterFiles(TableFile):
    """Parquet files or a .npy file, which the workers open."""

    def __init__(self, data: DataFile, as_input: AsInput) -> None:
        super().__init__(data)
        self.as_input = as_input

    def connected(self) -> AbstractContextManager[Any]:
        return joined(self.data.scheduler or "local")

    def read(self, names: Sequence[str], target: str | None = None) -> Dataset:
        if self.data.labels:
            raise InputError(
                f"With {argument('scheduler')}, the target must be a column of the data, not in "
                f"{argument('labels')}."
            )
        cluster = ClusterRows.read(self.path)
        spaced = cluster.spaced_rows()
        frame = spaced if isinstance(spaced, pd.DataFrame) else pd.DataFrame()
        given = [name for name in (*names, self.data.id, *self.data.drop) if name]
        labels = {name: require_column(frame, name, self.path) for name in given}
        unused = list(unused_columns(frame, self.data, names))
        if not labels and not self.data.columns:
            return Dataset(ClusterInput(cluster, self.as_input(spaced), self.as_input))
        if target:
            frame = _with_labelled_rows(cluster, frame, labels[target], self.data.unlabelled)
        features = cluster.map(lambda part: part.drop(columns=unused))
        gathered = self.as_input(frame.drop(columns=unused))
        if self.data.columns:
            gathered = gathered.with_kinds(self.data.columns)
        rows = ClusterInput(features, gathered, self.as_input, holds_labels=bool(target))
        ids = id_text(frame[labels[self.data.id]]) if self.data.id else None
        return Dataset(rows, ids, {name: NamedColumn(frame[labels[name]]) for name in names})

    def write_converted(self, reader: Reader, convert: Convert, out: Path) -> int:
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
        return self.write(frames, out)


def _with_labelled_rows(
    cluster: ClusterRows, spaced: pd.DataFrame, target: str, markers: Sequence[Any]
) -> pd.DataFrame:
    """Return all rows that have a `target`, followed by those of `spaced` that have none."""

    def has_label(part: pd.DataFrame) -> Array:
        codes, text = cells.distinct_text(without_markers(part[target], markers, None))
        return (text != "").to_numpy(bool)[codes]

    count = cluster.sum(lambda part: int(has_label(part).sum()))
    if count > MOST_LABELS:
        raise InputError(
            f"{count:,} rows have labels, and {argument('scheduler')} gathers at most "
            f"{MOST_LABELS:,}."
        )
    labelled = cluster.gather(lambda part: part[has_label(part)])
    return pd.concat([labelled, spaced[~has_label(spaced)]], ignore_index=True)
