"""The direction in which some newer rows differ most from the older ones, for the older's spread.

This is Fisher's discriminant on the features of a Gaussian kernel, which landmarks approximate.
It sees what a whole kind of row has in common, even where each is close to some older row.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from contextures.runtime.resources import parallel, row_blocks
from contextures.runtime.seeds import drawn
from contextures.runtime.types import Array

_MOST_LANDMARKS = 512
FITTED_ROWS = 5000  # of each side
_SHARPNESS = 1.5  # the kernel is exp(−1.5) at the median distance
_SHRINKAGE = 3.0  # added to each variance, in units of their mean
_LEAST_EIGENVALUE = 1e-4
_TINY = 1e-12


@dataclass(frozen=True, eq=False)
class Contrast:
    """`whitening` turns kernel values, less the `older_mean`, into features of an even spread."""

    landmarks: Array
    squared_width: float
    older_mean: Array
    whitening: Array

    @classmethod
    def of(cls, newer: Array, older: Array, rng: np.random.Generator) -> "Contrast":
        newer, older = drawn(newer, FITTED_ROWS, rng), drawn(older, FITTED_ROWS, rng)
        n_landmarks = min(_MOST_LANDMARKS, len(older) // 2)  # whose spread the older rows must show
        landmarks = drawn(np.vstack([newer, older]), n_landmarks, rng)
        squares = euclidean_distances(landmarks.astype(np.float64), squared=True)
        squared_width = float(np.median(squares) or squares.mean() or 1) / _SHARPNESS
        to_features = _inverse_root(np.exp(-squares / squared_width), _LEAST_EIGENVALUE)
        kernel = _kernel(older, landmarks, squared_width)
        spread = np.cov((kernel @ to_features).T)
        spread += (_SHRINKAGE * spread.diagonal().mean() + _TINY) * np.eye(len(spread))
        whitening = to_features @ _inverse_root(spread, _TINY)
        return cls(landmarks, squared_width, kernel.mean(axis=0), whitening.astype(np.float32))

    def direction(self, rows: Array) -> Array:
        """Return the direction in which some newer rows lie, for `scores`."""
        return self.whitening @ (self._centred(rows).mean(axis=0) @ self.whitening)

    def scores(self, rows: Array, direction: Array) -> Array:
        spans = row_blocks(len(rows), len(self.landmarks))
        return np.concatenate(parallel(lambda at: self._centred(rows[at]) @ direction, spans))

    def towards(self, newer: Array, chosen: Array) -> Array:
        """Score the `newer` rows along the direction of the `chosen` ones of them."""
        scores = self.scores(newer, self.direction(newer[chosen]))
        # Without this, each chosen row would score high just for having pulled the direction.
        for at in row_blocks(len(chosen), len(self.landmarks)):
            features = self._centred(newer[chosen[at]]) @ self.whitening
            scores[chosen[at]] -= np.square(features).sum(axis=1) / len(chosen)
        return scores

    def _centred(self, rows: Array) -> Array:
        return _kernel(rows, self.landmarks, self.squared_width) - self.older_mean


def _kernel(rows: Array, landmarks: Array, squared_width: float) -> Array:
    # Far from the origin, the products would lose precision.
    rows, landmarks = rows - landmarks[0], landmarks - landmarks[0]
    exponents = rows @ (landmarks.T * (2 / squared_width))
    exponents -= np.square(rows).sum(axis=1, keepdims=True) / squared_width
    exponents -= np.square(landmarks).sum(axis=1) / squared_width
    return np.exp(exponents, out=exponents)


def _inverse_root(matrix: Array, least_eigenvalue: float) -> Array:
    values, vectors = np.linalg.eigh(matrix)
    return vectors / np.sqrt(np.maximum(values, least_eigenvalue))
