"""Filling Numba's cache in a second process, while this one loads its libraries.

A thread would not do, since both compiling and importing hold the GIL. If anything goes wrong
there, each loop is just compiled on its first use.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryFile

from contextures.runtime.scope import setting

_MOST_SECONDS_TO_WAIT = 30
_SECONDS_BETWEEN_LOOKS = 0.02

_compiler: ContextVar[subprocess.Popen[bytes] | None] = ContextVar("compiler", default=None)


def _indexes_of(source: Path) -> Iterator[Path]:
    """Yield Numba's list of what it has compiled, for each loop of the file `source`."""
    name = f"{source.stem}.*.py{sys.version_info.major}{sys.version_info.minor}.nbi"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen).glob(f"{source.parent.name}_*/{name}")
    return source.parent.glob(f"__pycache__/{name}")


def are_cached(sources: Iterable[Path]) -> bool:
    """Guess from Numba's files whether it has compiled these. Asking it would mean loading it."""

    def is_cached(source: Path) -> bool:
        return any(each.stat().st_mtime >= source.stat().st_mtime for each in _indexes_of(source))

    with suppress(OSError):
        return all(map(is_cached, sources))
    return False


def mark_as_cached(sources: Iterable[Path]) -> None:
    """Numba keeps its files if a source is installed again unchanged, so they would seem stale."""
    for source in sources:
        for index in _indexes_of(source):
            index.touch()


def can_cache(source: Path) -> bool:
    """Say whether Numba may write where `are_cached` looks. If not, each run seems the first."""
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or source.parent / "__pycache__")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


@contextmanager
def compiling_with(module: str) -> Iterator[None]:
    """Run the `module` beside the work inside, and end it with that."""
    # With -P and our own path, it imports what we would, and nothing from the user's folder.
    line = [sys.executable, "-P", "-m", module]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"}
    nowhere = subprocess.DEVNULL
    process = None
    with suppress(OSError):
        process = subprocess.Popen(
            line, env=environment, stdin=nowhere, stdout=nowhere, stderr=nowhere
        )
    try:
        with setting(_compiler, process):
            yield
    finally:
        if process:
            process.kill()  # Numba's files appear whole or not at all
            process.wait()


def wait_for_compiler(source: str) -> None:
    """Call this before a loop of the file `source`, so that both processes do not compile it."""
    process = _compiler.get()
    if process is None:
        return
    give_up_at = time.monotonic() + _MOST_SECONDS_TO_WAIT
    while process.poll() is None and not are_cached([Path(source)]):
        if time.monotonic() > give_up_at:
            process.kill()
        time.sleep(_SECONDS_BETWEEN_LOOKS)
