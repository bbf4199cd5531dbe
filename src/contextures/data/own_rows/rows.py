"""The user's rows as they are in the file, and not as a model reads them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.columns.table import find_column, name_key
from contextures.runtime.types import Array


@dataclass(frozen=True)
class Layout:
    """How a text file or a sheet is laid out, and spells its numbers.

    `top` holds the rows above the data, of which the one at `header_at` names the columns.
    With `is_text`, the cells have no types. `formats` holds a sheet's number format by column.
    """

    top: list[list[Any]] = field(default_factory=list)
    header_at: int = 0
    is_text: bool = False
    separator: str = ","
    decimal: str | None = None
    sheet: str | None = None
    formats: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class OwnRows:
    """`parts` yields the rows in order, indexed by their places, with the columns `names`.

    `is_data` marks the places that a fit counts as rows, so not those of empty rows or of a total.
    Columns that have Arrow's types have the same ones in each part.
    """

    names: list[str]
    parts: Callable[[], Iterator[pd.DataFrame]]
    is_data: Array
    layout: Layout = field(default_factory=Layout)
    id_column: str | None = None
    #: Whether the rows are a folder's files, and the IDs their paths.
    are_paths: bool = False

    @classmethod
    def of(cls, frame: pd.DataFrame, is_data: Array, layout: Layout | None = None) -> "OwnRows":
        return cls(list(frame.columns), lambda: iter([frame]), is_data, layout or Layout())

    def __len__(self) -> int:
        return len(self.is_data)

    def find(self, name: str) -> str | None:
        """Return the column that the user means by `name`, if there is one."""
        return find_column(pd.DataFrame(columns=self.names), name)

    def column(self, name: str) -> pd.Series:
        return pd.concat([part[name] for part in self.parts()])

    def places_at(self, positions: Array) -> Array:
        """Return the place of each of some rows, whose `positions` count only those of data."""
        others = np.flatnonzero(~self.is_data)
        return positions + np.searchsorted(others - np.arange(len(others)), positions, "right")

    def cells_at(self, name: str, places: Array) -> pd.Series:
        """Return a column's cells at some places, without holding all of it."""
        cells = pd.concat([part[name][part.index.isin(places)] for part in self.parts()])
        return cells.loc[places]

    def places_of(self, paths: pd.Series) -> Array:
        """Return the place of each of a folder's files."""
        return pd.Index(self.column(str(self.id_column))).get_indexer(paths)

    def only(self, places: Array) -> "OwnRows":
        """Return some of the rows, in their own order."""
        frame = pd.concat([part[part.index.isin(places)] for part in self.parts()])
        frame = frame.reset_index(drop=True)
        return replace(self, parts=lambda: iter([frame]), is_data=np.ones(len(frame), bool))

    def with_columns(self, columns: Mapping[str, pd.Series]) -> "OwnRows":
        """Replace some columns, or add them at the end. Each has a cell for every place."""

        def parts() -> Iterator[pd.DataFrame]:
            for part in self.parts():
                part = part.copy(deep=False)
                for name, cells in columns.items():
                    part[name] = cells.iloc[part.index].set_axis(part.index)
                yield part

        return replace(self, names=list(dict.fromkeys([*self.names, *columns])), parts=parts)

    def top_rows(self) -> list[list[Any]]:
        """Return the rows above the data, with a header that names any added columns too."""
        rows = [list(row) for row in self.layout.top or [[]]]
        header = rows[self.layout.header_at]
        header += self.names[len(header) :]
        return [row + [""] * (len(self.names) - len(row)) for row in rows]


def free_name(name: str, taken: list[Any]) -> str:
    """Return `name`, or else the first like name_2 that is not `taken`, in any letter case."""
    keys = set(map(name_key, taken))
    choices = [name, *(f"{name}_{number}" for number in range(2, len(taken) + 2))]
    return next(choice for choice in choices if name_key(choice) not in keys)
