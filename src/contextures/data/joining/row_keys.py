"""The cell of a sheet by which a line finds its row again.

It is one word that starts with a letter, so that no spreadsheet takes it for a number, a date or a
formula. Its form is stored in users' files, and must stay readable.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from contextures.data.columns.table import find_column
from contextures.data.joining.digests import Contents, Outline, text_digests
from contextures.data.joining.looks import row_looks
from contextures.data.joining.rows import KnownRows
from contextures.runtime.types import Array

_BASE = 36
_FORM = re.compile(r"k([0-3])((?:_[0-9a-z]{1,13}){4,5})(?:-([0-9]{1,9}))?(?:\.([0-9]{1,9}))?")
_DIGEST_VALUES = 2**64
_HAS_COPIES = 1
_HAS_LOOKALIKES = 2


@dataclass(frozen=True)
class RowKey:
    """A row as it was when its line was written.

    `content` is its digest over the columns of `outline`, and `id_digest` that of its ID. If
    other rows had the same digest, it `has_copies`; and if the same looks, it `has_lookalikes`.
    `revision` counts how often the page has changed the line since. `turn` is the line's place in
    the sheet that `suggest` wrote, which a user may have sorted since.
    """

    position: int
    outline: Outline
    content: int
    id_digest: int | None
    has_copies: bool
    has_lookalikes: bool
    revision: int = 0
    turn: int | None = None

    def __str__(self) -> str:
        flags = _HAS_COPIES * self.has_copies + _HAS_LOOKALIKES * self.has_lookalikes
        numbers = [self.position, self.outline.count, self.outline.checksum, self.content]
        if self.id_digest is not None:
            numbers.append(self.id_digest)
        text = "_".join([f"k{flags}", *(np.base_repr(each, _BASE).lower() for each in numbers)])
        if self.turn is not None:
            text += f"-{self.turn}"
        return f"{text}.{self.revision}" if self.revision else text

    @classmethod
    def parse(cls, cell: str) -> "RowKey | None":
        written = _FORM.fullmatch(cell.lower())
        if not written:
            return None
        flags = int(written[1])
        numbers = [int(each, _BASE) % _DIGEST_VALUES for each in written[2].split("_")[1:]]
        position, count, checksum, content, *id_digest = numbers
        return cls(
            position,
            Outline(count, checksum),
            content,
            id_digest[0] if id_digest else None,
            has_copies=bool(flags & _HAS_COPIES),
            has_lookalikes=bool(flags & _HAS_LOOKALIKES),
            revision=int(written[4] or 0),
            turn=int(written[3]) if written[3] else None,
        )


class KeyMaker:
    """Makes the keys of any of the `known` rows.

    Only a `survey` of them all shows that a row has no copies. Until then, its key allows for some.
    """

    def __init__(self, known: KnownRows, target: str, shown: Collection[str]) -> None:
        """The `target` is no part of a row's content. `shown` names the columns of the sheet."""
        self.known = known
        self.shown = shown
        self.outline = known.contents.outline(without=[target])
        self._own_digests: dict[int, int] = {}
        self._surveyed: tuple[Array, Array, Array] | None = None

    def survey(self) -> None:
        """Pass once over all the rows. Another thread may be making keys meanwhile."""
        if self._surveyed is not None:
            return
        known = self.known
        digests = self._digests(known.contents)
        # Among rows that are not at hand there may be any.
        have_copies = have_lookalikes = np.ones(len(known), bool)
        if known.fetched is None:
            found = (find_column(known.table.frame, name) for name in self.shown)
            labels = [label for label in found if label is not None]
            have_copies = _repeat(digests)
            have_lookalikes = _repeat(row_looks(known.table, labels))
        self._surveyed = digests, have_copies, have_lookalikes

    def key(self, row: int) -> RowKey:
        if self._surveyed is None:
            digest, has_copies, has_lookalikes = self._own_digest(row), True, True
        else:
            digest, has_copies, has_lookalikes = (each[row] for each in self._surveyed)
        ids = self.known.ids
        return RowKey(
            self.known.position(row),
            self.outline,
            int(digest),
            None if ids is None else int(text_digests([ids.iloc[row]])[0]),
            bool(has_copies),
            bool(has_lookalikes),
        )

    def _own_digest(self, row: int) -> int:
        if row not in self._own_digests:
            (digest,) = self._digests(self.known.contents.only(np.array([row])))
            self._own_digests[row] = int(digest)
        return self._own_digests[row]

    def _digests(self, contents: Contents) -> Array:
        digests = contents.digests(self.outline, self.shown)
        assert digests is not None
        return digests


def _repeat(digests: Array) -> Array:
    return pd.Series(digests).duplicated(keep=False).to_numpy()
