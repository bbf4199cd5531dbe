"""Threads, memory and device for the duration of one call.

All threading goes through `parallel`, over blocks whose size does not depend on the number of
threads, with BLAS held to one thread. So results do not depend on `n_jobs`, and the thread pools
of NumPy, SciPy and our compiled loops never compete.
"""

import math
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from contextures.runtime.advice import (
    in_lines,
    retry,
)
from contextures.runtime.backend import Backend
from contextures.runtime.checks import check_count, check_positive
from contextures.runtime.deadline import stop_if_late
from contextures.runtime.errors import InputError, argument
from contextures.runtime.free_memory import free_memory
from contextures.runtime.notices import Notice, announce, holding
from contextures.runtime.scope import setting
from contextures.runtime.team import Team

T = TypeVar("T")
R = TypeVar("R")
_UNITS = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}
# The default budget leaves some of the available memory to other work.
_MEMORY_SHARE = 0.8
_ADVISED_ROOM = 1.25
_MOST_JOBS = 1024
# `parallel_sum` holds this many terms for each thread, which bounds its memory.
_TERMS_PER_THREAD = 4
# A block on the host stays near the cache's size. A device takes larger ones.
_HOST_BLOCK_CELLS = 1 << 20
_DEVICE_BLOCK_CELLS = 1 << 26
# Narrower rows count as this wide, which bounds the number of rows in a block.
_LEAST_WIDTH = 256
_LEAST_BLOCK_ROWS = 64
# A smaller factorisation gains less from BLAS's threads than their spinning afterwards costs.
_MOST_ROWS_FOR_ONE_BLAS_THREAD = 1000


@dataclass(frozen=True)
class Resources:
    threads: int = 1
    memory: float = field(default_factory=lambda: _MEMORY_SHARE * free_memory())
    backend: Backend = field(default_factory=Backend)
    blas_threads: int = 1  # as many as BLAS had when the call began
    team: Team | None = None  # inside `parallel`, whose idle threads may help
    has_fixed_threads: bool = False


_current: ContextVar[Resources | None] = ContextVar("resources", default=None)


def current() -> Resources:
    return _current.get() or Resources()


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (its own BLAS must be loaded to be found)

    return ThreadpoolController().select(user_api="blas")


def _take_control_of_blas() -> None:
    """threadpoolctl 3.8 silently ignores a limit while another thread that has set one lives."""
    for library in _blas().lib_controllers:
        if hasattr(library, "clear_controlling_thread"):
            library.clear_controlling_thread(force=True)


def _blas_threads() -> int:
    return min((library["num_threads"] or 1 for library in _blas().info()), default=1)


class _OneBlasThread:
    """Holds BLAS to one thread while any call is under way, since the limit is the process's."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.n_calls = 0
        self.limiter: Any = None
        self.threads_before = 1

    def __enter__(self) -> int:
        with self.lock:
            if not self.n_calls:
                self.threads_before = _blas_threads()
                _take_control_of_blas()
                self.limiter = _blas().limit(limits=1)
            self.n_calls += 1
            return self.threads_before

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.n_calls -= 1
            if not self.n_calls:
                _take_control_of_blas()
                self.limiter.restore_original_limits()


_one_blas_thread = _OneBlasThread()


@cache
def _cores() -> int:
    limit = os.environ.get("OMP_NUM_THREADS", "")  # joblib's workers set it
    return min(joblib.cpu_count(), int(limit)) if limit.isdigit() else joblib.cpu_count()


@contextmanager
def using(
    n_jobs: int | None = None, memory: float | str | None = None, backend: Backend | None = None
) -> Iterator[None]:
    """Set the resources of the work inside. What is None is inherited, or else is all there is."""
    outer = _current.get()
    chosen = outer or Resources(threads=max(1, _cores()))
    if n_jobs is not None:
        if check_count(argument("n_jobs"), n_jobs, -_MOST_JOBS, _MOST_JOBS) == 0:
            raise InputError(f"{argument('n_jobs')} must not be 0. Use -1 for every core.")
        threads = n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)
        if not chosen.has_fixed_threads:
            chosen = replace(chosen, threads=threads, team=None)
    if memory is not None:
        chosen = replace(chosen, memory=parse_bytes(memory))
    if backend is not None:
        chosen = replace(chosen, backend=backend)
    blas_limit = nullcontext(chosen.blas_threads) if outer else _one_blas_thread
    with blas_limit as blas_threads, setting(_current, replace(chosen, blas_threads=blas_threads)):
        yield


def on_one_thread() -> AbstractContextManager[None]:
    """Keep the work inside to one thread, whatever `n_jobs` it asks for."""
    return setting(_current, replace(current(), threads=1, team=None, has_fixed_threads=True))


@contextmanager
def threaded_blas(n_rows: float = math.inf) -> Iterator[None]:
    """Give the threads to BLAS, for one large factorisation that cannot be cut into blocks."""
    # OpenBLAS 0.3.28 can crash when it is given more threads than it started with.
    threads = min(current().threads, current().blas_threads)
    if threads == 1 or n_rows <= _MOST_ROWS_FOR_ONE_BLAS_THREAD or _one_blas_thread.n_calls > 1:
        yield
        return
    _take_control_of_blas()
    _blas().limit(limits=threads)
    try:
        yield
    finally:
        _take_control_of_blas()
        _blas().limit(limits=1)


@cache
def _team(threads: int, process: int) -> Team:
    """One team for each process, since threads do not survive a fork."""
    return Team(threads)


def parallel(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`function` of each item, in order. Calls nested inside it get the threads that are idle."""

    def in_time(item: T) -> R:
        stop_if_late()
        return function(item)

    items = list(items)
    if len(items) < 2:
        return [in_time(item) for item in items]
    resources = current()
    team = _team(resources.threads, os.getpid()) if resources.threads > 1 else resources.team
    if team is None:
        return [in_time(item) for item in items]
    share = replace(resources, threads=1, memory=resources.memory / resources.threads, team=team)
    with setting(_current, share):
        return team.run([partial(in_time, item) for item in items])


