"""From an operator to a solution: the last step that all solvers share."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy.linalg

from contextures.core.context import Context
from contextures.core.linalg import rows_at, tall_blocks, times
from contextures.core.maps import RowMap, affine
from contextures.core.operator import Operator
from contextures.core.sample import Ledger, Sample
from contextures.core.solver import Solution
from contextures.core.spectrum import Spectrum
from contextures.operators.eigen import Eigenpairs
from contextures.operators.energy import whole_energy
from contextures.operators.features import FeatureOperator, MappedFeatures, moments
from contextures.runtime.advice import (
    in_shell,
)
from contextures.runtime.notices import Code
from contextures.runtime.resources import parallel, parallel_sum
from contextures.runtime.types import Array, aligned_empty, inverse_order


def solve_operator(
    name: str,
    context: Context,
    sample: Sample,
    eigenpairs: Callable[[Operator, int], Eigenpairs],
) -> Solution:
    """Bind `context`, find its top eigenpairs, and extend them to new rows."""
    sample = replace(sample, ledger=Ledger())
    operator = context.operator(sample)
    row_weights, order = operator.weights, None
    floor = 1e-13 if sample.dtype == np.float64 else 1e-6
    if isinstance(operator, FeatureOperator):  # a small problem in the space of features
        pairs = operator.principal(sample.dimension)
        rank = int((pairs.values > floor).sum())
        scale = np.sqrt(pairs.values[:rank] * operator.scale)
        matrix = pairs.vectors[:, :rank] / scale
        function, values = operator.features.extended(matrix, operator.sample)
        energy = whole_energy(operator, pairs, sample.rng("energy"))
    else:
        operator, order = operator.reordered() or (operator, None)
        pairs = eigenpairs(operator, sample.dimension)
        rank = int((pairs.values > 100 * floor).sum())
        energy = whole_energy(operator, pairs, sample.rng("energy"))
        pairs = replace(pairs, vectors=_functions(pairs, rank, operator))  # which frees the block
        function, values = operator.extend(pairs.vectors)
    spectrum = replace(_spectrum(name, pairs, rank, operator, sample), energy=energy)
    is_white = isinstance(operator, FeatureOperator) and operator._is_exactly_white and rank
    del operator, pairs  # the embedding takes their room
    if order is not None:
        values = rows_at(values, inverse_order(order))
    if is_white:
        signs = _signs(_skews(values, row_weights), values)
        values *= signs
        function = affine(function, np.diag(signs))
    else:
        function, values = standardised(function, values, sample, row_weights)
    weights = sample.ledger.mix_weights
    solution = Solution(function, values, spectrum, {"mix_weights": weights} if weights else {})
    return solution.noting(sample.ledger.notices)


def _functions(pairs: Eigenpairs, rank: int, operator: Operator) -> Array:
    """Return the functions that the operator takes to its top `rank` singular functions."""
    F = aligned_empty((len(operator), rank), pairs.vectors.dtype)
    values, root = pairs.values[:rank].astype(F.dtype), operator.root.astype(F.dtype)

    def divide(at: slice) -> None:
        np.divide(pairs.vectors[at, :rank], values, out=F[at])
        F[at] /= root[at]

    parallel(divide, tall_blocks(len(F)))
    return F


def standardised(
    function: RowMap, values: Array, sample: Sample, weights: Array
) -> tuple[RowMap, Array]:
    """Remove what rounding and residuals left of means and correlations, and fix the signs."""
    d = values.shape[1]
    if d == 0:
        return affine(None, np.zeros((sample.rows.shape[1], 0))), values.astype(np.float64)
    spans, given, values = tall_blocks(len(values)), values, np.empty(values.shape)
    parallel(lambda at: np.copyto(values[at], given[at]), spans)
    if sample.partitions:
        mean, covariance = moments(MappedFeatures(function, d), sample)
        values -= mean
    else:
        mean = parallel_sum(lambda at: weights[at] @ values[at], spans)

        def centred_scatter(at: slice) -> Array:
            values[at] -= mean
            weighted = values[at] * np.sqrt(weights[at, None])
            return weighted.T @ weighted

        covariance = parallel_sum(centred_scatter, spans)
    root = np.linalg.cholesky(covariance + 1e-12 * np.diag(covariance.diagonal()))
    matrix = scipy.linalg.solve_triangular(root, np.eye(d), lower=True).T
    times(values, matrix, overwrite=True)
    if sample.partitions:
        unsigned = affine(function, matrix, -mean @ matrix)
        skew = sample.mean(lambda rows, w: _cubes(unsigned(rows), w), 4 * d)
    else:
        skew = _skews(values, weights)
    signs = _signs(skew, values)
    parallel(lambda at: np.multiply(values[at], signs, out=values[at]), spans)
    return affine(function, matrix * signs, -mean @ matrix * signs), values


def _cubes(values: Array, weights: Array) -> Array:
    return weights @ (values * values * values)


def _skews(values: Array, weights: Array) -> Array:
    return parallel_sum(lambda at: _cubes(values[at], weights[at]), tall_blocks(len(values)))


def _signs(skews: Array, values: Array) -> Array:
    """Make each skew positive, or where there is none the first value that is clearly not zero."""
    first = values[(np.abs(values[:256]) > 1e-3).argmax(axis=0), np.arange(len(skews))]
    return np.where(np.where(np.abs(skews) > 1e-6, skews, first) < 0, -1.0, 1.0)


def _spectrum(
    name: str, pairs: Eigenpairs, rank: int, operator: Operator, sample: Sample
) -> Spectrum:
    ledger, s = sample.ledger, np.sqrt(np.minimum(pairs.values[:rank], 1.0))
    residuals = pairs.residuals[:rank] / s
    error = None
    if not pairs.converged:
        ledger.note(
            Code.NOT_CONVERGED,
            f"The solver stopped before it converged (largest residual {residuals.max():.1e}), so "
            "components with close singular values may be mixed. Use a weaker context"
            + ("." if in_shell() else ", or the solver Iterative with a larger max_iter."),
        )
    if ledger.value_error or ledger.square_error:
        last = s.min(initial=1.0)
        error = min(1.0, ledger.value_error + np.sqrt(last**2 + ledger.square_error) - last)
        if error > 0.1:
            ledger.note(
                Code.APPROXIMATE,
                f"The landmarks leave an estimated error of up to {error:.2f} in the singular "
                "values. Use a wider kernel"
                + ("." if in_shell() else ", or the solver Landmarks with a larger n_landmarks."),
            )
    exact = pairs.converged and not ledger.approximate and sample.dtype == np.float64
    return Spectrum(
        s,
        solver=name,
        exact=bool(exact),
        residuals=residuals,
        error=None if error is None else float(error),
        recall=ledger.recall,
        n_rows=sample.n_inputs if sample.partitions else len(sample),
        complete=rank < sample.dimension,
        distribution=operator.distribution,
        group_sizes=ledger.group_sizes,
        energy_is_bound=ledger.within_basis,
    )
