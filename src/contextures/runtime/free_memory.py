"""How much memory this process may still take, on the machine and within its container."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_MEMBERSHIPS = "proc/self/cgroup"
_GROUPS = "sys/fs/cgroup"
# By the controller's name, which is empty in version 2 of Linux's control groups: the file of the
# limit, that of the usage, and the entry of memory.stat for cached files that can be dropped.
_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}
_NO_LIMIT = 2**62  # version 1 writes nearly 2**63 bytes for a group without one


def free_memory(root: Path = Path("/")) -> float:
    """Return it in bytes. The system's files lie under `root`."""
    return min([psutil.virtual_memory().available, *_room_in_groups(root)])


def _room_in_groups(root: Path) -> Iterator[float]:
    """Yield the bytes left under the limit of our control group, and of each one above it."""
    lines = []
    with suppress(OSError):  # only Linux has them
        lines = (root / _MEMBERSHIPS).read_text().splitlines()
    for line in lines:
        _, controller, name = line.split(":", 2)
        if controller not in _FILES:
            continue
        group = Path(name.lstrip("/"))
        for level in (group, *group.parents):
            with suppress(OSError, ValueError):  # it is not mounted here, or its limit is "max"
                yield _room(root / _GROUPS / controller / level, *_FILES[controller])


def _room(folder: Path, limit_file: str, usage_file: str, droppable: str) -> float:
    limit = int((folder / limit_file).read_text())
    if limit >= _NO_LIMIT:  # every prediction asks, so the slower files are not read for nothing
        return math.inf
    usage = int((folder / usage_file).read_text())
    stats = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
    return max(0, limit - usage + int(stats.get(droppable, 0)))
