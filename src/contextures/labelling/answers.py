"""The file that holds the page's answers. It is a sheet like those that `suggest` writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import filelock
import numpy as np
import pandas as pd

from contextures.io.data_file import DataFile
from contextures.io.labels import join_labels, plain_cells
from contextures.io.outputs import write_chunks
from contextures.io.sheets import (
    INFORMATIVE,
    PICK_COLUMN,
    SKIPPED_COLUMN,
    as_written,
    is_sheet,
    read_labels_table,
)
from contextures.prepare.table import Table, find_column
from contextures.runtime.errors import InputError, argument
from contextures.workflows.unlabelled import RowsToLabel

_SKIPPED = "yes"


@dataclass(frozen=True)
class Line:
    """A row that was offered. Its `label` is "" until it has an answer."""

    row: int
    pick: str
    label: str = ""
    is_skipped: bool = False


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


def has_lines(path: Path, data: DataFile) -> bool:
    """Say whether there is a file with more than a header. Refuse one that is no sheet."""
    if not path.is_file():
        return False
    if path.suffix.lower() != ".parquet" and len(path.read_bytes().strip().splitlines()) < 2:
        return False
    if not is_sheet(read_labels_table(path, data._side_reading).frame):
        raise InputError(
            f"{path} has no column {PICK_COLUMN!r}, so it is not the page's to write. Keep it as "
            f"{argument('labels')}, and name a new file for the answers after it."
        )
    return True


class AnswerFile:
    """The `lines` by their rows, in the order of the file. Columns that the user added stay."""

    def __init__(self, path: Path, data: DataFile, rows: RowsToLabel) -> None:
        self.path = path
        self.data = data
        self.rows = rows
        self.lines: dict[int, Line] = {}
        self._cells: dict[int, dict[str, object]] = {}
        self._version: tuple[int, int] | None = None
        self.refresh()

    def refresh(self) -> bool:
        """Read the file if something else has changed it, and say whether that was so."""
        version = self._version_on_disk()
        if version == self._version:
            return False
        lines, cells = self._read() if has_lines(self.path, self.data) else ({}, {})
        self.lines, self._cells, self._version = lines, cells, version
        return True

    def put(self, line: Line) -> None:
        """Add or replace a line. It is on disk when this returns. A failure changes nothing."""
        cells = self._cells.get(line.row)
        if cells is None:
            cells = self.rows.sheet(np.array([line.row]), [line.pick]).iloc[0].to_dict()
        self._write({**self.lines, line.row: line}, {**self._cells, line.row: cells})

    def _write(self, lines: dict[int, Line], cells: dict[int, dict[str, object]]) -> None:
        target = self.rows.target
        frame = pd.DataFrame(list(cells.values()), dtype=object).fillna("").astype(str)
        frame = frame.drop(columns=[SKIPPED_COLUMN, target], errors="ignore")
        if any(line.is_skipped for line in lines.values()):
            frame[SKIPPED_COLUMN] = [_SKIPPED * line.is_skipped for line in lines.values()]
        frame[target] = [line.label for line in lines.values()]
        write_chunks(self.path, [frame])
        self.lines, self._cells, self._version = lines, cells, self._version_on_disk()

    def _read(self) -> tuple[dict[int, Line], dict[int, dict[str, object]]]:
        sheet = as_written(read_labels_table(self.path, self.data._side_reading), self.path)
        frame = sheet.frame
        target = self.rows.target
        labels = plain_cells(sheet, target, self.path)
        skipped = frame[SKIPPED_COLUMN] if SKIPPED_COLUMN in frame else [""] * len(frame)
        names = {find_column(frame, name): name for name in (target, PICK_COLUMN)}
        frame = frame.rename(columns=names)
        lines, cells = {}, {}
        for at, row in self._rows_of_lines().items():
            pick = frame[PICK_COLUMN][at] or INFORMATIVE
            lines[row] = Line(row, pick, labels[at], bool(skipped[at]) and not labels[at])
            cells[row] = frame.iloc[at].to_dict()
        return lines, cells

    def _rows_of_lines(self) -> dict[int, int]:
        """Return the data's row for each of the file's lines, joined just as `fit` joins them."""
        ids = self.rows.dataset.ids
        key = self.rows.id_column or ("path" if self.rows.folder else None)
        own = self.rows.data.table() or Table(pd.DataFrame(index=range(len(self.rows.data))))
        if key and ids is not None:
            own = own.with_column(key, ids.to_numpy())
        joined = join_labels(self.path, self.data, own, [], key, self.rows.folder is not None)
        assert joined.lines is not None
        found = {int(line): row for row, line in enumerate(joined.lines) if line >= 0}
        return dict(sorted(found.items()))

    def _version_on_disk(self) -> tuple[int, int] | None:
        if not self.path.exists():
            return None
        status = self.path.stat()
        return status.st_mtime_ns, status.st_size
