"""Noticing a new kind of row in a whole file, though each such row alone may look familiar."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.neighbors import NearestNeighbors

from contextures.core.maps import RowMap
from contextures.core.sequences import UsualFeatures
from contextures.learning.surplus import find_surplus
from contextures.predictors.familiarity import Familiarity, how_to_see_what_is_new
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array, dense

_COMPARED_ROWS = 2000
_LEAST_ROWS = 50  # on each side
_WIDEST = 2048  # wider rows would make the comparison slow
# A kind has only become commoner if more training rows are typical of it, or if fewer of its rows
# are far from the training rows.
_MOST_TRAINING_SHARE = 0.005
_LEAST_REMOTE_SHARE = 0.7


@dataclass(eq=False)
class Lookout(RowMap):
    """The `inner` function, which keeps a random sample of all the rows that it is given.

    A file may be sorted, so no single chunk can stand for it.
    """

    inner: RowMap
    familiarity: Familiarity
    _kept: tuple[Array, Array] | None = None  # rows, and their tickets
    _rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    @classmethod
    def around(cls, inner: RowMap, familiarity: Any) -> "Lookout | None":
        """Return None for a model that holds too few rows to compare with, or none."""
        if not (isinstance(familiarity, Familiarity) and isinstance(familiarity.rows, np.ndarray)):
            return None
        n_rows, width = familiarity.rows.shape
        return cls(inner, familiarity) if n_rows >= _LEAST_ROWS and width <= _WIDEST else None

    def __call__(self, X: Any) -> Array:
        """Each row draws a ticket, and the rows with the lowest ones so far are kept."""
        rows = UsualFeatures()(X)
        tickets = self._rng.random(len(rows))
        rows, tickets = _with_lowest(rows, tickets)
        if self.familiarity.features is not None:
            rows = rows[:, self.familiarity.features]
        if kept := self._kept:
            rows, tickets = np.vstack([kept[0], rows]), np.append(kept[1], tickets)
        self._kept = _with_lowest(rows, tickets)
        return self.inner(X)

    def warn(self) -> None:
        """Say if many of the rows so far are of a kind that the training rows lacked."""
        if self._kept is None or len(self._kept[0]) < _LEAST_ROWS:
            return
        rows, known = self._kept[0], dense(self.familiarity.rows)
        kind = find_surplus(rows, known, self._rng)
        if kind is None or kind.others_at_core > _MOST_TRAINING_SHARE:
            return
        is_of_kind = kind.holds(rows)
        if _are_remote(rows[is_of_kind], known):
            notify(
                Code.UNFAMILIAR_ROWS,
                f"About {max(is_of_kind.mean(), 0.01):.0%} of the rows are of a kind that training "
                "had few or none of, so their predictions may be wrong, however confident those "
                f"look. {how_to_see_what_is_new()}",
            )


def _are_remote(rows: Array, known: Array) -> bool:
    """Say whether most rows are further from the `known` ones than those are from each other."""
    search = NearestNeighbors(n_neighbors=1, algorithm="brute").fit(known)
    usual = np.median(search.kneighbors()[0])
    return bool(np.mean(search.kneighbors(rows)[0] > usual) >= _LEAST_REMOTE_SHARE)


def _with_lowest(rows: Array, tickets: Array) -> tuple[Array, Array]:
    lowest = np.argsort(tickets)[:_COMPARED_ROWS]
    return rows[lowest], tickets[lowest]
