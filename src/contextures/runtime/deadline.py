"""Giving up work that a job can do without, once its time is spent.

Long steps call `stop_if_late` between their parts. Outside `unless_late`, that does nothing.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import TypeVar

from contextures.runtime.clock import now
from contextures.runtime.scope import setting

T = TypeVar("T")

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


class _Late(BaseException):
    """Like an interrupt, it is no error, and must pass through handlers of errors."""


def stop_if_late() -> None:
    if now() > _deadline.get():
        raise _Late


def unless_late(deadline: float, work: Callable[[], T]) -> T | None:
    """Return the result of `work`, or None if the clock passes `deadline` first."""
    with setting(_deadline, min(deadline, _deadline.get())), suppress(_Late):
        stop_if_late()
        return work()
    stop_if_late()  # it may be the work around this one that is late
    return None
