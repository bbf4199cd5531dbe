"""A table, with what must be known to read its cells, and the finding of its columns by name."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.data.cells.nested import unnested
from contextures.data.columns.base import Conventions
from contextures.data.columns.embedded import Embedded, Embedder, Workers
from contextures.runtime.checks import check_choice
from contextures.runtime.errors import InputError, argument, suggestion
from contextures.runtime.types import Array

#: What the user may say that a column is. A code is a category in which letter case matters.
COLUMN_KINDS = ("number", "date", "category", "code", "text", "vectors", "dropped")
_IMAGE_COLUMN = "image"


@dataclass(frozen=True, eq=False)
class Drawn:
    """The `positions` of some rows among `n_rows`, and how many labels the others had."""

    positions: Array
    n_rows: int
    n_labels_left_out: int = 0

    @property
    def is_whole(self) -> bool:
        return len(self.positions) == self.n_rows


@dataclass(frozen=True, eq=False)
class Table:
    """Cells in a DataFrame, and how their file spells numbers and dates.

    `embedders` has the pretrained model of some columns, and `embedded` the vectors of those that
    it has read. A table is not `named` if it was made from a bare list, and so its column's name
    means nothing. `kinds` holds the kind that the user gave to some columns. If its file had empty
    lines, `filled_lines` marks those of all the lines that became rows.
    """

    frame: pd.DataFrame
    conventions: Conventions = field(default_factory=Conventions)
    embedded: Mapping[str, Embedded] = field(default_factory=dict)
    named: bool = True
    kinds: Mapping[str, str] = field(default_factory=dict)
    filled_lines: Array | None = None
    #: If it lists a folder, each row's path. Its one column only names those.
    files: Array | None = None
    #: Whether it is known to have no column of records.
    is_flat: bool = False
    #: The columns that a fit must not read, each with the reason.
    left_out: Mapping[str, str] = field(default_factory=dict)
    embedders: Mapping[str, Embedder] = field(default_factory=dict)
    #: If it stands for photos or sounds in memory, an array of those. Its one column numbers them.
    media: Array | None = None
    #: If it is the part of the user's rows that a fit has time for, which part that is.
    drawn: Drawn | None = None
    #: If its rows came from a cluster or from disk, which of all the rows there they are.
    fetched: Drawn | None = None
    #: Who runs its embedders, if this process does not.
    workers: Workers | None = None

    @classmethod
    def of_images(cls, images: Array, embedder: Embedder) -> "Table":
        frame = pd.DataFrame({_IMAGE_COLUMN: np.arange(len(images))})
        return cls(frame, named=False, embedders={_IMAGE_COLUMN: embedder}, media=images)

    @property
    def shape(self) -> tuple[int, int]:
        return self.frame.shape

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: Array | slice) -> "Table":
        embedded = {
            name: replace(each, vectors=each.vectors[rows]) for name, each in self.embedded.items()
        }
        files = None if self.files is None else self.files[rows]
        frame = self.frame.iloc[rows]
        is_part = self.conventions.is_part or len(frame) < len(self)
        conventions = replace(self.conventions, is_part=is_part)
        return replace(
            self,
            frame=frame,
            conventions=conventions,
            embedded=embedded,
            filled_lines=None,
            files=files,
            media=None if self.media is None else self.media[rows],
            drawn=None,
            fetched=None,
        )

    def only_drawn(self, drawn: Drawn) -> "Table":
        fetched = self.fetched and Drawn(
            self.fetched.positions[drawn.positions], self.fetched.n_rows
        )
        part = self[drawn.positions]
        return replace(part, conventions=self.conventions, drawn=drawn, fetched=fetched)

    def flat(self) -> "Table":
        """Return the table with a column for each field of its records."""
        return self if self.is_flat else replace(self, frame=unnested(self.frame), is_flat=True)

    def inputs(self, label: Any, embedder: Embedder) -> list[Any]:
        """Return a column as the texts, paths or media that a pretrained model reads."""
        if self.files is not None:
            return list(self.files)
        if self.media is not None:
            return list(self.media)
        return embedder.inputs(self.frame[label], self.conventions.folder)

    def column_names(self) -> Array | None:
        """Return scikit-learn's `feature_names_in_`, if the columns have names."""
        labels = self.frame.columns
        if self.named and all(isinstance(label, str) for label in labels):
            return labels.to_numpy(object)
        return None

    def without(self, labels: Iterable[Any]) -> "Table":
        return replace(self, frame=self.frame.drop(columns=list(labels)))

    def with_kinds(self, kinds: Mapping[str, str]) -> "Table":
        if not isinstance(kinds, Mapping):
            raise InputError(f"{argument('columns')} must be a dict from names to kinds.")
        found = dict(self.kinds)
        for name, kind in kinds.items():
            label = require_column(self.frame, name, "The data to learn from")
            found[str(label)] = check_choice(f"The kind of {name!r}", kind, COLUMN_KINDS)
        return replace(self, kinds=found)

    def with_column(self, name: str, values: Any) -> "Table":
        frame = self.frame.copy(deep=False)
        frame[name] = values
        return replace(self, frame=frame)


def name_key(name: object) -> str:
    return " ".join(str(name).split()).casefold()


def find_column(frame: pd.DataFrame, name: str) -> Any:
    """Return the column called `name`, or the only one that differs by case or spaces, or None."""
    for key in (str, name_key):
        found = [label for label in frame.columns if key(label) == key(name)]
        if len(found) == 1:
            return found[0]
    return None


def require_column(frame: pd.DataFrame, name: str, where: object) -> str:
    """Return the column that `find_column` finds, or say that `where` lacks it."""
    found = find_column(frame, name)
    if found is not None:
        return found
    if frame.columns.empty:
        hint = f"It is a plain matrix, so name a file of columns with {argument('labels')}."
    else:
        hint = suggestion(name, [str(label) for label in frame.columns])
    raise InputError(f"{where} has no column {name!r}. {hint}")


def group_numbers(column: pd.Series) -> Array:
    """Return a number for each distinct value, whatever its case, and NaN for a gap."""
    codes, text = cells.distinct_text(column)
    keys = cells.folded(text)
    numbers = pd.factorize(keys.mask(keys == ""), sort=True)[0][codes]
    return np.where(numbers < 0, np.nan, numbers)


def id_text(column: pd.Series) -> pd.Series:
    """Return IDs as trimmed text, indexed from 0, so that 7 and "7" are one ID."""
    if not isinstance(column.dtype, pd.StringDtype):
        column = column.astype(object).map(cells.cell_text)
    return column.astype("string[pyarrow]").fillna("").str.strip().reset_index(drop=True)
