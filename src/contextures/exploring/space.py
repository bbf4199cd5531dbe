"""The space in which rows are alike or apart, found without labels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from contextures.contexts import Neighbors
from contextures.core.maps import RowMap, affine
from contextures.core.sample import Sample
from contextures.core.sequences import PreparedSequences
from contextures.core.solver import Solution
from contextures.data.columns.table import Table
from contextures.data.input import Input
from contextures.data.preparation import Preparation
from contextures.data.table.preparation import TablePreparation
from contextures.exploring.deciding import deciding_part
from contextures.exploring.neighbours import Neighbours
from contextures.runtime.notices import holding
from contextures.runtime.progress import in_parts
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array, Matrix, dense
from contextures.search.cells import principal_axes
from contextures.search.graph import search_sample
from contextures.search.index import Found, Index
from contextures.solvers.auto import EXACT_ROWS
from contextures.solvers.iterative import Iterative

N_NEIGHBOURS = 15
# Wider rows, such as pixels or counts, are searched by their leading principal components.
_WIDEST_SEARCHED = 1024
_PRINCIPAL_COMPONENTS = 128
_TOLERANCE = 0.05
_MOST_CORE_ROWS = 40_000  # a group of one row in a thousand still has 40 of them
CORE_NEIGHBOURS = 5
_QUERIES_AT_ONCE = 250_000  # bounds the memory of a search


@dataclass(frozen=True, eq=False)
class Placing:
    """Turns rows into the vectors of a space. It holds none of that space's rows."""

    preparation: Preparation | None
    reduce: RowMap | None

    def __call__(self, rows: Any) -> Array:
        if self.preparation is None:
            return self.of_features(rows)
        with holding():  # the notices would speak of a model
            prepared = self.preparation(rows)
        is_sequences = isinstance(prepared, PreparedSequences)
        return self.of_features(prepared.features if is_sequences else prepared)

    def of_features(self, features: Matrix) -> Array:
        reduced = features if self.reduce is None else self.reduce(features)
        return np.ascontiguousarray(dense(reduced), np.float32)


