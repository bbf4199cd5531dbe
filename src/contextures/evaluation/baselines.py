"""What a user would do without this package: a tuned linear model, and tuned boosted trees.

Each is tuned and fitted on the training rows, and returns its predictions for the test rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression

from contextures.core.kernels import mean_squared_spread
from contextures.core.linalg import whitener
from contextures.core.texts import Words
from contextures.learning.boosting import Boosted, boost
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learners.kernels import LinearLearner
from contextures.predictors.links import both_classes
from contextures.predictors.prepare import Problem
from contextures.prepare.preparation import Preparation
from contextures.runtime.types import Array, Matrix, inner_products

# Settings are tuned in few folds of a bounded number of labels, to keep the test affordable.
_TUNING_LABELS = 3000
_TUNING_FOLDS = 3
_LOGISTIC_STRENGTHS = np.logspace(-1.5, 3, 7)  # scikit-learn's C, on rows of unit spread
_MOST_ROWS_FOR_A_SPAN = 1500  # beyond these, finding it costs more than it saves
_DEPTHS = (2, 6)
_ROUNDS = (5, 10, 20, 40, 80, 160)
# Each round grows a tree for each class, so many classes get fewer and larger steps.
_ROUNDS_FOR_MANY_CLASSES = (5, 10, 20, 40)
_MOST_OUTPUTS_FOR_ALL_ROUNDS = 3
_COLUMNS_PER_ROOT = 10  # a tree sees this many columns for each root of their number

#: Takes training and test rows, and returns the test's predictions at each of several settings.
Path = Callable[[LabelledRows, LabelledRows], list[Array]]


def guess(train: LabelledRows, test: LabelledRows) -> Array:
    """Predict the class shares, or the mean."""
    return np.tile(train.labels.targets.mean(axis=0), (len(test), 1))


def linear(versions: Sequence[tuple[LabelledRows, LabelledRows]]) -> Array:
    """Logistic or ridge regression, on the best of several (train, test) versions of the rows."""
    fits = [(_logistic if train.classify else _ridge)(train, test) for train, test in versions]
    _, predictions = min(fits, key=lambda fit: fit[0])
    return predictions


def linear_versions(problem: Problem) -> list[LabelledRows]:
    """Return the labelled rows in each form that the linear baseline may choose."""
    first = problem.scalings[0]
    preparation = first.preparation
    if not preparation.has_words():
        return [scaling.labelled for scaling in problem.scalings]
    words = Words()(preparation.for_model(problem.data.rows[problem.labels.rows]))
    of_words = replace(first.labelled, X=words.astype(np.float64))
    if preparation.has_only_counted_words():
        return [of_words]
    if preparation.sole_embedder():
        return [of_words, first.labelled]
    features = first.labelled.X / np.sqrt(mean_squared_spread(first.labelled.X))
    both = sp.csr_array(sp.hstack([sp.csr_array(features), words], format="csr"))
    return [of_words, first.labelled, replace(first.labelled, X=both)]


def linear_features(preparation: Preparation) -> str | None:
    """Say in words what `linear_versions` holds, if that is not simply the columns."""
    if not preparation.has_words():
        return None
    if preparation.has_only_counted_words():
        return "TF-IDF"
    return "TF-IDF or the vectors" if preparation.sole_embedder() else "TF-IDF and the columns"


def boosted(train: LabelledRows, test: LabelledRows) -> Array:
    """XGBoost, with its depth and its number of rounds chosen by cross-validation."""
    few_outputs = train.targets.shape[1] <= _MOST_OUTPUTS_FOR_ALL_ROUNDS
    rounds = _ROUNDS if few_outputs else _ROUNDS_FOR_MANY_CLASSES
    errors = np.array(
        [_path_errors(partial(_boosted_path, depth, rounds), train) for depth in _DEPTHS]
    )
    best_depth, best_rounds = np.unravel_index(errors.argmin(), errors.shape)
    growth = max(1.0, len(train) / _TUNING_LABELS) ** 0.5  # more labels bear more rounds
    return _boosted_path(_DEPTHS[best_depth], [round(growth * rounds[best_rounds])], train, test)[0]


def _ridge(train: LabelledRows, test: LabelledRows) -> tuple[float, Array]:
    """Return the error in tuning, and the predictions."""
    tuning = train.at_most(_TUNING_LABELS)
    trial = LinearLearner().trial(tuning)
    return _squared_error(trial.held_out, tuning), trial.fit(train).on(test)


def _logistic(train: LabelledRows, test: LabelledRows) -> tuple[float, Array]:
    """Return the error in tuning, and the predictions."""
    errors = _path_errors(partial(_logistic_path, _LOGISTIC_STRENGTHS), train)
    best = _LOGISTIC_STRENGTHS[[errors.argmin()]]
    return float(errors.min()), _logistic_path(best, train, test)[0]


def _path_errors(path: Path, train: LabelledRows) -> Array:
    """Return the cross-validated squared error at each of the path's settings."""
    tuning = train.at_most(_TUNING_LABELS)
    errors = []
    for fitted, held_out in tuning.folds("baseline", _TUNING_FOLDS):
        if len(fitted):
            held = tuning[held_out]
            errors.append([_squared_error(each, held) for each in path(tuning[fitted], held)])
    return np.sum(errors, axis=0) if errors else np.zeros(1)


