"""What a user would do without this package: a tuned linear model, and tuned boosted trees.

Each is tuned on the training rows, and its probabilities are calibrated there as the model's are.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from contextures.core.kernels import mean_squared_spread
from contextures.core.linalg import whitener
from contextures.core.maps import RowMap, affine
from contextures.learning.boosting import Boosted, boost
from contextures.learning.small_boosting import MOST_ROWS, Boosting, boost_small, first_rounds
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learners.kernels import LinearLearner
from contextures.predictors.links import Link, Linked, Tempered, best_power, widened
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
_COLUMNS_PER_ROOT = 10  # a level sees this many columns for each root of their number

#: Takes training and test rows, and returns the test's predictions at each of several settings.
Path = Callable[[LabelledRows, LabelledRows], list[Array]]


@dataclass(frozen=True)
class _Choice:
    """The position of the best setting, its cross-validated error, and its calibration."""

    position: int
    error: float
    power: float


def guess(train: LabelledRows, test: LabelledRows) -> Array:
    """Predict the class shares, or the mean."""
    return _constant(train)(test.X)


def linear(versions: Sequence[tuple[LabelledRows, LabelledRows]]) -> Array:
    """Predict with `fit_linear`, given several (train, test) versions of the rows."""
    best, function = fit_linear([train for train, _ in versions])
    return function(versions[best][1].X)


def boosted(train: LabelledRows, test: LabelledRows) -> Array:
    return fit_trees(train)(test.X)


def fit_linear(versions: Sequence[LabelledRows]) -> tuple[int, RowMap]:
    """Fit logistic or ridge regression. Return which version of the rows is best, and its model."""
    fits = [(_logistic if rows.classify else _ridge)(rows) for rows in versions]
    best = int(np.argmin([error for error, _ in fits]))
    return best, fits[best][1]


def fit_trees(train: LabelledRows) -> RowMap:
    """Fit XGBoost, with its depth and its number of rounds chosen by cross-validation."""
    if _has_one_class(train):
        return _constant(train)
    few_outputs = train.targets.shape[1] <= _MOST_OUTPUTS_FOR_ALL_ROUNDS
    rounds = _ROUNDS if few_outputs else _ROUNDS_FOR_MANY_CLASSES

    def path(fitted: LabelledRows, held: LabelledRows) -> list[Array]:
        return [each for depth in _DEPTHS for each in _boosted_path(depth, rounds, fitted, held)]

    choice = _choose(path, train)
    depth_at, rounds_at = divmod(choice.position, len(rounds))
    growth = max(1.0, len(train) / _TUNING_LABELS) ** 0.5  # more labels bear more rounds
    trees = _boosted(_DEPTHS[depth_at], round(growth * rounds[rounds_at]), train)
    if train.classify:
        return Tempered(trees, *_classes(train), choice.power)
    return affine(trees, np.array([[_unit(train)]]), train.mean)


def _constant(train: LabelledRows) -> RowMap:
    level = train.labels.targets.mean(axis=0)
    return affine(None, np.zeros((train.X.shape[1], len(level))), level)


def _has_one_class(rows: LabelledRows) -> bool:
    return rows.classify and np.ptp(rows.labels.values) == 0


def _classes(rows: LabelledRows) -> tuple[Array, int]:
    """Return the classes that the rows hold, and the number of all."""
    return np.unique(rows.labels.values), rows.labels.targets.shape[1]


def _unit(rows: LabelledRows) -> float:
    return float(rows.centred.std()) or 1.0


def _choose(path: Path, train: LabelledRows) -> _Choice:
    """Cross-validate each of the path's settings."""
    tuning = train.at_most(_TUNING_LABELS)
    folds = [fold for fold in tuning.folds("baseline", _TUNING_FOLDS) if len(fold[0])]
    if not folds:
        return _Choice(0, 0.0, 1.0)
    held_out = np.concatenate(
        [path(tuning[fitted], tuning[held]) for fitted, held in folds], axis=1
    )
    targets = tuning.labels.targets[np.concatenate([held for _, held in folds])]
    errors = ((held_out - targets) ** 2).sum(axis=(1, 2))
    best = int(errors.argmin())
    power = best_power(held_out[best], targets) if train.classify else 1.0
    return _Choice(best, float(errors[best]), power)


def _ridge(train: LabelledRows) -> tuple[float, RowMap]:
    """Return the error in tuning, and the model."""
    tuning = train.at_most(_TUNING_LABELS)
    trial = LinearLearner().trial(tuning)
    return trial.error(tuning), trial.fit(train).function


