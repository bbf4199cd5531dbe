"""What we write from private data is as private: nobody may read it who may not read its sources.

Work that reads files runs inside `private_as`, and whatever writes a file asks `allowed_mode`.
"""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from contextures.runtime.scope import setting


@dataclass(frozen=True)
class Gate:
    """Whom a file or a folder lets in, beside its owner.

    A `folder` above the data guards whatever else lies in it too, so it limits only what leaves it.
    """

    group: int
    admits_group: bool
    admits_others: bool
    folder: Path | None = None


_gates: ContextVar[set[Gate] | None] = ContextVar("gates of the sources", default=None)
#: The gates of models and results, which are saved later. They are no part of what is saved.
_remembered: WeakKeyDictionary[Any, set[Gate]] = WeakKeyDictionary()


@contextmanager
def private_as(*sources: Any) -> Iterator[None]:
    """Make what is written inside as private as these paths, models or results, and as all read."""
    with setting(_gates, current_gates()):
        note_sources(source for source in sources if isinstance(source, Path))
        for source in sources:
            _add(() if isinstance(source, Path) else _remembered.get(source, ()))
        yield


def note_sources(paths: Iterable[Path]) -> None:
    """Record that the work in hand reads these files or folders."""
    if _gates.get() is None:
        return
    above: set[Path] = set()
    for path in paths:
        path = path.resolve()
        above.update(path.parents)
        _add(_gates_of([path]))
        for folder, folders, files in os.walk(path):
            _add(_gates_of(Path(folder, name) for name in (*folders, *files) if name[0] != "."))
    _add(_gates_of(above, are_above=True))


def current_gates() -> set[Gate]:
    """Return those of all that the work in hand has read, to hand to another process."""
    return set(_gates.get() or ())


def note_gates(gates: Iterable[Gate]) -> None:
    """Record that another process has read what lies behind these, for the work in hand."""
    if _gates.get() is not None:
        _add(gates)


def remember_privacy(*made: Any) -> None:
    """Let these models or results stay as private as what the work in hand has read."""
    for each in made:
        _remembered[each] = current_gates()


def allowed_mode(mode: int, group: int, place: Path) -> int:
    """Narrow the `mode` of a file or folder of this `group`, which will be at `place`."""
    for gate in _gates.get() or ():
        if gate.folder is not None and place.is_relative_to(gate.folder):
            continue
        if not gate.admits_others:
            mode &= ~stat.S_IRWXO
        if not (gate.admits_group if gate.group == group else gate.admits_others):
            mode &= ~stat.S_IRWXG
    return mode


def _add(gates: Iterable[Gate]) -> None:
    known = _gates.get()
    assert known is not None
    known.update(gates)


def _gates_of(paths: Iterable[Path], are_above: bool = False) -> Iterator[Gate]:
    for path in paths:
        with suppress(OSError):  # what cannot be found is not read either
            status = path.stat()
            is_folder = stat.S_ISDIR(status.st_mode)
            group, others = (
                (stat.S_IXGRP, stat.S_IXOTH) if is_folder else (stat.S_IRGRP, stat.S_IROTH)
            )
            admits = bool(status.st_mode & group), bool(status.st_mode & others)
            if not all(admits):
                yield Gate(status.st_gid, *admits, path if are_above else None)
