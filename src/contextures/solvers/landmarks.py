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
from contextures.runtime.errors import argument
from contextures.runtime.resources import current, reserve
from contextures.solvers.iterative import FAST_TOLERANCE
from contextures.store.registry import saved_as

_MOST_LANDMARKS = 2000  # memory grows as the square of their number
_LANDMARKS_PER_COMPONENT = 2  # the sketch's rank must exceed the number of components
_SPARE_LANDMARKS = 32  # a margin for when few components are wanted
_LANDMARK_STEP = 64  # how many are given up at a time, until the rest fit the memory budget

# The terms of the memory estimate.
_BYTES_PER_FACTOR_ENTRY = 4.0  # float32
_WORKING_COLUMNS = 512  # room beside the factor while landmarks are chosen
_BYTES_PER_EMBEDDED_VALUE = 24.0  # three copies in float64
_BYTES_PER_LANDMARK_PAIR = 100.0  # over all the square matrices of sums


@saved_as("Landmarks")
class Landmarks(Solver):
    """Nyström's method, with landmarks chosen by randomly pivoted Cholesky.

    Its time is linear in the rows, and `Spectrum.error` estimates what it costs in accuracy.
    Parts of a context that are already sparse are left as they are.

    Parameters
    ----------
    n_landmarks : int, optional
        How many landmarks to use. By default they are added until the estimated error is below
        `tol`, up to 2,000 or what the memory budget allows.
    tol : float, default=0.03
        The error in a singular value to aim for.
    """

    def __init__(self, n_landmarks: int | None = None, tol: float = 0.03) -> None:
        self.n_landmarks = n_landmarks
        self.tol = tol

    def solve(self, context: Context, sample: Sample) -> Solution:
        aim = check_positive("tol", self.tol)
        if self.n_landmarks is None:
            least = _LANDMARKS_PER_COMPONENT * sample.dimension + _SPARE_LANDMARKS
        else:
            least = check_count("n_landmarks", self.n_landmarks)
            aim = 0.0  # their number is given, so no error is aimed for
        least = min(least, len(sample))
        work = f"Fitting {least:,} landmarks to {len(sample):,} distinct rows"
        reserve(_memory(sample, least), work, f"lower {argument('n_components')}")
        most = max(least, _MOST_LANDMARKS) if aim else least
        while _memory(sample, most) > current().memory:
            most = max(least, most - _LANDMARK_STEP)
        sketcher = partial(pivoted_sketch, least=least, most=most, aim=aim)
        sample = replace(sample, dtype=np.float32, exact_search=False, sketcher=sketcher)
        eigenpairs = partial(
            iterative_eigenpairs, rng=sample.rng("start"), tolerance=FAST_TOLERANCE
        )
        return solve_operator("landmarks", context, sample, eigenpairs)


def _memory(sample: Sample, landmarks: int) -> float:
    """Estimate the bytes that a solve with this many landmarks needs."""
    pilot_rows = min(len(sample), PILOT_ROWS)
    while_choosing = _BYTES_PER_FACTOR_ENTRY * pilot_rows * (landmarks + _WORKING_COLUMNS)
    at_the_end = _BYTES_PER_EMBEDDED_VALUE * len(sample) * sample.dimension
    sums = _BYTES_PER_LANDMARK_PAIR * landmarks**2
    return max(while_choosing, at_the_end) + sums
