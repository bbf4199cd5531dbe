"""The solver that factorises the whole matrix."""

from contextures.core.context import Context
from contextures.core.sample import Sample
from contextures.core.solver import Solution, Solver
from contextures.operators.eigen import dense_eigenpairs
from contextures.operators.solving import solve_operator
from contextures.runtime.resources import reserve
from contextures.store.registry import saved_as

_BYTES_PER_ENTRY = 48.0  # room for six n × n arrays of float64


def dense_memory(sample: Sample) -> float:
    """Estimate the bytes that the dense solver needs."""
    return _BYTES_PER_ENTRY * len(sample) ** 2


@saved_as("Dense")
class Dense(Solver):
    """The exact solver, which factorises the n × n matrix with LAPACK.

    Its time grows as n³ and its memory as n², for n distinct rows. It has no parameters.
    """

    def solve(self, context: Context, sample: Sample) -> Solution:
        work = f"The dense solver on {len(sample):,} distinct rows"
        reserve(dense_memory(sample), work, "use the auto solver")
        return solve_operator("dense", context, sample, dense_eigenpairs)
