"""Ridge regression for tags, which starts from how much a text resembles each tag's name."""

import numpy as np

from contextures.core.maps import WeightedSum, affine
from contextures.learning.ridge import PENALTIES, tune_eigenpairs
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learners.base import Head, Trial
from contextures.predictors.learners.spaces import CosineSpace, UnitBlock
from contextures.predictors.learners.words import SpaceRidge
from contextures.runtime.types import Array


class NamedTagsRidge(SpaceRidge):
    """A tag's score is a weight times a row's likeness to its name, and ridge fits the rest.

    `names` holds a direction for each tag among the `features`. All tags share the one weight, so
    the common ones show what a name is worth, and the rare ones gain. Useless names get 0.
    """

    def __init__(
        self, space: CosineSpace, features: UnitBlock, names: Array, essential: bool
    ) -> None:
        super().__init__(space, essential)
        self.name += ", with tag names"
        self.of_names = affine(features.function, names)
        self.likeness = np.asarray(features.rows @ names, np.float64)

    def trial(self, rows: LabelledRows) -> Trial:
        positions = self.space.positions(rows.labels.rows)
        values, vectors = np.linalg.eigh(self.space.gram(positions) + 1.0)
        values = np.maximum(values, 0)
        likeness = self.likeness[positions] - self.likeness[positions].mean(axis=0)
        plain = tune_eigenpairs(vectors, values, rows.centred, rows.groups, PENALTIES)
        alike = tune_eigenpairs(vectors, values, likeness, rows.groups, np.array([plain.penalty]))
        weight = _slope(likeness - alike.held_out, rows.centred - plain.held_out)
        left = rows.centred - weight * likeness
        tuned = tune_eigenpairs(vectors, values, left, rows.groups, PENALTIES)
        held_out = rows.mean + weight * likeness + tuned.held_out
        return Trial(self, held_out, lambda rows: self._fit_beside(rows, weight, tuned.penalty))

    def _fit_beside(self, rows: LabelledRows, weight: float, penalty: float) -> Head:
        positions = self.space.positions(rows.labels.rows)
        rest = self.fit_to(rows.targets - weight * self.likeness[positions], positions, penalty)

        def known(input_rows: Array) -> Array:
            assert rest.known
            return rest.known(input_rows) + weight * self.likeness[self.space.positions(input_rows)]

        return Head(WeightedSum([rest.function, self.of_names], np.array([1.0, weight])), known)


def _slope(x: Array, y: Array) -> float:
    """Return the least-squares slope through the origin, or 0 if that is negative."""
    return max(float(np.vdot(x, y)), 0.0) / max(float(np.vdot(x, x)), 1e-12)
