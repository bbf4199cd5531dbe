"""The solver that links rows to anchors in place of each other."""

from dataclasses import replace

from contextures.core.context import Context, Trait
from contextures.core.sample import PILOT_ROWS, Sample
from contextures.core.solver import Solution, Solver
from contextures.operators.eigen import dense_eigenpairs
from contextures.operators.solving import solve_operator
from contextures.runtime.advice import (
    in_lines,
    retry,
)
from contextures.runtime.checks import check_count
from contextures.runtime.errors import InputError, argument
from contextures.runtime.resources import reserve
from contextures.store.registry import saved_as

_MOST_ANCHORS = 8000  # more would be placed by too few of the pilot's rows
_ROWS_AN_ANCHOR = 3  # with fewer, rows would seldom share one
_BYTES_PER_EMBEDDED_VALUE = 8.0


@saved_as("Anchors")
class Anchors(Solver):
    """For `Neighbors` at any size: each row is linked to its nearest few of some thousand centres.

    It makes one pass over the rows, which may be on a cluster or on disk. The model holds the
    centres and none of the rows. The result is that of a coarser context, and is never `exact`.

    Parameters
    ----------
    n_anchors : int, optional
        How many centres to place, up to 30,000. By default one for every three rows, up to 8,000.

    Examples
    --------
    >>> import numpy as np
    >>> from contextures import ContextEncoder
    >>> from contextures.solvers import Anchors
    >>> X = np.random.default_rng(0).random((2000, 1))
    >>> Z = ContextEncoder(n_components=1, solver=Anchors(50), random_state=0).fit_transform(X)
    >>> bool(abs(np.corrcoef(Z[:, 0], np.cos(np.pi * X[:, 0]))[0, 1]) > 0.95)
    True
    """

    def __init__(self, n_anchors: int | None = None) -> None:
        self.n_anchors = n_anchors

    def solve(self, context: Context, sample: Sample) -> Solution:
        if not context.has(Trait.ANCHORS):
            remedy = retry("Use the auto solver", solver="auto")
            raise InputError(in_lines(f"Anchors are for Neighbors, and not {context!r}.", remedy))
        if self.n_anchors is None:
            count = max(1, min(_MOST_ANCHORS, len(sample) // _ROWS_AN_ANCHOR))
        else:
            count = check_count("n_anchors", self.n_anchors, 2, PILOT_ROWS)
        need = _BYTES_PER_EMBEDDED_VALUE * len(sample) * sample.dimension
        work = f"Holding {sample.dimension} components of {len(sample):,} distinct rows"
        reserve(need, work, f"lower {argument('n_components')}")
        return solve_operator(
            "anchors", context, replace(sample, n_anchors=count), dense_eigenpairs
        )