def side_by_side(*works: Callable[[], Any]) -> list[Any]:
    """Return the results of some unlike `works`. Their notices come in order, as on one thread."""

    def with_notices(work: Callable[[], Any]) -> tuple[Any, list[Notice]]:
        with holding() as notices:
            return work(), notices

    outcomes = parallel(with_notices, works)
    for _, notices in outcomes:
        for notice in notices:
            announce(notice)
    return [result for result, _ in outcomes]


def parallel_sum(function: Callable[[T], Any], items: Iterable[T]) -> Any:
    """The sum of `function` over `items`, in order, holding few terms at a time."""
    items = list(items)
    total = 0
    for wave in blocks(len(items), _TERMS_PER_THREAD * current().threads):
        for term in parallel(function, items[wave]):
            total = total + term
    return total


def blocks(n: int, size: int) -> list[slice]:
    """Cut `n` rows into slices of at most `size`. No rows give one empty slice."""
    return [slice(start, min(start + size, n)) for start in range(0, max(n, 1), size)]


def row_blocks(n: int, width: int) -> list[slice]:
    """Slices of `n` rows such that a block of `width` columns stays near the cache's size."""
    return blocks(n, max(_LEAST_BLOCK_ROWS, _HOST_BLOCK_CELLS // max(width, _LEAST_WIDTH)))


def backend_blocks(n: int, width: int) -> list[slice]:
    """The same for work on the current back end. A device takes larger blocks."""
    if current().backend.on_host:
        return row_blocks(n, width)
    return blocks(n, max(_LEAST_BLOCK_ROWS, _DEVICE_BLOCK_CELLS // max(width, _LEAST_WIDTH)))


def on_backend() -> AbstractContextManager[None]:
    """Return a context for a loop over `backend_blocks`, of which a device takes one at a time."""
    return nullcontext() if current().backend.on_host else using(n_jobs=1)


def parse_bytes(size: float | str) -> float:
    if not isinstance(size, str):
        return check_positive(argument("memory"), size)
    match = re.fullmatch(r"\s*(\d+\.?\d*)\s*([kmgt]?)(i?)b?\s*", size.lower())
    if not match:
        raise InputError(f"The memory budget {size!r} is not a size. Write it like 4GB or 500MB.")
    number, prefix, binary = match.groups()
    unit = 1024 ** list(_UNITS).index(prefix) if binary else _UNITS[prefix]
    return check_positive(argument("memory"), float(number) * unit)


def format_bytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.3g} MB"


def budget_for(size: float) -> str:
    """Return a memory budget to advise for work of `size` bytes, with room for the steps after."""
    size *= _ADVISED_ROOM
    return f"{math.ceil(size / 1e9)}GB" if size >= 1e9 else f"{math.ceil(size / 1e6)}MB"


def fits(size: float) -> bool:
    return size <= current().memory


def fits_on_backend(size: float) -> bool:
    """Say whether an array of `size` bytes may stay on the back end, in a device's own memory."""
    free = current().backend.free_memory()
    return fits(size) if free is None else size <= _MEMORY_SHARE * free


def reserve(size: float, work: str, remedy: str) -> None:
    """Refuse, before anything is allocated, work that would pass the memory budget."""
    if not fits(size):
        raise InputError(
            in_lines(
                f"{work} needs about {format_bytes(size)}, but the memory budget is "
                f"{format_bytes(current().memory)}. You could {remedy}.",
                retry("Or, if the machine has that much", memory=budget_for(size)),
            )
        )
