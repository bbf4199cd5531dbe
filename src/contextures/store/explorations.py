"""The folder that `explore` writes, and which files in it are ours to replace."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from contextures.runtime.advice import in_lines
from contextures.runtime.errors import InputError
from contextures.store.atomic import (
    create_folder,
    draft_folder,
    is_unused,
    keep_beside,
    update_folder,
)
from contextures.store.receipts import Receipts, write_with_receipts
from contextures.store.runs import check_folder, check_may_replace, check_not_the_users, taken
from contextures.store.stamps import is_stamped

PAGE = "explore.html"
GROUPS = "groups.csv"
ROWS = "rows.csv"
FILES = (PAGE, GROUPS, ROWS)


def check_exploration(folder: Path, overwrite: bool) -> None:
    """Refuse a folder that could not be written to. Call this before the work, too."""
    check_folder(folder)
    if is_unused(folder):
        return
    ours = _our_files(folder)
    if not ours:
        raise taken(folder, f"holds other files, and no {PAGE} of ours")
    check_not_the_users(folder, set(FILES) - ours)
    check_may_replace(folder, overwrite)


@contextmanager
def new_exploration(folder: Path, page: str, overwrite: bool) -> Iterator[Path]:
    """Yield a folder for the tables. With the `page`, they then take the place of ours in `folder`.

    If that has been taken in the meantime, they are kept beside it, and the error says where.
    """
    check_folder(folder)
    with draft_folder(folder) as draft:
        yield draft
        write_with_receipts(draft / PAGE, page, (GROUPS, ROWS))
        if create_folder(draft, folder):
            return
        try:
            check_exploration(folder, overwrite)
        except InputError as error:
            kept = keep_beside(draft, folder)
            raise InputError(in_lines(str(error), f"This result was kept in {kept}.")) from error
        update_folder(draft, folder)


def _our_files(folder: Path) -> set[str]:
    """A table's stamp speaks for it if the page has been moved away."""
    receipts = Receipts(folder / PAGE)
    present = (name for name in FILES if (folder / name).is_file())
    return {name for name in present if receipts.vouch_for(name) or is_stamped(folder / name)}
