"""How near an embedding is to a sum of orthogonal factor vectors."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg

from contextures.diagnostics.composition.design import Design
from contextures.diagnostics.composition.factors import Factors, paired
from contextures.learning.scores import Estimate, student
from contextures.runtime.errors import InputError
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array

_PARTS = 12


@dataclass(frozen=True)
class Measure(Estimate):
    """A value with its 95% interval, and what it would be by chance."""

    chance: float


def linearity(Z: Any, factors: Any) -> Measure:
    """R² of the least-squares sum of one vector for each factor's value, over all rows.

    Variation within a combination lowers it. Chance is its value if each combination had a random
    vector of its own.
    """
    return geometry(*paired(Z, factors))["linearity"]


def orthogonality(Z: Any, factors: Any) -> Measure:
    """The mean absolute cosine between the centred vectors of different factors; 0 is orthogonal.

    Chance is its value for random directions with the rows' covariance.
    """
    return geometry(*paired(Z, factors))["orthogonality"]


def geometry(Z: Array, factors: Factors) -> dict[str, Measure]:
    """Also `subspace_overlap`, the mean squared cosine of the principal angles between the factors'
    subspaces. Intervals come from a jackknife over parts of the rows."""
    rows, (cells, of_row, counts) = factors.complete, factors.cells
    # In the order of the cells, so that each part gets some of each.
    order = rows[np.argsort(of_row[rows], kind="stable")]
    centre = Z[order[:: 1 + len(order) // 1000]].mean(axis=0, dtype=np.float64)
    count = min(_PARTS, len(order))
    parts = [_sums(Z, factors, order[i::count], centre) for i in range(count)]
    whole: list[Any] = [sum(terms) for terms in zip(*parts, strict=True)]
    if _spread(factors, *whole) <= 1e-12 * whole[2]:
        raise InputError("All rows have the same embedding, so there is nothing to audit.")
    values = _measures(factors, *whole)
    rest = [_measures(factors, *(a - b for a, b in zip(whole, p, strict=True))) for p in parts]
    halves = student(count - 1) * np.sqrt((count - 1) * np.var(rest, axis=0))
    some = Z[order[:: 1 + len(order) // 1000]] - centre
    within = _within_variance(Z, order, of_row, centre) * (len(rows) - len(cells))
    between = max(0.0, 1 - within / _spread(factors, *whole))
    dimensions = (some**2).sum() ** 2 / max(((some @ some.T) ** 2).sum(), 1e-300)
    chances = (
        between * (Design(factors, cells, counts).rank - 1) / max(len(cells) - 1, 1),
        math.exp(math.lgamma(dimensions / 2) - math.lgamma((dimensions + 1) / 2)) / math.pi**0.5,
        min(1.0, (factors.sizes.max() - 1) / dimensions),
    )
    names = "linearity", "orthogonality", "subspace_overlap"
    return {
        name: Measure(*np.clip([value, value - half, value + half, chance], 0, 1).tolist())
        for name, value, half, chance in zip(names, values, halves, chances, strict=True)
    }


def _sums(Z: Array, factors: Factors, rows: Array, centre: Array) -> tuple[Array, Array, float]:
    """MᵀM, MᵀZ and ‖Z‖², for the rows' indicators M."""
    M, rows = factors.indicators(factors.codes[np.sort(rows)]), np.sort(rows)
    cross, squares = np.zeros((M.shape[1], Z.shape[1])), 0.0
    for at in blocks(len(rows), 4096):
        block = Z[rows[at]] - centre
        cross, squares = cross + M[at].T @ block, squares + float(np.vdot(block, block))
    return (M.T @ M).toarray(), cross, squares


def _spread(factors: Factors, gram: Array, cross: Array, squares: float) -> float:
    total, n = cross[factors.spans[0]].sum(axis=0), gram.diagonal()[factors.spans[0]].sum()
    return squares - total @ total / n


def _measures(factors: Factors, gram: Array, cross: Array, squares: float) -> list[float]:
    T = np.linalg.pinv(gram, rcond=1e-11, hermitian=True) @ cross
    explained = 1 - (squares - np.vdot(T, cross)) / max(
        _spread(factors, gram, cross, squares), 1e-300
    )
    T = factors.centred(T)
    lengths = np.linalg.norm(T, axis=1, keepdims=True)
    unit = T / np.where(lengths > 1e-6 * lengths.max(), lengths, np.inf)
    bases = [scipy.linalg.orth(unit[span].T * lengths[span].T, 1e-6) for span in factors.spans]
    cosines = [abs(unit[a] @ unit[b].T).mean() for a, b in itertools.combinations(factors.spans, 2)]
    crossed = [A.T @ B for A, B in itertools.combinations(bases, 2)]
    overlap = np.mean([(C**2).sum() / max(min(C.shape), 1) for C in crossed])
    return [float(explained), float(np.mean(cosines)), float(overlap)]


def _within_variance(Z: Array, order: Array, of_row: Array, centre: Array) -> float:
    """The variance within a cell, from pairs of rows that share one."""
    pairs = np.flatnonzero(np.diff(of_row[order]) == 0)
    pairs = pairs[:: 1 + len(pairs) // 4000]
    gaps = (Z[order[pairs]] - centre) - (Z[order[pairs + 1]] - centre)
    return float((gaps**2).sum() / max(2 * len(pairs), 1))
