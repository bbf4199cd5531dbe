"""The default choice among solvers."""

from contextures.core.context import Context, Trait
from contextures.core.sample import Sample
from contextures.core.solver import Solution, Solver
from contextures.runtime.registry import saved_as
from contextures.runtime.resources import fits
from contextures.solvers.dense import Dense, dense_memory
from contextures.solvers.iterative import Iterative
from contextures.solvers.landmarks import Landmarks

EXACT_ROWS = 5000


@saved_as("Auto")
class Auto(Solver):
    """Exact up to 5,000 distinct rows, and approximate beyond or where memory is short.

    A fitted encoder's `solver_` is the solver chosen, and its `solver_reason_` says why.
    """

    def choose(self, context: Context, sample: Sample) -> tuple[Solver, str]:
        n, rows = len(sample), f"{len(sample):,} distinct rows"
        if sample.partitions:
            return Landmarks(), "the rows are on a cluster"
        if n <= max(400, min(EXACT_ROWS, 9 * sample.dimension)) and fits(dense_memory(sample)):
            return Dense(), f"{rows} are few for {sample.dimension} components"
        if n <= EXACT_ROWS and (not context.has(Trait.KERNEL) or fits(16.0 * n * n)):
            return Iterative(), f"{rows} can be solved exactly"
        if context.has(Trait.KERNEL):
            return Landmarks(), f"a dense kernel on {rows} is too large"
        return Iterative(exact=False), f"{rows} are too many for an exact search"

    def solve(self, context: Context, sample: Sample) -> Solution:
        return self.choose(context, sample)[0].solve(context, sample)
