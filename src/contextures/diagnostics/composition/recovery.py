"""Recovering a vector for each factor's value, and reading unseen combinations with them."""

import math
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils.validation import check_is_fitted

from contextures.diagnostics.arrays import large_embedding
from contextures.diagnostics.composition.design import Design
from contextures.diagnostics.composition.factors import Factors, paired, weighted_sums
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code, notify
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array

_MOST_SUMS = 20_000


class FactorRecovery(BaseEstimator):
    """Fits embedding = mean + one vector for each factor's value, by least squares on cell means.

    It then names every factor of a row, in unseen combinations too. For exactly additive
    embeddings that is always right if the design is identifiable and the *centred* vectors have
    rank Σ(values − 1). With a lower rank, it takes the combination whose sum is nearest.

    Attributes:
        classes_: for each factor, its values.
        vectors_: for each factor, its centred vectors, of shape (values, width).
        mean_: the embedding that those are added to.
        rank_, full_rank_: the rank of the centred vectors, and whether it is Σ(values − 1).
        identifiable_: whether the seen combinations determine every vector.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """`y` has a column for each factor. Rows with a gap in it are left out."""
        X, factors = paired(X, Factors.of(y, plausible=False))
        self._fit(X, factors)
        if not self.identifiable_:
            notify(
                Code.UNDETERMINED_FACTORS,
                "These combinations do not determine every factor. See suggest_combinations.",
            )
        return self

    def _fit(self, X: Array, factors: Factors) -> Self:
        design, rows = Design.of(factors), factors.complete
        shares = (design.weights / design.counts)[factors.cells[1][rows]]
        centre = X[rows[:: 1 + len(rows) // 1000]].mean(axis=0, dtype=np.float64)
        M = factors.indicators(factors.codes[rows]) * shares[:, None]
        T = design.inverse @ weighted_sums(X, rows, M.tocsr(), centre)
        self.mean_ = centre + sum(T[span].mean(axis=0) for span in factors.spans)
        T = factors.centred(T)
        self.classes_, self.vectors_ = factors.values, [T[span] for span in factors.spans]
        self._reader, self._factors = np.linalg.pinv(T, rcond=1e-6), factors[:0]
        self.rank_, self.n_features_in_ = round(np.sum(T * self._reader.T)), X.shape[1]
        self.full_rank_ = self.rank_ == int((factors.sizes - 1).sum())
        self.identifiable_ = design.deficit == 0
        return self

    def predict(self, X: Any) -> Array:
        """Shape (n, factors)."""
        check_is_fitted(self)
        X = large_embedding(X, least_rows=1)
        if X.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {X.shape[1]} features, where {self.n_features_in_} were fitted."
            )
        labels = self._factors.labels(self._codes(X, np.arange(len(X))))
        alike = len({type(values[0]) for values in self.classes_}) == 1
        return np.array(labels.tolist()) if alike else labels

    def score(self, X: Any, y: Any) -> float:
        """The share of rows with every factor right."""
        return float((self.predict(X).astype(object) == np.asarray(y, object)).all(axis=1).mean())

    def _codes(self, X: Array, rows: Array) -> Array:
        sizes, found = self._factors.sizes.tolist(), []
        nearest = not self.full_rank_ and math.prod(sizes) <= _MOST_SUMS
        if nearest:
            cells = np.indices(sizes).reshape(len(sizes), -1).T
            sums = self._factors.indicators(cells) @ np.vstack(self.vectors_)
        for at in blocks(len(rows), 4096):
            F = X[rows[at]] - self.mean_
            if nearest:
                found.append(cells[pairwise_distances_argmin(F, sums)])
            else:
                scores = F @ self._reader
                found.append(np.column_stack([scores[:, s].argmax(1) for s in self._factors.spans]))
        return np.concatenate(found)
