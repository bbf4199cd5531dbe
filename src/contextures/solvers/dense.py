"""The solver that factorises the whole matrix."""

from contextures.core.context import Context
from contextures.core.sample import Sample
from contextures.core.solver import Solution, Solver
from contextures.operators.eigen import dense_eigenpairs
from contextures.operators.solving import solve_operator
from contextures.runtime.registry import saved_as
from contextures.runtime.resources import reserve


def dense_memory(sample: Sample) -> float:
    return 48.0 * len(sample) ** 2


@saved_as("Dense")
class Dense(Solver):
    """Exact, by LAPACK on the n × n matrix. Time grows as n³ and memory as n²."""

    def solve(self, context: Context, sample: Sample) -> Solution:
        work = f"The dense solver on {len(sample):,} distinct rows"
        reserve(dense_memory(sample), work, "use the auto solver")
        return solve_operator("dense", context, sample, dense_eigenpairs)
