"""Reading a file of labels, and finding the row of each of its lines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.data.columns.table import Table, find_column, id_text, require_column
from contextures.data.files.data_file import DataFile
from contextures.data.files.matrices import is_matrix, read_matrix
from contextures.data.files.outputs import POSITION_COLUMN, from_text
from contextures.data.files.tables import Reading, is_typed, read_table
from contextures.data.joining.by_id import rows_of_ids
from contextures.data.joining.by_order import ids_for_matrix, place_by_order
from contextures.data.joining.by_sheet import place_sheet
from contextures.data.joining.matching import NO_ROW, Doubt, Placement
from contextures.data.joining.rows import KnownRows
from contextures.data.labels.picks import chances_of
from contextures.data.labels.sheets import KEY_COLUMN, Sheet, read_sheet
from contextures.data.labels.turns import TURN_COLUMN, Trail, Turn
from contextures.runtime.advice import (
    in_lines,
    retry,
)
from contextures.runtime.errors import InputError, counted, listing
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array, dense

_MOST_NAMED_LINES = 50


@dataclass(frozen=True)
class JoinedFile:
    """A file of labels, in which the line `lines[i]` is about the data's row `rows[i]`.

    A line may be about several rows if those share an ID, and a row may have several lines.
    """

    path: Path
    content: Sheet | Table
    lines: Array
    rows: Array

    def has(self, name: str) -> bool:
        return find_column(self.content.frame, name) is not None

    def column(self, name: str, task: str | None) -> Table:
        """Return one column, with a cell for each of the `rows`."""
        label = require_column(self.content.frame, name, self.path)
        if isinstance(self.content, Sheet):
            return self.content.answers(name, task)[self.lines]
        return replace(self.content, frame=self.content.frame[[label]].iloc[self.lines])

    def chances(self, name: str) -> Array | None:
        """In a sheet, return the chance of each of the `rows`: 0 if unknown, or not yet reached."""
        if not isinstance(self.content, Sheet):
            return None
        return (chances_of(self.content.picks()) * self.content.were_reached(name))[self.lines]

    def picks(self) -> list[tuple[int, str]]:
        """In a sheet, list the `rows` with their picks."""
        if not isinstance(self.content, Sheet):
            return []
        return list(zip(self.rows, self.content.picks().iloc[self.lines], strict=True))

    def trail(self, name: str) -> Trail:
        """In a sheet, list the rows that a search offered, and that were answered or skipped."""
        label = find_column(self.content.frame, TURN_COLUMN)
        if label is None or not isinstance(self.content, Sheet):
            return ()
        turns = map(Turn.parse, self.content.frame[label].iloc[self.lines])
        lines = zip(self.rows, turns, self.content.were_reached(name)[self.lines], strict=True)
        return tuple((int(row), turn) for row, turn, is_reached in lines if turn and is_reached)


def read_labels_file(path: Path, reading: Reading, names: Sequence[str]) -> Sheet | Table:
    """Read a sheet, or a plain file with its empty lines."""
    if not is_matrix(path):
        sheet = read_sheet(path, reading)
        if sheet is not None:
            return sheet
        table = read_table(path, reading, keep_empty=True)
        is_bare = names and list(table.frame.columns) == ["c1"]  # a list of numbers, with no header
        return replace(table, frame=table.frame.set_axis(names[:1], axis=1)) if is_bare else table
    array = read_matrix(path)
    if array.shape[1:] not in ((), (1,)):
        raise InputError(f"{path} has the shape {array.shape}, but labels need one value a row.")
    name = names[0] if names else "target"
    return Table(pd.DataFrame({name: np.array(dense(array)).ravel()}))


def join_files(
    data: DataFile, known: KnownRows, names: Sequence[str]
) -> tuple[KnownRows, list[JoinedFile]]:
    """Join each of the data's files of labels, from which the columns called `names` are wanted.

    A matrix takes its IDs from the first plain file, so the `known` rows come back too.
    """
    contents = {path: read_labels_file(path, data.side_reading, names) for path in data.label_files}
    joined = {}
    for path, labels in contents.items():
        if isinstance(labels, Sheet):
            continue
        if known.ids is not None:
            joined[path] = _joined_by_id(labels, path, known, names)
            continue
        placement = place_by_order(labels, path, known, names)
        if data.id:
            known = replace(known, ids=ids_for_matrix(labels, placement.rows, path, known, data.id))
        numbers = pd.Series(np.arange(len(labels)) + 2)
        _name_lost_lines(path, placement.doubts, _are_answered(labels.frame, names), numbers)
        joined[path] = _joined(path, labels, placement)
    for path, sheet in contents.items():
        if isinstance(sheet, Sheet):
            joined[path] = _joined(path, sheet, join_sheet(sheet, known, names))
    return known, [joined[path] for path in contents]


def join_sheet(sheet: Sheet, known: KnownRows, names: Sequence[str]) -> Placement:
    """Find each line's row. Name the answers that have none, and refuse a sheet of other data."""
    id_column = None if known.ids is None else str(known.ids.name)
    lines = sheet.lines(id_column, names)
    if not known.table.named and lines.shown.shape[1] == 1:  # bare sentences, under any name
        lines = replace(
            lines, shown=Table(lines.shown.frame.set_axis(known.table.frame.columns, axis=1))
        )
    if not (any(lines.keys) or lines.ids is not None or np.isfinite(lines.positions).any()):
        if not len(sheet):
            return Placement.of([])
        first = str(sheet.frame.columns[0])
        raise InputError(
            in_lines(
                f"{sheet.path} has no column {POSITION_COLUMN!r}.",
                retry(f"If {first!r} names its rows", id=first),
            )
        )
    placement = place_sheet(lines, known)
    is_answered = _are_answered(sheet.frame, names)
    is_placed = placement.rows != NO_ROW
    if not is_placed.any() and is_answered.any():
        raise InputError(_why_no_line_fits(sheet, known, placement))
    if lines.ids is None and not any(lines.keys) and lines.shown.frame.empty:
        text = f"{sheet.path.name} has no {KEY_COLUMN}, so the data's order is taken on trust."
        notify(Code.JOINED_BY_ORDER, text)
    _name_lost_lines(
        sheet.path, placement.doubts, is_answered, _line_names(sheet, id_column), lines.ids
    )
    return placement


