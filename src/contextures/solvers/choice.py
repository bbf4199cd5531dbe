"""Which solver does the work, and on what terms. No other module picks or adjusts one.

`Auto` holds the rule for a user who names none.
"""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from sklearn.base import clone

from contextures.core.context import Context, Trait
from contextures.core.sample import Sample
from contextures.core.solver import Solver
from contextures.runtime.advice import (
    in_lines,
    rerun,
    retry,
)
from contextures.runtime.checks import check_choice
from contextures.runtime.errors import InputError, argument
from contextures.runtime.notices import Code, notify
from contextures.runtime.resources import budget_for
from contextures.solvers.anchors import Anchors
from contextures.solvers.auto import Auto, graph_memory
from contextures.solvers.dense import Dense
from contextures.solvers.iterative import Iterative
from contextures.solvers.landmarks import Landmarks

_WITHOUT_TORCH = {
    "auto": Auto,
    "dense": Dense,
    "iterative": Iterative,
    "landmarks": Landmarks,
    "anchors": Anchors,
}
_NEURAL = "neural"
#: A ranking trains each network for this many steps, which is enough to tell contexts apart.
RANKING_STEPS = 300
# A network that nobody asked for stops here even if time is left, since it gains little later.
_UNASKED_STEPS = 2000
# A model's default kernel seldom wins, so beyond this many rows it gets only a few landmarks.
_MOST_ROWS_FOR_A_FULL_KERNEL = 2000
_LANDMARKS_A_COMPONENT = 3


def as_solver(solver: str | Solver) -> Solver:
    """Return the solver that a name stands for, or `solver` itself."""
    if isinstance(solver, Solver):
        return solver
    name = check_choice(argument("solver"), solver, [*_WITHOUT_TORCH, _NEURAL])
    if name != _NEURAL:
        return _WITHOUT_TORCH[name]()
    from contextures.neural import Neural

    return Neural()


def choose_solver(solver: str | Solver, context: Context, sample: Sample) -> tuple[Solver, str]:
    """Return the solver that will learn `context` on `sample`, and why."""
    chosen, reason = as_solver(solver).choose(context, sample)
    streaming = Anchors if context.has(Trait.ANCHORS) else Landmarks
    if sample.partitions and not (context.has(Trait.STREAMS) and isinstance(chosen, streaming)):
        raise InputError(
            in_lines(
                f"{context!r} with {chosen!r} needs all rows on one machine. On a cluster, use "
                "Neighbors, RBF, Kernel or Linear, with the auto solver.",
                retry("To do without the cluster", scheduler=None),
            )
        )
    if (
        isinstance(chosen, Anchors)
        and isinstance(as_solver(solver), Auto)
        and not sample.partitions
    ):
        text = (
            f"Rows were linked to anchors in place of their neighbours, as {reason}. That is a "
            "little less accurate."
        )
        need = budget_for(graph_memory(context, sample))
        remedy = rerun("To link the rows themselves, if the machine has that much", memory=need)
        notify(Code.ANCHORED, in_lines(text, remedy))
    return chosen, reason


def for_default_context(
    solver: str | Solver, context: Context, sample: Sample, n_components: int
) -> str | Solver:
    """Return the solver for a context that a model tries without being asked to."""
    if isinstance(as_solver(solver), Anchors) and not context.has(Trait.ANCHORS):
        solver = "auto"
    is_large_kernel = context.has(Trait.KERNEL) and len(sample) > _MOST_ROWS_FOR_A_FULL_KERNEL
    if is_large_kernel and isinstance(as_solver(solver), Auto):
        return Landmarks(_LANDMARKS_A_COMPONENT * n_components)
    return solver


def for_unasked_network(solver: str | Solver) -> Solver | None:
    """Return the solver of a network that a model tries by itself, unless the user named one."""
    if not isinstance(as_solver(solver), Auto):
        return None
    return _network_solver(solver).set_params(steps=_UNASKED_STEPS)


@dataclass(frozen=True)
class Training:
    """What a job asks of each network that it trains, beside the network's own settings."""

    seconds: float | None = None
    checkpoints: Path | None = None
    resume: bool = False

    @classmethod
    def of(cls, checkpoints: str | PathLike[str] | None, resume: bool) -> "Training":
        """Check a user's folder for checkpoints, and the wish to go on from it."""
        folder = None if checkpoints is None else Path(checkpoints)
        if resume and (folder is None or not folder.exists()):
            remedy = retry("To start afresh", resume=None)
            raise InputError(in_lines("There is no checkpoint to resume from.", remedy))
        return cls(None, folder, resume)

    def within(self, seconds: float | None) -> "Training":
        return replace(self, seconds=seconds)

    def applied(self, solver: str | Solver, context: Context) -> str | Solver:
        """Return `solver` on these terms, or unchanged if it trains no network for `context`."""
        if self == Training() or not as_solver(solver).trains_on(context):
            return solver
        network = _network_solver(solver)
        if self.seconds is not None:
            network.time_limit = min(self.seconds, network.time_limit or self.seconds)
        if self.checkpoints is not None:
            network.set_params(checkpoint=str(self.checkpoints), resume=self.resume)
        return network


def for_ranking(solver: str | Solver, context: Context) -> str | Solver:
    """Return `solver`, but training only briefly unless the user set its steps."""
    if not as_solver(solver).trains_on(context):
        return solver
    network = _network_solver(solver)
    return network.set_params(steps=network.steps or RANKING_STEPS)


def before_full_training(solver: str | Solver) -> str | Solver:
    """Return `solver` for a ranking whose winner it will then learn, with all its steps."""
    if not as_solver(solver).trains:
        return solver
    network = _network_solver(solver)
    steps = min(network.steps or RANKING_STEPS, RANKING_STEPS)
    return network.set_params(steps=steps, time_limit=None, checkpoint=None, resume=False)


def _network_solver(solver: str | Solver) -> Any:
    """Return a copy of `solver` if it trains networks, and else the default one that does."""
    given = as_solver(solver)
    return clone(given) if given.trains else as_solver(_NEURAL)
