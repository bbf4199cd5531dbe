"""Reading the factors from an embedding, in seen combinations and in held-out ones."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from contextures.data.in_memory import row_by_row
from contextures.diagnostics.composition.classifiers import fit_probes
from contextures.diagnostics.composition.design import Design
from contextures.diagnostics.composition.factors import Factors, paired
from contextures.diagnostics.composition.geometry import Measure
from contextures.diagnostics.composition.recovery import FactorRecovery
from contextures.diagnostics.composition.splits import held_out_cells
from contextures.runtime.checks import check_choice
from contextures.runtime.errors import InputError
from contextures.runtime.resources import parallel, using
from contextures.runtime.types import Array
from contextures.targets.metrics import Estimate, wilson

METHODS = ("factors", "linear", "mlp")
_TRAINING_ROWS = 6000  # Bounds the cost of fitting a probe.
_FOUR_FOLD_ROWS = 2000  # With no more rows than this, four folds leave more to train on than two.
# Folds train on each other's rows, so their hits count as this share of independent ones.
_CROSS_VALIDATED_WORTH = 0.6
_BOOTSTRAP_DRAWS = 400


@dataclass(frozen=True)
class ZeroShot:
    """Accuracy on the rows of held-out combinations.

    Attributes
    ----------
    all : Measure
        The share of rows with every factor right.
    each : dict of str to Measure
        The accuracy for each factor, by name.
    """

    all: Measure
    each: dict[str, Measure]


@row_by_row("Z", "factors")
def decodability(Z: Any, factors: Any, random_state: int = 0) -> dict[str, Measure]:
    """Measure how well a linear probe reads each factor, on held-out rows of any combination.

    Parameters
    ----------
    Z : array-like of shape (n, d)
        The embedding.
    factors : DataFrame or array-like of shape (n, factors)
        The factors of each row. NaN or None is a missing label.
    random_state : int, default=0
        Seeds the choice of rows and folds.

    Returns
    -------
    dict of str to Measure
        The balanced accuracy for each factor, by name.
    """
    Z, known = paired(Z, factors)
    with using(), warnings.catch_warnings(action="ignore"):
        measures = parallel(lambda j: _decode(Z, known, j, random_state), range(len(known.names)))
        return dict(zip(known.names, measures, strict=True))


def _decode(Z: Array, factors: Factors, factor: int, seed: int) -> Measure:
    """Cross-validate a linear probe of the factor with this number."""
    rng = np.random.default_rng([seed, factor])
    y = factors.codes[:, factor]
    rows = _balanced(np.flatnonzero(y >= 0), y, 2 * _TRAINING_ROWS, rng)
    # Sorted by value and then by cell, so that each fold gets some of each.
    rows = rows[np.lexsort((factors.cell_of_row[rows], y[rows]))]
    n_folds = 2 if len(rows) > _FOUR_FOLD_ROWS else 4
    folds_tested = 1 if len(rows) > _TRAINING_ROWS else n_folds

    tested = np.zeros(len(rows), bool)
    right = np.zeros(len(rows), bool)
    for fold in range(folds_tested):
        in_fold = slice(fold, None, n_folds)
        train = np.delete(rows, in_fold)
        test = rows[in_fold]
        predict = fit_probes(Z, train, y[train, None], "linear", seed)
        tested[in_fold] = True
        right[in_fold] = predict(test)[:, 0] == y[test]

    truth = y[rows[tested]]
    counts = np.bincount(truth)
    present = counts > 0
    recall = np.bincount(truth, right[tested])[present] / counts[present]
    effective_rows = len(recall) ** 2 / (1 / counts[present]).sum()
    if folds_tested > 1:
        effective_rows *= _CROSS_VALIDATED_WORTH
    share = wilson(float(recall.mean()), effective_rows)
    return Measure(share.value, max(share.low, 0), min(share.high, 1), 1 / len(recall))


@row_by_row("Z", "factors")
def zero_shot_accuracy(
    Z: Any, factors: Any, method: str = "factors", k: int | None = None, random_state: int = 0
) -> ZeroShot:
    """Measure how well the factors are read in combinations that are held out.

    Two factors on a full grid take the (n, k) split. Otherwise a quarter of the seen combinations
    is held out at a time.

    Parameters
    ----------
    Z : array-like of shape (n, d)
        The embedding.
    factors : DataFrame or array-like of shape (n, factors)
        The factors of each row. Rows with a missing label are left out.
    method : {"factors", "linear", "mlp"}, default="factors"
        Whether to read them by `FactorRecovery`, by linear probes or by MLP probes.
    k : int, optional
        The k of `CombinationSplit`, which needs a full grid of two factors. By default it is 2,
        if each has three values or more.
    random_state : int, default=0
        Seeds the probes, and the choice of their training rows.

    Returns
    -------
    ZeroShot
        The accuracy with `all` factors right, and for `each`.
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
    """Hold out the cells of each mask in turn, and predict the factors of their rows.

    Return the indices of those rows, and whether each factor was right, in shape (rows, factors).
    """
    check_choice("method", method, METHODS)
    rows = factors.complete
    tested = []
    predicted = []
    for mask in masks:
        held_out = mask[factors.cell_of_row[rows]]
        train = rows[~held_out]
        test = rows[held_out]
        if method == "factors":
            codes = np.full_like(factors.codes, -1)  # Every other row counts as unlabelled.
            codes[train] = factors.codes[train]
            model = FactorRecovery()._fit(Z, Factors(factors.names, factors.values, codes))
            predicted.append(model._codes(Z, test))
        else:
            most = _TRAINING_ROWS if len(masks) == 1 else _TRAINING_ROWS // 2
            train = _balanced(train, factors.cell_of_row, most, np.random.default_rng(seed))
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                predict = fit_probes(Z, train, factors.codes[train], method, seed)
                predicted.append(predict(test))
        tested.append(test)
    all_tested = np.concatenate(tested)
    return all_tested, np.concatenate(predicted) == factors.codes[all_tested]


