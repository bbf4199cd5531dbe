"""Ranking all the rows of a pile by how likely they are to be relevant.

One support vector machine sees all the `Clues` through a sum of kernels. Where there are
measurements, a forest joins it, since it finds the few columns that matter.
"""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score

from contextures.choosing.clues import Clues
from contextures.data.joining.digests import MatrixContents, mixed
from contextures.data.matrix.preparation import spaced_rows
from contextures.runtime.resources import blocks, parallel, row_blocks
from contextures.runtime.types import Array, Matrix, inner_products, squared_norms

# These constants were chosen on the screening sets of benchmarks/finding.py, among others.

# The weights of the kernels, beside that of the words.
_LINEAR_WEIGHT = 0.15
_GAUSSIAN_WEIGHT = 0.4
_SIDE_COLUMNS_WEIGHT = 0.1  # beside texts or photos, columns are mostly such as a paper's volume
_COST = 0.2
# The relevant rows together weigh this many times the others, so the boundary lies far from them.
_RELEVANT_WEIGHT = 10
_NEWTON_STEPS = 3
_ROUNDING = 1e-3
# Unread rows stand in for irrelevant ones, until there are so many of those.
_STAND_INS = 100
_MOST_STAND_IN_SHARE = 0.2
# Each batch draws at most so many examples, since all pairs of them are compared.
_MOST_RELEVANT = 200
_MOST_IRRELEVANT = 400
_TREES = 60
# Beside texts or photos, the forest counts from the first of these AUCs, and fully from the second.
_TELLING_AUCS = (0.65, 0.9)
_LEAST_TO_JUDGE = 5

# In a larger pile, one linear pass names a shortlist for the other kernels.
_MOST_RANKED_IN_FULL = 30_000
_SHORTLIST_CELLS = 1_000_000
_LEAST_SHORTLIST = 2000
_SHORTLIST_EXAMPLES = 300  # a rough order is enough there
_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class _Space:
    """Rows with their `centre`, and their mean squared distance from it, which is their unit."""

    rows: Matrix
    centre: Array
    spread: float
    linear_weight: float
    gaussian_weight: float

    @classmethod
    def of(cls, rows: Matrix, weight: float) -> "_Space":
        some = spaced_rows(rows)
        centre = np.asarray(some.mean(axis=0), rows.dtype).ravel()
        if sp.issparse(rows):
            spread = float(squared_norms(some).mean() - centre @ centre)
        else:
            spread = float(squared_norms(some - centre).mean())
        spread = spread if spread > 0 else 1.0
        return cls(rows, centre, spread, weight * _LINEAR_WEIGHT, weight * _GAUSSIAN_WEIGHT)

    def taken(self, rows: Array) -> Matrix:
        """Return some rows, centred if they are dense. Given words have no columns of their own."""
        is_given = rows >= self.rows.shape[0]
        part = self.rows[np.where(is_given, 0, rows)]
        if sp.issparse(part):
            return part
        part -= self.centre
        part[is_given] = 0
        return part.astype(np.float32, copy=False)

    def kernel(self, rows: Array, examples: Array, is_linear: bool = False) -> Array:
        left, right = self.taken(rows), self.taken(examples)
        products = inner_products(left, right) / self.spread
        if is_linear or not self.gaussian_weight:
            return self.linear_weight * products
        squares = (squared_norms(left)[:, None] + squared_norms(right)) / self.spread - 2 * products
        likeness = np.exp(-np.abs(squares))  # rounding may leave a square below zero
        return self.linear_weight * products + self.gaussian_weight * likeness

    def scores(self, rows: Array, examples: Array, weights: Array) -> Array:
        if not self.gaussian_weight:
            return self.rows[rows] @ self._direction(examples, weights)
        parts = (rows[at] for at in blocks(len(rows), _BLOCK_ROWS))
        return np.concatenate(parallel(lambda part: self.kernel(part, examples) @ weights, parts))

    def linear_scores(self, examples: Array, weights: Array) -> Array:
        """Score all the rows in one pass, up to a constant."""
        direction = self._direction(examples, weights)
        if sp.issparse(self.rows):
            return self.rows @ direction
        parts = row_blocks(*self.rows.shape)
        return np.concatenate(parallel(lambda at: self.rows[at] @ direction, parts))

    def _direction(self, examples: Array, weights: Array) -> Array:
        direction = self.linear_weight / self.spread * (weights @ self.taken(examples))
        return direction.astype(self.rows.dtype)


