"""Cross-validation folds that keep groups, and copies of a row, together."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length

from contextures.core.labels import read_labels
from contextures.core.sample import distinct
from contextures.estimators.base import as_seed
from contextures.learning.folds import Fold, group_codes, linked, make_folds
from contextures.prepare.preparation import checked
from contextures.runtime.checks import check_count
from contextures.runtime.errors import InputError
from contextures.runtime.types import as_matrix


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
