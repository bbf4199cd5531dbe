"""Finding the row of each line of a sheet, after either has been sorted, edited or saved anew.

The first of these that applies gives the row. Where none singles one out, the line has none.

| Evidence | Counts if |
|---|---|
| The digest in its key | The line names the same row as its key |
| Its ID | The sheet as a whole is about this data, and no ID has passed to another row |
| The cells that it shows | They still tell the rows apart, and the row had no lookalike |
| Its position | It shows nothing else, and no other line's row has moved |
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from contextures.data.columns.table import Table
from contextures.data.joining.by_id import rows_of_ids
from contextures.data.joining.digests import text_digests
from contextures.data.joining.looks import Lookalikes, cell_looks, find_lookalikes, resemble
from contextures.data.joining.matching import NO_ROW, NO_ROWS, Doubt, Placement, rows_with
from contextures.data.joining.row_keys import RowKey
from contextures.data.joining.rows import KnownRows
from contextures.runtime.types import Array

# That all rows were rewritten, and not a few of them deleted, takes this many lines to show.
_LEAST_LINES_TO_JUDGE = 5
# Data of so few columns, or a sheet that shows so few, may be another form of the same rows.
_MOST_INCIDENTAL_COLUMNS = 2
# What a spreadsheet makes of an ID such as 2.5, 1-2 or MAR1, which is then lost.
_DAY_OF_MONTH = re.compile(r"\d{1,2}[-. ]+[^\W\d]{3,4}\.?")


@dataclass(frozen=True)
class SheetLines:
    """What a sheet says of its rows. Each field has an entry for each line.

    `positions` is NaN where a line states none. `ids` is None if the sheet lacks the data's
    column of IDs, and `keeps_text` says that its format cannot have respelt those.
    """

    keys: list[RowKey | None]
    positions: Array
    ids: pd.Series | None
    shown: Table
    keeps_text: bool = False


def place_sheet(lines: SheetLines, known: KnownRows) -> Placement:
    finder = _Finder(lines, known)
    return Placement.of([finder.row_of(line) for line in range(len(lines.keys))])


def rows_with_content(lines: SheetLines, known: KnownRows) -> list[Array]:
    """For each line, return the rows whose content has the digest in its key."""
    found = [NO_ROWS] * len(lines.keys)
    for outline in {key.outline for key in lines.keys if key}:
        digests = known.contents.digests(outline, list(lines.shown.frame.columns))
        if digests is None:
            continue
        keys = {line: key for line, key in enumerate(lines.keys) if key and key.outline == outline}
        wanted = np.array([key.content for key in keys.values()], np.uint64)
        for line, rows in zip(keys, rows_with(wanted, digests), strict=True):
            found[line] = rows
    return found


def rows_with_id(lines: SheetLines, known: KnownRows) -> list[Array | None]:
    """For each line, return the rows that have its ID, or None if it or the data has no ID."""
    found: list[Array | None] = [None] * len(lines.keys)
    if known.ids is None:
        return found
    if lines.ids is not None:
        written = rows_of_ids(lines.ids, known, lines.keeps_text)
        found = [rows if text else None for rows, text in zip(written, lines.ids, strict=True)]
    # An ID's digest is surer than its cell, which a spreadsheet may have respelt.
    digests = {line: key.id_digest for line, key in enumerate(lines.keys) if key and key.id_digest}
    if digests:
        wanted = np.array(list(digests.values()), np.uint64)
        for line, rows in zip(digests, rows_with(wanted, text_digests(known.ids)), strict=True):
            found[line] = rows
    return found


class _Finder:
    """Weighs the evidence. What takes a further pass over the data is found only if needed."""

    def __init__(self, lines: SheetLines, known: KnownRows) -> None:
        self.lines = lines
        self.known = known
        self.by_content = rows_with_content(lines, known)
        self.by_id = rows_with_id(lines, known)
        self._key_counts = Counter(lines.keys)
        pairs = zip(lines.keys, lines.positions, strict=True)
        self._origins = [key.position if key else np.nan_to_num(at, nan=-1) for key, at in pairs]
        self._copies_taken: dict[int, float] = {}
        #: The row that is now at each line's position, or `NO_ROW`.
        self.at_position = known.at_positions(self._origins)

    def row_of(self, line: int) -> int | Doubt:
        key = self.lines.keys[line]
        if key and self._was_altered(line, key):
            return Doubt.ALTERED
        same = self.by_content[line]
        named = self.by_id[line]
        if named is not None and len(both := np.intersect1d(same, named)):
            return self._one_of(both, line, self._contents_stayed)
        # Under another ID, a row with copies may be one of those.
        if key and len(same) and (named is None or not key.has_copies):
            return self._one_of(same, line, self._contents_stayed)
        if named is not None and len(named):
            return self._by_id(line, named)
        if self._lookalikes.rows[line] is not None:
            return self._by_looks(line)
        return Doubt.GONE if key or named is not None else self._by_position(line)

    def _was_altered(self, line: int, key: RowKey) -> bool:
        """Say whether the line names another row than its key, as a copied line may."""
        stated = self.lines.positions[line]
        if not np.isnan(stated) and stated != key.position:
            return True
        named = self.by_id[line]
        if named is None or self._key_counts[key] == 1:  # a spreadsheet may have respelt the ID
            return False
        meant = self._by_written_id[line]
        return meant is not None and len(meant) > 0 and not np.isin(named, meant).any()

    def _by_id(self, line: int, named: Array) -> int | Doubt:
        """The row's content has changed, or the line has no key."""
        assert self.known.ids is not None
        alike = self._lookalikes.rows[line]
        both = NO_ROWS if alike is None else np.intersect1d(named, alike)
        is_confirmed = len(both) > 0 and self._looks_say_enough
        if not is_confirmed and self._ids_moved:
            return Doubt.ID_MOVED
        if not is_confirmed and not self._ids_name_these_rows:
            return Doubt.GONE
        named = both if len(both) else named
        if self.known.ids.iloc[named].nunique() > 1:
            return Doubt.ID_RESPELT
        return self._one_of(named, line, stayed=False)

    def _by_looks(self, line: int) -> int | Doubt:
        key = self.lines.keys[line]
        alike = self._lookalikes.rows[line]
        assert alike is not None
        if self.by_id[line] is not None:
            alike = self._with_like_id(line, alike)
        if not len(alike) or not self._looks_say_enough:
            return Doubt.GONE
        if key and key.has_lookalikes:  # so the rows that are left may be the others
            is_in_place = self._all_were_rewritten and self.at_position[line] in alike
            if is_in_place and self._looks_stayed:
                return int(self.at_position[line])
            return Doubt.GONE if len(alike) == 1 else Doubt.AMBIGUOUS
        if not key and self._moved_alone(line):
            return Doubt.ALTERED
        return self._one_of(alike, line, self._looks_stayed)

    def _by_position(self, line: int) -> int | Doubt:
        """The line shows nothing that the data has, as one that a user adds may."""
        shows_other_data = len(self._lookalikes.left_out) > _MOST_INCIDENTAL_COLUMNS
        has_columns = self.known.table.shape[1] > _MOST_INCIDENTAL_COLUMNS
        shows_cells = (self.lines.shown.frame.iloc[line] != "").any()
        were_rewritten = any(name in self._shown.frame for name in self._lookalikes.left_out)
        if shows_cells and (were_rewritten or (shows_other_data and has_columns)):
            return Doubt.GONE
        if _any_moved(self.by_content, self.at_position):
            return Doubt.UNCHECKED
        if _any_moved(self._lookalikes.rows, self.at_position):
            return Doubt.UNCHECKED
        row = int(self.at_position[line])
        return Doubt.GONE if row == NO_ROW else row

    def _moved_alone(self, line: int) -> bool:
        """Say whether its cells lead away from its position, while lines beyond it have stayed."""
        found = list(self._lookalikes.rows)
        own, found[line] = found[line], None
        if not _any_moved([own], self.at_position[[line]]) or _any_moved(found, self.at_position):
            return False
        assert own is not None
        is_beyond = self.at_position >= max(own.max(), self.at_position[line])
        is_found = np.array([rows is not None and len(rows) > 0 for rows in found])
        return self.at_position[line] != NO_ROW and bool(
            (is_beyond & is_found).any() or any(self.lines.keys)
        )

    def _one_of(self, rows: Array, line: int, stayed: bool) -> int | Doubt:
        """Choose by position if the rows have `stayed`, or any if they are the same throughout."""
        key = self.lines.keys[line]
        if len(rows) == 1 and not (key and key.has_copies):
            return int(rows[0])
        own = int(self.at_position[line])
        if not (len(rows) == 1 or (stayed and own in rows) or self._are_identical(rows)):
            return Doubt.AMBIGUOUS
        # Lines that were written for different copies keep a copy each, as far as those last.
        origin = self._origins[line]
        for row in [own] * (own in rows) + rows.tolist():
            if self._copies_taken.setdefault(row, origin) == origin:
                return row
        return Doubt.GONE

    def _are_identical(self, rows: Array) -> bool:
        contents = self.known.contents.only(rows)
        digests = contents.digests(contents.outline())
        has_one_id = self.known.ids is None or self.known.ids.iloc[rows].nunique() == 1
        return has_one_id and digests is not None and len(set(digests)) == 1

    def _with_like_id(self, line: int, rows: Array) -> Array:
        """Keep the rows whose ID a spreadsheet may have made the line's of."""
        if self.lines.ids is None or self.known.ids is None or not len(rows):
            return NO_ROWS
        if len(rows) == 1 and _DAY_OF_MONTH.fullmatch(self.lines.ids.iloc[line]):
            return rows if self._lookalikes.tell_apart else NO_ROWS
        (look,) = cell_looks(self.lines.ids.iloc[[line]], None)
        return rows[cell_looks(self.known.ids.iloc[rows], None) == look]

    @cached_property
    def _by_written_id(self) -> list[Array | None]:
        without_keys = replace(self.lines, keys=[None] * len(self.lines.keys), keeps_text=False)
        return rows_with_id(without_keys, self.known)

    @cached_property
    def _shown(self) -> Table:
        return self.known.as_shown()

    @cached_property
    def _lookalikes(self) -> Lookalikes:
        """If any row still has its content, no column was rewritten as a whole."""
        may_leave_out = not any(map(len, self.by_content))
        return find_lookalikes(self.lines.shown, self._shown, may_leave_out)

    @cached_property
    def _contents_stayed(self) -> bool:
        return not _any_moved(self.by_content, self.at_position)

    @cached_property
    def _looks_stayed(self) -> bool:
        return not _any_moved(self._lookalikes.rows, self.at_position)

    @cached_property
    def _all_were_rewritten(self) -> bool:
        n_found = sum(rows is not None and len(rows) > 0 for rows in self._lookalikes.rows)
        return n_found >= _LEAST_LINES_TO_JUDGE and not any(map(len, self.by_content))

    @cached_property
    def _looks_say_enough(self) -> bool:
        """Without some columns, or some rows, the rest must be plainly about these rows."""
        found = self._lookalikes
        are_all_at_hand = self.known.fetched is None
        if not found.left_out:
            return are_all_at_hand or self._looks_stayed
        n_single = sum(rows is not None and len(rows) == 1 for rows in found.rows)
        are_most_found = n_single >= max(_LEAST_LINES_TO_JUDGE, len(found.rows) / 2)
        return are_most_found and (self._looks_stayed or (found.tell_apart and are_all_at_hand))

    @cached_property
    def _ids_name_these_rows(self) -> bool:
        """Other data may have the same IDs, as another folder may have the same names of files."""
        if any(map(len, self.by_content)):
            return True
        named = {
            line: rows[0] for line, rows in enumerate(self.by_id) if rows is not None and len(rows)
        }
        lines, rows = np.array(list(named.items())).T
        are_alike = resemble(self.lines.shown[lines], self._shown[rows])
        if are_alike is not None:
            return are_alike
        # Data without a column in common, such as the rows' embeddings, can only be trusted.
        outline = self.known.contents.outline()
        return not any(key and key.outline == outline for key in self.lines.keys)

    @cached_property
    def _ids_moved(self) -> bool:
        """Say whether some line's row is plainly not the one that has its ID now."""
        for line, key in enumerate(self.lines.keys):
            named = self.by_id[line]
            found: Array | None = self.by_content[line] if key and not key.has_copies else NO_ROWS
            if not len(self.by_content[line]) and not (key and key.has_lookalikes):
                found = self._lookalikes.rows[line] if self._looks_say_enough else None
            if named is None or found is None or not len(named):
                continue
            if len(found) == 1 and found[0] not in named:
                return True
        return False


def _any_moved(found: Sequence[Array | None], at_position: Array) -> bool:
    """Say whether some line fits rows, and the one at its position is not among them."""
    pairs = zip(found, at_position, strict=True)
    return any(rows is not None and len(rows) and row not in rows for rows, row in pairs)