def scored(factors: Factors, rows: Array, right: Array) -> ZeroShot:
    """Summarise the results of `predictions`.

    Each interval covers both a resampling of the held-out combinations and one of their rows.
    """
    cell = np.unique(factors.cell_of_row[rows], return_inverse=True)[1]
    counts = np.bincount(cell)
    draws = np.random.default_rng(0).poisson(1, (_BOOTSTRAP_DRAWS, len(counts)))
    draws = draws[draws.any(axis=1)]

    def measure(hits: Array, chance: float) -> Measure:
        by_row = wilson(float(hits.mean()), len(hits))
        by_cell = Estimate.of(by_row.value, draws @ np.bincount(cell, hits) / (draws @ counts))
        low = min(by_row.low, by_cell.low)
        high = max(by_row.high, by_cell.high)
        return Measure(by_row.value, max(low, 0), min(high, 1), chance)

    sizes = factors.sizes.tolist()
    each = {name: measure(right[:, j], 1 / sizes[j]) for j, name in enumerate(factors.names)}
    all_right = np.asarray(right.all(axis=1))
    return ZeroShot(measure(all_right, 1 / math.prod(sizes)), each)


def _balanced(rows: Array, kinds: Array, most: int, rng: np.random.Generator) -> Array:
    """Take at most `most` of the rows, from each kind in turn, and return them in random order."""
    rows = rng.permutation(rows)
    order = np.argsort(kinds[rows], kind="stable")
    sorted_kinds = kinds[rows][order]
    rank_in_kind = np.arange(len(rows)) - np.searchsorted(sorted_kinds, sorted_kinds)
    chosen = order[np.argsort(rank_in_kind, kind="stable")[:most]]
    return rows[np.sort(chosen)]
