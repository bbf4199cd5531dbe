"""Boosted trees, as functions of a row. Each output has trees of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import numpy as np
from scipy.special import logit, softmax

from contextures.core.maps import RowMap, affine
from contextures.learning.forest import Forest
from contextures.learning.growing import LEAF, NODE, Boosting, Grower, Output
from contextures.learning.histogram_boosting import HistogramGrower
from contextures.learning.probabilities import Logistic, Softmax
from contextures.learning.small_boosting import MOST_ROWS, ExactGrower
from contextures.runtime.loss import Loss
from contextures.runtime.resources import parallel
from contextures.runtime.types import Array, Matrix


def boost(X: Matrix, Y: Array, rounds: int, settings: Boosting, rng: np.random.Generator) -> RowMap:
    """Fit the targets `Y`, of shape (n, outputs), with `rounds` trees for each output."""
    return next(boosted_stages(X, Y, [rounds], settings, rng))


def boosted_stages(
    X: Matrix, Y: Array, rounds: Sequence[int], settings: Boosting, rng: np.random.Generator
) -> Iterator[RowMap]:
    """Yield the model of `boost` once it has grown to each of the numbers of `rounds`."""
    booster = _Booster(X, Y, settings, rng)
    for done, count in pairwise([0, *rounds]):
        booster.add_rounds(count - done)
        forest = booster.forest(outputs=np.repeat(np.arange(Y.shape[1]), count))
        if settings.loss == Loss.SQUARE:
            yield forest
        elif settings.loss == Loss.LOGISTIC:
            yield Logistic(forest, booster.start)
        else:
            yield Softmax(affine(forest, np.eye(Y.shape[1]), booster.start))


def tree_outputs(
    X: Matrix, Y: Array, rounds: int, settings: Boosting, rng: np.random.Generator
) -> Forest:
    """Boost, and return the function that gives each tree's own step in a column of its own."""
    booster = _Booster(X, Y, settings, rng)
    booster.add_rounds(rounds)
    return booster.forest(outputs=np.arange(rounds * Y.shape[1]))


def has_exact_cuts(X: Matrix) -> bool:
    """Say whether boosting tries every cut of these rows, and not only those between bins."""
    return isinstance(X, np.ndarray) and len(X) <= MOST_ROWS


def on_columns(model: Any, columns: Array) -> RowMap:
    """Let a model that was boosted on some `columns` of the rows take the whole rows."""
    if not isinstance(model, Forest):
        return replace(model, inner=on_columns(model.inner, columns))
    moved = np.where(model.columns == LEAF, LEAF, columns[model.columns])
    return replace(model, columns=moved.astype(np.int32))


class _Booster:
    """The trees so far of each output, and the scores that they give the training rows."""

    def __init__(self, X: Matrix, Y: Array, settings: Boosting, rng: np.random.Generator) -> None:
        # At each call, Numba takes longer to find the type of an enum than to grow a tiny tree.
        self.settings = settings._replace(loss=settings.loss.value)  # type: ignore[arg-type]
        self.is_small = has_exact_cuts(X)
        self.grower: Grower = ExactGrower(np.asarray(X)) if self.is_small else HistogramGrower(X)
        n_outputs = Y.shape[1]
        # Outputs that grow side by side each need a generator, or the threads would race for it.
        self.generators = [rng] * n_outputs if self.is_small else rng.spawn(n_outputs)
        self.start = _start(Y, settings)
        self.targets = np.array(Y.T, np.float64, order="C")
        self.scores = np.ascontiguousarray((np.zeros(Y.shape) + self.start).T)
        self.trees: list[list[Array]] = [[] for _ in range(n_outputs)]

    def add_rounds(self, count: int) -> None:
        if self.settings.loss != Loss.SOFTMAX:
            self._add_trees(count, self.scores)
            return
        for _ in range(count):
            self._add_trees(1, softmax(self.scores, axis=0))

    def _add_trees(self, count: int, probabilities: Array) -> None:
        def add_to(number: int) -> None:
            output = Output(self.targets[number], self.scores[number], probabilities[number])
            rng = self.generators[number]
            self.trees[number] += self.grower.grow(output, count, self.settings, rng)

        if self.is_small:  # such trees grow faster than a thread takes them up
            for number in range(len(self.trees)):
                add_to(number)
        else:
            parallel(add_to, range(len(self.trees)))

    def forest(self, outputs: Array) -> Forest:
        """Join all the trees, of which each adds to one of the `outputs`."""
        trees = list(chain.from_iterable(self.trees))
        nodes = np.concatenate(trees, dtype=NODE)
        children = np.column_stack([nodes["left"], nodes["left"] + 1])
        sizes = np.array([len(tree) for tree in trees])
        columns, thresholds = nodes["column"], nodes["threshold"]
        return Forest.summing(sizes, columns, thresholds, children, nodes["step"], outputs)


def _start(Y: Array, settings: Boosting) -> Any:
    """Return the scores before any tree: one for all outputs, or one for each class."""
    if settings.loss == Loss.SOFTMAX:
        return np.log(Y.mean(axis=0))
    return float(logit(settings.base_score)) if settings.loss == Loss.LOGISTIC else 0.0
