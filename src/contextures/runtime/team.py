"""Threads that share out tasks, and then the tasks within those.

A plain pool cannot take work from inside its own tasks, since they would wait for each other. Its
threads then idle while the last long task runs. Here, whoever asks for tasks works on them too.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from typing import Any


class _Batch:
    """The tasks of one call, which are begun in order. `lineage` names the calls around it."""

    def __init__(self, tasks: Sequence[Callable[[], Any]]) -> None:
        self.tasks = tasks
        self.identity = object()
        self.lineage = (*_lineage.get(), self.identity)
        self.context = copy_context()
        self.context.run(_lineage.set, self.lineage)
        self.results: list[Any] = [None] * len(tasks)
        self.errors: dict[int, BaseException] = {}
        self.n_begun = 0
        self.n_running = 0


_lineage: ContextVar[tuple[object, ...]] = ContextVar("lineage", default=())


class Team:
    """The calling thread, and as many more as make `n_threads`."""

    def __init__(self, n_threads: int) -> None:
        self._pool = ThreadPoolExecutor(n_threads - 1)
        self._n_idle = n_threads - 1
        self._changed = threading.Condition()
        self._open: list[_Batch] = []  # those with tasks to begin, the oldest first

    def run(self, tasks: Sequence[Callable[[], Any]]) -> list[Any]:
        """Return each task's result, or raise the error of the first that fails."""
        batch = _Batch(tasks)
        try:
            self._offer(batch)
            while taken := self._next_within(batch):
                self._do(*taken)
        finally:
            with self._changed:
                self._close(batch)
        if batch.errors:
            raise batch.errors[min(batch.errors)]
        return batch.results

    def _offer(self, batch: _Batch) -> None:
        with self._changed:
            self._open.append(batch)
            self._changed.notify_all()
            for _ in range(min(self._n_idle, len(batch.tasks) - 1)):
                self._pool.submit(self._help)
                self._n_idle -= 1

    def _help(self) -> None:
        while taken := self._next_of_any():
            self._do(*taken)

    def _next_of_any(self) -> tuple[_Batch, int] | None:
        with self._changed:
            if self._open:
                return self._take(self._open[0])
            self._n_idle += 1
            return None

    def _next_within(self, own: _Batch) -> tuple[_Batch, int] | None:
        """Wait for a task that serves `own`. Any other might need a lock that this thread holds."""
        with self._changed:
            while own.n_running or own in self._open:
                for batch in self._open:
                    if own.identity in batch.lineage:
                        return self._take(batch)
                self._changed.wait()
            return None

    def _take(self, batch: _Batch) -> tuple[_Batch, int]:
        batch.n_begun += 1
        batch.n_running += 1
        if batch.n_begun == len(batch.tasks):
            self._close(batch)
        return batch, batch.n_begun - 1

    def _close(self, batch: _Batch) -> None:
        if batch in self._open:
            self._open.remove(batch)

    def _do(self, batch: _Batch, number: int) -> None:
        try:
            batch.results[number] = batch.context.copy().run(batch.tasks[number])
        except BaseException as error:
            batch.errors[number] = error
            if isinstance(error, KeyboardInterrupt) and _is_main_thread():
                raise  # at once, without waiting for the other tasks
        finally:
            with self._changed:
                batch.n_running -= 1
                if batch.errors:
                    self._close(batch)
                self._changed.notify_all()


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
