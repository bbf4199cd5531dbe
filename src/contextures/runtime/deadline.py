"""Giving up work that a job can do without, once its time is spent or nobody waits for it.

Long steps call `stop_if_late` between their parts. Outside `unless_late` and `until`, that does
nothing.
"""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TypeVar

from contextures.runtime.clock import now
from contextures.runtime.scope import setting

T = TypeVar("T")

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)
_stops: ContextVar[tuple[threading.Event, ...]] = ContextVar("stops", default=())


class _Late(BaseException):
    """Like an interrupt, it is no error, and must pass through handlers of errors."""


class _Stopped(BaseException):
    """It passes through `unless_late` too."""


def stop_if_late() -> None:
    if any(stop.is_set() for stop in _stops.get()):
        raise _Stopped
    if now() > _deadline.get():
        raise _Late


def unless_late(deadline: float, work: Callable[[], T]) -> T | None:
    """Return the result of `work`, or None if the clock passes `deadline` first."""
    with setting(_deadline, min(deadline, _deadline.get())), suppress(_Late):
        stop_if_late()
        return work()
    stop_if_late()  # it may be the work around this one that is late
    return None


@contextmanager
def until(stop: threading.Event) -> Iterator[None]:
    """Leave the work inside once another thread sets `stop`. Ctrl-C reaches only the main one."""
    with setting(_stops, (*_stops.get(), stop)), suppress(_Stopped):
        yield
