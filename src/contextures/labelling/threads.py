"""The threads behind the page, which all stop with it."""

import threading
from collections.abc import Callable
from contextvars import copy_context

from contextures.runtime.clock import now
from contextures.runtime.deadline import until

# For them to reach a point at which they can stop. A download has none, and ends with the process.
_STOPPING_SECONDS = 2


class Threads:
    """Each has the settings that held where this was made, such as the call that advice repeats."""

    def __init__(self) -> None:
        self.stopping = threading.Event()
        self._context = copy_context()
        self._started: list[threading.Thread] = []

    def start(self, work: Callable[[], None]) -> None:
        def until_stopped() -> None:
            with until(self.stopping):
                work()

        run = self._context.copy().run
        thread = threading.Thread(target=run, args=[until_stopped], daemon=True)
        thread.start()
        self._started.append(thread)

    def stop(self) -> None:
        self.stopping.set()
        deadline = now() + _STOPPING_SECONDS
        for thread in self._started:
            thread.join(max(0, deadline - now()))
