"""How far the work of one thread has come, for another to show."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from contextures.runtime.progress import Advance, stage

_LOOKING_SECONDS = 0.1


@dataclass(eq=False)
class Stage:
    title: str
    steps: int | None
    done: int = 0

    def advance(self) -> None:
        self.done += 1


class Progress:
    """A listener to stages. `current` is the innermost one that is under way."""

    def __init__(self) -> None:
        self._stages: list[Stage] = []

    @contextmanager
    def __call__(self, title: str, steps: int | None) -> Iterator[Advance]:
        begun = Stage(title, steps)
        self._stages.append(begun)
        try:
            yield begun.advance
        finally:
            self._stages.remove(begun)

    @property
    def current(self) -> Stage | None:
        return next(iter(self._stages[-1:]), None)

    def relay(self, is_over: Callable[[], bool]) -> None:
        """Repeat the stages to the listener of this thread, until the work `is_over`."""
        while not is_over():
            if (current := self.current) is None:
                time.sleep(_LOOKING_SECONDS)
                continue
            with stage(current.title, current.steps) as advance:
                shown = 0
                while self.current is current and not is_over():
                    for _ in range(shown, shown := current.done):
                        advance()
                    time.sleep(_LOOKING_SECONDS)
