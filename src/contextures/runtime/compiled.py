"""Compiling the inner loops that NumPy cannot express. Numba does so on first use, and caches them.

They release the GIL and are single-threaded: callers run them on blocks of rows. Loops count
from zero over slices, which is what lets the compiler vectorise them. The first fit waits for each
line, and longest for NumPy's functions, so most loops are given the arrays that they fill.
"""

from collections.abc import Callable
from typing import Any

import numba
from numba.extending import register_jitable

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Where Numba has no folder that it may write to, each process compiles for itself."""
    try:
        return numba.njit(cache=True, **_OPTIONS, **options)(function)
    except RuntimeError:
        return numba.njit(**_OPTIONS, **options)(function)


def without_allocation(function: Callable[..., Any]) -> Any:
    """For a part of a compiled loop that makes no array, and so need not count references."""
    return register_jitable(_nrt=False, forceinline=True, **_OPTIONS)(function)


def part_of_compiled(function: Callable[..., Any]) -> Any:
    """Compile it only within the loops that call it, which is quicker. Python runs it as it is."""
    return register_jitable(**_OPTIONS)(function)
