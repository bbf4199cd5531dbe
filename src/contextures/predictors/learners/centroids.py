"""Learners that give a row the class whose centroid it points to. They need one label a class."""

import numpy as np
from scipy.special import softmax

from contextures.core.labels import EncodedLabels
from contextures.core.maps import affine
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learners.base import Head, RefittedLearner, Trial
from contextures.predictors.learners.spaces import CosineSpace
from contextures.runtime.types import Array

# Refinement settles within a few rounds, and drifts from the labels after many.
_ROUNDS = 5
# Rows are shared among classes by a softmax of their cosines, at this many over their deviation.
_ASSIGNMENT_SHARPNESS = 3.0
_LABELLED_SHARE = 0.35  # of each refined centroid, which anchors it to its labels
_BALANCING_STEPS = 5
_PRIOR_LABELS = 2  # added to each class's count, since few labels give its share only roughly
_NAME_WORTH = 3.0  # a class's name counts as this many labelled rows
# With more labels a class than this, its centroid is known well, and other learners are better.
_MOST_LABELS_A_CLASS = 60
_SCORE_DEVIATION = 0.25  # about that of the other learners' scores, which the links expect
_ROWS_TO_SCALE_BY = 200
_FOLDS = 10  # a class may have very few labels, so each fold leaves out few
_FOLDS_TO_REFINE = 5  # each costs the rounds over all the rows


def has_few_a_class(labels: EncodedLabels) -> bool:
    if labels.target.takes_several:  # tags do not compete for a row, as centroids do
        return False
    return len(labels) <= _MOST_LABELS_A_CLASS * len(labels.target.classes)


class CentroidLearner(RefittedLearner):
    """Class centroids in a `space`, about the mean of all rows.

    With `refined`, the unlabelled rows move the centroids, while each class keeps about its share
    of them. `names` is a direction for each class, from a pretrained model's vector of its name.
    """

    takes_prepared = True

    def __init__(self, space: CosineSpace, refined: bool, names: list[Array] | None = None) -> None:
        self.space = space
        self.uses_unlabelled = refined
        self.names = names
        self.name = f"{'refined ' if refined else ''}centroids of {space.name}"
        if names is not None:
            self.name += ", with class names"
        n_rows = len(space.pool)
        self.mean = space.combine(np.full((n_rows, 1), 1 / n_rows))

    def suits(self, rows: LabelledRows) -> bool:
        return len(np.unique(rows.groups)) > 1

    def trial(self, rows: LabelledRows) -> Trial:
        return self.cross_validated(rows, _FOLDS_TO_REFINE if self.uses_unlabelled else _FOLDS)

    def fit(self, rows: LabelledRows, rough: bool = False) -> Head:
        positions = self.space.positions(rows.labels.rows)
        one_hot = rows.labels.targets
        centroids = self._centred_sums(one_hot, positions)
        if self.names is not None:
            centroids = _added(centroids, self.names, _NAME_WORTH)
        centroids = _unit(centroids)
        if self.uses_unlabelled:
            centroids = self._refined(centroids, one_hot, positions)
        return self._head(centroids)

    def _centred_sums(self, weights: Array, positions: Array | slice = slice(None)) -> list[Array]:
        sums = self.space.combine(weights, positions)
        totals = weights.sum(axis=0).astype(np.float32)
        return [part - mean * totals for part, mean in zip(sums, self.mean, strict=True)]

    def _refined(self, start: list[Array], one_hot: Array, positions: Array) -> list[Array]:
        counts = one_hot.sum(axis=0) + _PRIOR_LABELS
        centroids = start
        for _ in range(_ROUNDS):
            cosines = self.space.scores(centroids)
            cosines -= cosines.mean(axis=0)
            membership = _balanced_softmax(cosines, counts / counts.sum())
            membership[positions] = one_hot
            moved = _unit(self._centred_sums(membership))
            centroids = _unit(_added(moved, start, _LABELLED_SHARE / (1 - _LABELLED_SHARE)))
        return centroids

    def _head(self, centroids: list[Array]) -> Head:
        """Scale the cosines to look like the class shares that other learners predict."""
        pairs = zip(self.mean, centroids, strict=True)
        of_mean = np.mean([mean[:, 0] @ part for mean, part in pairs], axis=0)
        n_classes = len(of_mean)
        # Rows far apart in the pool give the scores' size. The labelled ones would inflate it.
        some = np.linspace(0, len(self.space.pool) - 1, _ROWS_TO_SCALE_BY).astype(int)
        deviation = (self.space.scores(centroids, some) - of_mean).std()
        matrix = (np.eye(n_classes) - 1 / n_classes) * _SCORE_DEVIATION / max(deviation, 1e-12)
        if n_classes == 2:
            matrix = matrix[:, 1:]
        offset = 1 / n_classes - of_mean @ matrix

        def known(input_rows: Array) -> Array:
            return self.space.scores(centroids, self.space.positions(input_rows)) @ matrix + offset

        return Head(affine(self.space.function(centroids), matrix, offset), known)


def _balanced_softmax(cosines: Array, shares: Array) -> Array:
    """Share each row among the classes, so that each class gets about its share of all."""
    membership = softmax(_ASSIGNMENT_SHARPNESS * cosines / max(cosines.std(), 1e-12), axis=1)
    for _ in range(_BALANCING_STEPS):
        membership *= shares / np.maximum(membership.mean(axis=0), 1e-12)
        membership /= membership.sum(axis=1, keepdims=True)
    return membership


def _added(first: list[Array], second: list[Array], weight: float) -> list[Array]:
    return [ours + weight * theirs for ours, theirs in zip(first, second, strict=True)]


def _unit(directions: list[Array]) -> list[Array]:
    """Bring each direction to unit length. That of a class without a label stays zero."""
    lengths = np.sqrt(sum(np.einsum("ij,ij->j", part, part) for part in directions))
    return [part / np.maximum(lengths, 1e-12) for part in directions]
