"""The data's rows, with all that a file of labels can know them by."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from contextures.data.columns.table import Table
from contextures.data.joining.digests import Contents, MatrixContents
from contextures.runtime.types import Array, dense

#: A matrix's row is shown as its numbers up to this width. A longer one is shown as a curve.
MOST_LISTED_CELLS = 20


@dataclass(frozen=True, eq=False)
class KnownRows:
    """`table` holds the data's own columns, of which a matrix may have none.

    `ids` is named after its column. With `are_paths`, those are the paths of a folder's files.
    If only some of the rows are at hand, as on a cluster, `fetched` holds their positions.
    """

    path: Path
    table: Table
    contents: Contents
    ids: pd.Series | None = None
    are_paths: bool = False
    fetched: Array | None = None

    def __len__(self) -> int:
        return len(self.table)

    def only(self, rows: Array) -> "KnownRows":
        """Return the data as if it had no other rows."""
        ids = None if self.ids is None else self.ids.iloc[rows].reset_index(drop=True)
        fetched = None if self.fetched is None else self.fetched[rows]
        contents = self.contents.only(rows)
        return replace(self, table=self.table[rows], contents=contents, ids=ids, fetched=fetched)

    def position(self, row: int) -> int:
        """Return a row's position among all the rows."""
        return int(row if self.fetched is None else self.fetched[row])

    def at_positions(self, positions: list[float]) -> Array:
        """Return the row at each position, or -1 where none is at hand."""
        at_hand = pd.RangeIndex(len(self)) if self.fetched is None else pd.Index(self.fetched)
        return at_hand.get_indexer(positions)

    def name(self, row: int) -> str:
        """Name a row for a message, as the user knows it."""
        return f"row {self.position(row)}" if self.ids is None else repr(self.ids.iloc[row])

    def as_shown(self) -> Table:
        """Return the columns that a sheet can show of these rows."""
        if not isinstance(self.contents, MatrixContents):
            return self.table
        matrix = self.contents.matrix
        if matrix.ndim > 2 or matrix.shape[1] > MOST_LISTED_CELLS:
            return self.table
        return Table(pd.DataFrame([listed_cells(row) for row in dense(matrix)]))


def listed_cells(row: Array) -> dict[str, str]:
    """Write out a short row of a matrix."""
    return {f"x{at}": f"{cell:.6g}" for at, cell in enumerate(row)}
