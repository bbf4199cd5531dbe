"""From an estimator's `device`, `memory` and `n_jobs` to the resources of its work."""

from contextlib import AbstractContextManager

from contextures.runtime.backend import Backend
from contextures.runtime.resources import using


def resources(
    device: str, memory: float | str | None, n_jobs: int | None
) -> AbstractContextManager[None]:
    """Return a context inside which work runs on `device`, within `memory` and `n_jobs` threads."""
    if device == "cpu":
        return using(n_jobs, memory, Backend())
    from contextures.neural.backend import on_device

    return on_device(device, n_jobs, memory)
