"""How the size of a model's misses changes with the number that it predicts."""

from dataclasses import dataclass

import numpy as np

from contextures.runtime.types import Array

_LEAST_ROWS_FOR_A_CURVE = 30
_KNOTS = 11  # a tenth of the rows lies between two
# Misses often grow with the prediction. A fitted line is noisy, so it is trusted this far.
_TREND_WEIGHT = 0.8
_LEAST_OF_THE_TREND = 0.2
# Penalties on the logarithm of the curve over that line, in rows' worth of evidence.
_BEND_PENALTY = 10.0
_SLOPE_PENALTY = 15.0
# This share of the mean is added to each miss, so that exact hits leave an interval some width.
_LEAST_MISS = 0.05
# The fit takes short steps of Fisher's scoring, and no one miss may pull it far in a step.
_STEPS = 20
_STEP_SIZE = 0.6
_MOST_PULL = 20.0
_LEAST_LEFT = 0.2  # of the curve's height, when one row is taken away


@dataclass(frozen=True)
class UsualMiss:
    """The usual miss has the relative `sizes` at the `knots`, and runs in lines between them.

    `without_own` is its size at each fitted row, had that row been left out. A row draws the curve
    towards itself, and would otherwise look more usual than a new one.
    """

    knots: Array
    sizes: Array
    without_own: Array

    @classmethod
    def of(cls, predictions: Array, misses: Array) -> "UsualMiss":
        """Fit a line to the absolute `misses`, and bend it where they ask for that."""
        knots = np.unique(np.quantile(predictions, np.linspace(0, 1, _KNOTS)))
        if len(misses) < _LEAST_ROWS_FOR_A_CURVE or not misses.any() or len(knots) == 1:
            return cls(knots, np.ones(len(knots)), np.ones(len(misses)))
        relative = (misses / misses.mean() + _LEAST_MISS) / (1 + _LEAST_MISS)
        line = np.polynomial.Polynomial.fit(predictions, relative, 1)
        trend = np.maximum(1 + _TREND_WEIGHT * (line(knots) - 1), _LEAST_OF_THE_TREND)
        basis = np.column_stack(
            [np.interp(predictions, knots, unit) for unit in np.eye(len(knots))]
        )
        factors, left = _smooth_factors(basis, relative / (basis @ trend))
        sizes = trend * factors
        return cls(knots, sizes, left * (basis @ sizes))


def _smooth_factors(basis: Array, ratios: Array) -> tuple[Array, Array]:
    """Fit the `ratios` by penalised gamma regression, with one factor for each knot.

    Also return for each row the share of its fitted value that would be left without that row.
    """
    units = np.eye(basis.shape[1])
    slopes, bends = np.diff(units, 1, axis=0), np.diff(units, 2, axis=0)
    penalty = _SLOPE_PENALTY * slopes.T @ slopes + _BEND_PENALTY * bends.T @ bends
    inverse = np.linalg.inv(basis.T @ basis + penalty)
    logs = np.zeros(len(units))
    for _ in range(_STEPS):
        pulls = np.minimum(ratios / np.exp(basis @ logs) - 1, _MOST_PULL)
        logs += _STEP_SIZE * inverse @ (basis.T @ pulls - penalty @ logs)
    leverages = ((basis @ inverse) * basis).sum(axis=1)
    return np.exp(logs), np.maximum(1 - pulls * leverages / (1 - leverages), _LEAST_LEFT)
