"""Telling a file that we wrote, and that nobody has changed since, from any other.

The stamp is a digest of the content, kept in the last digits of the file's time of change. So the
file holds only what the user asked for, and needs no record beside it or on this machine. An edit,
a plain copy, or a file system with coarse times removes the stamp, and the file then counts as the
user's.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from contextures.runtime.advice import (
    in_lines,
    retry,
    unused_name,
)
from contextures.runtime.errors import InputError

_TICK = 100  # nanoseconds; the finest time that Windows keeps
# Another file has the stamp by chance once in this many times. The time moves by at most 0.1 s.
_STAMPS = 1_000_000


def stamp(path: Path) -> None:
    status = path.stat()
    ticks = status.st_mtime_ns // _TICK
    ticks += (_digest(path) - ticks) % _STAMPS
    with suppress(OSError):  # some shared drives keep their own times
        os.utime(path, ns=(status.st_atime_ns, ticks * _TICK))


def is_stamped(path: Path) -> bool:
    return path.stat().st_mtime_ns // _TICK % _STAMPS == _digest(path)


def holds_others_work(path: Path) -> bool:
    """Say whether a file is there that is not empty, and not as we wrote it."""
    return path.is_file() and path.stat().st_size > 0 and not is_stamped(path)


def check_replaceable(path: Path) -> None:
    if holds_others_work(path):
        raise InputError(
            in_lines(
                f"{path} is your own file, or was changed after it was written, so it was not "
                "replaced.",
                retry("To keep it", out=unused_name(path)),
                retry("To replace it", overwrite=True),
            )
        )


def _digest(path: Path) -> int:
    with path.open("rb") as file:
        return int.from_bytes(hashlib.file_digest(file, "sha256").digest()) % _STAMPS
