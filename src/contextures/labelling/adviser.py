"""The model behind the page. It is fitted again in the background, so that no row waits for it."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import numpy as np

from contextures.choosing.goal import Goal, Progress
from contextures.choosing.opinion import Opinion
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


def advise(goal: Goal, progress: Progress) -> Advice:
    batch = goal.next_batch(progress, 0, _LINED_UP)
    return Advice(batch.informative.tolist(), batch.opinion)


class Adviser:
    """Keeps `advice` up to date with the latest progress that it was told of."""

    def __init__(
        self, goal: Goal, progress: Progress, resources: Callable[[], AbstractContextManager[None]]
    ) -> None:
        self.goal = goal
        self.resources = resources
        self.advice = advise(goal, progress)
        self.is_busy = True
        self._waiting: Progress | None = progress
        self._is_stopped = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def tell(self, progress: Progress) -> None:
        with self._changed:
            self._waiting = progress
            self.is_busy = True
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._is_stopped = True
            self._changed.notify()
        self._thread.join()

    def _work(self) -> None:
        while progress := self._next():
            try:
                with self.resources(), holding():
                    self._refit(progress)
            except (InputError, MemoryError, np.linalg.LinAlgError) as error:
                self.advice = Advice([], problem=f"The model could not be fitted. {error}")

    def _next(self) -> Progress | None:
        with self._changed:
            self.is_busy = self._waiting is not None
            self._changed.wait_for(lambda: self._waiting or self._is_stopped)
            progress, self._waiting = self._waiting, None
            return None if self._is_stopped else progress

    def _refit(self, progress: Progress) -> None:
        old = self.advice
        advice = advise(self.goal, progress)
        self.advice = replace(advice, estimate=old.estimate, n_estimated=old.n_estimated)
        if advice.opinion is None or progress.labels is None:
            self.advice = advice
            return
        n_labels = len(progress.labels)
        is_due = n_labels > (1 + _GROWTH_BETWEEN_ESTIMATES) * old.n_estimated
        if (is_due or self._waiting is None) and not self._is_stopped:
            estimate = self.goal.estimate(progress)
            self.advice = replace(advice, estimate=estimate, n_estimated=n_labels)
