"""Reaching a cluster, and running work on it as if it ran here: in order, and with its notices."""

import functools
import itertools
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import dask
from dask.base import get_scheduler

from contextures.data.files.data_file import FROM_DISK
from contextures.runtime.advice import calling, current_call
from contextures.runtime.errors import InputError, import_extra
from contextures.runtime.notices import Notice, announce, holding, merged
from contextures.runtime.privacy import Gate, current_gates, note_gates, private_as
from contextures.runtime.progress import say
from contextures.runtime.resources import current, on_one_thread, using

_CONNECTION_SECONDS = 10
# So many jobs are under way at a time, which bounds the results that wait to be taken in order.
_LEAST_JOBS_IN_FLIGHT = 16
_JOBS_A_THREAD = 3  # so that a thread has the next one at hand

#: The arguments of one call. Those that are delayed are computed first.
Job = tuple[Any, ...]


@contextmanager
def joined(address: str) -> Iterator[None]:
    """Send work to the scheduler at `address`, or for "local" to a new cluster here.

    For "disk", this process reads one part after another.
    """
    if address == FROM_DISK:
        with dask.config.set(scheduler="synchronous"):
            yield
        return
    distributed = import_extra("distributed", "distributed")
    with _client_of(distributed, address) as client:
        if not client.nthreads():
            say(f"The scheduler at {address} has no worker yet. Waiting for one.")
        try:
            yield
        except distributed.KilledWorker as error:
            raise ChildProcessError(
                "Several workers died on the same part, probably for lack of memory. Give them "
                "more, or write the Parquet files with smaller row groups."
            ) from error


def _client_of(distributed: Any, address: str) -> Any:
    try:
        if address != "local":
            return distributed.Client(address, timeout=_CONNECTION_SECONDS)
        with using():
            n_workers = current().threads
        return distributed.Client(n_workers=n_workers, threads_per_worker=1, dashboard_address=None)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error


def current_client() -> Any:
    """Return the client of the cluster that does Dask's work, or None if this process does it."""
    return getattr(get_scheduler(), "__self__", None)


def worker_address() -> str | None:
    """Name the worker of a cluster that runs this code, if one does."""
    if (distributed := sys.modules.get("distributed")) is None:
        return None
    try:
        return str(distributed.get_worker().address)
    except ValueError:
        return None


def as_task(work: Callable[..., Any]) -> Callable[..., Any]:
    """Return `work` for a worker, whose advice repeats the user's call."""
    return functools.partial(_run_task, work, current_call())


def _run_task(work: Callable[..., Any], call: Any, *arguments: Any) -> Any:
    """A worker runs a task on each of its threads, so a task takes no more than one."""
    address = worker_address()
    if address:  # the tokenizer has a pool of its own, as large as the machine
        os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    try:
        with using(), on_one_thread() if address else nullcontext(), calling(call):
            return work(*arguments)
    except InputError as error:
        if address:
            error.args = (f"On the worker {address}: {error}",)
        raise


@dataclass(frozen=True)
class _Outcome:
    """What some work returned, what it had to say, and how private the files were that it read."""

    value: Any
    notices: list[Notice]
    gates: set[Gate]


def results_in_order(work: Callable[..., Any], jobs: Iterable[Job]) -> Iterator[Any]:
    """Yield `work` of each job. Few are under way at a time, however many there are."""
    task = as_task(functools.partial(_outcome_of, work))
    client = current_client()
    outcomes = _in_waves(task, iter(jobs)) if client is None else _queued(client, task, iter(jobs))
    for outcome in outcomes:
        for notice in outcome.notices:
            announce(notice)
        note_gates(outcome.gates)
        yield outcome.value


def _outcome_of(work: Callable[..., Any], *arguments: Any) -> _Outcome:
    with holding() as notices, private_as():
        value = work(*arguments)
        return _Outcome(value, merged(notices), current_gates())


def _in_waves(task: Callable[..., Any], jobs: Iterator[Job]) -> Iterator[Any]:
    shared = dask.delayed(task, traverse=False)
    while wave := list(itertools.islice(jobs, _LEAST_JOBS_IN_FLIGHT)):
        yield from dask.compute(*(dask.delayed(_do_job)(shared, *job) for job in wave))


@dataclass
class _Pending:
    """A job's `future`, until its `result` has been fetched."""

    future: Any
    result: Any = None


def _queued(client: Any, task: Callable[..., Any], jobs: Iterator[Job]) -> Iterator[Any]:
    """Start a job for each one that is taken. A model in `task` travels once to each worker."""
    # Data that is scattered would be lost with its worker, so the scheduler has to hold it.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": sys.maxsize}):
        shared = client.submit(_unchanged, task, pure=False)
    queue: deque[_Pending] = deque()
    while True:
        n_threads = sum(client.nthreads().values())  # workers may come and go
        room = max(_LEAST_JOBS_IN_FLIGHT, _JOBS_A_THREAD * n_threads) - len(queue)
        for job in itertools.islice(jobs, max(room, 0)):
            queue.append(_Pending(client.compute(dask.delayed(_do_job)(shared, *job))))
        if not queue:
            return
        while queue[0].future is not None:
            _fetch_finished(queue)
        yield queue.popleft().result


def _fetch_finished(queue: Iterable[_Pending]) -> None:
    """Wait for any job. Its result is fetched at once, and so outlives the worker that made it."""
    from distributed import wait

    waiting = [each for each in queue if each.future is not None]
    finished, _ = wait([each.future for each in waiting], return_when="FIRST_COMPLETED")
    for each in waiting:
        if each.future in finished:
            each.result, each.future = each.future.result(), None


def _do_job(task: Callable[..., Any], *arguments: Any) -> Any:
    return task(*arguments)


def _unchanged(value: Any) -> Any:
    return value
