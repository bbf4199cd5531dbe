"""The solver that needs only products with the operator."""

from dataclasses import replace
from functools import partial

import numpy as np

from contextures.core.context import Context
from contextures.core.sample import Sample
from contextures.core.solver import Solution, Solver
from contextures.operators.eigen import block_width, iterative_eigenpairs
from contextures.operators.solving import solve_operator
from contextures.runtime.checks import check_count, check_positive
from contextures.runtime.registry import saved_as
from contextures.runtime.resources import reserve

FAST_TOLERANCE = 0.1


def iterative_memory(sample: Sample, itemsize: int) -> float:
    """Five blocks of vectors while iterating, or the embedding's copies at the end."""
    columns = max(5 * itemsize * block_width(sample.dimension), 28 * sample.dimension)
    return float(len(sample) * columns)


@saved_as("Iterative")
class Iterative(Solver):
    """Filtered block iteration on the matrix-free operator.

    Args:
        exact: if False, neighbours are searched approximately and products run in float32.
        tol: the residual at which a component has converged, relative to its singular value and
            to the spread of the top eigenvalues. By default 1e-6 if exact, else 0.1.
        max_iter: the most rounds of filtering. The spectrum says if they were not enough.
    """

    def __init__(self, exact: bool = True, tol: float | None = None, max_iter: int = 60) -> None:
        self.exact = exact
        self.tol = tol
        self.max_iter = max_iter

    def solve(self, context: Context, sample: Sample) -> Solution:
        default = 1e-6 if self.exact else FAST_TOLERANCE
        eigenpairs = partial(
            iterative_eigenpairs,
            rng=sample.rng("start"),
            tolerance=default if self.tol is None else check_positive("tol", self.tol),
            max_iter=check_count("max_iter", self.max_iter),
        )
        dtype = np.float64 if self.exact else np.float32
        need = iterative_memory(sample, np.dtype(dtype).itemsize)
        need += 48.0 * len(sample) * min(context.search_width(), len(sample))
        work = f"Finding {sample.dimension} components of {len(sample):,} distinct rows"
        reserve(need, work, "lower n_components")
        sample = replace(sample, dtype=dtype, exact_search=self.exact)
        return solve_operator("iterative", context, sample, eigenpairs)
