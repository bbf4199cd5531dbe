"""Which columns matter: how much the held-out error grows when one is taken from other rows."""

from dataclasses import asdict
from typing import Any

import numpy as np
import scipy.sparse as sp

from contextures.core.sequences import UsualFeatures
from contextures.core.texts import WithWords
from contextures.data.preparation import Preparation
from contextures.encoders.thinning import spread_rows
from contextures.evaluation.nested import HeldOut
from contextures.learning.scores import PairedScores
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learners.trees import ExtraTreesLearner
from contextures.predictors.methods import FittedMethod
from contextures.predictors.prepare import Problem
from contextures.runtime.resources import parallel
from contextures.runtime.types import Array
from contextures.targets.metrics import BRIER, squared_misses

# Each column costs a prediction of this many rows, so a wide table's columns are screened first.
_SHUFFLED_ROWS = 400
_MOST_COLUMNS = 50
_SCREENING_LABELS = 2000
# Where that would be more cells than these, there are fewer rows, and then fewer columns.
_MOST_CELLS = 12_000_000
_LEAST_SHUFFLED_ROWS = 200
_LEAST_COLUMNS = 10


def importances(problem: Problem, held: HeldOut) -> list[dict[str, Any]]:
    """Return each column's rise in squared error, as a share of a guess's. The largest is first."""
    preparation = problem.scalings[0].preparation
    names = preparation.column_names()
    if names is None:
        return []
    affordable = _MOST_CELLS // len(preparation.sources)
    n_shuffled = int(np.clip(affordable // _MOST_COLUMNS, _LEAST_SHUFFLED_ROWS, _SHUFFLED_ROWS))
    n_columns = int(np.clip(affordable // n_shuffled, _LEAST_COLUMNS, _MOST_COLUMNS))
    columns = _likeliest_columns(held.plan.rows, preparation.sources, n_columns)
    chosen = spread_rows(len(held.plan.tested), n_shuffled)
    rows = held.plan.tested[chosen]
    n_draws = n_shuffled // len(rows)
    rises = np.zeros((len(rows), len(columns)))

    def fill(fold: tuple[FittedMethod, Array, Array]) -> None:
        fitted, train, test = fold
        test = np.intersect1d(test, rows)
        if len(test):
            donors = held.plan.rows[test].rng("donors").choice(train, len(test) * n_draws)
            found = _rises(problem, fitted, np.repeat(test, n_draws), donors, columns)
            rises[np.searchsorted(rows, test)] = found.reshape(len(test), n_draws, -1).mean(axis=1)

    parallel(fill, held.folds())
    rises /= float(held.labels.targets.var(axis=0).sum()) or 1.0
    rng = held.plan.rows.rng("importances")
    values, groups = held.labels.values[chosen], held.plan.groups[chosen]
    weights = None if held.weights is None else held.weights[chosen]
    paired = PairedScores(BRIER, values, groups, rng, row_weights=weights)
    records = [
        {"column": names[column], **asdict(paired.mean(rise))}
        for column, rise in zip(columns, rises.T, strict=True)
    ]
    return sorted(records, key=lambda record: -record["value"])


def _likeliest_columns(rows: LabelledRows, sources: Array, most: int) -> Array:
    """Return all columns, or of many those that trees split on and that correlate the most."""
    columns = np.unique(sources)
    if len(columns) <= most:
        return columns
    rows = rows.at_most(_SCREENING_LABELS)
    X = np.asarray(rows.X)
    correlations = ((X.T @ rows.centred) ** 2).sum(axis=1) / np.maximum(X.var(axis=0), 1e-12)
    forest = ExtraTreesLearner().forest(rows, rough=True)
    splits = np.bincount(forest.columns[forest.columns >= 0], minlength=len(sources))
    ranks = np.minimum(*[(-merit).argsort().argsort() for merit in (correlations, splits)])
    in_order = dict.fromkeys(sources[np.argsort(ranks, kind="stable")].tolist())
    return np.array(list(in_order)[:most])


def _rises(
    problem: Problem, fitted: FittedMethod, test: Array, donors: Array, columns: Array
) -> Array:
    """Return how each test row's error rises with each column from its donor: (rows, columns)."""
    labels = problem.labels
    own, others = (problem.prepared(fitted.scaling, labels.rows[each]) for each in (test, donors))
    preparation = fitted.scaling.preparation
    versions = [own, *(_swapped(own, others, column, preparation) for column in columns)]
    truth = labels.values[np.tile(test, len(versions))]
    misses = squared_misses(truth, fitted.function(_stacked(versions))).reshape(len(versions), -1)
    return (misses[1:] - misses[0]).T


def _swapped(own: Any, others: Any, column: int, preparation: Preparation) -> Any:
    features = UsualFeatures()
    mixed = np.where(preparation.sources == column, features(others), features(own))
    if not isinstance(own, WithWords):
        return mixed
    assert preparation.words
    assert own.words is not None
    is_swapped = preparation.words.sources() == column
    words = own.words.multiply(~is_swapped) + others.words.multiply(is_swapped)
    texts = others.texts if preparation.words.is_embedded(column) else own.texts
    layers = own.layers
    if layers is not None:
        layers = np.where(preparation.words.sources_of_layers() == column, others.layers, layers)
    return WithWords(mixed, sp.csr_array(words), texts, layers)


def _stacked(versions: list[Any]) -> Any:
    if not isinstance(versions[0], WithWords):
        return np.concatenate(versions)
    words = sp.csr_array(sp.vstack([each.words for each in versions], format="csr"))
    features = np.concatenate([each.features for each in versions])
    texts = _stacked_if_any([each.texts for each in versions])
    layers = _stacked_if_any([each.layers for each in versions])
    return WithWords(features, words, texts, layers)


def _stacked_if_any(parts: list[Any]) -> Array | None:
    return None if parts[0] is None else np.concatenate(parts)
