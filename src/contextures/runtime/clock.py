"""The one clock that budgets, deadlines and training read. A test can put its own in its place."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Clock = Callable[[], float]

_clock: ContextVar[Clock] = ContextVar("clock", default=time.monotonic)


def now() -> float:
    """Return the seconds since some fixed moment."""
    return _clock.get()()


@contextmanager
def timed_by(clock: Clock) -> Iterator[None]:
    token = _clock.set(clock)
    try:
        yield
    finally:
        _clock.reset(token)
