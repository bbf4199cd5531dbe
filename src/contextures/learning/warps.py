"""Taking the skew out of columns or a target with a logarithm, and putting it back."""

from dataclasses import dataclass

import numpy as np

from contextures.core.maps import RowMap
from contextures.runtime.types import Array, Matrix, dense
from contextures.store.registry import saved_as

# The shifts of the logarithm that are tried, as shares of a column's mean height above its least.
_SHIFTS = np.array([0.03, 0.1, 0.3, 1, 3])
_LOWEST_LOG = -2  # a new value far below the training ones stays at this


def _skewness(values: Array) -> Array:
    centred = values - values.mean(axis=0)
    return (centred**3).mean(axis=0) / np.maximum((centred**2).mean(axis=0) ** 1.5, 1e-300)


@saved_as("Unskew")
@dataclass(frozen=True, eq=False)
class Unskew(RowMap):
    """Replaces skewed `columns` by gain·log(sign·x − start), which turns linear below `knee`."""

    columns: Array
    sign: Array
    start: Array
    knee: Array
    gain: Array

    @classmethod
    def fit(cls, X: Array, least_skew: float = 1.0) -> "Unskew":
        """For each skewed column, find the shift that leaves its logarithm nearest to symmetric."""
        X = X.astype(np.float64)
        has_three_values = ((X > X.min(axis=0)) & (X < X.max(axis=0))).any(axis=0)
        columns = np.flatnonzero(has_three_values & (np.abs(_skewness(X)) > least_skew))
        sign = np.sign(_skewness(X[:, columns]))
        values = sign * X[:, columns]
        least = values.min(axis=0, initial=np.inf)
        height = values - least
        knees = _SHIFTS[:, None] * height.mean(axis=0)
        skew_left = [np.abs(_skewness(np.log(height + knee))) for knee in knees]
        knee = knees[np.argmin(skew_left, axis=0), np.arange(len(columns))]
        gain = height.std(axis=0) / np.log(height + knee).std(axis=0)
        return cls(columns, sign, least - knee, knee, gain)

    def __call__(self, X: Matrix) -> Array:
        X = dense(X).astype(np.float64)
        ratio = (self.sign * X[:, self.columns] - self.start) / self.knee
        above_knee = np.log(np.maximum(ratio, 1))
        below_knee = np.maximum(ratio - 1, _LOWEST_LOG)
        X[:, self.columns] = self.gain * np.where(ratio > 1, above_knee, below_knee)
        return X


@saved_as("Reskew")
@dataclass(frozen=True, eq=False)
class Reskew(RowMap):
    """Undoes `warp` on the one output of `inner`, which is first capped at `ceiling`."""

    inner: RowMap
    warp: Unskew
    ceiling: float

    def __call__(self, X: Matrix) -> Array:
        logs = np.minimum(self.inner(X), self.ceiling) / self.warp.gain
        return self.warp.sign * (self.warp.knee * np.exp(logs) + self.warp.start)
