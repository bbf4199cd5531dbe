"""The model behind the page. It is fitted again in the background, so that no row waits for it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from contextures.choosing.goal import Goal, LabelsSoFar, Standing
from contextures.choosing.opinion import Opinion
from contextures.labelling.threads import Threads
from contextures.runtime.errors import InputError
from contextures.runtime.notices import holding
from contextures.runtime.progress import listening

#: So many rows are lined up at a time. A fast labeller takes about that many during a refit.
_LINED_UP = 20
# An estimate costs five fits, so it waits until the labels have grown by this share.
_GROWTH_BETWEEN_ESTIMATES = 0.05


@dataclass(frozen=True)
class Advice:
    """The informative rows to offer next, best first, and what the model made of the labels."""

    queue: list[int]
    opinion: Opinion | None = None
    estimate: Standing | None = None
    n_estimated: int = 0
    problem: str = ""


def advise(goal: Goal, so_far: LabelsSoFar) -> Advice:
    batch = goal.next_batch(so_far, 0, _LINED_UP)
    return Advice(batch.informative.tolist(), batch.opinion)


class Adviser:
    """Once it has a `goal`, it keeps `advice` up to date with the labels that it is told of."""

    def __init__(
        self,
        so_far: LabelsSoFar,
        threads: Threads,
        resources: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self.goal: Goal | None = None
        self.resources = resources
        self.advice = Advice([])
        self.is_busy = True
        self._waiting: LabelsSoFar | None = so_far
        self._threads = threads
        self._stop = threads.stopping
        self._changed = threading.Condition()

    def start(self, goal: Goal) -> None:
        """Line up the first rows in this thread, and later ones in a thread of its own."""
        assert self._waiting is not None
        with self._showing_problems():
            self.advice = advise(goal, self._waiting)
        self.goal = goal
        self._threads.start(partial(self._work, goal))

    def tell(self, so_far: LabelsSoFar) -> None:
        with self._changed:
            self._waiting = so_far
            self.is_busy = True
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._stop.set()
            self._changed.notify()

    def _work(self, goal: Goal) -> None:
        while so_far := self._next():
            with self._showing_problems(), self.resources(), holding(), listening(None):
                self._refit(goal, so_far)

    @contextmanager
    def _showing_problems(self) -> Iterator[None]:
        """The next labels may mend what went wrong with these."""
        try:
            yield
        except (InputError, MemoryError, np.linalg.LinAlgError) as error:
            self.advice = Advice([], problem=f"The model could not be fitted. {error}")

    def _next(self) -> LabelsSoFar | None:
        with self._changed:
            self.is_busy = self._waiting is not None
            self._changed.wait_for(lambda: self._waiting or self._stop.is_set())
            so_far, self._waiting = self._waiting, None
            return None if self._stop.is_set() else so_far

    def _refit(self, goal: Goal, so_far: LabelsSoFar) -> None:
        old = self.advice
        advice = advise(goal, so_far)
        self.advice = replace(advice, estimate=old.estimate, n_estimated=old.n_estimated)
        if advice.opinion is None or so_far.labels is None:
            self.advice = advice
            return
        n_labels = len(so_far.labels)
        is_due = n_labels > (1 + _GROWTH_BETWEEN_ESTIMATES) * old.n_estimated
        if (is_due or self._waiting is None) and not self._stop.is_set():
            estimate = goal.estimate(so_far)
            self.advice = replace(advice, estimate=estimate, n_estimated=n_labels)
