"""The files of a folder, read in a fixed order."""

import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from contextures.runtime.errors import InputError, listing
from contextures.runtime.notices import Code, notify
from contextures.runtime.privacy import note_sources
from contextures.runtime.types import Array

# A chunk ends once it holds more values than this, which bounds its memory.
_CHUNK_VALUES = 3e7
_MOST_NAMED_FILES = 50


def check_file(path: Path) -> None:
    """Refuse a file that is missing or empty, and else record that it is about to be read."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path} is empty.")
    if path.is_file():
        note_sources([path])


def files_in(folder: Path) -> list[Path]:
    """List the files that are not hidden, by path. Links are followed, but not in circles."""
    files = []
    for root, inner, names in os.walk(folder, followlinks=True):
        above = {path.resolve() for path in (Path(root), *Path(root).parents)}
        inner[:] = [n for n in inner if n[0] != "." and Path(root, n).resolve() not in above]
        files += [Path(root, name) for name in names if name[0] != "."]
    return sorted(files)


def with_suffix(files: list[Path], suffixes: Collection[str]) -> list[Path]:
    return [file for file in files if file.suffix.lower() in suffixes and file.is_file()]


def path_names(folder: Path, files: list[Path]) -> list[str]:
    """Return the paths from the folder. A byte that is not UTF-8 is written as an escape."""
    paths = (file.relative_to(folder).as_posix() for file in files)
    return [path.encode(errors="backslashreplace").decode() for path in paths]


def file_chunks(
    folder: Path, files: list[Path], read: Callable[[Path], Array | str], most: int = 2048
) -> Iterator[tuple[list[Array], list[str]]]:
    """Yield chunks of at most `most` files, as (contents, relative paths).

    `read` returns a file's contents, or the reason to skip the file.
    """
    skipped: dict[str, list[str]] = {}
    items = []
    names = []
    size = 0
    for file, name in zip(files, path_names(folder, files), strict=True):
        item = read(file)
        if isinstance(item, str):
            skipped.setdefault(item, []).append(name)
            continue
        items.append(item)
        names.append(name)
        size += item.size
        if len(items) == most or size > _CHUNK_VALUES:
            yield items, names
            items = []
            names = []
            size = 0
    if items:
        yield items, names
    _report_skipped(folder, skipped, len(files))


def _report_skipped(folder: Path, skipped: dict[str, list[str]], n_files: int) -> None:
    """Give a notice for each reason, or raise an error if every file was skipped."""
    if sum(map(len, skipped.values())) == n_files:
        causes = "; ".join(f"{listing(found, 3)} {why}" for why, found in skipped.items())
        raise InputError(f"No file in {folder} can be used: {causes}.")
    for why, found in skipped.items():
        notify(
            Code.SKIPPED_FILES,
            f"Skipped {len(found):,} of the files, which {why}.",
            quoting=f"They are {listing(found, _MOST_NAMED_FILES)}.",
        )
