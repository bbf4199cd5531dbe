"""Cross-validation folds that keep the rows of a group together."""

import heapq
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from contextures.runtime.types import Array

Fold = tuple[Array, Array]


def group_codes(groups: Any) -> Array:
    """A whole number for each group. A row without a group is one of its own."""
    codes = pd.factorize(np.asarray(groups, dtype=object).ravel())[0]
    return np.where(codes < 0, codes.max(initial=0) + 1 + np.arange(len(codes)), codes)


def linked(first: Array, second: Array) -> Array:
    """The coarsest grouping that splits no group of either."""
    first, second = (np.unique(codes, return_inverse=True)[1] for codes in (first, second))
    size = first.max() + second.max() + 2
    links = sp.coo_array((np.ones(len(first)), (first, first.max() + 1 + second)), (size, size))
    return connected_components(links, directed=False)[1][first]


def make_folds(values: Array, groups: Array, count: int, rng: np.random.Generator) -> list[Fold]:
    """(train, test) positions. Groups are dealt out in the order of their labels, to stratify."""
    _, first, group, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    count, ranks = min(count, len(sizes)), values[first].astype(np.float64)
    if len(np.unique(ranks)) > max(30, len(ranks) / 2):  # numbers are stratified only coarsely
        ranks = np.floor(ranks.argsort().argsort() * 5 / len(ranks))
    loads, fold = [(0, i) for i in range(count)], np.empty(len(sizes), np.int64)
    for g in np.lexsort((rng.random(len(sizes)), ranks, -np.floor(np.log2(sizes)))):
        load, fold[g] = loads[0]
        heapq.heapreplace(loads, (load + sizes[g], fold[g]))
    return [
        (np.flatnonzero(fold[group] != i), np.flatnonzero(fold[group] == i)) for i in range(count)
    ]
