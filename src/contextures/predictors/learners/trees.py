"""Learners made of trees, which find thresholds and ignore columns that do not matter."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import sklearn
from sklearn.tree import ExtraTreeRegressor

from contextures.core.maps import RowMap, affine
from contextures.learning.boosting import boost, has_exact_cuts, on_columns
from contextures.learning.forest import Forest
from contextures.learning.growing import Boosting
from contextures.learning.large_forest import large_random_forest
from contextures.learning.small_boosting import MOST_ROWS
from contextures.learning.small_forest import random_forest
from contextures.predictors.defaults import FOLDS
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learners.base import Head, RefittedLearner, Trial
from contextures.runtime.deadline import stop_if_late
from contextures.runtime.resources import parallel
from contextures.runtime.types import Array
from contextures.targets import Loss

# There are fewer learners of trees than of kernels, so each may take a larger share of the blend.
_PULL = 0.5

_EXTRA_TREES = 150
_ROUGH_EXTRA_TREES = 40  # enough to judge the learner
# Larger trees differ less, so beyond these labels their number falls by the root, down to this.
_MOST_LABELS_FOR_ALL_TREES = 10_000
_LEAST_EXTRA_TREES = 70
# A split tries most columns of a narrow table, and a few roots' worth of a wide one.
_SHARE_OF_COLUMNS_TRIED = 0.7
_COLUMNS_TRIED_PER_ROOT = 6
# These bound the size of the model.
_MOST_LEAVES_IN_A_TREE = 25_000
_MOST_LEAF_VALUES = 15_000_000
_LEAST_LABELS_FOR_THREADS = 2000  # a smaller tree grows faster than a thread takes it up

_SHALLOW = Boosting(eta=0.08, max_depth=4, subsample=0.7, min_child_weight=1.0)
_DEEP = Boosting(eta=0.1, max_depth=6, subsample=0.8, min_child_weight=3.0, colsample_bylevel=0.5)
_DEEP_FOR_CLASSES = _DEEP._replace(eta=0.2, min_child_weight=0.2, loss=Loss.LOGISTIC)
_ROUNDS = 100
_ROUNDS_FOR_CLASSES = 60
# More labels bear more rounds: by the root of their number beyond this, up to this factor.
_LABELS_FOR_USUAL_ROUNDS = 1000
_MOST_GROWTH = 6.0
# Boosting grows a tree for each output, so it is left out where outputs or columns are many.
_MOST_OUTPUTS_DEEP = 10
_MOST_OUTPUTS_SHALLOW = 3
_MOST_OUTPUTS_TIMES_COLUMNS = 2000
# Few labels cannot find the right splits among more columns than these, and each costs time.
_MOST_BOOSTED_COLUMNS = 300


class ExtraTreesLearner(RefittedLearner):
    name = "extra trees"
    is_costly = True
    is_slow = True
    has_trees = True
    pull = _PULL

    def suits(self, rows: LabelledRows) -> bool:
        # They tune nothing and never extrapolate, so a handful of numbers is safe with them.
        has_handful = rows.has_very_few_numbers() and len(np.unique(rows.groups)) >= FOLDS
        return has_handful or super().suits(rows)

    def has_rough_fit(self, rows: LabelledRows) -> bool:
        return True

    def fit(self, rows: LabelledRows, rough: bool = False) -> Head:
        Y, unit = _standard_targets(rows)
        return Head(affine(self.forest(rows, rough), unit * np.eye(Y.shape[1]), rows.mean))

    def rough_trial_on(self, train: LabelledRows, test: LabelledRows) -> Trial:
        """They gain much from each label, and little from each further tree."""
        head = self.fit(train, rough=True)
        return Trial(self, head.on(test), self.fit, head=head)

    def forest(self, rows: LabelledRows, rough: bool) -> Forest:
        """Grow the trees, for the centred targets in their standard unit."""
        Y, _ = _standard_targets(rows)
        n_rows, width = rows.X.shape
        tried = min(_SHARE_OF_COLUMNS_TRIED * width, _COLUMNS_TRIED_PER_ROOT * np.sqrt(width))
        n_tried = max(1, int(tried))
        smallest_leaf = _smallest_leaf(n_rows, Y.shape[1])
        count = _ROUGH_EXTRA_TREES if rough else _n_extra_trees(n_rows)
        rng = rows.rng("trees")
        if isinstance(rows.X, sp.csr_array):
            return _sparse_forest(rows.X, Y, count, n_tried, smallest_leaf, rng)
        if n_rows <= MOST_ROWS and smallest_leaf == 1:
            return random_forest(rows.X, Y, count, n_tried, rng)
        return large_random_forest(rows.X, Y, count, n_tried, smallest_leaf, rng)


def _n_extra_trees(n_labels: int) -> int:
    share = min(1.0, _MOST_LABELS_FOR_ALL_TREES / n_labels) ** 0.5
    return max(_LEAST_EXTRA_TREES, round(share * _EXTRA_TREES))


def _smallest_leaf(n_labels: int, n_outputs: int) -> int:
    n_values = n_labels * n_outputs * _n_extra_trees(n_labels)
    return 1 + max(n_labels // _MOST_LEAVES_IN_A_TREE, n_values // _MOST_LEAF_VALUES)


def _sparse_forest(
    X: sp.csr_array,
    Y: Array,
    n_trees: int,
    n_tried: int,
    smallest_leaf: int,
    rng: np.random.Generator,
) -> Forest:
    columns = sp.csc_array(X.astype(np.float32))  # what each tree would otherwise convert to
    columns.indices = columns.indices.astype(np.int32)
    columns.indptr = columns.indptr.astype(np.int32)

    def grow(seed: int) -> Any:
        stop_if_late()
        tree = ExtraTreeRegressor(
            max_features=n_tried, min_samples_leaf=smallest_leaf, random_state=seed
        )
        with sklearn.config_context(skip_parameter_validation=True):
            return tree.fit(columns, Y, check_input=False).tree_

    seeds = rng.integers(2**31, size=n_trees).tolist()
    if len(Y) > _LEAST_LABELS_FOR_THREADS:
        return Forest.of(parallel(grow, seeds))
    return Forest.of([grow(seed) for seed in seeds])


class BoostedLearner(RefittedLearner):
    """Deep trees, under the logistic loss for classes; or shallow ones under the square loss."""

    context = "trees"
    has_trees = True
    pull = _PULL

    def __init__(self, deep: bool) -> None:
        self.deep = deep
        self.name = "deep boosted trees" if deep else "shallow boosted trees"

    def suits(self, rows: LabelledRows) -> bool:
        outputs = rows.targets.shape[1]
        if outputs > (_MOST_OUTPUTS_DEEP if self.deep else _MOST_OUTPUTS_SHALLOW):
            return False
        if outputs > 1 and outputs * rows.X.shape[1] > _MOST_OUTPUTS_TIMES_COLUMNS:
            return False
        return super().suits(rows)

    def fit(self, rows: LabelledRows, rough: bool = False) -> Head:
        growth = float(np.clip((len(rows) / _LABELS_FOR_USUAL_ROUNDS) ** 0.5, 1.0, _MOST_GROWTH))
        if self.deep and rows.target.loss is Loss.LOGISTIC:
            rounds = round(_ROUNDS_FOR_CLASSES * growth)
            start = float(np.clip(rows.mean.mean(), 0.01, 0.99))
            settings = _DEEP_FOR_CLASSES._replace(base_score=start)
            return Head(_boosted(rows, rows.targets, rounds, settings))
        Y, unit = _standard_targets(rows)
        trees = _boosted(rows, Y, round(_ROUNDS * growth), _DEEP if self.deep else _SHALLOW)
        return Head(affine(trees, unit * np.eye(Y.shape[1]), rows.mean))


def _boosted(rows: LabelledRows, Y: Array, rounds: int, settings: Boosting) -> RowMap:
    rng = rows.rng("boosting")
    if not has_exact_cuts(rows.X):
        return boost(rows.X, Y, rounds, settings, rng)
    columns = _likeliest_columns(np.asarray(rows.X), rows.centred)
    return on_columns(boost(rows.X[:, columns], Y, rounds, settings, rng), columns)


def _likeliest_columns(X: Array, centred: Array) -> Array:
    """Return all columns, or of very many those whose level or spread follows the targets most."""
    if X.shape[1] <= _MOST_BOOSTED_COLUMNS:
        return np.arange(X.shape[1])

    def merits(values: Array) -> Array:
        return ((centred.T @ values) ** 2).sum(axis=0) / np.maximum(values.var(axis=0), 1e-12)

    best = np.maximum(merits(X), merits(np.abs(X - X.mean(axis=0))))
    return np.sort(np.argsort(-best, kind="stable")[:_MOST_BOOSTED_COLUMNS])


def _standard_targets(rows: LabelledRows) -> tuple[Array, float]:
    """Return centred targets of a size that float32 holds well, and their unit."""
    unit = rows.target.unit(rows.centred)
    return rows.centred / unit, unit
