"""What is new in some rows since older ones, and which groups grew or shrank."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from contextures.core.sample import row_keys
from contextures.data.input import Input
from contextures.exploring.comparing.changes import Change, Counterparts, Trend
from contextures.exploring.comparing.older import in_one_space
from contextures.exploring.groups import Groups
from contextures.exploring.space import Space
from contextures.learning.contrast import Contrast
from contextures.learning.surplus import find_surplus
from contextures.runtime.seeds import drawn
from contextures.runtime.types import Array

__all__ = ["Change", "Novelty", "Trend", "find_novelty"]

N_NEWEST = 30
_TESTED_ROWS = 30_000  # of each side
_N_SUSPECTS = 500  # the newest rows, around which a new kind is looked for
_SEARCHED_OLDER_ROWS = 20_000
_N_NEAREST = 5
# A row in a thin place is far from the older rows too, so the distances there are discounted.
_DISCOUNT_OF_NEWER = 0.5
_DISCOUNT_OF_OLDER = 0.25
_N_SMOOTHED = 10  # neighbours, which together weigh as much as the row
_SMOOTHING_STEPS = 3
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Novelty:
    """How the rows differ from `n_old` older ones.

    Attributes:
        of_rows: each input row's novelty. Higher is newer, and the median is near 0.
        is_new: marks the input rows of a kind that the older data has next to none of.
        newest: up to 30 input rows, the newest first and none an exact copy of another.
        gone_share: the share of the older rows of a kind that the newer data has next to none of.
        changes: for each level of the groups, the change of each group.
    """

    of_rows: Array
    is_new: Array
    newest: Array
    n_old: int
    gone_share: float
    changes: list[list[Change]]

    @property
    def n_new(self) -> int:
        return int(self.is_new.sum())

    @property
    def is_alarming(self) -> bool:
        """Whether a new kind of row has turned up, in numbers that chance cannot explain."""
        return self.n_new > 0


def find_novelty(space: Space, old: Input | Iterable[Input], groups: Groups) -> Novelty:
    """Compare the rows of `space` with the `old` ones, which may come in parts."""
    space, older = in_one_space(space, [old] if isinstance(old, Input) else old)
    rng = space.sample.rng("novelty")
    is_known = np.isin(row_keys(space.vectors), row_keys(older))
    n_old, older = len(older), drawn(older, _TESTED_ROWS, rng)
    tested = drawn(space.inverse, _TESTED_ROWS, rng)
    newer = space.vectors[tested]

    contrast = Contrast.of(newer, older, rng)
    scores = [
        _remoteness(space, Space.of_vectors(older[:_SEARCHED_OLDER_ROWS], space.sample.seed)),
        contrast.towards(space.vectors, np.unique(tested)),
    ]
    newest = np.argsort(-_blended(scores, is_known)[tested])[:_N_SUSPECTS]
    new_kind = find_surplus(newer, older, rng, suspects=newest)
    is_new = np.zeros(len(space), bool)
    if new_kind:
        scores.append(contrast.towards(space.vectors, np.unique(tested[new_kind.found])))
        is_new = new_kind.holds(space.vectors) & ~is_known
    novelty = _blended(scores, is_known)

    gone_kind = find_surplus(older, newer, rng)
    is_gone = gone_kind.holds(older) if gone_kind else np.zeros(len(older), bool)
    counterparts = _counterparts(space, older, is_gone)
    is_new = is_new[space.inverse]
    n_levels = len(groups.levels)
    changes = [counterparts.changes(level.of_rows, is_new, n_levels) for level in groups.levels]
    if not is_new.any():  # groups are few, so one of them needs fewer rows to show that it is new
        is_new = _in_new_groups(groups, changes) & ~is_known[space.inverse]
    return Novelty(
        of_rows=novelty[space.inverse],
        is_new=is_new,
        newest=space.first_rows[np.argsort(-novelty, kind="stable")[:N_NEWEST]],
        n_old=n_old,
        gone_share=float(is_gone.mean()),
        changes=changes,
    )


def _in_new_groups(groups: Groups, changes: list[list[Change]]) -> Array:
    """Mark the rows of the new groups, at the finest level that has any."""
    for level, of_level in zip(groups.levels[::-1], changes[::-1], strict=True):
        are_new = np.array([change.trend is Trend.NEW for change in of_level])
        if are_new.any():
            return are_new[level.of_rows]
    return np.zeros(len(groups.level.of_rows), bool)


def _remoteness(space: Space, older: Space) -> Array:
    """Say how far each distinct row and its neighbours are from the older rows."""
    nearest = older.nearest(space.vectors)
    around_older = _log_mean(older.neighbours.distances)[nearest.rows[:, :_N_NEAREST]].mean(axis=1)
    own = _log_mean(nearest.distances) - _DISCOUNT_OF_OLDER * around_older
    own -= _DISCOUNT_OF_NEWER * _log_mean(space.neighbours.distances)
    smoothed = own
    for _ in range(_SMOOTHING_STEPS if len(space) > 1 else 0):
        smoothed = (own + smoothed[space.neighbours.rows[:, :_N_SMOOTHED]].mean(axis=1)) / 2
    return smoothed


def _log_mean(distances: Array) -> Array:
    return np.log(distances[:, :_N_NEAREST].sum(axis=1) / _N_NEAREST + _TINY)


def _blended(scores: list[Array], is_known: Array) -> Array:
    """Average the scores on one scale. A row that the older data holds too gets the lowest."""
    blend = np.mean([_standardised(score) for score in scores], axis=0)
    return np.where(is_known, min(blend.min(), 0), blend)


def _standardised(score: Array) -> Array:
    lower, median, upper = np.quantile(score, [0.25, 0.5, 0.75])
    return (score - median) / (upper - lower or score.std() or 1)


def _counterparts(space: Space, older: Array, is_gone: Array) -> Counterparts:
    of_newer = np.arange(len(space))
    if len(space) > 1:  # a row with a copy is nearest to that
        of_newer = np.where(space.counts > 1, of_newer, space.neighbours.rows[:, 0])
    of_older = space.nearest(older).rows[~is_gone, 0]
    first_rows = space.first_rows
    return Counterparts(first_rows[of_newer[space.inverse]], first_rows[of_older], len(older))