@dataclass(frozen=True, eq=False)
class Space:
    """All that is known of some rows' likeness. Each part is worked out on first use.

    Exact copies are one distinct row. `vectors` and `neighbours` have a line for each distinct
    row, and `inverse` spreads such lines over the input rows.
    """

    sample: Sample
    preparation: Preparation | None = None
    table: Table | None = None

    @classmethod
    def of(
        cls, data: Input, *, text: str | None = None, scale: bool | None = None, seed: int = 0
    ) -> "Space":
        """Prepare rows whose pretrained models, if any, have embedded them already."""
        data = deciding_part(data, text)
        preparation = data.preparation(data.scale_without_labels() if scale is None else scale)
        return cls(data.sample(preparation, seed), preparation, data.table())

    @classmethod
    def of_vectors(cls, vectors: Matrix, seed: int = 0) -> "Space":
        return cls(Sample.of(vectors, seed=seed))

    def __len__(self) -> int:
        """Count the distinct rows."""
        return len(self.sample)

    @property
    def inverse(self) -> Array:
        """For each input row, its position among the distinct rows."""
        return self.sample.inverse

    @property
    def counts(self) -> Array:
        """For each distinct row, the number of its copies, itself included."""
        return self.sample.counts

    @cached_property
    def first_rows(self) -> Array:
        """For each distinct row, the first input row that is a copy of it."""
        return np.unique(self.inverse, return_index=True)[1]

    @property
    def columns(self) -> list[str]:
        """The columns of a table that decide. Other data has none."""
        if not isinstance(self.preparation, TablePreparation):
            return []
        return [each["column"] for each in self.preparation.decisions() if each["features"]]

    @property
    def is_text(self) -> bool:
        """Whether only texts decide."""
        if not isinstance(self.preparation, TablePreparation):
            return False
        used = [each for each in self.preparation.decisions() if each["features"]]
        return all(each["kind"] == "text" for each in used)

    @property
    def features(self) -> Matrix:
        """The prepared distinct rows. `sample.sources` says which column gave each feature."""
        return self.sample.rows

    @cached_property
    def vectors(self) -> Array:
        """The distinct rows as dense vectors, between which distances are measured."""
        return self.placing.of_features(self.features)

    @cached_property
    def neighbours(self) -> Neighbours:
        """The 15 nearest other distinct rows of each, or all the others if they are fewer."""
        _, found = self._search
        return Neighbours.of(found, min(N_NEIGHBOURS, len(self) - 1), skip_own=True)

    @cached_property
    def core_rows(self) -> Array:
        """The distinct rows in which the groups and the map are found: all, or a random 40,000."""
        if len(self) <= _MOST_CORE_ROWS:
            return np.arange(len(self))
        return np.sort(self.sample.rng("core").choice(len(self), _MOST_CORE_ROWS, replace=False))

    @property
    def core(self) -> "Space":
        """The space of the `core_rows`, which is this very one if they are all the rows."""
        return self if len(self) <= _MOST_CORE_ROWS else self._drawn_core

    @cached_property
    def nearest_in_core(self) -> Array:
        """For each distinct row, the positions in the `core` of its nearest few rows there."""
        index = Index.build(self.core.vectors, CORE_NEIGHBOURS, False, self.sample.seed)
        parts = [
            Neighbours.of(index.search(self.vectors[at]), index.width, skip_own=False).rows
            for at in in_parts(blocks(len(self), _QUERIES_AT_ONCE))
        ]
        return np.concatenate(parts)

    def search_core(self) -> None:
        """Make the searches of the groups and the map now, so that threads can share them."""
        _ = self.core.neighbours
        if self.core is not self:
            _ = self.nearest_in_core

    def learn(self, n_neighbours: int, n_components: int) -> Solution:
        """Solve the neighbour context on the shared search. A row's copies add no weight."""
        sample = replace(self._searched, dimension=n_components, counts=np.ones(len(self)))
        return Iterative(exact=False, tol=_TOLERANCE).solve(Neighbors(n_neighbours), sample)

    def place(self, other: Input) -> Array:
        """Return a vector in this space for each row of `other`, which needs the same columns."""
        return self.placing(other.rows)

    @property
    def placing(self) -> Placing:
        return Placing(self.preparation, self._reduce)

    @property
    def index(self) -> Index:
        """Finds the 16 nearest distinct rows."""
        return self._search[0]

    def nearest(self, vectors: Array) -> Neighbours:
        """Find the 15 nearest distinct rows for each of some `vectors` of this space."""
        found = self.index.search(vectors)
        return Neighbours.of(found, min(N_NEIGHBOURS, len(self)), skip_own=False)

    def subset(self, distinct_rows: Array) -> "Space":
        """Return the space of some distinct rows, with the same vectors and a search of its own."""
        return Space(self._searched.subset(distinct_rows))

    @cached_property
    def _drawn_core(self) -> "Space":
        return self.subset(self.core_rows)

    @cached_property
    def _reduce(self) -> RowMap | None:
        width = self.features.shape[1]
        if width <= (_PRINCIPAL_COMPONENTS if sp.issparse(self.features) else _WIDEST_SEARCHED):
            return None
        mean, axes, _ = principal_axes(self.features, _PRINCIPAL_COMPONENTS, self.sample.rng("pca"))
        return affine(None, axes, -mean @ axes)

    @cached_property
    def _searched(self) -> Sample:
        sample = self.sample.with_rows(self.vectors)
        sample.shared.widest_search = N_NEIGHBOURS + 1  # a row finds itself too
        return replace(sample, exact_search=len(self) <= EXACT_ROWS, sequences=None)

    @cached_property
    def _search(self) -> tuple[Index, Found]:
        return search_sample(self._searched, N_NEIGHBOURS + 1)
