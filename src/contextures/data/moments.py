"""Each column's mean and deviation, from sums that can be added up over partitions."""

import numpy as np
import scipy.sparse as sp

from contextures.runtime.resources import blocks
from contextures.runtime.types import Array, Matrix

_BLOCK_ROWS = 1024  # few enough that a block's copy stays small


def column_moments(X: Matrix) -> tuple[Array, Array]:
    """Return each column's mean and standard deviation, without its gaps."""
    if isinstance(X, sp.csr_array):
        X = X.astype(np.float64)
        X.data = np.nan_to_num(X.data, posinf=0, neginf=0)
        mean = np.asarray(X.mean(axis=0))
        mean_square = np.asarray(X.multiply(X).mean(axis=0))
        return mean, np.sqrt(np.maximum(mean_square - mean**2, 0))
    # Measuring from one of a column's own values keeps a constant column's deviation at 0.
    largest = np.fmax.reduce(X[:_BLOCK_ROWS].astype(np.float64), axis=0)
    shift = np.nan_to_num(largest, posinf=0, neginf=0)
    return moments_from_sums(column_sums(X, shift), shift)


def column_sums(X: Array, shift: Array) -> Array:
    """Return the count, sum and sum of squares of each column's finite values, less `shift`."""
    sums = np.zeros((3, X.shape[1]))
    with np.errstate(over="ignore", invalid="ignore"):
        for at in blocks(len(X), _BLOCK_ROWS):
            block = X[at] - shift
            known = np.isfinite(block)
            block[~known] = 0
            sums += [known.sum(axis=0), block.sum(axis=0), np.einsum("ij,ij->j", block, block)]
    return sums


def moments_from_sums(sums: Array, shift: Array) -> tuple[Array, Array]:
    """Return the means and deviations that `column_sums` with this `shift` stand for."""
    mean, mean_square = sums[1:] / np.maximum(sums[0], 1)
    with np.errstate(over="ignore", invalid="ignore"):
        return shift + mean, np.sqrt(np.maximum(mean_square - mean**2, 0))
