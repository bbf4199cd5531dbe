"""Rows that repeat an earlier one, exactly or nearly."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from contextures.data.input import Input
from contextures.exploring.contents import Content, content_of, joined_cells
from contextures.exploring.matching.cells import match_cells
from contextures.exploring.matching.matches import Matches, first_equal
from contextures.exploring.matching.media import PHOTOS, RECORDINGS, match_media
from contextures.exploring.matching.texts import match_texts
from contextures.exploring.space import Space
from contextures.runtime.types import Array

NO_ROW = -1


@dataclass(frozen=True, eq=False)
class Copies:
    """Each array has an entry for each input row.

    Attributes:
        duplicate_of: the position of an earlier row that it repeats, or −1.
        is_exact: whether it repeats that row exactly.
    """

    duplicate_of: Array
    is_exact: Array

    @property
    def n_exact(self) -> int:
        return int(self.is_exact.sum())

    @property
    def n_near(self) -> int:
        return int((self.duplicate_of != NO_ROW).sum()) - self.n_exact

    def families(self, most: int | None = None) -> list[Array]:
        """Return each original followed by its copies and theirs, the largest family first."""
        rows = np.arange(len(self.duplicate_of))
        originals = np.where(self.duplicate_of == NO_ROW, rows, self.duplicate_of)
        while (originals[originals] != originals).any():
            originals = originals[originals]
        sizes = np.bincount(originals)
        ends = sizes.cumsum()
        by_family = np.argsort(originals, kind="stable")
        largest = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > 1)][:most]
        return [by_family[ends[family] - sizes[family] : ends[family]] for family in largest]


def find_copies(data: Input, space: Space) -> Copies:
    """Find the copies among the rows of `data`, of which `space` was made."""
    matches = _matches(data, space)
    rows = np.arange(len(data))
    earliest = _earliest_matches(matches.near, len(data))
    is_exact = matches.same_as != rows
    duplicate_of = np.where(is_exact, matches.same_as, earliest)
    return Copies(np.where(duplicate_of == rows, NO_ROW, duplicate_of), is_exact)


def _earliest_matches(pairs: Array, n_rows: int) -> Array:
    """For each row, return the earliest that it is paired with, or else linked to by others."""
    rows = np.arange(n_rows)
    paired = rows.copy()
    np.minimum.at(paired, pairs.max(axis=1), pairs.min(axis=1))
    links = sp.coo_array((np.ones(len(pairs)), tuple(pairs.T)), (n_rows, n_rows))
    _, families = connected_components(links, directed=False)
    return np.where(paired < rows, paired, first_equal(families))


def _matches(data: Input, space: Space) -> Matches:
    match content_of(data, space):
        case Content.TEXTS:
            return match_texts(joined_cells(data, space.columns), space)
        case Content.PHOTOS:
            return match_media(data, space, PHOTOS)
        case Content.RECORDINGS:
            return match_media(data, space, RECORDINGS)
        case Content.CELLS:
            return match_cells(data, space)