class Ranker:
    """The number `clues.n_rows` stands for the given words, among the relevant rows."""

    def __init__(self, clues: Clues) -> None:
        self.clues = clues
        self.spaces = []
        if clues.words is not None:
            self.spaces.append(_Space(clues.words, np.zeros(0), 1.0, 1.0, 0.0))
        if clues.vectors is not None:
            self.spaces.append(_Space.of(clues.vectors, 1.0))
        self.has_only_columns = not self.spaces
        if clues.columns is not None:
            weight = 1 / _GAUSSIAN_WEIGHT if self.has_only_columns else _SIDE_COLUMNS_WEIGHT
            self.spaces.append(_Space.of(clues.columns, weight))

    def likeliest(
        self,
        relevant: Array,
        irrelevant: Array,
        unread: Array,
        count: int,
        rng: np.random.Generator,
    ) -> Array:
        """Return `count` of the `unread` rows, or all of them. Copies of relevant rows lead."""
        n_stand_ins = int(np.clip(_MOST_STAND_IN_SHARE * len(unread), 1, _STAND_INS))
        stand_ins = _some(unread, n_stand_ins, rng)
        positive = _some(relevant, _MOST_RELEVANT, rng)
        negative = _some(irrelevant, _MOST_IRRELEVANT, rng)
        examples = np.concatenate([positive, negative, stand_ins[len(negative) :]])
        is_relevant = np.arange(len(examples)) < len(positive)
        if len(unread) > _MOST_RANKED_IN_FULL:
            unread = self._shortlist(examples, is_relevant, unread, count)
        unread = rng.permutation(unread)  # so that chance breaks ties, and not the file's order

        kernel = sum(space.kernel(examples, examples) for space in self.spaces)
        weights = _machine_weights(np.asarray(kernel), is_relevant)
        used = weights != 0
        by_space = [space.scores(unread, examples[used], weights[used]) for space in self.spaces]
        scores = _standardised(np.sum(by_space, axis=0))
        found = relevant[relevant < self.clues.n_rows]
        if self.clues.measurements is not None and len(found):
            others = np.concatenate([negative, stand_ins])
            scores += self._by_forest(_some(found, _MOST_RELEVANT, rng), others, unread, rng)
        return unread[np.lexsort((-scores, ~self._are_copies(unread, found)))[:count]]

    def mean_copies(self, rows: Array) -> float:
        """Say how often each of the `rows` occurs among them. If there are words, those decide."""
        if not len(rows):
            return 1.0
        return len(rows) / len(np.unique(_digests(self.spaces[:1], rows)))

    def _shortlist(self, examples: Array, is_relevant: Array, unread: Array, count: int) -> Array:
        step = 1 + len(examples) // _SHORTLIST_EXAMPLES
        examples, is_relevant = examples[::step], is_relevant[::step]
        kernel = sum(space.kernel(examples, examples, is_linear=True) for space in self.spaces)
        weights = _machine_weights(np.asarray(kernel), is_relevant)
        scores = sum(space.linear_scores(examples, weights)[unread] for space in self.spaces)
        width = sum(space.rows.shape[1] for space in self.spaces if space.gaussian_weight)
        size = max(min(_SHORTLIST_CELLS // max(width, 1), _MOST_RANKED_IN_FULL), _LEAST_SHORTLIST)
        size = min(max(size, count), len(unread))
        return unread[np.argpartition(scores, -size)[-size:]]

    def _by_forest(
        self, found: Array, others: Array, unread: Array, rng: np.random.Generator
    ) -> Array | float:
        columns = self.clues.measurements
        assert columns is not None
        must_prove_itself = not self.has_only_columns
        if must_prove_itself and min(len(found), len(others)) < _LEAST_TO_JUDGE:
            return 0.0
        examples = np.concatenate([found, others])
        is_relevant = np.arange(len(examples)) < len(found)
        forest = ExtraTreesClassifier(
            _TREES,
            min_samples_leaf=2,
            class_weight="balanced_subsample" if must_prove_itself else "balanced",
            bootstrap=must_prove_itself,
            oob_score=must_prove_itself,
            random_state=int(rng.integers(2**31)),
        ).fit(columns[examples], is_relevant)
        weight = 1.0
        if must_prove_itself:
            auc = roc_auc_score(is_relevant, forest.oob_decision_function_[:, 1])
            weight = float(np.interp(auc, _TELLING_AUCS, (0, 1)))
        return weight * _standardised(forest.predict_proba(columns[unread])[:, 1])

    def _are_copies(self, rows: Array, originals: Array) -> Array:
        """Mark the `rows` whose clues are all those of one of the `originals`."""
        digests = _digests(self.spaces, np.concatenate([rows, originals]))
        return np.isin(digests[: len(rows)], digests[len(rows) :])


def _digests(spaces: list[_Space], rows: Array) -> Array:
    digests = np.zeros(len(rows), np.uint64)
    for space in spaces:
        contents = MatrixContents(space.rows[rows])
        digests = mixed(digests) + contents.digests(contents.outline())
    return digests


def _some(rows: Array, most: int, rng: np.random.Generator) -> Array:
    return rows if len(rows) <= most else rng.choice(rows, most, replace=False)


def _standardised(scores: Array) -> Array:
    return scores / (scores.std() or 1.0)


def _machine_weights(kernel: Array, is_relevant: Array) -> Array:
    """Return each example's weight under the squared hinge loss, by Newton's method."""
    share = is_relevant.mean()
    costs = np.where(is_relevant, _RELEVANT_WEIGHT / share, 1 / (1 - share))
    costs *= _COST / costs.mean()
    signs = np.where(is_relevant, 1, -1).astype(np.float32)
    kernel = kernel.astype(np.float32) + 1  # the constant is the intercept's
    is_active = np.ones(len(signs), bool)
    for _ in range(_NEWTON_STEPS):
        system = kernel[is_active][:, is_active]
        # Beside a row that lies very far out, rounding would swallow the penalty.
        penalties = np.maximum(0.5 / costs[is_active], _ROUNDING * system.diagonal())
        system[np.diag_indices_from(system)] += penalties
        weights = np.zeros_like(signs)
        weights[is_active] = scipy.linalg.cho_solve(
            scipy.linalg.cho_factor(system), signs[is_active]
        )
        is_within_margin = signs * (kernel @ weights) < 1
        if (is_within_margin == is_active).all():
            break
        is_active = is_within_margin
    return weights
