"""The direction in which some newer rows differ most from the older ones, for the older's spread.

This is Fisher's discriminant on the features of a Gaussian kernel, which landmarks approximate.
It sees what a whole kind of row has in common, even where each is close to some older row.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from contextures.exploring.comparing.older import drawn
from contextures.runtime.resources import parallel, row_blocks
from contextures.runtime.types import Array

_N_LANDMARKS = 512
_FITTED_ROWS = 5000  # of each side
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
        newer, older = drawn(newer, _FITTED_ROWS, rng), drawn(older, _FITTED_ROWS, rng)
        landmarks = drawn(np.vstack([newer, older]), _N_LANDMARKS, rng)
        squares = euclidean_distances(landmarks.astype(np.float64), squared=True)
        squared_width = float(np.median(squares) or squares.mean() or 1) / _SHARPNESS
        to_features = _inverse_root(np.exp(-squares / squared_width), _LEAST_EIGENVALUE)
        kernel = _kernel(older, landmarks, squared_width)
        spread = np.cov((kernel @ to_features).T)
        spread += (_SHRINKAGE * spread.diagonal().mean() + _TINY) * np.eye(len(spread))
        whitening = to_features @ _inverse_root(spread, _TINY)
        return cls(landmarks, squared_width, kernel.mean(axis=0), whitening.astype(np.float32))

    def towards(self, newer: Array, chosen: Array, rng: np.random.Generator) -> Array:
        """Score the `newer` rows along the direction in which the `chosen` ones of them lie."""
        fitted = drawn(chosen, _FITTED_ROWS, rng)
        features = self._centred(newer[fitted]) @ self.whitening
        weights = self.whitening @ features.sum(axis=0)
        spans = row_blocks(len(newer), len(self.landmarks))
        scores = np.concatenate(parallel(lambda at: self._centred(newer[at]) @ weights, spans))
        # Without this, each fitted row would score high just for having pulled the direction.
        scores[fitted] -= np.square(features).sum(axis=1)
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
