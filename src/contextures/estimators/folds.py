"""Cross-validation folds that keep groups, and copies of a row, together."""

import heapq
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length

from contextures.core.errors import InputError, check_count
from contextures.core.labels import read_labels
from contextures.core.sample import distinct
from contextures.core.types import Array, as_matrix
from contextures.estimators.base import as_seed
from contextures.io.preparation import checked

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


class LabelledKFold(BaseCrossValidator):
    """Stratified folds of the labelled rows, with the unlabelled rows in every training part.

    Copies of a row stay in one fold, and so do the labelled rows of one of the `groups`.
    """

    def __init__(self, n_splits: int = 5, random_state: Any = 0) -> None:
        self.n_splits = n_splits
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Fold]:
        if y is None:
            raise InputError("LabelledKFold needs y, to tell which rows are labelled.")
        check_consistent_length(X, y, groups)
        labels, rng = read_labels(y, None), np.random.default_rng(as_seed(self.random_state))
        codes = labels.rows if groups is None else group_codes(groups)[labels.rows]
        if isinstance(X := checked(X), pd.DataFrame):
            copies = pd.util.hash_pandas_object(X.iloc[labels.rows], index=False).to_numpy()
        else:
            copies = distinct(as_matrix(X[labels.rows]))[1]
        folds = make_folds(
            labels.values, linked(codes, copies), check_count("n_splits", self.n_splits, 2), rng
        )
        if len(folds) < self.n_splits:
            raise InputError(f"{self.n_splits} folds need as many labelled rows or groups.")
        for _, test in folds:
            yield np.setdiff1d(np.arange(len(y)), labels.rows[test]), labels.rows[test]
