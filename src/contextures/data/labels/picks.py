"""A sheet's `pick`: how a row came to be offered, and with what chance if that is known.

A chance is written within words, as in "chance x0.42", so that no spreadsheet rounds it or gives it
a decimal comma. It is relative to that of a uniform draw. The form is stored in users' files.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from contextures.runtime.types import Array

INFORMATIVE = "informative"
RANDOM = "random"
#: The user found the row on the page, and labelled it among others.
SEARCHED = "searched"
_CHANCE = "chance x"


def pick_of(chance: float) -> str:
    """Return the pick of a row that was drawn with this chance."""
    digits = np.format_float_positional(chance, precision=3, fractional=False, trim="-")
    return _CHANCE + digits


def chance_of(pick: str) -> float:
    """Return the chance that a pick states: 0 if it states none, and NaN if it is no pick."""
    if pick in ("", INFORMATIVE, RANDOM, SEARCHED):
        return float(pick == RANDOM)
    digits = pick.removeprefix(_CHANCE).replace(",", ".")  # after a careless "replace all"
    if not (pick.startswith(_CHANCE) and digits.replace(".", "", 1).isdecimal()):
        return np.nan
    return float(digits) or np.nan


def chances_of(picks: Iterable[str]) -> Array:
    return np.array([chance_of(str(pick)) for pick in picks], float)


@dataclass(frozen=True)
class Picks:
    """The pick of each row that a sheet has."""

    of_rows: Mapping[int, str] = field(default_factory=dict)

    @classmethod
    def of(cls, pairs: Iterable[tuple[int, str]]) -> "Picks":
        """Where several lines have a row, one with a chance counts."""
        drawn_last = sorted(pairs, key=lambda pair: chance_of(str(pair[1])) > 0)
        return cls({int(row): str(pick) for row, pick in drawn_last})

    def only(self, rows: Array) -> "Picks":
        """Keep those of some `rows`, and name each by its place among them."""
        places = np.flatnonzero(np.isin(rows, list(self.of_rows)))
        return Picks({int(place): self.of_rows[int(rows[place])] for place in places})

    def are(self, rows: Array, *picks: str) -> Array:
        return np.array([self.of_rows.get(row) in picks for row in rows.tolist()], bool)

    def are_chosen(self, rows: Array) -> Array:
        return self.are(rows, INFORMATIVE, SEARCHED)

    def are_for_counting(self) -> bool:
        """Only the goal `count` writes chances out."""
        return any(pick.startswith(_CHANCE) for pick in self.of_rows.values())


NO_PICKS = Picks()


def first_chances(draws: Iterable[tuple[Array, Array]], n_rows: int) -> Array:
    """Take some rows with their chances, and return one for each row. Its first draw counts."""
    rows, chances = (np.concatenate(each) for each in zip(*draws, strict=True))
    drawn, first = np.unique(rows[chances > 0], return_index=True)
    of_rows = np.zeros(n_rows)
    of_rows[drawn] = chances[chances > 0][first]
    return of_rows