def _joined(path: Path, content: Sheet | Table, placement: Placement) -> JoinedFile:
    lines = np.flatnonzero(placement.rows != NO_ROW)
    return JoinedFile(path, content, lines, placement.rows[lines])


def _joined_by_id(labels: Table, path: Path, known: KnownRows, names: Sequence[str]) -> JoinedFile:
    assert known.ids is not None
    written = written_ids(labels, str(known.ids.name), path)
    found = rows_of_ids(written, known, keeps_text=is_typed(path))
    has_id = (written != "").to_numpy(bool)
    doubts = {}
    for line in np.flatnonzero(has_id).tolist():
        if not len(found[line]):
            doubts[line] = Doubt.UNKNOWN_ID
        elif len(found[line]) > 1 and known.ids.iloc[found[line]].nunique() > 1:
            doubts[line] = Doubt.ID_RESPELT
    if set(doubts.values()) <= {Doubt.UNKNOWN_ID} and len(doubts) == has_id.sum():
        raise InputError(
            f"No ID in {path} ({listing(written[has_id], 3)}) occurs in the data "
            f"({listing(known.ids[:3])})."
        )
    doubts |= dict.fromkeys(np.flatnonzero(~has_id).tolist(), Doubt.NO_ID)
    numbers = pd.Series(np.arange(len(labels)) + 2)
    _name_lost_lines(path, doubts, _are_answered(labels.frame, names), numbers, written)
    lines = [line for line in range(len(labels)) if line not in doubts]
    counts = [len(found[line]) for line in lines]
    rows = np.concatenate([np.zeros(0, np.int64), *(found[line] for line in lines)])
    return JoinedFile(path, labels, np.repeat(np.array(lines, np.int64), counts), rows)


def written_ids(labels: Table, id_column: str, path: Path) -> pd.Series:
    """Return a plain file's IDs, without the apostrophe that our own outputs put before some."""
    ids = id_text(labels.frame[require_column(labels.frame, id_column, path)])
    return ids.map(from_text).astype(ids.dtype)


def _are_answered(frame: pd.DataFrame, names: Sequence[str]) -> Array:
    labels = [label for name in names if (label := find_column(frame, name)) is not None]
    return cells.filled_rows(frame[labels])


def _line_names(sheet: Sheet, id_column: str | None) -> pd.Series:
    """Name each line by its number, and by the position that it states."""
    positions = sheet.lines(id_column, []).positions
    return pd.Series(
        f"{number}" if np.isnan(position) else f"{number} (row {position:.0f})"
        for number, position in zip(sheet.frame.index, positions, strict=True)
    )


def _name_lost_lines(
    path: Path,
    doubts: dict[int, Doubt],
    is_answered: Array,
    line_names: pd.Series,
    ids: pd.Series | None = None,
) -> None:
    """Give a notice for each reason why answers were left out."""
    for doubt in Doubt:
        lines = sorted(line for line in doubts if doubts[line] is doubt and is_answered[line])
        if not lines:
            continue
        named = ", ".join(map(str, line_names.iloc[lines[:_MOST_NAMED_LINES]]))
        if len(lines) > _MOST_NAMED_LINES:
            named += f" and {len(lines) - _MOST_NAMED_LINES:,} more"
        quoting = ""
        if ids is not None and doubt is not Doubt.NO_ID:
            quoting = f"The IDs are {listing(ids.iloc[lines], _MOST_NAMED_LINES)}."
        answers = counted(len(lines), "answer")
        notify(
            Code.UNKNOWN_IDS if doubt is Doubt.UNKNOWN_ID else Code.LOST_LINES,
            f"{path.name}: left out {answers}, on line {named}. {doubt.value}",
            quoting=quoting,
        )


def _why_no_line_fits(sheet: Sheet, known: KnownRows, placement: Placement) -> str:
    doubt = next(iter(placement.doubts.values()))
    lead = (
        f"None of the {counted(len(sheet), 'line')} of {sheet.path} finds its row in {known.path}"
    )
    if doubt is not Doubt.GONE:
        return f"{lead}. {doubt.value}"
    return (
        f"{lead}, so it belongs to other data, or every row was rewritten. Use the data that it "
        "was made from. If these are the same rows, make a copy of the sheet that keeps only "
        f"'pick', the answers, and the column of IDs; or {POSITION_COLUMN!r}, if their order is "
        "the same."
    )
