"""Drawing rows with known chances, which are higher where the model is in doubt."""

from dataclasses import dataclass

import numpy as np

from contextures.choosing.opinion import Opinion
from contextures.runtime.types import Array

# This share of the chances is spread evenly, so that no label weighs more than four random ones.
_EVEN_SHARE = 0.25
# The learners' disagreement about a number says less of their miss than a probability does.
_EVEN_SHARE_FOR_NUMBERS = 0.6


@dataclass(frozen=True)
class Lottery:
    """Each of the input `rows` holds some `tickets`. Rows with like answers are next to each other.

    A chance is relative to that of a uniform draw among the rows that are still open.
    """

    rows: Array
    tickets: Array

    @classmethod
    def even(cls, rows: Array) -> "Lottery":
        return cls(rows, np.ones(len(rows)))

    @classmethod
    def by_doubt(cls, rows: Array, places: Array, opinion: Opinion) -> "Lottery":
        """Chances in proportion to the expected miss give the least variance (Zrnic and Candès).

        `places` has the place of each of the `rows` in the `opinion`.
        """
        outputs = opinion.outputs[places]
        if opinion.labelled.target.gives_shares:
            variances, even = (outputs * (1 - outputs)).sum(axis=1), _EVEN_SHARE
        else:
            variances, even = opinion.disagreement[places], _EVEN_SHARE_FOR_NUMBERS
        misses = np.sqrt(np.maximum(variances, 0))
        tickets = even + (1 - even) * misses / (misses.mean() or 1.0)
        order = np.lexsort((outputs.max(axis=1), outputs.argmax(axis=1)))
        return cls(rows[order], tickets[order])

    def draw(self, closed: Array, count: int, seed: int) -> tuple[Array, Array]:
        """Return up to `count` rows that are not `closed`, in a random order, and their chances.

        They lie at even steps along the tickets, so each kind of row gets its due.
        """
        is_open = ~np.isin(self.rows, closed)
        rows, count = self.rows[is_open], min(count, int(is_open.sum()))
        if not count:
            return rows[:0], np.zeros(0)
        rng = np.random.default_rng([seed, len(closed), *b"lottery"])
        included = _inclusion(self.tickets[is_open], count)
        ends = included.cumsum()
        taken = np.searchsorted(ends[:-1], rng.random() + np.arange(count), side="right")
        taken = rng.permutation(np.unique(taken))
        return rows[taken], included[taken] * len(rows) / count


def _inclusion(tickets: Array, count: int) -> Array:
    """Share out `count` draws by the `tickets`, with at most one to a row."""
    is_certain = np.zeros(len(tickets), bool)
    while not is_certain.all():
        rate = (count - is_certain.sum()) / tickets[~is_certain].sum()
        has_too_many = ~is_certain & (rate * tickets > 1)
        if not has_too_many.any():
            return np.where(is_certain, 1.0, rate * tickets)
        is_certain |= has_too_many
    return np.ones(len(tickets))
