"""Long work announces its stages here; the command line listens and draws them."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TypeVar

from contextures.runtime.scope import setting

T = TypeVar("T")
Advance = Callable[[], None]
Listener = Callable[[str, int | None], AbstractContextManager[Advance]]

_MOST_SECONDS_TO_COUNT = 90

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def say(text: str) -> None:
    """Tell the user at once of a download or a long wait. Unless logging is set up, on stderr."""
    logging.getLogger("contextures").warning(text)


def in_round_words(seconds: float) -> str:
    """Word an expected wait, such as "40 seconds" or "3 minutes"."""
    if seconds <= _MOST_SECONDS_TO_COUNT:
        return f"{10 * math.ceil(seconds / 10)} seconds"
    return f"{round(seconds / 60):,} minutes"


def listening(listener: Listener | None) -> AbstractContextManager[None]:
    return setting(_listener, listener)


@contextmanager
def stage(title: str, steps: int | None = None) -> Iterator[Advance]:
    """Yield a function to call after each of the stage's `steps`."""
    listener = _listener.get()
    if listener is None:
        yield lambda: None
    else:
        with listener(title, steps) as advance:
            yield advance


def in_parts(parts: Sequence[T]) -> Iterator[T]:
    """Yield the parts of some work. Several make a stage, which shows how many are left."""
    if len(parts) < 2:
        yield from parts
        return
    with stage("Parts done", len(parts)) as advance:
        for part in parts:
            yield part
            advance()
