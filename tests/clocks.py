"""A clock that only the test moves."""

from contextlib import contextmanager

from contextures.runtime.clock import timed_by
from contextures.runtime.progress import listening


class Clock:
    def __init__(self):
        self.seconds = 0.0

    def __call__(self):
        return self.seconds


@contextmanager
def slow_stage(title, seconds, after_step=lambda: None):
    """Time stands still, but for the `seconds` that each step of one stage takes."""
    clock = Clock()

    def step():
        clock.seconds += seconds
        after_step()

    @contextmanager
    def listener(announced, steps):
        yield step if announced == title else lambda: None

    with timed_by(clock), listening(listener):
        yield
