"""Rows as directions from their centre."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from contextures.core.maps import RowMap
from contextures.core.sequences import UsualFeatures
from contextures.runtime.resources import parallel, row_blocks
from contextures.runtime.types import Array, Matrix
from contextures.store.registry import saved_as

_LEAST_TOTAL = 1e-4  # of the neighbours' weights, below which their cosines differ only by rounding


@saved_as("UnitFeatures")
@dataclass(frozen=True, eq=False)
class UnitFeatures(RowMap):
    """The prepared features, less `centre`, at unit length. Sparse ones have no centre."""

    centre: Array | None

    @classmethod
    def fit(cls, features: Matrix) -> "UnitFeatures":
        return cls(features.mean(axis=0) if isinstance(features, np.ndarray) else None)

    def __call__(self, X: Any) -> Any:
        features = UsualFeatures()(X)
        if self.centre is None:
            return sp.csr_array(normalize(features))
        centred = features - self.centre
        return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-30)


@saved_as("AmongNeighbours")
@dataclass(frozen=True, eq=False)
class AmongNeighbours(RowMap):
    """A row's `direction`, drawn towards the nearest of the `others`, at unit length.

    This is one step of the neighbours' operator. It keeps what alike rows share, and so fewer
    labels are spent on what is particular to each.
    """

    direction: UnitFeatures
    others: Array
    n_neighbours: int = 14
    own_share: float = 0.25

    def __call__(self, X: Any) -> Array:
        rows = self.direction(X).astype(np.float32)
        parts = parallel(lambda at: self._drawn(rows[at]), row_blocks(len(rows), len(self.others)))
        return normalize(np.concatenate(parts))

    def _drawn(self, rows: Array) -> Array:
        """The nearer half weigh alike, and the rest taper to 0, so that ties change nothing."""
        cosines = rows @ self.others.T
        count = min(self.n_neighbours + 1, len(self.others))
        nearest = np.argpartition(cosines, -count, axis=1)[:, -count:]
        closeness = np.take_along_axis(cosines, nearest, axis=1)
        closeness -= closeness.min(axis=1, keepdims=True)
        weights = np.minimum(closeness, np.median(closeness, axis=1, keepdims=True))
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), _LEAST_TOTAL)
        around = np.einsum("ik,ikj->ij", weights, self.others[nearest])
        return self.own_share * rows + (1 - self.own_share) * around
