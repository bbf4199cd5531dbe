"""The model behind the page. It is fitted again in the background, so that no row waits for it."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import numpy as np

from contextures.choosing.goal import Goal, LabelsSoFar
from contextures.choosing.opinion import Opinion
from contextures.runtime.advice import (
    calling,
    current_call,
)
from contextures.runtime.advice.call import Call
from contextures.runtime.errors import InputError
from contextures.runtime.notices import holding
from contextures.targets.metrics import Estimate

#: So many rows are lined up at a time. A fast labeller takes about that many during a refit.
_LINED_UP = 20
# An estimate costs five fits, so it waits until the labels have grown by this share.
_GROWTH_BETWEEN_ESTIMATES = 0.05


@dataclass(frozen=True)
class Advice:
    """The informative rows to offer next, best first, and what the model made of the labels."""

    queue: list[int]
    opinion: Opinion | None = None
    estimate: Estimate | None = None
    n_estimated: int = 0
    problem: str = ""


def advise(goal: Goal, so_far: LabelsSoFar) -> Advice:
    batch = goal.next_batch(so_far, 0, _LINED_UP)
    return Advice(batch.informative.tolist(), batch.opinion)


class Adviser:
    """Keeps `advice` up to date with the latest labels that it was told of."""

    def __init__(
        self, goal: Goal, so_far: LabelsSoFar, resources: Callable[[], AbstractContextManager[None]]
    ) -> None:
        self.goal = goal
        self.resources = resources
        self.advice = advise(goal, so_far)
        self.is_busy = True
        self._waiting: LabelsSoFar | None = so_far
        self._is_stopped = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._work, args=[current_call()], daemon=True)
        self._thread.start()

    def tell(self, so_far: LabelsSoFar) -> None:
        with self._changed:
            self._waiting = so_far
            self.is_busy = True
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._is_stopped = True
            self._changed.notify()
        self._thread.join()

    def _work(self, call: Call) -> None:
        while so_far := self._next():
            try:
                with calling(call), self.resources(), holding():
                    self._refit(so_far)
            except (InputError, MemoryError, np.linalg.LinAlgError) as error:
                self.advice = Advice([], problem=f"The model could not be fitted. {error}")

    def _next(self) -> LabelsSoFar | None:
        with self._changed:
            self.is_busy = self._waiting is not None
            self._changed.wait_for(lambda: self._waiting or self._is_stopped)
            so_far, self._waiting = self._waiting, None
            return None if self._is_stopped else so_far

    def _refit(self, so_far: LabelsSoFar) -> None:
        old = self.advice
        advice = advise(self.goal, so_far)
        self.advice = replace(advice, estimate=old.estimate, n_estimated=old.n_estimated)
        if advice.opinion is None or so_far.labels is None:
            self.advice = advice
            return
        n_labels = len(so_far.labels)
        is_due = n_labels > (1 + _GROWTH_BETWEEN_ESTIMATES) * old.n_estimated
        if (is_due or self._waiting is None) and not self._is_stopped:
            estimate = self.goal.estimate(so_far)
            self.advice = replace(advice, estimate=estimate, n_estimated=n_labels)