def _squared_error(predictions: Array, rows: LabelledRows) -> float:
    return float(((predictions - rows.labels.targets) ** 2).sum())


def _logistic_path(strengths: Array, train: LabelledRows, test: LabelledRows) -> list[Array]:
    if len(np.unique(train.labels.values)) < 2:
        return [guess(train, test)] * len(strengths)
    X, X_test = _for_logistic(train.X, test.X)
    model = LogisticRegression(warm_start=True, max_iter=500)
    path = []
    for strength in strengths:
        model.set_params(C=strength).fit(X, train.labels.values)
        path.append(_with_absent_classes(model.predict_proba(X_test), model.classes_, train))
    return path


def _for_logistic(X: Matrix, X_test: Matrix) -> tuple[Matrix, Matrix]:
    """Bring the rows to unit spread, and wide dense ones into the span of the training rows."""
    unit = np.sqrt(mean_squared_spread(X))
    if not (isinstance(X, np.ndarray) and isinstance(X_test, np.ndarray)):
        return _in_span(X / unit, X_test / unit)
    centre = X.mean(axis=0)
    scaled = (X - centre) / unit
    scaled_test = (X_test - centre) / unit
    if X.shape[1] <= len(X):
        return scaled, scaled_test
    basis = np.linalg.qr(scaled.T)[0]  # the solution lies in this span, so nothing is lost
    return scaled @ basis, scaled_test @ basis


def _in_span(X: Matrix, X_test: Matrix) -> tuple[Matrix, Matrix]:
    """Give wide sparse rows by their coordinates in the training rows' span, if those are few."""
    if X.shape[0] > min(X.shape[1], _MOST_ROWS_FOR_A_SPAN):
        return X, X_test
    gram = inner_products(X, X).astype(np.float64)
    coordinates = whitener(gram)
    if not coordinates.shape[1]:
        return X, X_test
    return gram @ coordinates, inner_products(X_test, X) @ coordinates


def _boosted_path(
    depth: int, rounds: Sequence[int], train: LabelledRows, test: LabelledRows
) -> list[Array]:
    share_of_columns = min(1.0, _COLUMNS_PER_ROOT / np.sqrt(train.X.shape[1]))
    settings: dict[str, Any] = {
        "max_depth": depth,
        "subsample": 0.8,
        "eta": 0.1,
        "colsample_bytree": share_of_columns,
    }

    def scores(Y: Array) -> list[Array]:
        model = Boosted.of(boost(train.X, Y, rounds[-1], train.seed, **settings))
        return [model(test.X, count) for count in rounds]

    if not train.classify:
        unit = float(train.centred.std()) or 1.0
        return [train.mean + unit * each for each in scores(train.centred / unit)]
    present, codes = np.unique(train.labels.values, return_inverse=True)
    if len(present) < 2:
        return [guess(train, test)] * len(rounds)
    settings.update(objective="binary:logistic", min_child_weight=0.5)
    if len(present) > 2:
        settings.update(objective="multi:softprob", num_class=len(present), eta=0.25)
    return [_with_absent_classes(both_classes(each), present, train) for each in scores(codes)]


def _with_absent_classes(probabilities: Array, present: Array, rows: LabelledRows) -> Array:
    """Give the classes that training lacked a column of zeros."""
    full = np.zeros((len(probabilities), rows.labels.targets.shape[1]))
    full[:, present] = probabilities
    return full
