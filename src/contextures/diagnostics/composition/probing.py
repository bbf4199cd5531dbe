"""Reading the factors from an embedding, in seen combinations and in held-out ones."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from contextures.diagnostics.composition.design import Design
from contextures.diagnostics.composition.factors import Factors, paired
from contextures.diagnostics.composition.geometry import Measure
from contextures.diagnostics.composition.recovery import FactorRecovery
from contextures.diagnostics.composition.splits import held_out_cells
from contextures.learning.scores import Estimate, wilson
from contextures.runtime.checks import check_choice
from contextures.runtime.errors import InputError
from contextures.runtime.resources import blocks, parallel, using
from contextures.runtime.types import Array

METHODS = ("factors", "linear", "mlp")
_TRAINING_ROWS, _MLP_STEPS = 6000, 400


@dataclass(frozen=True)
class ZeroShot:
    """Accuracy on the rows of held-out combinations: with `all` factors right, and for `each`."""

    all: Measure
    each: dict[str, Measure]


def decodability(Z: Any, factors: Any, random_state: int = 0) -> dict[str, Measure]:
    """For each factor, a linear probe's balanced accuracy on held-out rows of any combination."""
    Z, known = paired(Z, factors)

    def one(j: int) -> Measure:
        rng, y = np.random.default_rng([random_state, j]), known.codes[:, j]
        rows = _balanced(np.flatnonzero(y >= 0), y, 2 * _TRAINING_ROWS, rng)
        rows = rows[np.lexsort((known.cells[1][rows], y[rows]))]
        count, right = 2 if len(rows) > 2000 else 4, np.zeros(len(rows))
        for fold in range(1 if len(rows) > _TRAINING_ROWS else count):
            train, test = np.delete(rows, np.s_[fold::count]), rows[fold::count]
            found = _probes(Z, train, y[train, None], "linear", random_state)(test)[:, 0]
            right[fold::count] = 2 * (found == y[test]) - 1
        scored = y[rows[right != 0]]
        sizes = np.bincount(scored)
        recall = np.bincount(scored, right[right != 0] > 0)[sizes > 0] / sizes[sizes > 0]
        # Folds train on each other's rows, so their hits count as fewer independent ones.
        worth = len(recall) ** 2 / (1 / sizes[sizes > 0]).sum() * (0.6 if fold else 1)
        share = wilson(float(recall.mean()), worth)
        return Measure(share.value, max(share.low, 0), min(share.high, 1), 1 / len(recall))

    with using(), warnings.catch_warnings(action="ignore"):
        return dict(zip(known.names, parallel(one, range(len(known.names))), strict=True))


def zero_shot_accuracy(
    Z: Any, factors: Any, method: str = "factors", k: int | None = None, random_state: int = 0
) -> ZeroShot:
    """Accuracy on held-out combinations, by `FactorRecovery`, or by "linear" or "mlp" probes.

    Two factors on a full grid take the (n, k) split, by default with k = 2. Otherwise a quarter of
    the seen combinations is held out at a time.
    """
    Z, known = paired(Z, factors)
    masks, _ = held_out_cells(Design.of(known), k)
    if not masks:
        raise InputError("No combination can be held out, since the others would not determine it.")
    with using():
        return scored(known, *predictions(Z, known, masks, method, random_state))


def predictions(
    Z: Array, factors: Factors, masks: list[Array], method: str, seed: int
) -> tuple[Array, Array]:
    """The held-out rows, and for each whether each factor was named rightly."""
    check_choice("method", method, METHODS)
    rows, of_row, tested, found = factors.complete, factors.cells[1], [], []
    for mask in masks:
        train, test = rows[~mask[of_row[rows]]], rows[mask[of_row[rows]]]
        if method == "factors":
            codes = np.full_like(factors.codes, -1)
            codes[train] = factors.codes[train]
            model = FactorRecovery()._fit(Z, Factors(factors.names, factors.values, codes))
            found.append(model._codes(Z, test))
        else:
            most = _TRAINING_ROWS // min(len(masks), 2)
            train = _balanced(train, of_row, most, np.random.default_rng(seed))
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                found.append(_probes(Z, train, factors.codes[train], method, seed)(test))
        tested.append(test)
    held = np.concatenate(tested)
    return held, np.concatenate(found) == factors.codes[held]


def scored(factors: Factors, rows: Array, right: Array) -> ZeroShot:
    """An interval covers both a resampling of the held-out combinations and one of their rows."""
    cell = np.unique(factors.cells[1][rows], return_inverse=True)[1]
    counts = np.bincount(cell)
    draws = np.random.default_rng(0).poisson(1, (400, len(counts)))
    draws = draws[draws.any(axis=1)]

    def measure(hits: Array, chance: float) -> Measure:
        by_row = wilson(float(hits.mean()), len(hits))
        by_cell = Estimate.of(by_row.value, draws @ np.bincount(cell, hits) / (draws @ counts))
        low, high = min(by_row.low, by_cell.low), max(by_row.high, by_cell.high)
        return Measure(by_row.value, max(low, 0), min(high, 1), chance)

    each = map(measure, right.T, (1 / factors.sizes).tolist())
    together = measure(right.min(axis=1), 1 / math.prod(factors.sizes.tolist()))
    return ZeroShot(together, dict(zip(factors.names, each, strict=True)))


def _balanced(rows: Array, kinds: Array, most: int, rng: np.random.Generator) -> Array:
    """At most `most` of the rows, in random order, taken from each kind in turn."""
    rows = rng.permutation(rows)
    order = np.argsort(kinds[rows], kind="stable")
    turn = np.arange(len(rows)) - np.searchsorted(kinds[rows][order], kinds[rows][order])
    return rows[np.sort(order[np.argsort(turn, kind="stable")[:most]])]


def _probes(Z: Array, train: Array, Y: Array, method: str, seed: int) -> Callable[[Array], Array]:
    """A probe for each column of `Y`, on partly whitened principal components.

    Those speed the solver, and are the same after any rotation of `Z`.
    """
    centre = Z[train].mean(axis=0, dtype=np.float64)
    F = Z[train] - centre
    if F.shape[1] > len(F):
        _, roots, axes = np.linalg.svd(F, full_matrices=False)
        values, axes = roots**2 / len(F), axes.T
    else:
        values, axes = np.linalg.eigh(F.T @ F / len(F))
    keep = values >= 1e-9 * values.max()
    axes = axes[:, keep] / np.sqrt(values[keep] + values[keep].mean() + 1e-300)
    axes /= np.sqrt(np.mean((F @ axes) ** 2) + 1e-300)
    F = F @ axes

    def fit(y: Array) -> Callable[[Array], Array]:
        if np.ptp(y) == 0:
            return lambda rows: np.full(len(rows), y[0])
        if method == "linear":
            strength = max(1.0, 300 / len(y))
            return LogisticRegression(C=strength, class_weight="balanced").fit(F, y).predict
        size = min(len(y), 128)
        epochs = -(-_MLP_STEPS * size // len(y))
        terms = {"batch_size": size, "max_iter": epochs, "learning_rate_init": 3e-3}
        model = MLPClassifier((256,), random_state=seed, **terms).fit(F.astype(np.float32), y)
        return lambda rows: model.predict(rows.astype(np.float32))

    models = parallel(fit, Y.T)

    def predict(rows: Array) -> Array:
        parts = ((Z[rows[at]] - centre) @ axes for at in blocks(len(rows), 4096))
        return np.concatenate([np.column_stack([model(F) for model in models]) for F in parts])

    return predict
