"""Sheets: the files of labels that `suggest` and `label` write, with a `pick` for each row."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from contextures.io.data_file import DataFile
from contextures.io.outputs import POSITION_COLUMN, check_apart, from_text
from contextures.io.tables import Reading, read_table
from contextures.prepare import cells
from contextures.prepare.table import Table, find_column, id_text
from contextures.runtime.errors import InputError, argument, listing
from contextures.runtime.notices import holding
from contextures.runtime.types import Array

PICK_COLUMN = "pick"
INFORMATIVE = "informative"
RANDOM = "random"
SKIPPED_COLUMN = "skipped"
_SUFFIXES = (".csv", ".tsv", ".parquet")

# A spreadsheet may round a number, and rewrite a few cells of any column.
_ROUNDING = 0.01
_LEAST_AGREEMENT = 0.7
# A column tells rows apart if two of them are equal in it with under this chance.
_TELLING_CHANCE = 0.4
_SAMPLED_ROWS = 200


def is_sheet(frame: pd.DataFrame) -> bool:
    """A user's own column that happens to be called `pick` holds other words."""
    label = find_column(frame, PICK_COLUMN)
    if label is None:
        return False
    picks = cells.folded(id_text(frame[label]))
    return bool(picks.isin([INFORMATIVE, RANDOM]).any() or (picks == "").all())


def read_labels_table(path: Path, reading: Reading) -> Table:
    """We write sheets in UTF-8 with decimal points, however the data itself is spelt."""
    if reading != Reading():
        with suppress(InputError), holding():
            table = read_table(path, Reading(date_order=reading.date_order), keep_empty=True)
            if is_sheet(table.frame):
                return table
    return read_table(path, reading, keep_empty=True)


def as_written(sheet: Table, path: Path) -> Table:
    """Take off the apostrophes that kept cells from being formulas, and check the picks."""
    frame = sheet.frame.apply(lambda column: id_text(column).map(from_text)).rename(
        columns=from_text
    )
    label = find_column(frame, PICK_COLUMN)
    picks = cells.folded(frame[label].astype("string[pyarrow]"))
    unknown = picks[~picks.isin(["", INFORMATIVE, RANDOM])]
    if len(unknown):
        raise InputError(
            f"The column {PICK_COLUMN!r} of {path} holds {listing(unknown.unique(), 3)}. It must "
            f"stay {INFORMATIVE!r} or {RANDOM!r}, and answers go in the last column."
        )
    return replace(sheet, frame=frame.assign(**{label: picks}))


@dataclass(frozen=True)
class Fetched:
    """The ascending `positions` of the rows that are at hand, among all `n_rows` of the data."""

    positions: Array
    n_rows: int


def positions_in(sheet: Table, own: Table, path: Path, data: DataFile, fetched: Fetched) -> Array:
    """Return the row of `own` that each line names by position, after checking that it is."""
    label = find_column(sheet.frame, POSITION_COLUMN)
    if label is None:
        raise InputError(
            f"{path} has no column {POSITION_COLUMN!r}. If {sheet.frame.columns[0]!r} names its "
            f"rows, pass that as {argument('id')}."
        )
    written = id_text(sheet.frame[label])
    positions = cells.parse_numbers(written, sheet.conventions.decimal)
    is_known = np.isin(positions, fetched.positions)
    if not is_known.all():
        raise InputError(
            f"{path} names the row {listing(written[~is_known], 3)}, but {data.path} has the rows "
            f"0 to {fetched.n_rows - 1:,}. Does it belong to other data?"
        )
    positions = np.searchsorted(fetched.positions, positions)
    _check_cells(sheet, own, positions, path, data)
    return positions


def _check_cells(sheet: Table, own: Table, positions: Array, path: Path, data: DataFile) -> None:
    """Refuse a sheet whose copies of the rows are not the data's rows at those positions."""
    ours = {PICK_COLUMN, POSITION_COLUMN, SKIPPED_COLUMN, sheet.frame.columns[-1]}
    shown = [label for label in sheet.frame if label not in ours]
    shared = {label: find_column(own.frame, label) for label in shown}
    shared = {label: found for label, found in shared.items() if found is not None}
    if len(shown) > 2 and not shared and len(own.frame.columns) > 2:
        raise InputError(
            f"{path} belongs to other data: it shows {listing(shown, 3)}, which {data.path} lacks."
        )
    others = np.random.default_rng(0).integers(len(own), size=(2, _SAMPLED_ROWS))
    agreements = {}
    for label, found in shared.items():
        column = own.frame[found]
        first, second = (id_text(column.iloc[each]) for each in others)
        is_rewritten = cells.looks_like_dates(first).any() or first.str.match(r"\d+:\d\d").any()
        if (first == second).mean() < _TELLING_CHANCE and not is_rewritten:
            texts = id_text(sheet.frame[label]), id_text(column.iloc[positions])
            agreements[label] = _agreement(*texts, sheet, own)
    if agreements and max(agreements.values()) < _LEAST_AGREEMENT:
        raise InputError(
            f"{path} belongs to other data, or {data.path} was reordered: their "
            f"{listing(agreements, 3)} differ in the rows that it names."
        )


def _agreement(written: pd.Series, actual: pd.Series, sheet: Table, own: Table) -> float:
    """Return the share of cells that are equal. Only letters are compared in text."""
    numbers = (
        cells.parse_numbers(written, sheet.conventions.decimal),
        cells.parse_numbers(actual, own.conventions.decimal),
    )
    folded = map(cells.folded, (written, actual))
    bare = [each.str.replace("[^a-z0-9]", "", regex=True) for each in folded]
    has_letters = (bare[1] != "").to_numpy(bool)
    same_text = np.where(has_letters, (bare[0] == bare[1]).to_numpy(bool), written == actual)
    is_filled = (written != "").to_numpy(bool)  # a line that the user added may show no cells
    agrees = same_text.astype(bool) | np.isclose(*numbers, rtol=_ROUNDING, atol=0)
    return float(agrees[is_filled].mean()) if is_filled.any() else 1.0


def check_sheet_suffix(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path} must end in one of {', '.join(_SUFFIXES)}.")


def check_sheet_output(path: Path, data: DataFile) -> None:
    """Refuse to write a new sheet over anything but an earlier one that is still unanswered."""
    check_sheet_suffix(path)
    for given in (data._path, *data._labels):
        check_apart(path, given)
    if not path.is_file() or not path.stat().st_size:
        return
    with holding():
        frame = read_labels_table(path, data._side_reading).frame
    if not is_sheet(frame) or (id_text(frame.iloc[:, -1]) != "").any():
        raise InputError(
            f"{path} holds answers or other work, and was not replaced. Name a new file, and pass "
            f"any answers as {argument('labels')}."
        )
