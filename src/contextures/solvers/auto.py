"""The default choice among solvers."""

from contextures.core.context import Context, Trait
from contextures.core.sample import Sample
from contextures.core.solver import Solution, Solver
from contextures.runtime.resources import fits
from contextures.solvers.anchors import Anchors
from contextures.solvers.dense import Dense, dense_memory
from contextures.solvers.iterative import Iterative, iterative_memory
from contextures.solvers.landmarks import Landmarks
from contextures.store.registry import saved_as

#: Up to this many distinct rows, an exact answer takes a few seconds.
EXACT_ROWS = 5000
# One factorisation beats iterating when the rows are few, alone or beside the components wanted.
_ALWAYS_DENSE_ROWS = 400
_DENSE_ROWS_A_COMPONENT = 9
_BYTES_A_KERNEL_ENTRY = 16.0  # the kernel in float64, and as much again to work in


@saved_as("Auto")
class Auto(Solver):
    """Exact up to 5,000 distinct rows, and approximate beyond or where memory is short.

    Contexts of images and `Future` get a network. `solver="auto"` means the same. A fitted
    encoder's `solver_` is the solver chosen, and its `solver_reason_` says why.
    """

    def trains_on(self, context: Context) -> bool:
        return context.has(Trait.NETWORK)

    def choose(self, context: Context, sample: Sample) -> tuple[Solver, str]:
        if self.trains_on(context):
            from contextures.neural import Neural

            return Neural(), "this context needs a network"
        if sample.partitions:
            solver = Anchors() if context.has(Trait.ANCHORS) else Landmarks()
            return solver, "the rows are not all in memory"
        n_rows = len(sample)
        rows = f"{n_rows:,} distinct rows"
        most_dense = min(EXACT_ROWS, _DENSE_ROWS_A_COMPONENT * sample.dimension)
        if n_rows <= max(_ALWAYS_DENSE_ROWS, most_dense) and fits(dense_memory(sample)):
            return Dense(), f"{rows} are few for {sample.dimension} components"
        is_kernel = context.has(Trait.KERNEL)
        if n_rows <= EXACT_ROWS and (not is_kernel or fits(_BYTES_A_KERNEL_ENTRY * n_rows**2)):
            return Iterative(), f"{rows} can be solved exactly"
        if is_kernel:
            return Landmarks(), f"a dense kernel on {rows} is too large"
        if context.has(Trait.ANCHORS) and not fits(graph_memory(context, sample)):
            return Anchors(), f"a graph of {rows} does not fit the memory budget"
        return Iterative(exact=False), f"{rows} are too many for an exact search"

    def solve(self, context: Context, sample: Sample) -> Solution:
        solver, _ = self.choose(context, sample)
        return solver.solve(context, sample)


def graph_memory(context: Context, sample: Sample) -> float:
    """Return the bytes that it takes to link the rows themselves, in single precision."""
    return iterative_memory(context, sample, 4)
