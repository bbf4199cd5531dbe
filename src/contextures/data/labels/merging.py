"""Adding up one column from the data and from all its files of labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.data.cells.spellings import class_meanings
from contextures.data.cells.units import MEASURED
from contextures.data.columns.base import PLAIN, Conventions, is_numeric
from contextures.data.columns.table import Table, find_column
from contextures.data.joining.rows import KnownRows
from contextures.data.labels.amounts import unit_of
from contextures.data.labels.files import JoinedFile
from contextures.data.labels.hints import NO_HINTS, Hints
from contextures.data.labels.picks import NO_PICKS, Picks, first_chances
from contextures.data.labels.reading import (
    Evidence,
    decimal_mark,
    distinct_labels,
    note_gaps,
    settled_target,
    without_markers,
)
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array

_MOST_LISTED_ROWS = 20


@dataclass(frozen=True)
class NamedColumn:
    """A target, group or factor column, and how its own file spells numbers.

    If some of its values come from a sheet, `chances` has each row's, or 0 unless it was drawn at
    random. A drawn row that has no value was skipped.
    """

    cells: pd.Series
    conventions: Conventions = PLAIN
    chances: Array | None = None
    hints: Hints = NO_HINTS
    #: The values that files of labels gave: the `row`, the `cell` as written, and its `decimal`.
    of_files: pd.DataFrame | None = None
    picks: Picks = NO_PICKS

    @property
    def is_random(self) -> Array | None:
        return None if self.chances is None else self.chances > 0

    def only(self, rows: Array) -> "NamedColumn":
        chances = None if self.chances is None else self.chances[rows]
        cells, picks = self.cells.iloc[rows], self.picks.only(rows)
        of_files = self.of_files
        if of_files is not None:
            of_files = of_files.assign(row=pd.Index(rows).get_indexer(of_files["row"]))
            of_files = of_files[of_files["row"] >= 0]
        return replace(self, cells=cells, chances=chances, of_files=of_files, picks=picks)

    def are_filled(self, name: str) -> Array:
        """Mark the rows that have a label."""
        codes, texts = distinct_labels(self.cells, name, None, self.hints)
        return (texts != "").to_numpy(bool)[codes]

    def as_target(
        self, name: str, task: str | None, evidence: Evidence | None = None
    ) -> tuple[Array, bool]:
        """Return its labels, and whether they are classes."""
        return settled_target(self.cells, name, task, self.conventions, self.hints, evidence)

    def unit(self) -> str | None:
        """Return the unit of its amounts, if they have one."""
        return unit_of(self.cells, self.conventions.decimal)


def merged_column(
    files: list[JoinedFile],
    known: KnownRows,
    name: str,
    must_agree: bool,
    markers: Sequence[Any] = (),
    task: str | None = None,
    hints: Hints | None = None,
) -> NamedColumn:
    """The `files` add to the data's own column, and win over it. The `markers` are no values.

    Where several lines give a row a value, those `must_agree`, or else the first counts. A
    target's `task` and `hints` say how its cells are read.
    """
    is_own = find_column(known.table.frame, name) is not None
    first = files[0]
    is_sole = len(files) == 1 and not is_own and first.chances(name) is None
    if is_sole and pd.Index(first.rows).is_unique:  # its cells keep their types
        table = first.column(name, task)
        values = table.frame.iloc[:, 0].set_axis(first.rows).reindex(range(len(known)))
        return NamedColumn(values, table.conventions, hints=hints or NO_HINTS)

    parts = [_given(file, name, markers, task, hints, len(known)) for file in files]
    given = pd.concat(parts, ignore_index=True)
    if must_agree:
        check_agreement(given, known, name)
    values = np.full(len(known), "", object)
    if is_own:
        values = plain_cells(known.table, name, task, hints, markers).to_numpy(object, copy=True)
    winners = given.drop_duplicates("row")
    of_files = winners[values[winners["row"]] != winners["value"].to_numpy(object)]
    values[winners["row"]] = winners["value"]
    drawn = [(file.rows, each) for file in files if (each := file.chances(name)) is not None]
    chances = first_chances(drawn, len(known)) if drawn else None
    settled = replace(hints or NO_HINTS, gaps_are_empty=True)
    merged = pd.Series(values, dtype=object, name=name)
    picks = Picks.of(pair for file in files for pair in file.picks())
    return NamedColumn(merged, PLAIN, chances, settled, of_files=of_files, picks=picks)


def plain_cells(
    table: Table,
    name: str,
    task: str | None,
    hints: Hints | None = None,
    markers: Sequence[Any] = (),
) -> pd.Series:
    """Return a column as text with "" for a gap, and with numbers' decimal commas as points.

    Only a target has `hints`, and only there may a word such as NA be no gap.
    """
    decimal = decimal_mark(task, lambda: table.conventions.decimal)
    column = without_markers(table.frame[find_column(table.frame, name)], markers, decimal)
    if hints is None:
        codes, text = cells.distinct_text(column)
    else:
        codes, text = distinct_labels(column, name, task, hints)
    if decimal == "," and not is_numeric(column):
        numbers = cells.parse_numbers(text, ",")
        has_unit = np.isnan(numbers) & np.array([bool(re.match(MEASURED, t)) for t in text], bool)
        text = text.mask(has_unit, text.str.translate(str.maketrans(",.", ".,")))
        is_rewritten = np.isfinite(numbers) & text.str.contains("[,.]").to_numpy(bool)
        text = text.mask(is_rewritten, pd.Series(numbers).map(cells.cell_text))
    return pd.Series(text.to_numpy(object)[codes], dtype=object)


def check_agreement(given: pd.DataFrame, known: KnownRows, name: str) -> None:
    """Refuse, and list, the rows to which the `given` values of `name` mean different things."""
    shared = given["row"].duplicated(keep=False)
    if not shared.any():
        return
    meanings = _meanings(given["value"])[shared]
    n_meanings = meanings.groupby(given["row"][shared]).nunique()
    rows = n_meanings.index[n_meanings > 1]
    if not len(rows):
        return
    listed = []
    for row in rows[:_MOST_LISTED_ROWS]:
        lines = given[given["row"] == row].drop_duplicates(["value", "file"])
        sides = (f"{value!r} in {file}" for value, file in lines[["value", "file"]].to_numpy())
        listed.append(f"{known.name(row)} ({', '.join(sides)})")
    if len(rows) > _MOST_LISTED_ROWS:
        listed.append(f"{len(rows) - _MOST_LISTED_ROWS:,} more")
    raise InputError(
        f"The lines that give {name!r} disagree on {'; '.join(listed)}. Correct or delete the "
        "wrong ones."
    )


def _given(
    file: JoinedFile,
    name: str,
    markers: Sequence[Any],
    task: str | None,
    hints: Hints | None,
    n_rows: int,
) -> pd.DataFrame:
    """Return the file's values that are filled in, each with its row."""
    column = file.column(name, task)
    written = without_markers(column.frame.iloc[:, 0], markers, column.conventions.decimal)
    is_sheet = file.chances(name) is not None
    n_absent = 0 if is_sheet else max(n_rows - len(written), 0)  # gaps, as empty cells are
    padded = written.reset_index(drop=True)
    if n_absent:
        padded = padded.astype(object).reindex(range(len(written) + n_absent))
    table = Table(padded.to_frame(name), PLAIN if is_numeric(written) else column.conventions)
    values = plain_cells(table, name, task, hints and replace(hints, gaps_are_empty=is_sheet))
    values = values.iloc[: len(written)]
    note_gaps(written[(values == "").to_numpy()], name)
    given = pd.DataFrame({"row": file.rows, "value": values, "file": str(file.path)})
    given["cell"] = written.to_numpy(object)
    given["decimal"] = table.conventions.decimal or "."
    return given[given["value"] != ""]


def _meanings(values: pd.Series) -> pd.Series:
    """Two spellings mean the same if they are one class, or one number as 2.5 and 2.50 are."""
    codes, text = cells.written_text(values)
    meanings = class_meanings(text, np.bincount(codes)).astype("string[pyarrow]")
    meanings = meanings.str.replace(r"^(-?[0-9]*\.[0-9]*[1-9])0+$", r"\1", regex=True)
    return pd.Series(meanings.to_numpy(object)[codes], values.index)
