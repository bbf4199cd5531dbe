"""How near an embedding is to a sum of orthogonal factor vectors."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg

from contextures.data.in_memory import row_by_row
from contextures.diagnostics.arrays import BLOCK_ROWS, TINY
from contextures.diagnostics.composition.design import RANK_TOLERANCE, Design
from contextures.diagnostics.composition.factors import Factors, paired, thinned
from contextures.learning.scores import student
from contextures.runtime.errors import InputError
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array
from contextures.targets.metrics import Estimate

_JACKKNIFE_PARTS = 12
_MOST_PAIRS = 4000  # Bounds the cost of estimating the variance within cells.
_NO_SPREAD = 1e-12  # Rows are all the same if their spread is below this share of their squares.
_ZERO_LENGTH = 1e-6  # A factor vector below this share of the longest counts as zero.


@dataclass(frozen=True)
class Measure(Estimate):
    """A value with its 95% interval, and what it would be by chance.

    Attributes
    ----------
    value : float
        The estimate.
    low, high : float
        The ends of its interval.
    chance : float
        Its level by chance.
    """

    chance: float


@row_by_row("Z", "factors")
def linearity(Z: Any, factors: Any) -> Measure:
    """Measure how much of an embedding is a sum of one vector for each factor's value.

    Parameters
    ----------
    Z : array-like of shape (n, d)
        The embedding.
    factors : DataFrame or array-like of shape (n, factors)
        The factors of each row. Rows with a missing label are left out.

    Returns
    -------
    Measure
        R² of the least-squares sum, over all rows, so variation within a combination lowers it.
        Chance is its value if each combination had a random vector of its own.
    """
    return geometry(*paired(Z, factors))["linearity"]


@row_by_row("Z", "factors")
def orthogonality(Z: Any, factors: Any) -> Measure:
    """Measure how near to orthogonal the vectors of different factors are.

    Parameters
    ----------
    Z : array-like of shape (n, d)
        The embedding.
    factors : DataFrame or array-like of shape (n, factors)
        The factors of each row. Rows with a missing label are left out.

    Returns
    -------
    Measure
        The mean absolute cosine between the centred vectors of different factors; 0 is
        orthogonal. Chance is its value for random directions with the rows' covariance.
    """
    return geometry(*paired(Z, factors))["orthogonality"]


def geometry(Z: Array, factors: Factors) -> dict[str, Measure]:
    """Measure `linearity`, `orthogonality` and `subspace_overlap`.

    The last is the mean squared cosine of the principal angles between the factors' subspaces.
    Intervals come from a jackknife over parts of the rows.
    """
    rows = factors.complete
    # In the order of the cells, so that each part gets some of each.
    order = rows[np.argsort(factors.cell_of_row[rows], kind="stable")]
    centre = Z[thinned(order)].mean(axis=0, dtype=np.float64)
    n_parts = min(_JACKKNIFE_PARTS, len(order))
    parts = [_sums(Z, factors, order[i::n_parts], centre) for i in range(n_parts)]
    whole: list[Any] = [sum(terms) for terms in zip(*parts, strict=True)]
    gram, cross, squares = whole
    spread = _spread(factors, gram, cross, squares)
    if spread <= _NO_SPREAD * squares:
        raise InputError("All rows have the same embedding, so there is nothing to audit.")

    values = _measures(factors, gram, cross, squares)
    left_out = [
        _measures(factors, gram - part_gram, cross - part_cross, squares - part_squares)
        for part_gram, part_cross, part_squares in parts
    ]
    margins = student(n_parts - 1) * np.sqrt((n_parts - 1) * np.var(left_out, axis=0))
    chances = _chances(Z, factors, order, centre, spread)
    names = ("linearity", "orthogonality", "subspace_overlap")
    return {
        name: Measure(*np.clip([value, value - margin, value + margin, chance], 0, 1).tolist())
        for name, value, margin, chance in zip(names, values, margins, chances, strict=True)
    }


def _sums(Z: Array, factors: Factors, rows: Array, centre: Array) -> tuple[Array, Array, float]:
    """Return MᵀM, MᵀZ and ‖Z‖² over the `rows`, whose indicators are M, with `Z` centred."""
    rows = np.sort(rows)
    M = factors.indicators(factors.codes[rows])
    cross = np.zeros((M.shape[1], Z.shape[1]))
    squares = 0.0
    for block in blocks(len(rows), BLOCK_ROWS):
        centred = Z[rows[block]] - centre
        cross = cross + M[block].T @ centred
        squares += float(np.vdot(centred, centred))
    return (M.T @ M).toarray(), cross, squares


def _spread(factors: Factors, gram: Array, cross: Array, squares: float) -> float:
    """Return the rows' sum of squares about their exact mean."""
    first = factors.spans[0]  # Each row has exactly one value of any one factor.
    total = cross[first].sum(axis=0)
    n = gram.diagonal()[first].sum()
    return squares - total @ total / n


