"""Compiling the inner loops that NumPy cannot express. Numba does so on first use, and caches them.

They release the GIL and are single-threaded: callers run them on blocks of rows. Loops count
from zero over slices, which is what lets the compiler vectorise them. The first fit waits for each
line, and longest for NumPy's functions, so most loops are given the arrays that they fill.
"""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.extending import register_jitable

#: The files whose helpers or constants are compiled into the loops of other files.
SHARED_FILES = (
    "learning/binning.py",
    "learning/growing.py",
    "runtime/compiled.py",
    "runtime/lanes.py",
    "runtime/loops.py",
    "runtime/loss.py",
)
_DIGEST_LETTERS = 12
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Where Numba has no folder that it may write to, each process compiles for itself.

    Numba judges its cache by the loop's own file, and would miss a change to the `SHARED_FILES`.
    So their digest joins the loop's name, under which Numba files it.
    """
    try:
        function.__qualname__ += f"_{_shared_digest()}"
        return numba.njit(cache=True, **_OPTIONS, **options)(function)
    except (OSError, RuntimeError):  # no sources, or no folder
        return numba.njit(**_OPTIONS, **options)(function)


@cache
def _shared_digest() -> str:
    package = Path(__file__).parents[1]
    sources = b"".join((package / name).read_bytes() for name in SHARED_FILES)
    return hashlib.sha256(sources).hexdigest()[:_DIGEST_LETTERS]


def without_allocation(function: Callable[..., Any]) -> Any:
    """For a part of a compiled loop that makes no array, and so need not count references."""
    return register_jitable(_nrt=False, forceinline=True, **_OPTIONS)(function)


def part_of_compiled(function: Callable[..., Any]) -> Any:
    """Compile it only within the loops that call it, which is quicker. Python runs it as it is."""
    return register_jitable(**_OPTIONS)(function)
