"""Random rows for which nothing is prepared or embedded, so that they are there at once."""

from collections.abc import Iterator

import numpy as np

from contextures.choosing.draw import Draw
from contextures.data.columns.table import Table
from contextures.data.input import Input
from contextures.data.joining.digests import Contents, FileContents, MatrixContents, TableContents
from contextures.data.kinds import media_of
from contextures.data.views import RowView
from contextures.runtime.notices import holding
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array

_ROWS_AT_ONCE = 50  # a digest of these takes no longer than that of one
_TRIED_SIDE, _TRIED_SECONDS = 8, 1  # enough to see that a file can be read


class BlindChoice:
    """It knows exact copies, but not near ones. Data that is no table needs its `contents`."""

    def __init__(self, data: Input, draw: Draw, contents: Contents | None = None) -> None:
        self.draw = draw
        table = data.table()
        self._files = None if table is None else table.files
        if table is not None:  # it is without the IDs, in which copies differ
            contents = _contents_of(table)
        assert contents is not None
        self._contents = contents
        self._digests: dict[int, int] = {}

    def open_rows(self, closed: Array) -> Iterator[int]:
        """Yield rows in the draw's order. None is a copy of a `closed` row, or of one before it."""
        used = set(self._digests_of(closed))
        in_order = self.draw.rows[self.draw.order]
        for at in blocks(len(in_order), _ROWS_AT_ONCE):
            for row, digest in zip(in_order[at], self._digests_of(in_order[at]), strict=True):
                if digest not in used and self._can_be_shown(row):
                    used.add(digest)
                    yield int(row)

    def _digests_of(self, rows: Array) -> list[int]:
        new = [row for row in rows.tolist() if row not in self._digests]
        if new:
            contents = self._contents.only(np.array(new))
            digests = contents.digests(contents.outline())
            assert digests is not None
            self._digests.update(zip(new, digests.tolist(), strict=True))
        return [self._digests[row] for row in rows.tolist()]

    def _can_be_shown(self, row: int) -> bool:
        if self._files is None:
            return True
        with holding():
            return bool(media_of(RowView(file=self._files[row]), _TRIED_SIDE, _TRIED_SECONDS))


def _contents_of(table: Table) -> Contents:
    if table.files is not None:
        return FileContents(list(table.files))
    return TableContents(table) if table.media is None else MatrixContents(table.media)
