"""Holding out whole combinations."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from contextures.diagnostics.composition.design import Design
from contextures.diagnostics.composition.factors import Factors
from contextures.runtime.checks import check_count
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array

_FOLDS = 4
_DEFAULT_K = 2  # The least band that connects a square grid, and so determines every cell.
_RETURNED_ONE_IN = 8  # Undetermined cells return to training a few at a time, as each fixes others.


class CombinationSplit(BaseCrossValidator):
    """The (n, k) split of two factors: cell (i, j) trains if (i − j) mod n < k, and else tests.

    Each factor's values are numbered in sorted order, and n is the smaller number of values.

    Parameters
    ----------
    k : int, default=2
        The width of the band of cells that train, from 1 to n − 1.
    n_splits : int, default=1
        The number of splits, at most n. Each shifts the band by one.
    """

    def __init__(self, k: int = 2, n_splits: int = 1) -> None:
        self.k = k
        self.n_splits = n_splits

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits.

        Parameters
        ----------
        X, y, groups : object, optional
            Ignored. They are there for scikit-learn's interface.

        Returns
        -------
        int
            `n_splits`.
        """
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Split the rows by their combinations. Rows with a missing label are in neither part.

        Parameters
        ----------
        X : object
            Ignored. It is there for scikit-learn's interface.
        y : DataFrame or array-like of shape (rows, 2), optional
            The two factors, if `groups` is not given.
        groups : DataFrame or array-like of shape (rows, 2), optional
            The two factors.

        Yields
        ------
        train : ndarray
            The indices of the rows in the band.
        test : ndarray
            The indices of the rows outside it.
        """
        factors = Factors.of(y if groups is None else groups, plausible=False)
        if len(factors.names) != 2:
            raise InputError(f"The (n, k) split takes two factors, not {len(factors.names)}.")
        rows = factors.complete
        n = int(factors.sizes.min())
        for shift in range(check_count("n_splits", self.n_splits, 1, n)):
            trains = _in_band(factors.codes[rows], n, check_count("k", self.k, 1, n - 1), shift)
            yield rows[trains], rows[~trains]


def _in_band(cells: Array, n: int, k: int, shift: int = 0) -> Array:
    return (cells[:, 0] - cells[:, 1] - shift) % n < k


def held_out_cells(design: Design, k: int | None) -> tuple[list[Array], int | None]:
    """Return a mask of the cells to test for each split, and k if it is the (n, k) split.

    That split needs a full grid of two factors. Otherwise the cells are dealt into folds.
    """
    sizes = design.factors.sizes
    n = int(sizes.min())
    full_grid = len(sizes) == 2 and len(design.cells) == math.prod(sizes.tolist())
    if k is None and full_grid and n > _DEFAULT_K:
        k = _DEFAULT_K
    if k is None:
        return _folds(design), None
    if not full_grid:
        raise InputError("k needs two factors with rows in every combination. Leave it out.")
    k = check_count("k", k, 1, n - 1)
    return [~_in_band(design.cells, n, k)], k


def _folds(design: Design) -> list[Array]:
    """Deal the cells into folds, and keep in each only those that the other cells determine."""
    fold_of_cell = np.random.default_rng(0).permutation(len(design.cells)) % _FOLDS
    masks = []
    for fold in range(_FOLDS):
        tested = fold_of_cell == fold
        while tested.any():
            determined = design[~tested].determines(design.cells[tested])
            if determined.all():
                masks.append(tested)
                break
            undetermined = np.flatnonzero(tested)[~determined]
            tested[undetermined[: 1 + len(undetermined) // _RETURNED_ONE_IN]] = False
    return masks
