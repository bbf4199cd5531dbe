"""What a fit's result remembers, while it is in memory, so that its data can be filled in."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from contextures.core.labels import label_array
from contextures.data.columns.table import Table
from contextures.data.dataset import Dataset
from contextures.data.files.data_file import DataFile
from contextures.data.files.parquet import parquet_files
from contextures.data.forms import is_on_dask
from contextures.data.labels.merging import NamedColumn
from contextures.evaluation.whole_file import TestedAnswers
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array
from contextures.workflows.results import FitResult


@dataclass(frozen=True)
class FileInput:
    """The target's `column`, and the `ids`, of the rows of `data` at some `positions`.

    Those rows include every labelled one. `task` is the user's, and `version` the file's.
    The vectors that came from a cluster are `held`, since no cache need have them.
    """

    data: DataFile
    target: str
    task: str | None
    column: NamedColumn
    ids: pd.Series | None
    positions: Array
    version: list[tuple[int, int]]
    guesses: NamedColumn | None
    held: Table | None

    @classmethod
    def of(
        cls,
        data: DataFile,
        target: str,
        task: str | None,
        dataset: Dataset,
        version: list[tuple[int, int]],
    ) -> "FileInput":
        whole = dataset.whole or dataset
        column = whole.named[target]
        positions = np.arange(len(column.cells)) if whole.fetched is None else whole.fetched
        data = replace(data, path=data.location.absolute())
        held = dataset.X if isinstance(dataset.X, Table) and dataset.X.fetched else None
        guesses = whole.guesses(data.guess)
        return cls(data, target, task, column, whole.ids, positions, version, guesses, held)


@dataclass(frozen=True)
class MemoryInput:
    """Each row's label, as it was given (`cells`) and read (`values`), and any `index` of rows."""

    cells: pd.Series
    values: Array
    index: pd.Index | None
    guesses: pd.Series | None

    @classmethod
    def of(cls, X: Any, given: Any, read: Any, guesses: NamedColumn | None) -> "MemoryInput":
        has_type = isinstance(given, pd.Series | pd.api.extensions.ExtensionArray)
        cells = pd.Series(given if has_type else label_array(given).ravel())
        guessed = None if guesses is None else guesses.cells.copy()
        return cls(cells.copy(), label_array(read).ravel().copy(), _index_of(X), guessed)

    def check_rows(self, X: Any) -> None:
        """Refuse rows that are plainly not those of the fit."""
        if is_on_dask(X):
            raise InputError(
                "fill returns all the rows in memory. For rows on Dask, write them to Parquet, and "
                "call fit_file and fill_file with a scheduler."
            )
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        if n_rows != len(self.values):
            raise InputError(f"X has {n_rows:,} rows, but evaluate had {len(self.values):,}.")
        index = _index_of(X)
        if index is None or self.index is None or index.equals(self.index):
            return
        if index.isin(self.index).all():
            raise InputError("X has its rows in another order than evaluate had.")


def _index_of(X: Any) -> pd.Index | None:
    rows = X.frame if isinstance(X, Table) else X
    return rows.index if isinstance(rows, pd.DataFrame | pd.Series) else None


INPUTS: WeakKeyDictionary[FitResult, FileInput | MemoryInput] = WeakKeyDictionary()
TESTS: WeakKeyDictionary[FitResult, TestedAnswers] = WeakKeyDictionary()


def version_of(path: Path) -> list[tuple[int, int]]:
    """Return what changes when a file is edited. A folder's pictures are known by their paths."""
    statuses = (file.stat() for file in ([path] if path.is_file() else parquet_files(path)))
    return [(status.st_size, status.st_mtime_ns) for status in statuses]
