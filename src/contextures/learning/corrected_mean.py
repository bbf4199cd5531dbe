"""The mean over many rows: that of their predictions, corrected by a few held-out residuals.

This is prediction-powered inference (Angelopoulos and others), with a score interval. The usual
one takes the variance that the residuals show, and so is too short when they lack a rare miss. A
score interval asks of each mean what variance the residuals would have if it were true. Without a
model and without weights it is Wilson's.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from contextures.runtime.types import Array

#: The chance that an interval misses.
USUAL_RISK = 0.05
_TINY = 1e-300


@dataclass(frozen=True)
class Means:
    """The mean of each output, with its interval."""

    value: Array
    low: Array
    high: Array

    def spanning(self, other: "Means") -> "Means":
        """Return the means between the two, with intervals that hold both of theirs."""
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return Means((self.value + other.value) / 2, low, high)


@dataclass(frozen=True)
class Spread:
    """How outputs vary about their predictions: the `variance`, and the third moment over that.

    It stands in where a mean has few residuals of its own. Outputs that `are_shares` lie from 0 to
    1, which says more than any sample does.
    """

    are_shares: bool
    variance: Array
    lean: Array

    @classmethod
    def of(cls, residuals: Array, are_shares: bool) -> "Spread":
        centred = residuals - residuals.mean(axis=0)
        variance = (centred**2).mean(axis=0)
        return cls(are_shares, variance, (centred**3).mean(axis=0) / np.maximum(variance, _TINY))

    def around(self, value: Array, variance: Array, n_worth: float, risk: float) -> Means:
        """Put an interval around a `value` of this `variance`, from labels worth `n_worth`."""
        if not self.are_shares:
            quantile = float(stdtrit(max(n_worth, 1), 1 - risk / 2))
            below, above = (
                _reach(variance, np.maximum(sign * self.lean, 0) / n_worth, 0, quantile)
                for sign in (-1, 1)
            )
            return Means(value, value - below, value + above)
        value = value.clip(0, 1)
        unexplained = np.minimum(variance * n_worth / np.maximum(value * (1 - value), _TINY), 1)
        # If more rows had the class, those that gained it would be predicted as those without it
        # are. For a calibrated model that is `unexplained * value`, and a square grows by 1 − 2p.
        below, above = (
            _reach(variance, (1 - 2 * unexplained * side) / n_worth, 1 / n_worth, -ndtri(risk / 2))
            for side in (1 - value, value)
        )
        return Means(value, np.maximum(value - below, 0), np.minimum(value + above, 1))


def corrected_mean(
    predicted: Array,
    residuals: Array,
    weights: Array,
    spread: Spread,
    *,
    n_rows: float = np.inf,
    groups: Array | None = None,
    of_predicted: Array | float = 0.0,
    risk: float = USUAL_RISK,
) -> Means:
    """Estimate the mean of `n_rows` rows without a label, whose `predicted` mean is (outputs,).

    The `residuals`, of shape (labels, outputs), are those of other rows, whose `weights` are
    inverse to the chances with which they were drawn. Any `groups` of them were drawn whole.
    `of_predicted` is the variance of `predicted`, if only some of the rows went into that.
    """
    shares = weights / weights.sum()
    correction = shares @ residuals
    terms = shares[:, None] * (residuals - correction)
    variance = (terms**2).sum(axis=0)
    n_worth = 1 / (shares**2).sum()
    if groups is not None:
        variance, n_worth = _in_groups(terms, groups, variance, n_worth)
    if not spread.are_shares:  # the usual spread counts as one more residual
        variance = variance + spread.variance / n_worth**2
    # The rows that are counted are themselves only so many, and miss their own expectation.
    widening = 1 + n_worth / n_rows
    variance = widening * variance + of_predicted
    return spread.around(predicted + correction, variance, n_worth / widening, risk)


def _in_groups(terms: Array, groups: Array, variance: Array, n_worth: float) -> tuple[Array, float]:
    """Return the variance and the labels' worth, given that the rows of a group may err alike."""
    codes = np.unique(groups, return_inverse=True)[1]
    n_groups = int(codes.max()) + 1
    if n_groups == len(codes):
        return variance, n_worth
    totals = np.zeros((n_groups, terms.shape[1]))
    np.add.at(totals, codes, terms)
    together = (totals**2).sum(axis=0) * n_groups / max(n_groups - 1, 1)
    # Few groups show their own variance badly, so the labels are worth no more than those.
    return np.maximum(variance, together), min(n_worth, n_groups)


def _reach(variance: Array, slope: Array, bend: float, quantile: float) -> Array:
    """Solve d² = quantile² · (variance + slope · d − bend · d²) for the distance d to an end."""
    leading = 1 / quantile**2 + bend
    return (slope + np.sqrt(slope**2 + 4 * leading * variance)) / (2 * leading)
