"""The folder in which long work keeps its state, so that an interrupted run can go on.

The user may have a folder of the same name. So a finished run deletes only the files that it wrote
or went on from, and the folder only if that leaves it empty.
"""

import glob
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from contextures.runtime.scope import setting
from contextures.store.atomic import DRAFT_PREFIX, INNER_CHECKPOINTS, can_write_in

_claimed: ContextVar[set[Path] | None] = ContextVar("claimed checkpoints", default=None)


def checkpoint_folder(output: Path) -> Path:
    """Return the folder for the checkpoints of the work that will write `output`."""
    output = output.resolve()
    if output.is_dir() and not can_write_in(output.parent):
        return output / INNER_CHECKPOINTS
    return output.with_name(f"{output.name}.checkpoint")


def claim(checkpoint: Path) -> None:
    """Record that the work in hand writes or reads the file `checkpoint`."""
    claimed = _claimed.get()
    if claimed is not None:
        claimed.add(checkpoint)


class Claims:
    """The checkpoints that some work has claimed, in any number of threads."""

    def __init__(self) -> None:
        self._claimed: set[Path] = set()

    def collecting(self) -> AbstractContextManager[None]:
        return setting(_claimed, self._claimed)

    def clear(self) -> None:
        claimed = self._claimed.copy()
        for checkpoint in claimed:
            drafts = checkpoint.parent.glob(f"{DRAFT_PREFIX}*-{glob.escape(checkpoint.name)}")
            for file in (checkpoint, *drafts):  # a killed process may have left a draft
                file.unlink(missing_ok=True)
        for folder in {checkpoint.parent for checkpoint in claimed}:
            with suppress(OSError):
                folder.rmdir()


@contextmanager
def clearing_checkpoints() -> Iterator[None]:
    """Delete the checkpoints that the work inside claims, once it has succeeded."""
    claims = Claims()
    with claims.collecting():
        yield
    claims.clear()
