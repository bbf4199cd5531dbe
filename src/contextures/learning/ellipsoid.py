"""Summaries of rows by a few directions, from which no row can be read back.

As many directions as rows would span them. And a row that is far from the others becomes a
direction by itself. So the directions are few, and each must be the work of several rows.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.utils.extmath import randomized_svd

from contextures.core.kernels import mean_squared_spread
from contextures.core.sample import distinct
from contextures.runtime.resources import parallel, row_blocks
from contextures.runtime.types import Array, Matrix, as_matrix, inner_products, squared_norms
from contextures.store.registry import saved_as

#: So that the directions are too few to span the rows.
ROWS_PER_DIRECTION = 5
_MOST_CELLS = 500_000  # bounds what the directions add to a model's size
_MOST_SHARE_OF_ONE_ROW = 0.5  # in the variance along a direction
_MOST_AXES = 32
_MOST_ROWS_FOR_AXES = 1000  # the cost is quadratic in their number
# The least variance in any direction, as a share of the mean one. It keeps a rare category, or a
# column that is a sum of others, from deciding alone.
_LEAST_VARIANCE = 0.05
_ROUNDING = 1e-9  # a variance below this share of another counts as 0
_FOLDS = 5


def most_directions(n_distinct_rows: int, width: int) -> int:
    return min(n_distinct_rows // ROWS_PER_DIRECTION, width, max(1, _MOST_CELLS // width))


def are_shared(scores: Array) -> Array:
    """Mark the directions that no one row makes, given the distinct rows' centred `scores`."""
    squares = scores**2
    return squares.max(axis=0) < _MOST_SHARE_OF_ONE_ROW * squares.sum(axis=0)


@saved_as("Ellipsoid")
@dataclass(frozen=True, eq=False)
class Ellipsoid:
    """A Gaussian with `variances` along its orthonormal `axes`, and `other_variance` elsewhere."""

    centre: Array
    axes: Array
    variances: Array
    other_variance: float

    @classmethod
    def of(cls, rows: Matrix) -> "Ellipsoid":
        rows = rows.astype(np.float64)
        centre = np.asarray(rows.mean(axis=0))
        axes = _shared_axes(rows[distinct(rows)[0][:_MOST_ROWS_FOR_AXES]])
        variances = (rows @ axes - centre @ axes).var(axis=0)
        spread = mean_squared_spread(rows)
        n_others = max(1, len(centre) - len(variances))
        least = _LEAST_VARIANCE * spread / len(centre)
        other_variance = max(float(spread - variances.sum()) / n_others, least)
        return cls(centre, axes, np.maximum(variances, other_variance), other_variance)

    def squared_distances(self, rows: Matrix) -> Array:
        """Return each row's squared distance from the centre, in units of the deviations."""

        def of_block(at: slice) -> Array:
            block, centre = rows[at].astype(np.float64), self.centre
            if isinstance(block, np.ndarray):  # far from the origin, products would lose precision
                block, centre = block - centre, np.zeros_like(centre)
            whole = squared_norms(block) - 2 * (block @ centre) + centre @ centre
            along = (block @ self.axes - centre @ self.axes) ** 2
            return along @ (1 / self.variances) + (whole - along.sum(axis=1)) / self.other_variance

        return np.concatenate(parallel(of_block, row_blocks(*rows.shape)))


def held_out_distances(rows: Matrix, are_standardised: bool) -> Array:
    """Return the squared distances of shuffled `rows` in ellipsoids that were fitted to others.

    A standardised row had a part in its columns' deviations, which makes it look more usual than a
    new row will. So each fold's deviations are taken from the others too.
    """
    folds = np.arange(rows.shape[0]) % _FOLDS
    distances = np.empty(len(folds))
    for fold in np.unique(folds):
        is_held = folds == fold
        scaled = _rescaled(rows, ~is_held) if are_standardised else rows
        distances[is_held] = Ellipsoid.of(scaled[~is_held]).squared_distances(scaled[is_held])
    return distances


def _rescaled(rows: Matrix, is_fitted: Array) -> Matrix:
    """Scale each column so that it varies as much in some of the rows as it did in all."""
    of_all, of_some = _variances(rows), _variances(rows[is_fitted])
    varies = of_some > _ROUNDING * of_all
    ratios = np.divide(of_all, of_some, out=np.ones(len(of_all)), where=varies)
    return as_matrix(rows * np.sqrt(ratios))


def _variances(rows: Matrix) -> Array:
    rows = rows.astype(np.float64)
    return np.maximum((rows * rows).mean(axis=0) - rows.mean(axis=0) ** 2, 0)


def _shared_axes(rows: Matrix) -> Array:
    """Return the leading principal axes of distinct `rows`, of shape (width, few)."""
    count = min(_MOST_AXES, most_directions(*rows.shape))
    if not count:
        return np.zeros((rows.shape[1], 0))
    if isinstance(rows, np.ndarray):
        rows = rows - rows.mean(axis=0)
    products = inner_products(rows, rows)  # which, unlike sparse rows, can be centred
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    scores, values, _ = randomized_svd(products, count, n_iter=2, random_state=0)
    scores = scores[:, (values > _ROUNDING * values[0]) & are_shared(scores)]
    return np.linalg.qr(rows.T @ scores)[0]
