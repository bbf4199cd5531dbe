"""What a search needs beside its batches: their order from Python, and the file of its finds."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from contextures.data.files.data_file import DataFile
from contextures.data.files.outputs import POSITION_COLUMN, check_apart, check_place
from contextures.data.files.references import holds_references, some_references
from contextures.data.labels.turns import TURN_COLUMN, Trail, Turn
from contextures.data.own_rows.reading import read_own_rows
from contextures.data.own_rows.writing import check_destination, check_is_ours, write_own_rows
from contextures.runtime.advice import in_lines, retry, unused_name
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array
from contextures.store.atomic import new_file
from contextures.store.stamps import stamp
from contextures.workflows.unlabelled import RowsToLabel


def trail_of_batches(
    batches: pd.DataFrame | Sequence[pd.DataFrame], labelled: Array, n_rows: int
) -> Trail:
    """In each batch, the rows after the last that has a label are not read yet."""
    trail = []
    for batch in [batches] if isinstance(batches, pd.DataFrame) else batches:
        if not isinstance(batch, pd.DataFrame) or POSITION_COLUMN not in batch:
            raise InputError("earlier must be a list of the tables that suggest has returned.")
        rows = batch[POSITION_COLUMN].to_numpy(np.int64)
        if ((rows < 0) | (rows >= n_rows)).any():
            raise InputError(f"earlier names rows that X, with {n_rows:,} rows, does not have.")
        turns = map(Turn.parse, batch.get(TURN_COLUMN, ()))
        offered = [(row, turn) for row, turn in zip(rows.tolist(), turns, strict=False) if turn]
        answered = set(rows[np.isin(rows, labelled)].tolist())
        last = max((turn.number for row, turn in offered if row in answered), default=0)
        trail += [(row, turn) for row, turn in offered if turn.number <= last]
    return tuple(trail)


def check_place_of_found(path: Path, data: DataFile, sheet: Path) -> None:
    """Refuse, before the work, a file to which the found rows could not or must not be written."""
    if path.resolve() == sheet.resolve():
        raise InputError(f"{path} is named for both the sheet and the found rows. Name two files.")
    for source in data.sources:
        check_apart(path, source)
    check_is_ours(path, "found")
    if not _is_for_references(path):
        check_destination(path, data)
    elif data.location.is_file() and holds_references(data.location, data.encoding):
        check_place(path, overwrite=True)
    else:
        remedy = retry("To write them as a table", found=unused_name(path.with_suffix(".csv")))
        raise InputError(in_lines(f"{data.path} holds no RIS records to write to {path}.", remedy))


def write_found(path: Path, data: DataFile, rows: RowsToLabel, found: Array) -> None:
    """Write the `found` rows as they are in the data, in its order."""
    own = read_own_rows(data)
    if own.are_paths and rows.dataset.ids is not None:
        places = own.places_of(rows.dataset.ids.iloc[found])
    else:
        places = np.flatnonzero(own.is_data)[found]
    if not _is_for_references(path):
        write_own_rows(path, own.only(places))
        return
    with new_file(path) as draft:
        draft.write_bytes(some_references(data.location, data.encoding, places))
        stamp(draft)
        check_is_ours(path, "found")


def _is_for_references(path: Path) -> bool:
    return path.suffix.lower() == ".ris"
