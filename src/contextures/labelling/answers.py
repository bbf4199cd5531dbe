"""The file that holds the page's answers. It is a sheet like those that `suggest` writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import filelock
import numpy as np
import pandas as pd

from contextures.data.columns.table import find_column, require_column
from contextures.data.files.data_file import DataFile
from contextures.data.files.outputs import write_sheet
from contextures.data.joining.matching import NO_ROW
from contextures.data.joining.row_keys import RowKey
from contextures.data.labels.files import join_sheet
from contextures.data.labels.hints import Hints
from contextures.data.labels.merging import check_agreement, plain_cells
from contextures.data.labels.picks import INFORMATIVE
from contextures.data.labels.sheets import (
    KEY_COLUMN,
    PICK_COLUMN,
    SKIPPED_COLUMN,
    Sheet,
    read_sheet,
)
from contextures.data.labels.turns import TURN_COLUMN, Turn
from contextures.runtime.advice import (
    also,
    in_lines,
    retry,
    unused_name,
)
from contextures.runtime.errors import InputError
from contextures.runtime.privacy import private_as, remember_privacy
from contextures.workflows.unlabelled import RowsToLabel

_SKIPPED = "yes"

#: One line of the file, by its columns.
Cells = dict[str, object]

#: What advice calls a new file of answers.
USUAL_ANSWERS = "answers.csv"


@dataclass(frozen=True)
class AnswerLine:
    """A row that was offered. Its `label` is "" until it has an answer."""

    row: int
    pick: str
    label: str = ""
    is_skipped: bool = False
    turn: Turn | None = None

    @property
    def is_done(self) -> bool:
        return bool(self.label) or self.is_skipped

    def emptied(self) -> "AnswerLine":
        return replace(self, label="", is_skipped=False)


@dataclass(frozen=True)
class _Entry:
    """A row's line, the `cells` of each line that the file has for it, and what it was `before`.

    The file notes each line's `revision`, which tells a stale copy from a user's own change.
    """

    line: AnswerLine
    cells: list[Cells]
    revision: int = 0
    before: dict[int, AnswerLine] = field(default_factory=dict)

    def changed_to(self, line: AnswerLine) -> "_Entry":
        return _Entry(line, self.cells, self.revision + 1, self.before | {self.revision: self.line})

    def merged_with(self, theirs: "_Entry") -> "_Entry":
        """Take the file's line, unless that is an earlier one of ours. Its notes stay."""
        is_earlier = theirs.revision < self.revision
        is_stale = is_earlier and self.before.get(theirs.revision, theirs.line) == theirs.line
        line = self.line if is_stale else theirs.line
        return _Entry(line, theirs.cells, max(self.revision, theirs.revision), self.before)


@dataclass(frozen=True)
class _Content:
    """The `entries` by their rows. `strays` are the lines that have no row, which stay as is."""

    columns: list[str] = field(default_factory=list)
    entries: dict[int, _Entry] = field(default_factory=dict)
    strays: list[Cells] = field(default_factory=list)

    def lines(self) -> dict[int, AnswerLine]:
        return {row: entry.line for row, entry in self.entries.items()}


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other processes off the file. The system frees the lock if this one is killed."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path.with_name(f".{path.name}.lock"), thread_local=False)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout as error:
        raise InputError(
            f"Another process is labelling into {path.name}. Use its page, or stop it first."
        ) from error
    try:
        yield
    finally:
        lock.release()


def read_answers(path: Path, data: DataFile) -> Sheet | None:
    """Return the sheet, or None if the file is missing or empty. Refuse one that is no sheet."""
    if not path.is_file() or not path.read_bytes().strip():
        return None
    sheet = read_sheet(path, data.side_reading)
    if sheet is None:
        answers = unused_name(path.with_name(USUAL_ANSWERS))
        raise InputError(
            in_lines(
                f"{path} has no column {PICK_COLUMN!r}, so it is not the page's to write.",
                retry("Name a new file for the answers after it", labels=also(answers)),
            )
        )
    return sheet


