"""Data that is about to be labelled, and the sheet on which its rows are offered."""

from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from contextures.core.labels import EncodedLabels, read_labels
from contextures.data.columns.table import name_key
from contextures.data.dataset import Dataset, Wanted
from contextures.data.files.outputs import POSITION_COLUMN
from contextures.data.input import Input
from contextures.data.joining.row_keys import KeyMaker
from contextures.data.joining.rows import KnownRows
from contextures.data.kinds import as_input
from contextures.data.labels.merging import NamedColumn
from contextures.data.labels.reading import Evidence, distinct_labels, reading_task
from contextures.data.labels.sheets import (
    KEY_COLUMN,
    NAMESAKE_SUFFIX,
    OWN_COLUMNS,
    PICK_COLUMN,
    USUAL_TARGET,
)
from contextures.data.source import Source
from contextures.data.views import RowView
from contextures.encoders.on_demand import on_demand
from contextures.runtime.advice import (
    also,
    in_lines,
    rerun,
    retry,
)
from contextures.runtime.errors import InputError, listing
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array
from contextures.workflows.reading import read_for_contexts

_MOST_CELLS = 100  # of a row; nobody labels by reading more
_MOST_CHARACTERS = 32_000  # of a cell; Excel spills a longer one over the next lines
_TYPO_LIKENESS = 0.85


@dataclass(frozen=True)
class RowsToLabel:
    """`id_column` is the user's. A folder's files have their paths as IDs even without one.

    No row of `data` is embedded yet. Unless a key `may_wait` for a pass over all the rows, it
    allows for copies of its row until somebody has made that pass.
    """

    data: Input
    dataset: Dataset
    target: str
    id_column: str | None
    folder: Path | None
    task: str | None
    may_wait: bool = True

    def labels(self, evidence: Evidence | None) -> EncodedLabels | None:
        """Return the labels that the data and its files of labels hold, if there are any."""
        return labels_in(self.dataset.named[self.target], self.target, self.task, evidence)

    def views(self, rows: Array) -> list[RowView]:
        """A folder's rows are shown from their files, which are sharper than what was read."""
        if self.folder is None or self.dataset.ids is None:
            return self.data.views(rows)
        paths = self.dataset.ids.iloc[rows]
        table = self.data.table()
        if table is not None and table.files is None:  # documents, whose texts are at hand
            views = zip(paths, self.data.views(rows), strict=True)
            return [RowView({"path": path} | view.cells) for path, view in views]
        return [RowView({"path": path}, file=self.folder / path) for path in paths]

    def name_of(self, row: int) -> str:
        ids = self.dataset.ids
        return f"Row {row}" if ids is None else str(ids.iloc[row])

    @property
    def known(self) -> KnownRows:
        assert self.dataset.known is not None
        return self.dataset.known

    def sheet(self, rows: Array, picks: list[str]) -> pd.DataFrame:
        """Return the lines that name these rows, with their cells and an empty target."""
        lines = enumerate(zip(rows, picks, strict=True))
        lead = pd.DataFrame([self.naming(row, pick, turn=turn) for turn, (row, pick) in lines])
        taken = set(map(name_key, [*lead, *OWN_COLUMNS, self.target]))
        cells = self._cells(rows).rename(
            columns=lambda name: name + NAMESAKE_SUFFIX if name_key(name) in taken else name
        )
        return pd.concat([lead, cells, pd.DataFrame({self.target: [""] * len(rows)})], axis=1)

    def naming(
        self, row: int, pick: str, revision: int = 0, turn: int | None = None
    ) -> dict[str, object]:
        """Return the cells at the start of a row's line: any ID, its position, pick and key."""
        if self.may_wait:
            self.keys.survey()
        key = replace(self.keys.key(row), revision=revision, turn=turn)
        cells: dict[str, object] = {POSITION_COLUMN: key.position, PICK_COLUMN: pick}
        if self.id_column and self.dataset.ids is not None:
            cells = {self.id_column: self.dataset.ids.iloc[row], PICK_COLUMN: pick}
            if name_key(self.id_column) != POSITION_COLUMN:
                cells[POSITION_COLUMN] = key.position
        return cells | {KEY_COLUMN: str(key)}

    def _cells(self, rows: Array) -> pd.DataFrame:
        cells = pd.DataFrame([view.cells for view in self.views(rows)]).iloc[:, :_MOST_CELLS]
        if self.folder is not None and self.id_column:  # the ID is the path
            cells = cells.drop(columns="path")
        return cells.map(lambda text: text[:_MOST_CHARACTERS])

    @cached_property
    def keys(self) -> KeyMaker:
        return KeyMaker(self.known, self.target, list(self._cells(np.zeros(1, np.int64))))


def labels_in(
    column: NamedColumn, name: str, task: str | None, evidence: Evidence | None = None
) -> EncodedLabels | None:
    if (distinct_labels(column.cells, name, task, column.hints)[1] == "").all():
        return None
    return read_labels(*column.as_target(name, task, evidence))


def read_to_label(
    source: Source, target: str | None, task: str | None = None, seed: int = 0
) -> RowsToLabel:
    target = target or USUAL_TARGET
    id_column = source.data.id
    for name in filter(None, (target, id_column)):
        if name_key(name) in (PICK_COLUMN, KEY_COLUMN) or name_key(target) == POSITION_COLUMN:
            raise InputError(f"A file of labels has its own column {name!r}. Rename the data's.")
    task = reading_task(task, source.data.tags)
    wanted = Wanted(target, task=task, is_new=True, seed=seed)
    dataset = read_for_contexts(source, wanted, embed=None)
    if id_column and dataset.ids is not None:
        _check_ids(dataset.ids, id_column)
    data = on_demand(as_input(dataset.X))
    table = data.table()
    names = [] if table is None else [str(label) for label in table.frame]
    for close in get_close_matches(target, names, 1, _TYPO_LIKENESS):
        remedy = rerun("If it holds the labels", target=close)
        text = in_lines(f"{close!r} is read as a feature.", remedy)
        notify(Code.COLUMN_IN_DOUBT, text, close)
    return RowsToLabel(data, dataset, target, id_column, source.folder_of_rows(), task)


def _check_ids(ids: pd.Series, name: str) -> None:
    unusable = ids[ids.duplicated() | (ids == "")].unique()
    if len(unusable):
        raise InputError(
            in_lines(
                f"A label must name one row, but {name!r} is empty or repeats "
                f"({listing(np.asarray(unusable), 3)}).",
                retry("To go by the rows' cells instead", id=None, drop=also(name)),
            )
        )