def _logistic(train: LabelledRows) -> tuple[float, RowMap]:
    """Return the error in tuning, and the model."""
    if _has_one_class(train):
        return 0.0, _constant(train)
    choice = _choose(_logistic_path, train)
    axes = _Axes.of(train.X)
    model = LogisticRegression(C=_LOGISTIC_STRENGTHS[choice.position], max_iter=500)
    model.fit(axes.coordinates(train.X), train.labels.values)
    weights, levels = model.coef_.T, model.intercept_
    if len(levels) == 1:  # with two classes, the first has the score 0
        weights, levels = np.pad(weights, [(0, 0), (1, 0)]), np.pad(levels, (1, 0))
    probabilities = Linked(axes.linear_map(weights, levels), Link(sharpness=1.0))
    return choice.error, Tempered(probabilities, *_classes(train), choice.power)


def _logistic_path(train: LabelledRows, test: LabelledRows) -> list[Array]:
    if _has_one_class(train):
        return [guess(train, test)] * len(_LOGISTIC_STRENGTHS)
    axes = _Axes.of(train.X)
    X, X_test = axes.coordinates(train.X), axes.coordinates(test.X)
    model = LogisticRegression(warm_start=True, max_iter=500)
    path = []
    for strength in _LOGISTIC_STRENGTHS:
        model.set_params(C=strength).fit(X, train.labels.values)
        path.append(widened(model.predict_proba(X_test), *_classes(train)))
    return path


@dataclass(frozen=True)
class _Axes:
    """Brings rows to unit spread, and wide ones into the span of the training rows.

    The solution lies in that span, so nothing is lost. Its axes mix the `spanning` rows.
    """

    unit: float
    centre: Array | None
    spanning: Matrix | None = None
    mixing: Array | None = None

    @classmethod
    def of(cls, X: Matrix) -> "_Axes":
        centre = X.mean(axis=0, dtype=np.float64) if isinstance(X, np.ndarray) else None
        plain = cls(float(np.sqrt(mean_squared_spread(X))), centre)
        if X.shape[0] > min(X.shape[1], _MOST_ROWS_FOR_A_SPAN):
            return plain
        scaled = plain.coordinates(X)
        mixing = whitener(inner_products(scaled, scaled).astype(np.float64))
        return cls(plain.unit, centre, scaled, mixing) if mixing.shape[1] else plain

    def coordinates(self, X: Matrix) -> Matrix:
        scaled: Any = (X if self.centre is None else X - self.centre) / self.unit
        if self.spanning is None:
            return scaled
        return inner_products(scaled, self.spanning) @ self.mixing

    def linear_map(self, weights: Array, levels: Array) -> RowMap:
        """Return the map of the original rows that has these `weights` on the coordinates."""
        if self.spanning is not None:
            weights = self.spanning.T @ (self.mixing @ weights)
        weights = weights / self.unit
        return affine(None, weights, levels - (0 if self.centre is None else self.centre @ weights))


def _boosted_path(
    depth: int, rounds: Sequence[int], train: LabelledRows, test: LabelledRows
) -> list[Array]:
    if _has_one_class(train):
        return [guess(train, test)] * len(rounds)
    if train.targets.shape[1] == 1 and len(train) <= MOST_ROWS and isinstance(train.X, np.ndarray):
        trees = _small_boosted(depth, rounds[-1], train, train.X)
        outputs = [first_rounds(trees, count)(test.X) for count in rounds]
    else:
        outputs = list(map(partial(_boosted(depth, rounds[-1], train), test.X), rounds))
    if train.classify:
        return [widened(each, *_classes(train)) for each in outputs]
    return [train.mean + _unit(train) * each for each in outputs]


def _settings(depth: int, train: LabelledRows) -> Boosting:
    share_of_columns = min(1.0, _COLUMNS_PER_ROOT / float(np.sqrt(train.X.shape[1])))
    least_weight = 0.5 if train.classify else 1.0
    return Boosting(
        eta=0.1,
        max_depth=depth,
        subsample=0.8,
        min_child_weight=least_weight,
        colsample_bylevel=share_of_columns,
    )


def _small_boosted(depth: int, rounds: int, train: LabelledRows, X: Array) -> RowMap:
    """The same trees as XGBoost's, in a fraction of its time. They serve only for tuning."""
    settings = _settings(depth, train)
    Y = train.centred / _unit(train)
    if train.classify:
        settings = settings._replace(is_logistic=True, base_score=float(train.mean[0]))
        Y = train.targets
    return boost_small(X, Y, rounds, settings, train.rng("baseline trees"))


def _boosted(depth: int, rounds: int, train: LabelledRows) -> Boosted:
    """Fit the probabilities of the classes that are present, or the standardised number."""
    settings: dict[str, Any] = _settings(depth, train)._asdict()
    del settings["base_score"], settings["is_logistic"]  # XGBoost finds its own start
    Y: Array = train.centred / _unit(train)
    if train.classify:
        present, Y = np.unique(train.labels.values, return_inverse=True)
        settings.update(objective="binary:logistic")
        if len(present) > 2:
            settings.update(objective="multi:softprob", num_class=len(present), eta=0.25)
    return Boosted.of(boost(train.X, Y, rounds, train.seed, **settings))
