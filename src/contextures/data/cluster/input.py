"""Rows on a Dask cluster. Contexts work from sums over all, and the rest on a gathered part."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from contextures.core.context import Context, Trait
from contextures.core.sample import Sample
from contextures.data.cluster.embedding import ClusterWorkers
from contextures.data.cluster.rows import ClusterRows
from contextures.data.columns.embedded import Embedder
from contextures.data.columns.table import Drawn, Table
from contextures.data.default_contexts import Purpose
from contextures.data.input import Input
from contextures.data.matrix.preparation import MatrixPreparation
from contextures.data.moments import column_sums
from contextures.data.preparation import Preparation
from contextures.data.table.preparation import TablePreparation
from contextures.data.views import RowView
from contextures.runtime.types import Array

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

    def with_embedders(self, embedders: Mapping[str, Embedder]) -> Input:
        return replace(self, gathered=self.gathered.with_embedders(embedders))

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

    def fetched_table(self, needed: Array | None = None, seed: int | None = None) -> Table | None:
        table, places = self.gathered.table(), self.places
        if table is None:
            return None
        if needed is not None and len(places) < self.total_rows():
            places = np.union1d(self.cluster.some_positions(seed, len(needed)), needed)
            table = replace(table, frame=self.as_input(self.cluster.take(places)).rows.frame)
        fetched = Drawn(places, self.total_rows())
        return replace(table, fetched=fetched, workers=ClusterWorkers.at_hand())

    def scale_without_labels(self) -> bool | None:
        return self.gathered.scale_without_labels()

    def plain_part(self, rows: Array) -> Input:
        """The `rows` are numbered as labels name them, and ascend."""
        if self.holds_labels:
            return self.gathered.plain_part(rows)
        return self.as_input(self.cluster.take(rows))

    def contexts(self, sample: Sample, purpose: Purpose) -> list[Context]:
        contexts = self.gathered.contexts(sample, purpose)
        return [context for context in contexts if context.has(Trait.STREAMS)]
