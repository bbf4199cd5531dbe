"""Outputs appear whole or not at all, and leave the user's other files as they were."""

import ctypes
import os
import platform
import re
import secrets
import shutil
import stat
import sys
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import psutil

from contextures.runtime.errors import InputError
from contextures.runtime.privacy import allowed_mode

DRAFT_PREFIX = ".partial-"
#: Where a folder keeps its checkpoints if none can be kept beside it.
INNER_CHECKPOINTS = ".checkpoint"

_OWNERS_FILE = 0o600  # nobody else may read a draft until it has its permissions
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
    _clear_abandoned_drafts(draft.parent, path.name)
    path = path.resolve()
    try:
        draft.touch()  # only to learn the permissions that a new file gets here
        usual = draft.stat().st_mode
        draft.unlink()
        draft.touch(mode=_OWNERS_FILE)
        yield draft
        _flush(draft)
        _set_mode(draft, path, usual)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def draft_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder to fill for `path`. Whatever is still there at the end is deleted.

    It lies beside `path`, or inside it if its parent is closed to us, as in a container.
    """
    path = path.resolve()
    draft = _draft_beside(path, path.name)
    if path.is_dir() and (path.is_mount() or not can_write_in(path.parent)):
        draft = path / draft.name
    try:
        draft.mkdir()
        _set_mode(draft, path, draft.stat().st_mode)
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder to fill, which becomes `path` if all goes well. Nothing is replaced."""
    check_is_unused(path)
    with draft_folder(path) as draft:
        yield draft
        if not create_folder(draft, path):
            raise _taken(path)


def check_is_unused(folder: Path) -> None:
    if folder.is_file() or not is_unused(folder):
        raise _taken(folder)


def _taken(folder: Path) -> InputError:
    return InputError(f"{folder} is not empty. Name a new folder.")


def can_write_in(folder: Path) -> bool:
    """Say whether we may add files to `folder`, or create it if it does not exist."""
    existing = next(each for each in (folder, *folder.parents) if each.exists())
    as_this_process = os.access in os.supports_effective_ids
    return os.access(existing, os.W_OK | os.X_OK, effective_ids=as_this_process)


def is_unused(folder: Path) -> bool:
    """Say whether `folder` is missing, or holds nothing but our unfinished work."""
    ours = (DRAFT_PREFIX, INNER_CHECKPOINTS)
    return not folder.exists() or all(file.name.startswith(ours) for file in folder.iterdir())


def create_folder(draft: Path, path: Path) -> bool:
    """Make `path` of the files of `draft`, unless something other than an empty folder is there.

    Returns whether it did. Of several processes that try at once, only one succeeds.
    """
    path = path.resolve()
    if path.is_file() or not is_unused(path):
        return False
    _finish_files(draft, path)
    with suppress(OSError):
        path.rmdir()  # this removes only an empty folder
    try:
        draft.rename(path)
    except OSError:
        if not path.exists():
            raise
        if not is_unused(path):
            return False
        _update_in_place(draft, path, stale=())
    return True


def keep_beside(draft: Path, path: Path) -> Path:
    """Give `draft` the first unused name like `path`-2 where it lies, and return that."""
    path = path.resolve()
    names = (draft.with_name(f"{path.name}-{number}") for number in count(2))
    return next(name for name in names if not name.exists() and create_folder(draft, name))


def update_folder(draft: Path, path: Path, stale: Collection[str] = ()) -> None:
    """Put the files of `draft` into the folder `path` in one step, and remove the `stale` ones.

    No system call replaces several files at once, but one swaps two folders. So a stand-in takes
    the folder's place while the folder itself is brought up to date. The user's own files never
    move, and stay valid for programs that have them open.
    """
    path = path.resolve()
    _finish_files(draft, path)
    if draft.parent == path:
        _update_in_place(draft, path, stale)
        return
    written = [file.name for file in draft.iterdir()]
    ours = [*written, *stale]
    try:
        shutil.copytree(
            path,
            draft,
            symlinks=True,
            dirs_exist_ok=True,
            ignore=lambda folder, _: ours if Path(folder) == path else [],
            copy_function=_link_or_copy,
        )
        _exchange(draft, path)
    except OSError:  # the folder is a mount, or is not ours to move
        _update_in_place(draft, path, stale, written)
        return
    # The stand-in is complete, so it simply stays if the rest fails.
    with suppress(OSError):
        for name in ours:
            (draft / name).unlink(missing_ok=True)
        for name in written:
            _link_or_copy(path / name, draft / name)
        _exchange(draft, path)


def _update_in_place(
    draft: Path, path: Path, stale: Collection[str], names: Collection[str] | None = None
) -> None:
    """Move the files of `draft`, or those of some `names`, into a folder that cannot be swapped.

    All are first brought into that folder, so that only renames are left when the first changes.
    """
    names = [file.name for file in draft.iterdir()] if names is None else names
    arrivals = {name: _draft_beside(path / name, name) for name in names}
    try:
        for name, arrival in arrivals.items():
            _link_or_copy(draft / name, arrival)
        for name, arrival in arrivals.items():
            arrival.replace(path / name)
    finally:
        for arrival in arrivals.values():
            arrival.unlink(missing_ok=True)
    for name in set(stale) - set(names):
        (path / name).unlink(missing_ok=True)


def _finish_files(draft: Path, path: Path) -> None:
    for file in draft.iterdir():
        _flush(file)
        _set_mode(file, path / file.name, file.stat().st_mode)


def _set_mode(draft: Path, path: Path, usual: int) -> None:
    """Give `draft` the permissions of `path` if that exists, but none wider than its sources'."""
    mode = stat.S_IMODE(path.stat().st_mode if path.exists() else usual)
    allowed = allowed_mode(mode, draft.stat().st_gid, path)
    if allowed != stat.S_IMODE(draft.stat().st_mode):  # some drives refuse any change
        draft.chmod(allowed)


def _draft_beside(path: Path, name: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    maker = f"{_machine()}.{os.getpid()}"
    return path.with_name(f"{DRAFT_PREFIX}{maker}.{secrets.token_hex(4)}-{name}")


def _clear_abandoned_drafts(folder: Path, name: str) -> None:
    """Delete the drafts of the file `name` whose process, on this machine, was killed."""
    ours = re.compile(rf"{re.escape(DRAFT_PREFIX)}{_machine()}\.(\d+)\.[0-9a-f]+-{re.escape(name)}")
    for draft in folder.glob(f"{DRAFT_PREFIX}*"):
        found = ours.fullmatch(draft.name)
        if found and not psutil.pid_exists(int(found[1])):
            with suppress(OSError):  # it may be another user's, or a folder
                draft.unlink()


def _machine() -> str:
    """Name the place in which a process's number holds: this machine, or a container on it."""
    namespace = Path("/proc/self/ns/pid")
    place = f"{platform.node()} {namespace.stat().st_ino if namespace.exists() else ''}"
    return f"{zlib.crc32(place.encode()):x}"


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
