"""Recovering a vector for each factor's value, and reading unseen combinations with them."""

import math
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils.validation import check_is_fitted

from contextures.data.in_memory import row_by_row
from contextures.diagnostics.arrays import BLOCK_ROWS, large_embedding
from contextures.diagnostics.composition.design import Design
from contextures.diagnostics.composition.factors import Factors, paired, thinned, weighted_sums
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code, notify
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array

_MOST_SUMS = 20_000  # Bounds the cost of comparing a row with the sum of every combination.
_RANK_TOLERANCE = 1e-6  # A singular value below this share of the largest counts as zero.


class FactorRecovery(BaseEstimator):
    """Fit embedding = mean + one vector for each factor's value, by least squares on cell means.

    It then names every factor of a row, in unseen combinations too. For exactly additive
    embeddings that is always right if the design is identifiable and the *centred* vectors have
    rank Σ(values − 1). With a lower rank, it takes the combination whose sum is nearest, if there
    are at most 20,000 combinations.

    Attributes
    ----------
    classes_ : list of ndarray
        For each factor, its values.
    vectors_ : list of ndarray of shape (values, d)
        For each factor, its centred vectors.
    mean_ : ndarray of shape (d,)
        The embedding that those are added to.
    rank_ : int
        The rank of the centred vectors.
    full_rank_ : bool
        Whether that is Σ(values − 1).
    identifiable_ : bool
        Whether the seen combinations determine every vector.
    n_features_in_ : int
        The width d of the embedding.
    """

    @row_by_row("X", "y")
    def fit(self, X: Any, y: Any) -> Self:
        """Recover the factors' vectors, and warn if the seen combinations leave some open.

        Parameters
        ----------
        X : array-like of shape (n, d)
            The embedding.
        y : DataFrame or array-like of shape (n, factors)
            The factors of each row. Rows with a missing label are left out.

        Returns
        -------
        FactorRecovery
            This estimator, fitted.
        """
        X, factors = paired(X, Factors.of(y, plausible=False))
        self._fit(X, factors)
        if not self.identifiable_:
            notify(
                Code.UNDETERMINED_FACTORS,
                "These combinations do not determine every factor. See suggest_combinations.",
            )
        return self

    def _fit(self, X: Array, factors: Factors) -> Self:
        design = Design.of(factors)
        rows = factors.complete
        # The rows of a cell share its weight equally.
        row_weights = (design.weights / design.counts)[factors.cell_of_row[rows]]
        centre = X[thinned(rows)].mean(axis=0, dtype=np.float64)
        M = factors.indicators(factors.codes[rows]) * row_weights[:, None]
        vectors = design.inverse @ weighted_sums(X, rows, M.tocsr(), centre)
        self.mean_ = centre + sum(vectors[span].mean(axis=0) for span in factors.spans)
        vectors = factors.centred(vectors)
        self.classes_ = factors.values
        self.vectors_ = [vectors[span] for span in factors.spans]
        self._reader = np.linalg.pinv(vectors, rcond=_RANK_TOLERANCE)
        self._factors = factors[:0]  # The names and values, without the rows.
        self.rank_ = round(np.sum(vectors * self._reader.T))  # A projection's trace is its rank.
        self.n_features_in_ = X.shape[1]
        self.full_rank_ = self.rank_ == int((factors.sizes - 1).sum())
        self.identifiable_ = design.deficit == 0
        return self

    def predict(self, X: Any) -> Array:
        """Name every factor of each row.

        Parameters
        ----------
        X : array-like of shape (n, d)
            The embedding.

        Returns
        -------
        ndarray of shape (n, factors)
            The factors' values. They are objects if the factors differ in type.
        """
        check_is_fitted(self)
        X = large_embedding(X, least_rows=1)
        if X.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {X.shape[1]} features, where {self.n_features_in_} were fitted."
            )
        labels = self._factors.labels(self._codes(X, np.arange(len(X))))
        one_type = len({type(values[0]) for values in self.classes_}) == 1
        return np.array(labels.tolist()) if one_type else labels

    @row_by_row("X", "y")
    def score(self, X: Any, y: Any) -> float:
        """Measure the accuracy of `predict`.

        Parameters
        ----------
        X : array-like of shape (n, d)
            The embedding.
        y : DataFrame or array-like of shape (n, factors)
            The true factors.

        Returns
        -------
        float
            The share of rows with every factor right.
        """
        right = self.predict(X).astype(object) == np.asarray(y, object)
        return float(right.all(axis=1).mean())

    def _codes(self, X: Array, rows: Array) -> Array:
        """Predict the factors of `X[rows]`, as codes."""
        sizes = self._factors.sizes.tolist()
        by_nearest_sum = not self.full_rank_ and math.prod(sizes) <= _MOST_SUMS
        if by_nearest_sum:
            cells = np.indices(sizes).reshape(len(sizes), -1).T
            sums = self._factors.indicators(cells) @ np.vstack(self.vectors_)
        codes = []
        for block in blocks(len(rows), BLOCK_ROWS):
            centred = X[rows[block]] - self.mean_
            if by_nearest_sum:
                codes.append(cells[pairwise_distances_argmin(centred, sums)])
            else:
                scores = centred @ self._reader
                best = [scores[:, span].argmax(axis=1) for span in self._factors.spans]
                codes.append(np.column_stack(best))
        return np.concatenate(codes)
