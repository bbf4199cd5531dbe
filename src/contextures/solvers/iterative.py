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
from contextures.runtime.errors import argument
from contextures.runtime.resources import reserve
from contextures.store.registry import saved_as

# The default residuals at which a component has converged.
_EXACT_TOLERANCE = 1e-6
FAST_TOLERANCE = 0.1

# The terms of the memory estimate.
_BLOCKS_HELD = 5  # blocks of vectors that the iteration holds at once
_BYTES_PER_EMBEDDED_VALUE = 28  # over all the copies of the embedding
_BYTES_PER_NEIGHBOR = 48.0  # in the search's result and the sparse matrices made from it


def iterative_memory(context: Context, sample: Sample, itemsize: int) -> float:
    """Estimate the bytes needed while iterating or for the final embedding, whichever is more."""
    while_iterating = _BLOCKS_HELD * itemsize * block_width(sample.dimension)
    at_the_end = _BYTES_PER_EMBEDDED_VALUE * sample.dimension
    neighbors = _BYTES_PER_NEIGHBOR * min(context.search_width(), len(sample))
    return len(sample) * (max(while_iterating, at_the_end) + neighbors)


@saved_as("Iterative")
class Iterative(Solver):
    """Filtered block iteration, which needs only products with the operator.

    Parameters
    ----------
    exact : bool, default=True
        If False, neighbours are searched approximately and products run in float32.
    tol : float, optional
        The residual at which a component has converged, relative to its singular value and to
        the spread of the top eigenvalues. By default it is 1e-6 if `exact`, and else 0.1.
    max_iter : int, default=60
        The most rounds of filtering. The spectrum says if they were not enough.
    """

    def __init__(self, exact: bool = True, tol: float | None = None, max_iter: int = 60) -> None:
        self.exact = exact
        self.tol = tol
        self.max_iter = max_iter

    def solve(self, context: Context, sample: Sample) -> Solution:
        default = _EXACT_TOLERANCE if self.exact else FAST_TOLERANCE
        eigenpairs = partial(
            iterative_eigenpairs,
            rng=sample.rng("start"),
            tolerance=default if self.tol is None else check_positive("tol", self.tol),
            max_iter=check_count("max_iter", self.max_iter),
        )
        dtype = np.float64 if self.exact else np.float32
        need = iterative_memory(context, sample, np.dtype(dtype).itemsize)
        work = f"Finding {sample.dimension} components of {len(sample):,} distinct rows"
        reserve(need, work, f"lower {argument('n_components')}")
        sample = replace(sample, dtype=dtype, exact_search=self.exact)
        return solve_operator("iterative", context, sample, eigenpairs)
