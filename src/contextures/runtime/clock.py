"""The one clock that budgets, deadlines and training read. A test can put its own in its place."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar

from contextures.runtime.scope import setting

Clock = Callable[[], float]

_clock: ContextVar[Clock] = ContextVar("clock", default=time.monotonic)


def now() -> float:
    """Return the seconds since some fixed moment."""
    return _clock.get()()


def timed_by(clock: Clock) -> AbstractContextManager[None]:
    return setting(_clock, clock)
