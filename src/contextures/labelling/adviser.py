"""The model behind the page. It is fitted again in the background, so that no row waits for it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace

import numpy as np

from contextures.choosing.goal import Goal, LabelsSoFar, NextRows, Standing
from contextures.labelling.snapshot import Snapshot
from contextures.labelling.threads import Threads
from contextures.runtime.errors import InputError
from contextures.runtime.notices import holding
from contextures.runtime.progress import listening
from contextures.runtime.types import Array

#: So many rows are lined up at a time. A fast labeller takes about that many during a refit.
_LINED_UP = 20
# An estimate costs five fits, so it waits until the labels have grown by this share.
_GROWTH_BETWEEN_ESTIMATES = 0.05
_NO_ROWS = NextRows(np.zeros(0, np.int64), np.zeros(0, np.int64), None)


@dataclass(frozen=True)
class Advice:
    """The `batch` that a `goal` has lined up, and its `estimate` from the labels `estimated`."""

    goal: Goal
    batch: NextRows = _NO_ROWS
    estimate: Standing | None = None
    estimated: LabelsSoFar | None = None
    problem: str = ""


def advise(goal: Goal, so_far: LabelsSoFar) -> NextRows:
    return goal.next_batch(so_far, 0, _LINED_UP)


class Adviser:
    """Once it is started, it keeps `advice` up to date with the labels that it is told of.

    `make_goal` takes the rows that have an answer.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        make_goal: Callable[[Array], Goal],
        threads: Threads,
        resources: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self.make_goal = make_goal
        self.resources = resources
        self.advice: Advice | None = None
        self.is_busy = True
        self._waiting: Snapshot | None = snapshot
        self._threads = threads
        self._stop = threads.stopping
        self._changed = threading.Condition()

    def start(self, goal: Goal) -> None:
        """Line up the first rows in this thread, and later ones in a thread of its own."""
        snapshot = self._waiting
        assert snapshot is not None
        with self._showing_problems(goal):
            with holding():  # what the labels were read as is for the fit to say
                so_far = snapshot.settled()
            self.advice = Advice(
                goal, advise(goal, so_far) if goal.knows(so_far.closed) else _NO_ROWS
            )
        self._threads.start(self._work)

    def tell(self, snapshot: Snapshot) -> None:
        with self._changed:
            self._waiting = snapshot
            self.is_busy = True
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._stop.set()
            self._changed.notify()

    def _work(self) -> None:
        while snapshot := self._next():
            old = self.advice
            assert old is not None
            with self._showing_problems(old.goal), self.resources(), holding(), listening(None):
                self._refit(old, snapshot.settled())

    @contextmanager
    def _showing_problems(self, goal: Goal) -> Iterator[None]:
        """The next labels may mend what went wrong with these."""
        try:
            yield
        except (InputError, MemoryError, np.linalg.LinAlgError) as error:
            self.advice = Advice(goal, problem=f"The model could not be fitted. {error}")

    def _next(self) -> Snapshot | None:
        with self._changed:
            self.is_busy = self._waiting is not None
            self._changed.wait_for(lambda: self._waiting or self._stop.is_set())
            snapshot, self._waiting = self._waiting, None
            return None if self._stop.is_set() else snapshot

    def _refit(self, old: Advice, so_far: LabelsSoFar) -> None:
        """A search may have labelled rows outside the goal's pool, which a new pool takes in."""
        goal = old.goal if old.goal.knows(so_far.closed) else self.make_goal(so_far.closed)
        self.advice = advice = replace(old, goal=goal, batch=advise(goal, so_far), problem="")
        n_before = 0 if old.estimated is None else len(old.estimated.closed)
        is_due = len(so_far.closed) > (1 + _GROWTH_BETWEEN_ESTIMATES) * n_before
        if (is_due or self._waiting is None) and not self._stop.is_set():
            self.advice = replace(advice, estimate=goal.estimate(so_far), estimated=so_far)
