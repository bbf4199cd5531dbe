"""The linear and MLP probes that read factors from an embedding."""

import math
from collections.abc import Callable

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from contextures.diagnostics.arrays import BLOCK_ROWS, TINY
from contextures.runtime.resources import blocks, parallel
from contextures.runtime.types import Array

_RANK_TOLERANCE = 1e-9  # A component below this share of the top variance is dropped.
_PENALTY_ROWS = 300  # With fewer rows, the linear probe is penalised only as if it had this many.

_MLP_WIDTH = 256
_MLP_STEPS = 400  # Fixed in steps, so that a small data set gets as much training as a large one.
_MLP_BATCH = 128
_MLP_LEARNING_RATE = 3e-3


def fit_probes(
    Z: Array, train: Array, Y: Array, method: str, seed: int
) -> Callable[[Array], Array]:
    """Fit a "linear" or "mlp" probe of `Z[train]` for each column of `Y`.

    Return a function from the indices of rows of `Z` to their predictions, one column a probe.
    """
    centre = Z[train].mean(axis=0, dtype=np.float64)
    centred = Z[train] - centre
    axes = _partly_whitening_axes(centred)
    features = centred @ axes
    probes = parallel(lambda y: _fit_probe(features, y, method, seed), Y.T)

    def predict(rows: Array) -> Array:
        predictions = []
        for block in blocks(len(rows), BLOCK_ROWS):
            F = (Z[rows[block]] - centre) @ axes
            predictions.append(np.column_stack([probe(F) for probe in probes]))
        return np.concatenate(predictions)

    return predict


def _partly_whitening_axes(F: Array) -> Array:
    """Return the principal axes of the centred rows `F`, scaled to even out their variances partly.

    Features on them speed the solver, and are the same after any rotation of the embedding.
    """
    if F.shape[1] > len(F):
        _, singular_values, directions = np.linalg.svd(F, full_matrices=False)
        values = singular_values**2 / len(F)
        axes = directions.T
    else:
        values, axes = np.linalg.eigh(F.T @ F / len(F))
    keep = values >= _RANK_TOLERANCE * values.max()
    axes = axes[:, keep] / np.sqrt(values[keep] + values[keep].mean() + TINY)
    axes /= np.sqrt(np.mean((F @ axes) ** 2) + TINY)
    return axes


def _fit_probe(F: Array, y: Array, method: str, seed: int) -> Callable[[Array], Array]:
    """Fit one classifier, and return the function that predicts with it."""
    if np.ptp(y) == 0:
        return lambda rows: np.full(len(rows), y[0])
    if method == "linear":
        C = max(1.0, _PENALTY_ROWS / len(y))
        return LogisticRegression(C=C, class_weight="balanced").fit(F, y).predict
    batch_size = min(len(y), _MLP_BATCH)
    model = MLPClassifier(
        (_MLP_WIDTH,),
        batch_size=batch_size,
        max_iter=math.ceil(_MLP_STEPS * batch_size / len(y)),
        learning_rate_init=_MLP_LEARNING_RATE,
        random_state=seed,
    )
    model.fit(F.astype(np.float32), y)
    return lambda rows: model.predict(rows.astype(np.float32))
