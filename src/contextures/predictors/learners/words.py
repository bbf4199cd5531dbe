"""Ridge regression on a text's n-grams, alone or beside its other features."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from contextures.core.maps import affine
from contextures.learning.ridge import tune_kernel
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learners.base import Head, Learner, Trial
from contextures.predictors.learners.spaces import CosineSpace
from contextures.runtime.types import Array

_MOST_EXACT_LABELS = 3500  # beyond these, conjugate gradients are cheaper than a factorisation
_TOLERANCE = 1e-3
_MOST_STEPS = 200


class SpaceRidge(Learner):
    """It is solved for a weight on each labelled row, since n-grams far outnumber labels."""

    takes_prepared = True

    def __init__(
        self, space: CosineSpace, essential: bool = False, most_exact: int = _MOST_EXACT_LABELS
    ) -> None:
        self.space = space
        self.most_exact = most_exact
        self.essential = essential
        self.name = f"linear model of {space.name}"

    def trial(self, rows: LabelledRows) -> Trial:
        gram = self.space.gram(self.space.positions(rows.labels.rows))
        tuned = tune_kernel(gram, rows.centred, rows.groups)
        return Trial(self, tuned.held_out + rows.mean, lambda rows: self._fit(rows, tuned.penalty))

    def _fit(self, rows: LabelledRows, penalty: float) -> Head:
        return self.fit_to(rows.targets, self.space.positions(rows.labels.rows), penalty)

    def fit_to(self, Y: Array, positions: Array, penalty: float) -> Head:
        """Fit the targets `Y` of the rows at some `positions` in the space's pool."""
        mean = Y.mean(axis=0)
        weights = self._row_weights(positions, Y - mean, penalty)
        directions = self.space.combine(weights, positions)
        level = mean + weights.sum(axis=0)

        def known(input_rows: Array) -> Array:
            return self.space.scores(directions, self.space.positions(input_rows)) + level

        return Head(affine(self.space.function(directions), np.eye(len(level)), level), known)

    def _row_weights(self, positions: Array, Y: Array, penalty: float) -> Array:
        """Solve (gram + 1 + penalty·I)·weights = Y, where the 1 gives the intercept."""
        if len(positions) <= self.most_exact:
            return np.linalg.solve(self.space.gram(positions) + 1 + penalty * np.eye(len(Y)), Y)
        labelled = self.space.only(positions)

        def product(flat: Array) -> Array:
            weights = flat.reshape(Y.shape)
            by_gram = labelled.scores(labelled.combine(weights))
            return (by_gram + weights.sum(axis=0) + penalty * weights).ravel()

        system = LinearOperator((Y.size, Y.size), product, dtype=np.float64)
        return cg(system, Y.ravel(), rtol=_TOLERANCE, maxiter=_MOST_STEPS)[0].reshape(Y.shape)