def _measures(factors: Factors, gram: Array, cross: Array, squares: float) -> list[float]:
    """Compute the linearity, the orthogonality and the overlap from the results of `_sums`."""
    vectors = np.linalg.pinv(gram, rcond=RANK_TOLERANCE, hermitian=True) @ cross
    residual = squares - np.vdot(vectors, cross)
    explained = 1 - residual / max(_spread(factors, gram, cross, squares), TINY)

    vectors = factors.centred(vectors)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    unit = vectors / np.where(lengths > _ZERO_LENGTH * lengths.max(), lengths, np.inf)
    cosines = [abs(unit[a] @ unit[b].T).mean() for a, b in itertools.combinations(factors.spans, 2)]

    overlaps = pair_overlaps([vectors[span] for span in factors.spans])
    return [float(explained), float(np.mean(cosines)), float(np.mean(overlaps))]


def pair_overlaps(vectors: list[Array]) -> list[float]:
    """For each two factors' centred `vectors`, average the principal angles' squared cosines."""
    least = _ZERO_LENGTH * max(np.linalg.norm(each, axis=1).max() for each in vectors)
    kept = [each * (np.linalg.norm(each, axis=1, keepdims=True) > least) for each in vectors]
    bases = [scipy.linalg.orth(each.T, _ZERO_LENGTH) for each in kept]
    crossed = [A.T @ B for A, B in itertools.combinations(bases, 2)]
    return [float((C**2).sum() / max(min(C.shape), 1)) for C in crossed]


def _chances(Z: Array, factors: Factors, order: Array, centre: Array, spread: float) -> list[float]:
    """Return the levels by chance of the linearity, the orthogonality and the overlap."""
    design = Design.of(factors)
    n_cells = len(design.cells)
    within = _within_variance(Z, order, factors.cell_of_row, centre) * (len(order) - n_cells)
    between_share = max(0.0, 1 - within / spread)
    explained = between_share * (design.rank - 1) / max(n_cells - 1, 1)

    # The effective dimension is (Σλ)²/Σλ², for the eigenvalues λ of the rows' covariance.
    sample = Z[thinned(order)] - centre
    dimension = (sample**2).sum() ** 2 / max(((sample @ sample.T) ** 2).sum(), TINY)
    cosine = math.exp(math.lgamma(dimension / 2) - math.lgamma((dimension + 1) / 2)) / math.pi**0.5
    overlap = min(1.0, (factors.sizes.max() - 1) / dimension)
    return [explained, cosine, overlap]


def _within_variance(Z: Array, order: Array, cell_of_row: Array, centre: Array) -> float:
    """Estimate the variance within a cell, from pairs of rows that share one."""
    pairs = thinned(np.flatnonzero(np.diff(cell_of_row[order]) == 0), _MOST_PAIRS)
    gaps = (Z[order[pairs]] - centre) - (Z[order[pairs + 1]] - centre)
    return float((gaps**2).sum() / max(2 * len(pairs), 1))
