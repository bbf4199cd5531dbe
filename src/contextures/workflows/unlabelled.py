"""Data that is about to be labelled, and the sheet on which its rows are offered."""

from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd

from contextures.core.labels import Labels, read_labels
from contextures.inputs.base import Input
from contextures.inputs.kinds import as_input
from contextures.inputs.source import Source
from contextures.inputs.views import RowView
from contextures.io.dataset import Dataset, NamedColumn, NewName
from contextures.io.outputs import POSITION_COLUMN
from contextures.io.sheets import PICK_COLUMN, SKIPPED_COLUMN
from contextures.prepare.cells import distinct_text
from contextures.prepare.table import name_key
from contextures.prepare.targets import read_target
from contextures.runtime.errors import InputError, argument, listing
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array
from contextures.workflows.reading import read_for_contexts

_USUAL_TARGET = "label"
_MOST_CELLS = 100  # of a row; nobody labels by reading more
_TYPO_LIKENESS = 0.85


@dataclass(frozen=True)
class RowsToLabel:
    """`id_column` is the user's. A folder's files have their paths as IDs even without one."""

    data: Input
    dataset: Dataset
    target: str
    id_column: str | None
    folder: Path | None

    def labels(self, task: str | None) -> Labels | None:
        """Return the labels that the data and its files of labels hold, if there are any."""
        return labels_in(self.dataset.named[self.target], self.target, task)

    def views(self, rows: Array) -> list[RowView]:
        """A folder's rows are shown from their files, which are sharper than what was read."""
        if self.folder is None or self.dataset.ids is None:
            return self.data.views(rows)
        paths = self.dataset.ids.iloc[rows]
        return [RowView({"path": path}, file=self.folder / path) for path in paths]

    def sheet(self, rows: Array, picks: list[str]) -> pd.DataFrame:
        """Return each row's ID or position, its pick, its cells, and an empty target."""
        lead = {POSITION_COLUMN: self.data.positions(rows)}
        if self.id_column and self.dataset.ids is not None:
            lead = {self.id_column: self.dataset.ids.to_numpy(object)[rows]}
        cells = pd.DataFrame([view.cells for view in self.views(rows)]).iloc[:, :_MOST_CELLS]
        if self.folder is not None and self.id_column:  # the ID is the path
            cells = cells.drop(columns="path")
        taken = {*map(name_key, [*lead, POSITION_COLUMN, PICK_COLUMN, SKIPPED_COLUMN, self.target])}
        cells = cells.rename(
            columns=lambda name: f"{name} (data)" if name_key(name) in taken else name
        )
        first = pd.DataFrame(lead | {PICK_COLUMN: picks})
        return pd.concat([first, cells, pd.DataFrame({self.target: [""] * len(rows)})], axis=1)


def labels_in(column: NamedColumn, name: str, task: str | None) -> Labels | None:
    if (distinct_text(column.cells)[1] == "").all():
        return None
    return read_labels(*read_target(column.cells, name, task, column.conventions))


def read_to_label(source: Source, target: str | None) -> RowsToLabel:
    target = target or _USUAL_TARGET
    id_column = source.data.id
    for name in filter(None, (target, id_column)):
        if name_key(name) == PICK_COLUMN or name_key(target) == POSITION_COLUMN:
            raise InputError(f"A file of labels has its own column {name!r}. Rename the data's.")
    dataset, _ = read_for_contexts(source, NewName(target), None, [])
    if id_column and dataset.ids is not None:
        _check_ids(dataset.ids, id_column)
    data = as_input(dataset.X)
    table = data.table()
    names = [] if table is None else [str(label) for label in table.frame]
    for close in get_close_matches(target, names, 1, _TYPO_LIKENESS):
        text = f"{close!r} is read as a feature. If it holds the labels, pass it as the target."
        notify(Code.COLUMN_IN_DOUBT, text, close)
    return RowsToLabel(data, dataset, target, id_column, source.folder_of_rows())


def _check_ids(ids: pd.Series, name: str) -> None:
    unusable = ids[ids.duplicated() | (ids == "")].unique()
    if len(unusable):
        raise InputError(
            f"A label must name one row, but {name!r} is empty or repeats "
            f"({listing(np.asarray(unusable), 3)}). Leave out {argument('id')}, to go by position."
        )
