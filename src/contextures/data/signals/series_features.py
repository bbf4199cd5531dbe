"""Features of whole series and recordings that need no training, and are hard to beat."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from contextures.core.maps import RowMap
from contextures.data.signals.convolutions import RandomConvolutions
from contextures.data.signals.summaries import loud_course, mfcc, power_summary
from contextures.runtime.types import Array, dense
from contextures.store.registry import saved_as

_CONVOLVED_COEFFICIENTS = 13  # the later MFCCs tell more of the voice than of what is said


@saved_as("SeriesFeatures")
@dataclass(frozen=True, eq=False)
class SeriesFeatures(RowMap):
    """A series' summaries, or with `convolutions` those. A recording is a series of MFCCs.

    It takes prepared sequences, or with a `shape` rows that are flattened series.
    """

    shape: tuple[int, ...] | None = None
    convolutions: RandomConvolutions | None = None

    def with_convolutions(self, X: Any, rng: np.random.Generator) -> "SeriesFeatures":
        return replace(self, convolutions=RandomConvolutions.fit(self._convolved(X), rng))

    def __call__(self, X: Any) -> Array:
        if self.convolutions is not None:
            return self.convolutions(self._convolved(X))
        summary = loud_course if self._is_sound(X) else power_summary
        return np.array([summary(series) for series in self._series(X)])

    def _is_sound(self, X: Any) -> bool:
        return self.shape is None and bool(X.rate)

    def _series(self, X: Any) -> list[Array]:
        if self.shape is not None:
            return list(dense(X).reshape(-1, *self.shape))
        return [mfcc(item[:, 0], X.rate) for item in X.items] if X.rate else X.items

    def _convolved(self, X: Any) -> list[Array]:
        channels = slice(_CONVOLVED_COEFFICIENTS if self._is_sound(X) else None)
        return [series[:, channels] for series in self._series(X)]


@saved_as("Standardised")
@dataclass(frozen=True, eq=False)
class Standardised(RowMap):
    """The values of `inner`, less their `centre` and times their `scale`, at unit length."""

    inner: RowMap
    centre: Array
    scale: Array

    @classmethod
    def fit(cls, inner: RowMap, values: Array) -> "Standardised":
        varies = np.ptp(values, axis=0) > 0
        deviations = np.where(varies, values.std(axis=0, dtype=np.float64), np.inf)
        return cls(inner, values.mean(axis=0, dtype=np.float64), 1 / deviations)

    def __call__(self, X: Any) -> Array:
        return self.of_values(self.inner(X))

    def of_values(self, values: Array) -> Array:
        scaled = (values - self.centre) * self.scale
        return scaled / np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1e-30)
