"""Outputs appear whole or not at all."""

import ctypes
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from contextures.core.errors import InputError


def _beside(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".partial-{secrets.token_hex(4)}-{path.name}")


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` if all goes well."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write to.")
    draft = _beside(path)
    try:
        yield draft
        _flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_replaceable(path: Path, marker: str) -> None:
    """Only an empty folder, or one of ours that holds `marker`, may be replaced."""
    if path.is_file():
        raise InputError(f"{path} is a file. Name a folder to write to.")
    if path.exists() and any(path.iterdir()) and not (path / marker).exists():
        raise InputError(f"{path} holds other files and no {marker}. Name a new or empty folder.")
    if path.resolve() in (Path.cwd(), *Path.cwd().parents):
        raise InputError(f"{path} is or holds the working folder. Name a folder inside it.")


@contextmanager
def new_folder(path: Path, marker: str) -> Iterator[Path]:
    """Yield a folder to fill, which replaces `path` if all goes well. Other files are kept."""
    check_replaceable(path, marker)
    path = path.resolve()
    draft = _beside(path)
    draft.mkdir()
    try:
        yield draft
        for file in draft.iterdir():
            _flush(file)
        if not path.exists():
            draft.rename(path)
            return
        written = [file.name for file in draft.iterdir()]
        shutil.copytree(
            path,
            draft,
            symlinks=True,
            dirs_exist_ok=True,
            ignore=lambda folder, _: written if Path(folder) == path else [],
        )
        _exchange(draft, path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _exchange(a: Path, b: Path) -> None:
    """Swap two folders: in one step where the system can, since Python has no call for that."""
    first, second = os.fsencode(a), os.fsencode(b)
    if sys.platform != "win32":
        libc, here, swap = ctypes.CDLL(None), -100, 2  # AT_FDCWD; RENAME_EXCHANGE, RENAME_SWAP
        if hasattr(libc, "renameat2") and libc.renameat2(here, first, here, second, swap) == 0:
            return
        if hasattr(libc, "renamex_np") and libc.renamex_np(first, second, swap) == 0:
            return
    aside = b.rename(b.with_name(f"{b.name}.previous-{secrets.token_hex(4)}"))
    try:
        a.rename(b)
    except BaseException:
        aside.rename(b)
        raise
    aside.rename(a)
