"""The rows that files of labels are about, so that a cluster need fetch no others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from contextures.data.columns.table import find_column
from contextures.data.files.data_file import DataFile
from contextures.data.joining.by_id import rows_of_ids
from contextures.data.joining.by_sheet import SheetLines, rows_with_content, rows_with_id
from contextures.data.joining.rows import KnownRows
from contextures.data.labels.files import read_labels_file, written_ids
from contextures.data.labels.sheets import Sheet
from contextures.runtime.errors import InputError, argument
from contextures.runtime.notices import holding
from contextures.runtime.types import Array


@dataclass(frozen=True)
class NamedRows:
    """The lines of the `sheets`, and the `ids` in each of the plain files."""

    sheets: list[SheetLines]
    ids: list[pd.Series]

    @classmethod
    def of(cls, data: DataFile, names: Sequence[str]) -> "NamedRows":
        named = cls([], [])
        for path in data.label_files:
            with holding():  # the notices come when it is joined
                labels = read_labels_file(path, data.side_reading, names)
            if isinstance(labels, Sheet):
                named.sheets.append(labels.lines(data.id, names))
            elif data.id and find_column(labels.frame, data.id) is not None:
                named.ids.append(written_ids(labels, data.id, path))
            else:
                raise InputError(
                    f"With {argument('scheduler')}, {path} cannot be joined by row order. Join it "
                    f"with {argument('id')}, or use the file that suggest wrote."
                )
        return named

    def positions(self) -> Array:
        """Return the positions that the sheets state."""
        stated = np.concatenate([np.zeros(0), *(lines.positions for lines in self.sheets)])
        return stated[np.isfinite(stated) & (stated >= 0)].astype(np.int64)

    def marks(self, known: KnownRows) -> Array:
        """Mark those of some rows that a line may mean, by their content or their ID."""
        found: list[Array | None] = []
        for lines in self.sheets:
            found += [*rows_with_content(lines, known), *rows_with_id(lines, known)]
        for ids in self.ids if known.ids is not None else ():
            found += rows_of_ids(ids, known, keeps_text=False)
        marked = np.zeros(len(known), bool)
        for rows in found:
            if rows is not None:
                marked[rows] = True
        return marked
