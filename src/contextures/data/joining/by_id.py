"""Finding rows by their IDs, which a spreadsheet may have read as numbers and written anew."""

from pathlib import Path

import numpy as np
import pandas as pd

from contextures.data.joining.matching import rows_with
from contextures.data.joining.rows import KnownRows
from contextures.runtime.types import Array

_GROUPED = "[1-9][0-9]{0,2}([., '’\u00a0\u202f][0-9]{3})+"  # as a format may show a whole number
_NUMBER = r"\+?[0-9]+([.,][0-9]+)?"
_SPREADSHEET_DIGITS = 15  # of a longer number, Excel keeps these and writes zeros for the rest


def rows_of_ids(written: pd.Series, known: KnownRows, keeps_text: bool) -> list[Array]:
    """Return, for each written ID, the rows that it may mean.

    Those have several IDs only if the file cannot tell, say, 2.1 from 2.10. It can if it
    `keeps_text` by its format, or holds an ID that a spreadsheet would have respelt.
    """
    assert known.ids is not None
    ids = known.ids
    if known.are_paths:
        written = _as_listed(written, list(ids), known.path.resolve())
    exact = rows_with(written, ids)
    is_exact = np.array([len(rows) > 0 for rows in exact], bool)
    if ids.equals(as_spreadsheet_writes(ids)) and (is_exact.all() or not _has_numbers(ids)):
        return exact
    is_as_typed = (is_exact & (written != as_spreadsheet_writes(written))).any()
    plain = _plain_numbers(written)
    if is_as_typed:  # so only the data's IDs can have been respelt
        readings = [rows_with(plain, ids)]
    else:
        has_fractions = ids.str.fullmatch(r"[0-9]+[.,][0-9]+").any()
        is_grouped = written.str.fullmatch(_GROUPED)
        whole = plain.mask(is_grouped, written.str.replace("[^0-9]", "", regex=True))
        readings = [
            rows_with(numbers, spelt)
            for numbers in ([whole, plain] if has_fractions else [whole])
            for spelt in (_plain_numbers(ids), as_spreadsheet_writes(ids))
        ]
    return [
        same if len(same) and (is_as_typed or keeps_text) else _union([same, *others])
        for same, *others in zip(exact, *readings, strict=True)
    ]


def _union(found: list[Array]) -> Array:
    """Most readings of an ID find the same one row, which is quicker to see than to sort."""
    rows = {row for each in found for row in each.tolist()}
    return np.array(sorted(rows), np.int64)


def as_spreadsheet_writes(ids: pd.Series) -> pd.Series:
    """Return the IDs as they come back from a spreadsheet that takes them for numbers."""
    plain = _plain_numbers(ids)
    is_long = plain.str.fullmatch(f"[0-9]{{{_SPREADSHEET_DIGITS + 1},}}").to_numpy(bool)
    plain[is_long] = [each[:_SPREADSHEET_DIGITS].ljust(len(each), "0") for each in plain[is_long]]
    return plain


def _has_numbers(ids: pd.Series) -> bool:
    return bool(ids.str.fullmatch(_NUMBER).any())


def _plain_numbers(ids: pd.Series) -> pd.Series:
    """Write the IDs that are numbers with a point, and without needless zeros."""
    is_number = ids.str.fullmatch(_NUMBER).to_numpy(bool)
    numbers = ids[is_number].str.replace(",", ".").str.replace(r"^\+?0*([0-9])", r"\1", regex=True)
    has_point = numbers.str.contains(".", regex=False)
    plain = ids.copy()
    plain[is_number] = numbers.mask(has_point, numbers.str.rstrip("0").str.rstrip("."))
    return plain


def _as_listed(written: pd.Series, paths: list[str], folder: Path) -> pd.Series:
    """Turn each written path into the one of `paths` that it means.

    A table may spell a path with backslashes, from further up, or as a unique file name. One that
    starts in another folder than this `folder`, as test/1.png does beside train/, means none.
    """
    by_name = pd.Series(paths, [path.rpartition("/")[2] for path in paths])
    by_unique_name = by_name[~by_name.index.duplicated(keep=False)].to_dict()
    known = set(paths)
    names_this_folder = any(
        folder.name in _parts(text)[:-1] for text in written if text not in known
    )

    def is_other_folder(name: str) -> bool:
        if name in (folder.name, "", "."):
            return False
        sibling = folder.parent / name
        return names_this_folder or (sibling.is_dir() and not sibling.samefile(folder))

    def listed(text: str) -> str:
        parts = _parts(text)
        for start in range(len(parts)):
            tail = "/".join(parts[start:])
            if tail in known:
                return text if start and is_other_folder(parts[start - 1]) else tail
        return by_unique_name.get(text, text)

    return written.map(listed).astype(written.dtype)


def _parts(path: str) -> list[str]:
    return path.replace("\\", "/").split("/")
