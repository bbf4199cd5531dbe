"""What shortens the start of a command. Loading the libraries takes a second, on one core."""

import atexit
import gc
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def collect_garbage_seldom() -> None:
    """Searching the libraries' objects while they load, and again at the end, takes a second."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


@contextmanager
def importing() -> Iterator[None]:
    """If the process is ours, never search the objects that are made inside for garbage."""
    if gc.get_threshold()[0] != _OBJECTS_BETWEEN_COLLECTIONS:
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def compiling_trees(n_jobs: int | None) -> AbstractContextManager[None]:
    """On the first run, compile the trees on another core, if there is one to use."""
    from contextures.learning import warm_up
    from contextures.runtime.ahead import are_cached, can_cache, compiling_with

    n_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    is_alone = n_cores == 1 or n_jobs == 1 or os.environ.get("OMP_NUM_THREADS") == "1"
    if is_alone or are_cached(warm_up.SOURCES) or not can_cache(warm_up.SOURCES[0]):
        return nullcontext()
    return compiling_with(warm_up.__name__)