class AnswerFile:
    """The `lines` by their rows, in the order of the file. Columns that the user added stay."""

    def __init__(self, path: Path, data: DataFile, rows: RowsToLabel) -> None:
        self.path = path
        self.data = data
        self.rows = rows
        self.lines: dict[int, AnswerLine] = {}
        self._content = _Content()
        self._version: tuple[int, ...] | None = None
        remember_privacy(self)
        self.refresh()

    def refresh(self) -> bool:
        """Merge what something else has saved into the file, and say whether there was any."""
        version = self._version_on_disk()
        if version == self._version:
            return False
        sheet = read_answers(self.path, self.data)
        if sheet is None:  # a spreadsheet may be about to fill it
            return False
        theirs = self._read(sheet)
        entries = dict(theirs.entries)
        for row, ours in self._content.entries.items():
            entries[row] = ours.merged_with(entries[row]) if row in entries else ours
        merged = replace(theirs, entries=entries)
        if self._version_on_disk() != version:  # it was still being saved
            return self.refresh()
        if merged.lines() == theirs.lines():
            self._adopt(merged, version)
        else:
            self._write(merged)
        return True

    def put(self, *lines: AnswerLine) -> None:
        """Add or replace lines. They are on disk when this returns. A failure changes nothing."""
        self.refresh()
        columns, entries = self._content.columns, dict(self._content.entries)
        new = [line for line in lines if line.row not in entries]
        for line in lines:
            if line.row in entries:
                # The file's order is that of the picks, so a row that is picked anew goes last.
                is_picked_anew = entries[line.row].line.pick != line.pick
                entry = entries.pop(line.row) if is_picked_anew else entries[line.row]
                entries[line.row] = entry.changed_to(line)
        if new:
            sheet = self.rows.sheet(
                np.array([each.row for each in new]), [each.pick for each in new]
            )
            columns = columns or list(sheet.columns)
            for line, cells in zip(new, sheet.to_dict("records"), strict=True):
                entries[line.row] = _Entry(line, [cells])
        self._write(_Content(columns, entries, self._content.strays))

    def settle(self) -> None:
        """Make sure that the file holds every answer, before it is read by others or left."""
        self.refresh()
        if self.lines and self._version_on_disk() != self._version:  # it was deleted or emptied
            self._write(self._content)

    def _write(self, content: _Content) -> None:
        target = self.rows.target
        records = list(content.strays)
        columns = list(content.columns)
        for row, entry in content.entries.items():
            line = entry.line
            naming = self.rows.naming(row, line.pick, entry.revision)
            answer = {TURN_COLUMN: str(line.turn or ""), SKIPPED_COLUMN: _SKIPPED * line.is_skipped}
            if line.label or entry.before:  # otherwise the cell stays, though N/A reads as empty
                answer[target] = line.label
            records += [cells | naming | answer for cells in entry.cells]
        missing = [name for name in naming if name not in columns]
        after_pick = columns.index(PICK_COLUMN) + 1
        columns[after_pick:after_pick] = missing
        for name in (TURN_COLUMN, SKIPPED_COLUMN):
            if name not in columns and any(each.get(name) for each in records):
                columns.insert(columns.index(target), name)
        frame = pd.DataFrame(records, columns=columns, dtype=object).fillna("").astype(str)
        with private_as(self):
            write_sheet(self.path, frame, is_replaceable=False)
        self._adopt(content, self._version_on_disk())

    def _adopt(self, content: _Content, version: tuple[int, ...] | None) -> None:
        self._content, self.lines, self._version = content, content.lines(), version

    def _read(self, sheet: Sheet) -> _Content:
        """Find the lines' rows just as `fit` does."""
        target = self.rows.target
        require_column(sheet.frame, target, self.path)
        rows = join_sheet(sheet, self.rows.known, [target]).rows
        hints = Hints(self.data.real_labels, gaps_are_empty=True, tags=self.data.tags)
        labels = plain_cells(sheet.answers(target, self.rows.task), target, self.rows.task, hints)
        given = pd.DataFrame({"row": rows, "value": labels, "file": self.path.name})
        check_agreement(given[(rows != NO_ROW) & (labels != "")], self.rows.known, target)

        ours = [*self.rows.naming(0, INFORMATIVE), TURN_COLUMN, SKIPPED_COLUMN, target]
        frame = sheet.frame.rename(columns={find_column(sheet.frame, name): name for name in ours})
        content = _Content(list(frame.columns))
        records = frame.to_dict("records")
        for row, pick, label, cells in zip(
            rows.tolist(), sheet.picks(), labels, records, strict=True
        ):
            if row == NO_ROW:
                content.strays.append(cells | {target: label or cells[target]})
                continue
            is_skipped = bool(cells.get(SKIPPED_COLUMN)) and not label
            key = RowKey.parse(cells.get(KEY_COLUMN, ""))
            line = AnswerLine(
                row, pick or INFORMATIVE, label, is_skipped, Turn.parse(cells.get(TURN_COLUMN))
            )
            entry = _Entry(line, [cells], key.revision if key else 0)
            if earlier := content.entries.get(row):
                answered = earlier if earlier.line.label else entry
                entry = replace(answered, cells=[*earlier.cells, cells])
            content.entries[row] = entry
        return content

    def _version_on_disk(self) -> tuple[int, ...] | None:
        if not self.path.exists():
            return None
        status = self.path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
