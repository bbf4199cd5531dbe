"""What a user would do without this package: a tuned linear model, and tuned boosted trees.

Each is tuned on the training rows, and its probabilities are calibrated there as the model's are.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import logit, softmax

from contextures.core.kernels import mean_squared_spread
from contextures.core.linalg import whitener
from contextures.core.maps import RowMap, affine
from contextures.learning.boosting import boosted_stages
from contextures.learning.growing import Boosting
from contextures.learning.logistic import logistic_path
from contextures.learning.probabilities import Logistic
from contextures.learning.shared_boosting import shared_tag_trees, shared_trees, summed
from contextures.learning.tag_logistic import tag_logistic_path
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learners.kernels import LinearLearner
from contextures.predictors.links import Linked, Tempered
from contextures.predictors.tuning import TUNING_LABELS, BestSetting, choose
from contextures.runtime.resources import parallel
from contextures.runtime.types import Array, Matrix, inner_products
from contextures.targets import Loss
from contextures.targets.links import Link, widened
from contextures.targets.tag_link import TagLink, smoothed_shares

_LOGISTIC_STRENGTHS = np.logspace(-1.5, 3, 7)  # scikit-learn's C, on rows of unit spread
_MOST_ROWS_FOR_A_SPAN = 1500  # beyond these, finding it costs more than it saves
_DEPTHS = (2, 6)
_ROUNDS = (5, 10, 20, 40, 80, 160)
# Each round grows a tree for each class, so many classes get fewer and larger steps.
_ROUNDS_FOR_MANY_CLASSES = (5, 10, 20, 40)
_SOFTMAX_STEP = 0.25
_MOST_OUTPUTS_FOR_ALL_ROUNDS = 3
_MOST_CLASSES_WITH_OWN_TREES = 30  # more share each tree, which is then no less accurate
# Beyond both of these, a tree for each tag would cost more than the rest of the test.
_MOST_TAGS_WITH_OWN_TREES = 10
_MOST_TAGS_TIMES_COLUMNS = 2000
_COLUMNS_PER_ROOT = 10  # a level sees this many columns for each root of their number

#: Fits a model to some labels, with settings that were chosen before.
Tuned = Callable[[LabelledRows], RowMap]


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
    target = versions[0].target
    fit = _tag_logistic if target.takes_several else _LINEAR[target.loss]
    fits = [fit(rows) for rows in versions]
    best = int(np.argmin([error for error, _ in fits]))
    return best, fits[best][1]


def fit_trees(train: LabelledRows) -> RowMap:
    """Fit boosted trees, with their depth and their number of rounds chosen by cross-validation."""
    return tune_trees(train)(train)


def tune_trees(train: LabelledRows) -> Tuned:
    tune = _tag_trees if train.target.takes_several else _TREES[train.target.loss]
    return tune(train)


def _constant(train: LabelledRows) -> RowMap:
    level = train.labels.targets.mean(axis=0)
    return affine(None, np.zeros((train.X.shape[1], len(level))), level)


def _has_one_class(rows: LabelledRows) -> bool:
    return np.ptp(rows.labels.values) == 0


def _classes(rows: LabelledRows) -> tuple[Array, int]:
    """Return the classes that the rows hold, and the number of all."""
    return np.unique(rows.labels.values), rows.labels.targets.shape[1]


def _ridge(train: LabelledRows) -> tuple[float, RowMap]:
    """Return the error in tuning, and the model."""
    tuning = train.at_most(TUNING_LABELS)
    trial = LinearLearner().trial(tuning)
    return trial.error(tuning), trial.fit(train).function


def _logistic(train: LabelledRows) -> tuple[float, RowMap]:
    """Return the error in tuning, and the model."""
    if _has_one_class(train):
        return 0.0, _constant(train)
    choice = choose(_logistic_path, train)
    axes = _Axes.of(train.X)
    strength = _LOGISTIC_STRENGTHS[choice.position]
    ((weights, levels),) = logistic_path(axes.coordinates(train.X), train.labels.values, [strength])
    probabilities = Linked(axes.linear_map(weights, levels), Link(sharpness=1.0))
    return choice.error, Tempered(probabilities, *_classes(train), choice.power())


def _logistic_path(train: LabelledRows, test: LabelledRows) -> Iterator[Array]:
    if _has_one_class(train):
        return iter([guess(train, test)] * len(_LOGISTIC_STRENGTHS))
    axes = _Axes.of(train.X)
    X, X_test = axes.coordinates(train.X), axes.coordinates(test.X)
    fits = logistic_path(X, train.labels.values, _LOGISTIC_STRENGTHS)
    logits = (X_test @ weights + levels for weights, levels in fits)
    return (widened(softmax(each, axis=1), *_classes(train)) for each in logits)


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


def _best_trees(
    path: Callable[..., Iterator[Array]], rounds: Sequence[int], train: LabelledRows
) -> tuple[int, int, BestSetting]:
    """Return the depth, the number of rounds, and the choice among the `rounds` behind that."""
    choices = parallel(lambda depth: choose(partial(path, depth), train), _DEPTHS)
    depth, choice = min(zip(_DEPTHS, choices, strict=True), key=lambda pair: pair[1].error)
    return depth, rounds[choice.position], choice


def _rounds_for(rows: LabelledRows, tuned_rounds: int) -> list[int]:
    """More labels than those of the tuning bear more rounds."""
    return [round(max(1.0, len(rows) / TUNING_LABELS) ** 0.5 * tuned_rounds)]


def _square_trees(train: LabelledRows) -> Tuned:
    def stages(depth: int, rounds: Sequence[int], rows: LabelledRows) -> Iterator[RowMap]:
        Y = rows.centred / rows.target.unit(rows.centred)
        return boosted_stages(rows.X, Y, rounds, _settings(depth, rows), rows.rng("baseline trees"))

    def path(depth: int, rows: LabelledRows, test: LabelledRows) -> Iterator[Array]:
        unit = rows.target.unit(rows.centred)
        return (rows.mean + unit * model(test.X) for model in stages(depth, _ROUNDS, rows))

    depth, count, _ = _best_trees(path, _ROUNDS, train)

    def fit(rows: LabelledRows) -> RowMap:
        trees = next(stages(depth, _rounds_for(rows, count), rows))
        return affine(trees, np.array([[rows.target.unit(rows.centred)]]), rows.mean)

    return fit


def _logistic_trees(train: LabelledRows) -> Tuned:
    if _has_one_class(train):
        return _constant
    n_outputs = train.targets.shape[1]
    shares_trees = n_outputs > _MOST_CLASSES_WITH_OWN_TREES
    stages = _shared_stages if shares_trees else _own_stages
    has_all_rounds = shares_trees or n_outputs <= _MOST_OUTPUTS_FOR_ALL_ROUNDS
    rounds = _ROUNDS if has_all_rounds else _ROUNDS_FOR_MANY_CLASSES

    def path(depth: int, rows: LabelledRows, test: LabelledRows) -> Iterator[Array]:
        if _has_one_class(rows):
            return iter([guess(rows, test)] * len(rounds))
        return (widened(model(test.X), *_classes(rows)) for model in stages(depth, rounds, rows))

    depth, count, choice = _best_trees(path, rounds, train)
    power = choice.power()

    def fit(rows: LabelledRows) -> RowMap:
        if _has_one_class(rows):
            return _constant(rows)
        return Tempered(next(stages(depth, _rounds_for(rows, count), rows)), *_classes(rows), power)

    return fit


def _settings(depth: int, train: LabelledRows) -> Boosting:
    share_of_columns = min(1.0, _COLUMNS_PER_ROOT / float(np.sqrt(train.X.shape[1])))
    return Boosting(eta=0.1, max_depth=depth, subsample=0.8, colsample_bylevel=share_of_columns)


def _own_stages(depth: int, rounds: Sequence[int], train: LabelledRows) -> Iterator[RowMap]:
    """Yield the present classes' probabilities after each of the `rounds`."""
    settings = _settings(depth, train)._replace(min_child_weight=0.5)
    present, _ = _classes(train)
    Y = train.labels.targets[:, present]
    if len(present) == 2:
        Y = Y[:, 1:]
        settings = settings._replace(loss=Loss.LOGISTIC, base_score=float(Y.mean()))
    else:
        settings = settings._replace(loss=Loss.SOFTMAX, eta=_SOFTMAX_STEP)
    return boosted_stages(train.X, Y, rounds, settings, train.rng("baseline trees"))


