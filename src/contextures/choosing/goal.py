"""A goal: what the user is labelling for, which decides the rows that come next."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from contextures.choosing.basis import Basis
from contextures.choosing.opinion import Opinion
from contextures.choosing.pool import Pool
from contextures.core.labels import EncodedLabels
from contextures.data.input import Input
from contextures.data.labels.picks import INFORMATIVE, NO_PICKS, RANDOM, Picks, pick_of
from contextures.data.labels.turns import Trail, Turn
from contextures.predictors.settings import Settings
from contextures.runtime.types import Array


@dataclass(frozen=True)
class LabelsSoFar:
    """The labels so far, which of those were drawn at random, and the rows not to offer.

    `n_skipped` counts the rows that were drawn at random, and got no label. `trail` says in
    which order searches have offered rows. `drawn` has the chance of each row that was drawn,
    labelled or not, as its pick states it.
    """

    labels: EncodedLabels | None
    is_random: Array
    closed: Array
    n_skipped: int = 0
    trail: Trail = ()
    drawn: Mapping[int, float] | None = None
    picks: Picks = NO_PICKS

    @classmethod
    def of(cls, labels: EncodedLabels | None) -> "LabelsSoFar":
        """Describe labels of which nothing else is known."""
        rows = np.zeros(0, np.int64) if labels is None else labels.rows
        return cls(labels, np.zeros(len(rows), bool), rows)

    def chances_by_row(self) -> Mapping[int, float]:
        """Without `drawn`, the random labels had equal chances."""
        if self.drawn is not None or self.labels is None:
            return self.drawn or {}
        return dict.fromkeys(self.labels.rows[self.is_random].tolist(), 1.0)


@dataclass(frozen=True)
class NextRows:
    """Input rows, the `informative` ones in the order of their worth; and the model behind them."""

    random: Array
    informative: Array
    opinion: Opinion | None
    #: The chance of each random row, if the goal draws by chances.
    chances: Array | None = None

    def picks(self) -> list[str]:
        """Return the sheet's pick for the random rows, and then for the informative ones."""
        drawn = [RANDOM] * len(self.random) if self.chances is None else map(pick_of, self.chances)
        return [*drawn, *[INFORMATIVE] * len(self.informative)]


@dataclass(frozen=True)
class Offer:
    """One input `row` for the page, with what its line must hold."""

    row: int
    pick: str
    turn: Turn | None = None


class Standing(ABC):
    """How near a goal is: a score, the shares, or the finds."""

    @abstractmethod
    def in_words(self) -> str:
        """Say it in a sentence or a few lines, for the terminal and the page."""

    @abstractmethod
    def as_json(self) -> dict[str, Any]:
        """Return the keys that it adds to the JSON of `suggest`."""


class Goal(ABC):
    """It chooses among its `pool`, which by default is some thousands of rows drawn at random."""

    def __init__(self, data: Input, answered: Array, settings: Settings) -> None:
        self.pool = Pool.draw(data, answered, settings)

    @abstractmethod
    def next_batch(self, so_far: LabelsSoFar, n_random: int, n_informative: int) -> NextRows:
        """Choose among the rows that are neither closed, nor a near-copy of one that is."""

    @abstractmethod
    def offer(self, so_far: LabelsSoFar, batch: NextRows, picks: Sequence[str]) -> Offer | None:
        """Return the next row at once, by a `batch` from fewer labels and the `picks` so far."""

    def basis(self) -> list[Basis]:
        return self.pool.basis()

    def knows(self, rows: Array) -> bool:
        """Say whether it can learn from these rows. If not, a new goal must be made."""
        return bool(np.isin(rows, self.pool.rows).all())

    @abstractmethod
    def estimate(self, so_far: LabelsSoFar) -> Standing | None:
        """Say how near the goal is, or None if the labels cannot tell yet."""
