"""A splitter for scikit-learn's cross-validation, for data in which only some rows have labels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator

from contextures.core.labels import check_one_each, read_labels
from contextures.core.sample import distinct
from contextures.data.columns.table import Table
from contextures.data.forms import as_rows
from contextures.data.in_memory import row_by_row
from contextures.data.labels.tags_in_memory import with_tags_read
from contextures.learning.folds import Fold, group_codes, linked, make_folds
from contextures.runtime.checks import check_count
from contextures.runtime.errors import InputError
from contextures.runtime.seeds import RandomState, as_seed
from contextures.runtime.types import Array, Matrix, as_matrix


class LabelledKFold(BaseCrossValidator):
    """Stratified folds of the labelled rows, with the unlabelled rows in every training part.

    Copies of a row stay in one fold, and so do the labelled rows of one group.

    Parameters
    ----------
    n_splits : int
        The number of folds.
    random_state : int or RandomState, optional
        Seeds the dealing of rows to folds.

    Examples
    --------
    >>> import numpy as np
    >>> from contextures import LabelledKFold
    >>> X = np.arange(8.0)[:, None]
    >>> y = ["a", "b", "a", "b", None, None, None, None]
    >>> [(len(train), len(test)) for train, test in LabelledKFold(2).split(X, y)]
    [(6, 2), (6, 2)]
    """

    def __init__(self, n_splits: int = 5, random_state: RandomState = 0) -> None:
        self.n_splits = n_splits
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds.

        Parameters
        ----------
        X, y, groups
            Ignored. Scikit-learn passes them.

        Returns
        -------
        int
        """
        return self.n_splits

    @row_by_row("X", "y", "groups")
    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Fold]:
        """Yield the positions of each fold's training rows and test rows.

        Parameters
        ----------
        X : table, matrix or list of texts
            The rows, which are read only to find copies.
        y : array-like of shape (n_rows,)
            The labels. NaN or None marks a row without one.
        groups : array-like of shape (n_rows,), optional
            Each row's group.

        Yields
        ------
        train, test : ndarray
        """
        if y is None:
            raise InputError("LabelledKFold needs y, to tell which rows are labelled.")
        rows, y = as_rows(X), with_tags_read(y)
        check_one_each("y", y, rows.shape[0])
        labels = read_labels(y, None)
        together = labels.rows
        if groups is not None:
            check_one_each("groups", groups, rows.shape[0])
            together = group_codes(groups)[labels.rows]
        together = linked(together, _copies(rows[labels.rows]))
        count = check_count("n_splits", self.n_splits, 2)
        rng = np.random.default_rng(as_seed(self.random_state))
        folds = make_folds(labels.values, together, count, rng)
        if len(folds) < count:
            raise InputError(f"{count} folds need as many labelled rows or groups.")
        for _, held_out in folds:
            test = labels.rows[held_out]
            yield np.setdiff1d(np.arange(len(y)), test), test


def _copies(rows: Table | Matrix) -> Array:
    """Return a key for each row, which is equal for equal rows."""
    if isinstance(rows, Table):
        return pd.util.hash_pandas_object(rows.frame, index=False).to_numpy()
    return distinct(as_matrix(rows))[1]