def _shared_stages(depth: int, rounds: Sequence[int], train: LabelledRows) -> Iterator[RowMap]:
    codes = np.unique(train.labels.values, return_inverse=True)[1]
    growing = shared_trees(train.X, codes, depth, train.rng("baseline trees"))
    return (Linked(logits, Link(sharpness=1.0)) for logits in _grown(growing, rounds))


def _grown(growing: Iterator[Any], rounds: Sequence[int]) -> Iterator[RowMap]:
    trees: list[Any] = []
    for count in rounds:
        trees += islice(growing, count - len(trees))
        yield summed(trees)


def _tag_logistic(train: LabelledRows) -> tuple[float, RowMap]:
    """Return the error in tuning, and the model. All the tags share one strength."""

    def models(rows: LabelledRows, strengths: Iterable[float]) -> Iterator[RowMap]:
        axes = _Axes.of(rows.X)
        fits = tag_logistic_path(axes.coordinates(rows.X), rows.targets, strengths)
        return (Logistic(axes.linear_map(*fit), 0.0) for fit in fits)

    def path(rows: LabelledRows, test: LabelledRows) -> Iterator[Array]:
        return (model(test.X) for model in models(rows, _LOGISTIC_STRENGTHS))

    choice = choose(path, train)
    (model,) = models(train, [_LOGISTIC_STRENGTHS[choice.position]])
    return choice.error, _calibrated_tags(model, choice)


