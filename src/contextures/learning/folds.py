"""Cross-validation folds that keep the rows of a group together."""

import heapq
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from contextures.runtime.types import Array

#: The positions of the training rows, and those of the held-out rows.
Fold = tuple[Array, Array]

# Labels with more values than this, most of them distinct, are numbers and not classes.
_MOST_CLASS_VALUES = 30
# Numbers are stratified only by their quintile. In exact order, each fold would be too alike.
_NUMBER_STRATA = 5


def group_codes(groups: Any) -> Array:
    """Give each group a whole number. A row without a group gets one of its own."""
    codes = pd.factorize(np.asarray(groups, dtype=object).ravel())[0]
    own_codes = codes.max(initial=0) + 1 + np.arange(len(codes))
    return np.where(codes < 0, own_codes, codes)


def linked(first: Array, second: Array) -> Array:
    """Merge two groupings of the same rows, so that no group of either is split."""
    first_codes = np.unique(first, return_inverse=True)[1]
    second_codes = np.unique(second, return_inverse=True)[1] + first_codes.max() + 1
    n_groups = second_codes.max() + 1
    links = sp.coo_array((np.ones(len(first)), (first_codes, second_codes)), (n_groups, n_groups))
    return connected_components(links, directed=False)[1][first_codes]


def make_folds(values: Array, groups: Array, count: int, rng: np.random.Generator) -> list[Fold]:
    """Split rows with the labels `values` into `count` folds, or into as many as there are groups.

    Large groups are dealt out first, and in the order of their labels, each to the emptiest fold.
    That makes the folds alike in size and in their labels.
    """
    _, first_row, group_of_row, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    count = min(count, len(sizes))
    size_class = np.floor(np.log2(sizes))
    order = np.lexsort((rng.random(len(sizes)), _strata(values[first_row]), -size_class))
    fold_of_group = np.empty(len(sizes), np.int64)
    loads = [(0, fold) for fold in range(count)]
    for group in order:
        load, emptiest = loads[0]
        fold_of_group[group] = emptiest
        heapq.heapreplace(loads, (load + sizes[group], emptiest))
    fold_of_row = fold_of_group[group_of_row]
    return [
        (np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold))
        for fold in range(count)
    ]


def _strata(labels: Array) -> Array:
    if labels.ndim == 2:  # a row of tags goes by its rarest, so that each is spread over the folds
        ranks = labels.sum(axis=0).argsort(kind="stable").argsort()
        return np.where(labels, ranks, len(ranks)).min(axis=1, initial=len(ranks))
    labels = labels.astype(np.float64)
    if len(np.unique(labels)) <= max(_MOST_CLASS_VALUES, len(labels) / 2):
        return labels
    ranks = labels.argsort().argsort()
    return np.floor(ranks * _NUMBER_STRATA / len(labels))
