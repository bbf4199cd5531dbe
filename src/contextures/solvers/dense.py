"""The solver that factorises the whole matrix."""

from contextures.core.context import Context
from contextures.core.eigen import dense_eigenpairs
from contextures.core.registry import saveable
from contextures.core.resources import reserve
from contextures.core.sample import Sample
from contextures.solvers.base import Solution, Solver, solve_operator


def dense_memory(sample: Sample) -> float:
    return 48.0 * len(sample) ** 2


@saveable
class Dense(Solver):
    """Exact, by LAPACK on the n × n matrix. Time grows as n³ and memory as n²."""

    def solve(self, context: Context, sample: Sample) -> Solution:
        work = f"The dense solver on {len(sample):,} distinct rows"
        reserve(dense_memory(sample), work, "use the auto solver")
        return solve_operator("dense", context, sample, dense_eigenpairs)