def _tag_trees(train: LabelledRows) -> Tuned:
    n_tags, width = len(train.mean), train.X.shape[1]
    shares_trees = n_tags > _MOST_TAGS_WITH_OWN_TREES and n_tags * width > _MOST_TAGS_TIMES_COLUMNS
    has_all_rounds = shares_trees or n_tags <= _MOST_OUTPUTS_FOR_ALL_ROUNDS
    rounds = _ROUNDS if has_all_rounds else _ROUNDS_FOR_MANY_CLASSES

    def stages(depth: int, rounds: Sequence[int], rows: LabelledRows) -> Iterator[RowMap]:
        shares, rng = smoothed_shares(rows.targets), rows.rng("baseline trees")
        if shares_trees:
            growing = shared_tag_trees(rows.X, rows.targets, logit(shares), depth, rng)
            return (Logistic(logits, logit(shares)) for logits in _grown(growing, rounds))
        settings = _settings(depth, rows)._replace(
            loss=Loss.LOGISTIC, base_score=float(shares.mean()), min_child_weight=0.5
        )
        if not has_all_rounds:
            settings = settings._replace(eta=_SOFTMAX_STEP)
        return boosted_stages(rows.X, rows.targets, rounds, settings, rng)

    def path(depth: int, rows: LabelledRows, test: LabelledRows) -> Iterator[Array]:
        return (model(test.X) for model in stages(depth, rounds, rows))

    depth, count, choice = _best_trees(path, rounds, train)
    return lambda rows: _calibrated_tags(
        next(stages(depth, _rounds_for(rows, count), rows)), choice
    )


def _calibrated_tags(model: RowMap, choice: BestSetting) -> RowMap:
    if not len(choice.targets):
        return model
    return Linked(model, TagLink.of_probabilities(choice.held_out, choice.targets))


_LINEAR = {Loss.SQUARE: _ridge, Loss.LOGISTIC: _logistic}
_TREES = {Loss.SQUARE: _square_trees, Loss.LOGISTIC: _logistic_trees}
