"""The solver that replaces dense kernels by a few of their columns."""

from dataclasses import replace
from functools import partial

import numpy as np

from contextures.core.context import Context
from contextures.core.sample import PILOT_ROWS, Sample
from contextures.core.solver import Solution, Solver
from contextures.operators.eigen import iterative_eigenpairs
from contextures.operators.sketch import pivoted_sketch
from contextures.operators.solving import solve_operator
from contextures.runtime.checks import check_count, check_positive
from contextures.runtime.registry import saved_as
from contextures.runtime.resources import current, reserve
from contextures.solvers.iterative import FAST_TOLERANCE

_MOST_LANDMARKS = 2000


@saved_as("Landmarks")
class Landmarks(Solver):
    """Nyström's method, with landmarks chosen by randomly pivoted Cholesky.

    Its time is linear in the rows, and `Spectrum.error` estimates what it costs in accuracy.
    Parts of a context that are already sparse are left as they are.

    Args:
        n_landmarks: how many to use. By default they are added until the estimated error is
            below `tol`, up to 2,000 or what the memory budget allows.
        tol: the error in a singular value to aim for.
    """

    def __init__(self, n_landmarks: int | None = None, tol: float = 0.03) -> None:
        self.n_landmarks = n_landmarks
        self.tol = tol

    def solve(self, context: Context, sample: Sample) -> Solution:
        least, aim = 2 * sample.dimension + 32, check_positive("tol", self.tol)
        if self.n_landmarks is not None:
            least, aim = check_count("n_landmarks", self.n_landmarks), 0.0
        least = min(least, len(sample))
        work = f"Fitting {least:,} landmarks to {len(sample):,} distinct rows"
        reserve(_memory(sample, least), work, "lower n_components or n_landmarks")
        most = max(least, _MOST_LANDMARKS) if aim else least
        while _memory(sample, most) > current().memory:
            most = max(least, most - 64)
        sketcher = partial(pivoted_sketch, least=least, most=most, aim=aim)
        sample = replace(sample, dtype=np.float32, exact_search=False, sketcher=sketcher)
        eigenpairs = partial(
            iterative_eigenpairs, rng=sample.rng("start"), tolerance=FAST_TOLERANCE
        )
        return solve_operator("landmarks", context, sample, eigenpairs)


def _memory(sample: Sample, landmarks: int) -> float:
    """The pilot's factor while choosing, or the embedding's copies at the end; and the sums."""
    factor = 4.0 * min(len(sample), PILOT_ROWS) * (landmarks + 512)
    return max(factor, 24.0 * len(sample) * sample.dimension) + 100.0 * landmarks**2
