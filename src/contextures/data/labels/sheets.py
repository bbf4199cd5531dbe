"""Sheets: the files of labels that `suggest` and `label` write, with a `pick` for each row.

We wrote their layout ourselves, so they are read without the guesses that other tables need.
"""

import csv
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.data.columns.base import Conventions
from contextures.data.columns.table import Table, find_column, id_text, name_key
from contextures.data.files.delimited import MOST_CELL_CHARACTERS, regular_cells
from contextures.data.files.folders import check_file
from contextures.data.files.outputs import POSITION_COLUMN, from_text
from contextures.data.files.tables import Reading, is_delimited, is_typed, read_table
from contextures.data.files.text_files import HEAD_LINES, opened_text
from contextures.data.joining.by_sheet import SheetLines
from contextures.data.joining.row_keys import RowKey
from contextures.data.labels.picks import INFORMATIVE, RANDOM, chances_of
from contextures.data.labels.reading import decimal_mark
from contextures.data.labels.tag_cells import as_joined
from contextures.data.labels.turns import TURN_COLUMN
from contextures.runtime.errors import InputError, listing
from contextures.runtime.notices import holding
from contextures.runtime.types import Array

PICK_COLUMN = "pick"
KEY_COLUMN = "row_key"
SKIPPED_COLUMN = "skipped"
OWN_COLUMNS = (POSITION_COLUMN, PICK_COLUMN, KEY_COLUMN, TURN_COLUMN, SKIPPED_COLUMN)
#: Follows the name of a column of the data that has one of the sheet's own names.
NAMESAKE_SUFFIX = " (data)"
#: The column of labels, where the user names none.
USUAL_TARGET = "label"

_SUFFIXES = (".csv", ".tsv", ".parquet")
_SEPARATORS = ",;\t|"
_POINT_IN_DOUBT = r"-?[1-9][0-9]{0,2}\.[0-9]{3}"
_COMMA_IN_DOUBT = r"-?[1-9][0-9]{0,2},[0-9]{3}"


@dataclass(frozen=True)
class Sheet:
    """`frame` holds the cells as text, and is indexed by the lines' numbers in a spreadsheet.

    `separator` is None for a workbook or a typed file, whose numbers have no locale.
    """

    path: Path
    frame: pd.DataFrame
    separator: str | None
    reading: Reading

    def __len__(self) -> int:
        return len(self.frame)

    def picks(self) -> pd.Series:
        return cells.folded(self.frame[find_column(self.frame, PICK_COLUMN)])

    def were_reached(self, name: str) -> Array:
        """Mark the lines up to the last with an answer or a skip. The rest is unfinished work.

        The keys tell in which order the lines were issued. Without those, the file's order counts.
        """
        found = (find_column(self.frame, each) for each in (name, SKIPPED_COLUMN))
        is_done = cells.filled_rows(self.frame[[label for label in found if label is not None]])
        keys = self.lines(None, [name]).keys
        turns = np.array([key.turn if key else None for key in keys], float)
        if np.isnan(turns).all():
            turns = np.arange(len(self), dtype=float)
        return is_done | (turns < np.nanmax(turns[is_done], initial=0))

    def answers(self, name: str, task: str | None) -> Table:
        """Return one column, with the decimal mark of its numbers."""
        column = self.frame[[find_column(self.frame, name)]]
        decimal = decimal_mark(task, lambda: self._decimal_mark(column.iloc[:, 0]))
        return Table(column, Conventions(decimal))

    def lines(self, id_column: str | None, names: Sequence[str]) -> SheetLines:
        """Return what the lines say of their rows. The columns called `names` hold the answers."""
        key_label = find_column(self.frame, KEY_COLUMN)
        keys = [""] * len(self) if key_label is None else self.frame[key_label]
        id_label = find_column(self.frame, id_column) if id_column else None
        ids = None if id_label is None else self.frame[id_label].reset_index(drop=True)
        return SheetLines(
            [RowKey.parse(key) for key in keys],
            self._positions(id_column),
            ids,
            self._shown(id_column, names),
            keeps_text=is_typed(self.path),
        )

    def _positions(self, id_column: str | None) -> Array:
        label = find_column(self.frame, POSITION_COLUMN)
        if label is None or self._is_id(label, id_column):
            return np.full(len(self), np.nan)
        written = self.frame[label].str.replace(r"[.,]0{1,2}$", "", regex=True)
        digits = written.str.replace("[., '’\u00a0\u202f]", "", regex=True)
        return cells.parse_numbers(digits, None)

    def _is_id(self, label: str, id_column: str | None) -> bool:
        """The user's IDs may be called `row`. Then they stand in place of the positions."""
        return id_column is not None and name_key(label) == name_key(id_column)

    def _shown(self, id_column: str | None, names: Sequence[str]) -> Table:
        """Return the cells that are copies of the data's. Those after the answers are notes."""
        answers = set(map(name_key, names))
        labels = itertools.takewhile(lambda one: name_key(one) not in answers, self.frame.columns)
        ours = {*OWN_COLUMNS, name_key(id_column)}
        frame = self.frame[[label for label in labels if name_key(label) not in ours]]
        frame = frame.rename(columns=lambda label: label.removesuffix(NAMESAKE_SUFFIX))
        return Table(frame.reset_index(drop=True), Conventions(self._mark_of_other_cells()))

    def _decimal_mark(self, answers: pd.Series) -> str:
        """We write points, however the data is spelt. A spreadsheet may have written commas."""
        votes = cells.decimal_votes(answers)
        points = answers[answers.str.fullmatch(_POINT_IN_DOUBT)]
        commas = answers[answers.str.fullmatch(_COMMA_IN_DOUBT)]
        has_points, has_commas = bool(votes["."]), bool(votes[","])
        if not len(points) and not len(commas):
            return "," if has_commas else "."
        if not (has_commas or len(commas)) and (has_points or self.separator != ";"):
            return "."
        mark: str | None
        if has_points != has_commas:
            mark = "," if has_commas else "."
        else:
            mark = None if has_points else self.reading.decimal or self._mark_of_other_cells()
        # Among decimal commas, 2.375 may be as we wrote it, or be 2375.
        if mark is None or (mark == "," and len(points) and self.reading.decimal != ","):
            raise InputError(
                f"{self.path} has the answer {[*points, *commas][0]}, whose mark may set off "
                "decimals or thousands. Write all its numbers with one decimal mark and no other, "
                "as in 2375 or 2.3750."
            )
        return mark

    def _mark_of_other_cells(self) -> str | None:
        flat = pd.Series(self.frame.iloc[:HEAD_LINES].to_numpy().ravel(), dtype="string[pyarrow]")
        votes = cells.decimal_votes(flat)
        if self.separator == ";" and (votes[","] or not votes["."]):
            return ","
        return None if votes["."] == votes[","] else max(votes, key=votes.__getitem__)


