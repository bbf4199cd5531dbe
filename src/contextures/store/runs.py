"""The folder that holds a model or a report, and which files in it are ours to replace."""

import filecmp
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from os.path import lexists
from pathlib import Path
from typing import Any

from contextures.runtime.advice import (
    in_lines,
    in_shell,
    retry,
    unused_name,
)
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code, notify
from contextures.store.atomic import (
    can_write_in,
    create_folder,
    draft_folder,
    is_unused,
    keep_beside,
    update_folder,
)
from contextures.store.receipts import Receipts, write_with_receipts
from contextures.store.saved import ARRAYS, MANIFEST, holds_model
from contextures.store.stamps import is_stamped

SUMMARY = "summary.json"
REPORT = "report.html"
#: The first two hold the user's rows. Each has a spare name, for when the user has such a file.
HELD_OUT = "held-out.csv"
REVIEW = "review.html"
SHARES = "shares.csv"
_SPARE_NAMES = {
    HELD_OUT: "held-out.contextures.csv",
    REVIEW: "review.contextures.html",
    SHARES: "shares.contextures.csv",
}
_BESIDE_REPORT = (*_SPARE_NAMES, *_SPARE_NAMES.values(), SUMMARY)

#: Every report ends with these words, which tell it from a user's own page of the same name.
_REPORT_MARK = b"<footer>Made by contextures"
#: Every summary has "notes", and one of these.
_SUMMARY_KEYS = {"data", "first"}


def our_files(folder: Path) -> set[str]:
    """Return the names of the files in `folder` that this package wrote, and that are unchanged.

    A report ends with a receipt for each page and table of its run, and for itself. Earlier
    releases gave none for the summary and the report, which are then known by their form.
    """
    receipts = Receipts(folder / REPORT)
    ours = set(filter(receipts.vouch_for, (*_BESIDE_REPORT, REPORT)))
    if SUMMARY not in receipts.digests and _is_summary(folder / SUMMARY):
        ours.add(SUMMARY)
    if _REPORT_MARK in receipts.page and not receipts.digests.keys() & {SUMMARY, REPORT}:
        ours.add(REPORT)
    # In a run, a damaged model is still ours, and fitting again is how to mend it.
    if holds_model(folder) or (ours >= {SUMMARY, REPORT} and (folder / ARRAYS).exists()):
        ours |= {MANIFEST, ARRAYS}
    return ours


def write_report(folder: Path, page: str) -> None:
    """Write the report last, with the receipts that show the run's files to be ours."""
    write_with_receipts(folder / REPORT, page, _BESIDE_REPORT)


def free_name(folder: Path, name: str) -> str | None:
    """Return `name` or its spare, whichever would replace no file of the user's, or else None."""
    ours = our_files(folder)
    candidates = (name, _SPARE_NAMES[name])
    free = next((each for each in candidates if each in ours or not lexists(folder / each)), None)
    if free != name:
        outcome = f"This run's is {free}." if free else "This run has none."
        notify(Code.NAME_TAKEN, f"{folder / name} is your own, or was edited, and stays. {outcome}")
    return free


def check_run(folder: Path, *, with_model: bool, overwrite: bool, with_report: bool = True) -> None:
    """Refuse a folder that could not be written to. Call this before the work, too."""
    check_folder(folder)
    if is_unused(folder):
        return
    ours = our_files(folder)
    if not ours & {MANIFEST, SUMMARY, REPORT}:
        raise taken(folder, "holds other files, and no model or report")
    names = [MANIFEST, ARRAYS] * with_model + [SUMMARY, REPORT] * with_report
    check_not_the_users(folder, set(names) - ours)
    if MANIFEST in ours and not with_model:
        raise taken(folder, "holds a model and its report")
    check_may_replace(folder, overwrite)


def check_may_replace(folder: Path, overwrite: bool) -> None:
    if not overwrite:
        remedy = retry("To replace it", overwrite=True)
        raise InputError(in_lines(f"{folder} already exists.", remedy))


def taken(folder: Path, why: str) -> InputError:
    remedy = retry("Or take this one", out=unused_name(folder)) if in_shell() else ""
    return InputError(in_lines(f"{folder} {why}. Name a new or empty folder.", remedy))


@contextmanager
def new_run(folder: Path, *, with_model: bool, overwrite: bool) -> Iterator[Path]:
    """Yield a folder to fill, whose files take the place of ours in `folder` if all goes well.

    Another process may have taken `folder` in the meantime. Then the files are kept beside it,
    and the error says where.
    """
    check_folder(folder)
    with draft_folder(folder) as draft:
        yield draft
        if create_folder(draft, folder):
            return
        try:
            check_run(folder, with_model=with_model, overwrite=overwrite, with_report=False)
            written = {file.name for file in draft.iterdir() if not _is_replaceable(folder, file)}
            check_not_the_users(folder, written - our_files(folder))
        except InputError as error:
            kept = keep_beside(draft, folder)
            raise InputError(in_lines(str(error), f"This result was kept in {kept}.")) from error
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


def check_folder(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name a folder to write to.")
    if folder.resolve() in (Path.cwd(), *Path.cwd().parents):
        raise InputError(f"{folder} is or holds the working folder. Name a folder inside it.")
    if not can_write_in(folder.resolve()):
        raise InputError(f"You may not write to {folder}. Name another folder.")


def _is_summary(path: Path) -> bool:
    try:
        summary = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return False
    return isinstance(summary, dict) and "notes" in summary and bool(_SUMMARY_KEYS & set(summary))


def _is_replaceable(folder: Path, new: Path) -> bool:
    """Say whether nothing is lost if `new` replaces its namesake, which has no receipt."""
    old = folder / new.name
    return old.is_file() and (is_stamped(old) or filecmp.cmp(old, new, shallow=False))


def check_not_the_users(folder: Path, names: set[str]) -> None:
    """Refuse to write files of these `names`, which are not ours, if the user has any."""
    for name in sorted(names):
        if lexists(folder / name):
            raise InputError(
                f"{folder / name} is your own file, or was changed after it was written, so it was "
                "not replaced. Move it away, or name another folder."
            )
