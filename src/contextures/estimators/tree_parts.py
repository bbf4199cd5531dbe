"""Parts made of trees, which find thresholds and ignore columns that do not matter."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
import sklearn
from sklearn.tree import ExtraTreeRegressor

from contextures.core.maps import RowMap, affine
from contextures.estimators.task import Head, RefittedPart, Task
from contextures.learning.boosting import Boosted, boost
from contextures.runtime.compiled import compiled
from contextures.runtime.registry import saved_as
from contextures.runtime.resources import parallel, row_blocks
from contextures.runtime.types import Array, Matrix, dense


@compiled
def _mean_of_leaves(
    X: Array, roots: Array, columns: Array, thresholds: Array, children: Array, leaves: Array
) -> Array:
    out = np.zeros((len(X), leaves.shape[1]))
    for root in roots:
        for i in range(len(X)):
            node = root
            while columns[node] >= 0:
                node = children[node, 1 if X[i, columns[node]] > thresholds[node] else 0]
            for j in range(leaves.shape[1]):
                out[i, j] += leaves[children[node, 0], j] / len(roots)
    return out


@saved_as("Forest")
@dataclass(frozen=True, eq=False)
class Forest(RowMap):
    """Trees in flat arrays. A leaf has a negative column, and a row of `leaves` as first child."""

    roots: Array
    columns: Array
    thresholds: Array
    children: Array
    leaves: Array

    def __post_init__(self) -> None:
        """The compiled walk does not check its indices, so a loaded forest is checked here."""
        n, inner = len(self.columns), self.columns >= 0
        forward = (self.children > np.arange(n)[:, None]) & (self.children < n)
        leaf = self.children[~inner, 0]
        if not (
            self.children.shape == (len(self.thresholds), 2) == (n, 2)
            and forward[inner].all()
            and 0 <= leaf.min() <= leaf.max() < len(self.leaves)
            and 0 <= self.roots.min() <= self.roots.max() < n
        ):
            raise ValueError("a forest is inconsistent")

    @classmethod
    def of(cls, trees: list[Any]) -> "Forest":
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        columns = np.concatenate([tree.feature for tree in trees]).astype(np.int32)
        pairs = [np.column_stack([tree.children_left, tree.children_right]) for tree in trees]
        children = np.concatenate([p + root for p, root in zip(pairs, roots, strict=True)])
        children[columns < 0, 0] = np.arange((columns < 0).sum())
        leaves = np.concatenate([tree.value[tree.feature < 0, :, 0] for tree in trees], dtype="f4")
        thresholds = np.concatenate([tree.threshold for tree in trees])
        return cls(roots, columns, thresholds, children.astype(np.int32), leaves)

    def __call__(self, X: Matrix) -> Array:
        if self.columns.max() >= X.shape[1]:
            raise ValueError("a forest is inconsistent")
        arrays = self.roots, self.columns, self.thresholds, self.children, self.leaves

        def block(at: slice) -> Array:
            return _mean_of_leaves(np.array(dense(X[at]), np.float32, order="C"), *arrays)

        return np.concatenate(parallel(block, row_blocks(*X.shape)))


def _standard(task: Task) -> tuple[Array, float]:
    """Targets that float32 holds well, and their unit."""
    unit = 1.0 if task.classify else float(task.centred.std()) or 1.0
    return task.centred / unit, unit


class ExtraTreesPart(RefittedPart):
    name, pull = "extra trees", 0.5

    def fit(self, task: Task, rough: bool = False) -> Head:
        (Y, unit), (n, width) = _standard(task), task.X.shape
        X = task.X.astype(np.float32)
        if sp.issparse(X):
            X = sp.csc_array(X)
            X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
        tried = max(1, int(min(0.7 * width, 6 * np.sqrt(width))))
        smallest = 1 + n * max(4, Y.shape[1]) // 100_000  # bounds the size of the model

        def grow(seed: int) -> Any:
            tree = ExtraTreeRegressor(
                max_features=tried, min_samples_leaf=smallest, random_state=seed
            )
            with sklearn.config_context(skip_parameter_validation=True):
                return tree.fit(X, Y, check_input=False).tree_

        seeds = task.rng("trees").integers(2**31, size=40 if rough else 150).tolist()
        trees = parallel(grow, seeds) if n > 2000 else [grow(seed) for seed in seeds]
        return Head(affine(Forest.of(trees), unit * np.eye(Y.shape[1]), task.mean))


class BoostedPart(RefittedPart):
    """Deep trees under the logistic loss for classes, or shallow ones under the square loss."""

    context, pull = "trees", 0.5

    def __init__(self, deep: bool) -> None:
        self.deep = deep
        self.name = "deep boosted trees" if deep else "shallow boosted trees"

    def suits(self, task: Task) -> bool:
        outputs = task.targets.shape[1]
        affordable = outputs * task.X.shape[1] <= 2000 or outputs == 1
        return super().suits(task) and affordable and outputs <= (10 if self.deep else 3)

    def fit(self, task: Task, rough: bool = False) -> Head:
        growth = min(6.0, max(1.0, (len(task) / 1000) ** 0.5))
        settings: dict[str, Any] = {"eta": 0.08, "max_depth": 4, "subsample": 0.7}
        if self.deep:
            settings = {"eta": 0.1, "max_depth": 6, "subsample": 0.8, "colsample_bylevel": 0.5}
        if self.deep and task.classify:
            settings.update(objective="binary:logistic", eta=0.2, min_child_weight=0.2)
            settings["base_score"] = float(np.clip(task.mean.mean(), 0.01, 0.99))
            booster = boost(task.X, task.targets, round(60 * growth), task.seed, **settings)
            return Head(Boosted.of(booster))
        Y, unit = _standard(task)
        settings.update(base_score=0.0, min_child_weight=3 if self.deep else 1)
        booster = boost(task.X, Y, round(100 * growth), task.seed, **settings)
        return Head(affine(Boosted.of(booster), unit * np.eye(Y.shape[1]), task.mean))