def read_sheet(path: Path, reading: Reading) -> Sheet | None:
    """Read a sheet, or return None if the file is none."""
    check_file(path)
    if is_delimited(path):
        frame, separator = _delimited_cells(path, reading.encoding)
    else:
        frame, separator = _typed_cells(path, reading), None
    label = find_column(frame, PICK_COLUMN)
    if label is None:
        return None
    texts = {
        from_text(str(name)): id_text(column).map(from_text).astype("string[pyarrow]")
        for name, column in frame.items()
    }
    frame = pd.DataFrame(texts).set_axis(frame.index)
    sheet = Sheet(path, frame[(frame != "").any(axis=1)], separator, reading)
    picks = sheet.picks()
    has_keys = find_column(frame, KEY_COLUMN) is not None
    is_pick = ~np.isnan(chances_of(picks))
    if not (has_keys or (is_pick & (picks != "")).any() or (picks == "").all()):
        return None  # a user's own column that happens to be called `pick`
    unknown = picks[~is_pick]
    if len(unknown):
        raise InputError(
            f"The column {PICK_COLUMN!r} of {path} holds {listing(unknown.unique(), 3)}. It must "
            f"stay {INFORMATIVE!r} or {RANDOM!r}, or the chance that it was, and answers go in "
            "the last column."
        )
    return sheet


def check_sheet_suffix(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path} must end in one of {', '.join(_SUFFIXES)}.")


def _typed_cells(path: Path, reading: Reading) -> pd.DataFrame:
    with holding():  # if it is no sheet, its notices come when it is read as a plain file
        frame = read_table(path, replace(reading, header=True), keep_empty=True).frame
    if (separator := reading.tags) is not None:  # only an answer can be a list
        frame = frame.astype(object).map(lambda cell: as_joined(cell, separator))
    return frame.set_axis(frame.index + 2)  # a spreadsheet counts from 1, and the header too


def _delimited_cells(path: Path, encoding: str) -> tuple[pd.DataFrame, str | None]:
    """Return the cells under the first line that names `pick`, and that line's separator."""
    csv.field_size_limit(MOST_CELL_CHARACTERS)
    with opened_text(path, encoding) as file:
        for number, line in enumerate(itertools.islice(file, HEAD_LINES), 1):
            for separator in _SEPARATORS if PICK_COLUMN in line.lower() else "":
                (header,) = csv.reader([line.removeprefix("\ufeff")], delimiter=separator)
                if len(header) > 1 and PICK_COLUMN in map(name_key, header):
                    rows = csv.reader(file, delimiter=separator, strict=True)
                    names = _distinct_names(header, path)
                    found = regular_cells(enumerate(rows, number + 1), names, separator, path)
                    frame = found.frame()
                    return frame.set_axis(frame.index + number + 1), separator
    return pd.DataFrame(), None


def _distinct_names(header: list[str], path: Path) -> list[str]:
    names = pd.Index([name.strip() or f"column {at + 1}" for at, name in enumerate(header)])
    if names.has_duplicates:
        repeated = listing(names[names.duplicated()].unique())
        raise InputError(f"{path} has several columns called {repeated}. Rename them.")
    return list(names)
