"""Outputs appear whole or not at all, and leave the user's other files as they were."""

import ctypes
import os
import secrets
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from contextures.runtime.errors import InputError

DRAFT_PREFIX = ".partial-"

_WORKING_FOLDER = -100  # AT_FDCWD on Linux
_SWAP = 2  # RENAME_EXCHANGE on Linux, and RENAME_SWAP on macOS


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` if all goes well.

    A file that is replaced passes on its permissions, and a link to it stays a link.
    """
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write to.")
    draft = _draft_beside(path.resolve(), path.name)
    path = path.resolve()
    try:
        if path.exists():
            draft.touch(mode=0o600)  # nobody else may read it until it has the old permissions
        yield draft
        _flush(draft)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def draft_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder beside `path`. Whatever is still there at the end is deleted."""
    path = path.resolve()
    draft = _draft_beside(path, path.name)
    try:
        draft.mkdir()
        if path.is_dir():
            shutil.copymode(path, draft)
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def create_folder(draft: Path, path: Path) -> bool:
    """Rename `draft` to `path`, unless something other than an empty folder is there.

    Returns whether it did. Of several processes that try at once, only one succeeds.
    """
    for file in draft.iterdir():
        _flush(file)
    with suppress(OSError):
        path.resolve().rmdir()  # this removes only an empty folder
    try:
        draft.rename(path.resolve())
    except OSError:
        if path.exists():
            return False
        raise
    return True


def keep_beside(draft: Path, path: Path) -> Path:
    """Give `draft` the first unused name like `path`-2, and return that."""
    path = path.resolve()
    names = (path.with_name(f"{path.name}-{number}") for number in count(2))
    return next(name for name in names if not name.exists() and create_folder(draft, name))


def update_folder(draft: Path, path: Path, stale: Collection[str] = ()) -> None:
    """Put the files of `draft` into the folder `path` in one step, and remove the `stale` ones.

    No system call replaces several files at once, but one swaps two folders. So a stand-in takes
    the folder's place while the folder itself is brought up to date. The user's own files never
    move, and stay valid for programs that have them open.
    """
    path = path.resolve()
    written = [file.name for file in draft.iterdir()]
    for name in written:
        _flush(draft / name)
        if (path / name).exists():
            shutil.copymode(path / name, draft / name)
    ours = [*written, *stale]
    shutil.copytree(
        path,
        draft,
        symlinks=True,
        dirs_exist_ok=True,
        ignore=lambda folder, _: ours if Path(folder) == path else [],
        copy_function=_link_or_copy,
    )
    _exchange(draft, path)
    # The stand-in is complete, so it simply stays if the rest fails.
    with suppress(OSError):
        for name in ours:
            (draft / name).unlink(missing_ok=True)
        for name in written:
            _link_or_copy(path / name, draft / name)
        _exchange(draft, path)


def _draft_beside(path: Path, name: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f"{DRAFT_PREFIX}{secrets.token_hex(4)}-{name}")


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _link_or_copy(source: str | Path, target: str | Path) -> None:
    try:
        os.link(source, target)
    except OSError:  # some file systems have no hard links
        shutil.copy2(source, target)


def _exchange(first: Path, second: Path) -> None:
    """Swap two folders, in one step where the system can."""
    if _exchanged_by_system(os.fsencode(first), os.fsencode(second)):
        return
    aside = second.rename(second.with_name(f"{second.name}.previous-{secrets.token_hex(4)}"))
    try:
        first.rename(second)
    except BaseException:
        aside.rename(second)
        raise
    aside.rename(first)


def _exchanged_by_system(first: bytes, second: bytes) -> bool:
    """Ask the C library to swap two paths, since Python has no call for that."""
    if sys.platform == "win32":
        return False
    library = ctypes.CDLL(None)
    if hasattr(library, "renameat2"):
        return library.renameat2(_WORKING_FOLDER, first, _WORKING_FOLDER, second, _SWAP) == 0
    if hasattr(library, "renamex_np"):
        return library.renamex_np(first, second, _SWAP) == 0
    return False
