"""From a learner's scores to probabilities, or to numbers within a sensible range."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from contextures.core.maps import RowMap
from contextures.predictors.labelled import LabelledRows
from contextures.runtime.registry import saved_as
from contextures.runtime.types import Array, Matrix

# The logarithm of the sharpness: from nearly even probabilities to nearly certain ones.
_LOG_SHARPNESS_RANGE = (-2, 4)
_LOG_SHARPNESS_TOLERANCE = 0.03
# Labels pile up at an end of their range if this many, and this share, lie exactly on it.
_LEAST_PILE = 3
_LEAST_PILE_SHARE = 0.02


@saved_as("Link")
@dataclass(frozen=True)
class Link:
    """Turns scores into probabilities at a `sharpness`, or without one clips them to a range."""

    sharpness: float | None = None
    low: float = -np.inf
    high: float = np.inf

    @classmethod
    def fit(cls, held_out: Array, rows: LabelledRows) -> "Link":
        """Fit it to a learner's predictions of `rows` whose labels that learner had not seen."""
        if rows.classify:
            return cls(_best_sharpness(both_classes(held_out), rows.labels.targets))
        values = rows.labels.values
        low = values.min() - _room_beyond(values.min(), values)
        high = values.max() + _room_beyond(values.max(), values)
        return cls(None, float(low), float(high))

    def __call__(self, scores: Array) -> Array:
        if self.sharpness is None:
            return np.clip(scores, self.low, self.high)
        return softmax(self.sharpness * both_classes(scores), axis=1)


@saved_as("Linked")
@dataclass(frozen=True, eq=False)
class Linked(RowMap):
    """link(inner(x))."""

    inner: RowMap
    link: Link

    def __call__(self, X: Matrix) -> Array:
        return self.link(self.inner(X))


def both_classes(scores: Array) -> Array:
    """Add the first class's column to scores that hold only the second of two."""
    return np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores


def _best_sharpness(scores: Array, one_hot: Array) -> float:
    n_rows, n_classes = one_hot.shape
    # One label's worth of doubt keeps a clean record from asking for certainty.
    smoothed = (n_rows * one_hot + 1 / n_classes) / (n_rows + 1)

    def log_loss(log_sharpness: float) -> float:
        return -(smoothed * log_softmax(np.exp(log_sharpness) * scores, axis=1)).sum()

    options = {"xatol": _LOG_SHARPNESS_TOLERANCE}
    best = minimize_scalar(log_loss, bounds=_LOG_SHARPNESS_RANGE, options=options)  # type: ignore[call-overload]
    return float(np.exp(best.x))


def _room_beyond(end: float, values: Array) -> float:
    """Leave room to extrapolate past an end of the labels' range, unless they pile up there."""
    is_pile = (values == end).sum() >= max(_LEAST_PILE, _LEAST_PILE_SHARE * len(values))
    return 0.0 if is_pile else float(np.ptp(values))
