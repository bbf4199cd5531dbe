"""The folder that holds a model or a report, and which files in it are ours to replace."""

import hashlib
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from os.path import lexists
from pathlib import Path
from typing import Any

from contextures.io.atomic import create_folder, draft_folder, keep_beside, update_folder
from contextures.io.saved import ARRAYS, MANIFEST, holds_model
from contextures.runtime.errors import InputError, argument
from contextures.runtime.notices import Code, notify

SUMMARY = "summary.json"
REPORT = "report.html"
#: These two hold the user's rows. Each has a spare name, for when the user has a file of the first.
HELD_OUT = "held-out.csv"
REVIEW = "review.html"
_SPARE_NAMES = {HELD_OUT: "held-out.contextures.csv", REVIEW: "review.contextures.html"}

#: Every report ends with these words, which tell it from a user's own page of the same name.
_REPORT_MARK = b"<footer>Made by contextures"
#: Every summary has "notes", and one of these.
_SUMMARY_KEYS = {"data", "first"}


def our_files(folder: Path) -> set[str]:
    """Return the names of the files in `folder` that this package wrote."""
    ours = set()
    if holds_model(folder):
        ours |= {MANIFEST, ARRAYS}
    report = (folder / REPORT).read_bytes() if (folder / REPORT).is_file() else b""
    if _REPORT_MARK in report:
        ours.add(REPORT)
        for file in (folder / name for pair in _SPARE_NAMES.items() for name in pair):
            if file.is_file() and receipt(file).encode() in report:
                ours.add(file.name)
    if _is_summary(folder / SUMMARY):
        ours.add(SUMMARY)
    # In a run, a damaged model is still ours, and fitting again is how to mend it.
    if ours >= {SUMMARY, REPORT} and (folder / ARRAYS).exists():
        ours |= {MANIFEST, ARRAYS}
    return ours


def receipt(file: Path) -> str:
    """Return a line for the report that shows `file` to be ours, until the user changes it."""
    with file.open("rb") as opened:
        return f"<!-- {file.name} {hashlib.file_digest(opened, 'sha256').hexdigest()} -->\n"


def free_name(folder: Path, name: str) -> str | None:
    """Return `name` or its spare, whichever would replace no file of the user's, or else None."""
    ours = our_files(folder)
    candidates = (name, _SPARE_NAMES[name])
    free = next((each for each in candidates if each in ours or not lexists(folder / each)), None)
    if free != name:
        outcome = f"This run's is {free}." if free else "This run has none."
        notify(Code.NAME_TAKEN, f"{folder / name} is your own, or was edited, and stays. {outcome}")
    return free


def check_run(folder: Path, *, with_model: bool, overwrite: bool) -> None:
    """Refuse a folder that could not be written to. Call this before the work, too."""
    _check_place(folder)
    if not folder.exists() or not any(folder.iterdir()):
        return
    ours = our_files(folder)
    if not ours & {MANIFEST, SUMMARY}:
        raise InputError(
            f"{folder} holds other files, and no model or report. Name a new or empty folder."
        )
    if MANIFEST in ours and not with_model:
        raise InputError(f"{folder} holds a model and its report. Name another folder.")
    if not overwrite:
        remedy = argument("overwrite=True")
        raise InputError(f"{folder} already exists. Pass {remedy} to replace it.")


@contextmanager
def new_run(folder: Path, *, with_model: bool, overwrite: bool) -> Iterator[Path]:
    """Yield a folder to fill, whose files take the place of ours in `folder` if all goes well.

    Another process may have taken `folder` in the meantime. Then the files are kept beside it,
    and the error says where.
    """
    _check_place(folder)
    with draft_folder(folder) as draft:
        yield draft
        if create_folder(draft, folder):
            return
        try:
            check_run(folder, with_model=with_model, overwrite=overwrite)
            _check_not_the_users(folder, [file.name for file in draft.iterdir()])
        except InputError as error:
            kept = keep_beside(draft, folder)
            raise InputError(f"{error} This result was kept in {kept}.") from error
        update_folder(draft, folder, stale=our_files(folder))


def as_json(record: Any) -> str:
    """Return strict JSON, in which a number that is not finite is null."""
    return json.dumps(plain(record), indent=2)


def plain(value: Any) -> Any:
    """Return `value` in the types that reading its JSON would give."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def _check_place(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name a folder to write to.")
    if folder.resolve() in (Path.cwd(), *Path.cwd().parents):
        raise InputError(f"{folder} is or holds the working folder. Name a folder inside it.")


def _is_summary(path: Path) -> bool:
    try:
        summary = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return False
    return isinstance(summary, dict) and "notes" in summary and bool(_SUMMARY_KEYS & set(summary))


def _check_not_the_users(folder: Path, names: list[str]) -> None:
    """Refuse to put a model or a summary where the user has a file of that name."""
    ours = our_files(folder)
    if SUMMARY in ours:
        ours.add(REPORT)  # beside our summary, a report that was cut short is ours too
    for name in (MANIFEST, ARRAYS, SUMMARY, REPORT, HELD_OUT, REVIEW):
        if name in names and name not in ours and (folder / name).exists():
            raise InputError(f"{folder / name} is not a file of ours, so it was not replaced.")
