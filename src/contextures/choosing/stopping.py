"""How many relevant rows may be left, by a bound that holds however often one looks.

It assumes that the ranking is never worse than chance: whatever came before, the next row is at
least as likely to be relevant as one drawn from the unread rows at random.

Time is measured so that reading half of the unread rows always takes log 2. With m relevant rows
left, a time t then passes without a find with a chance of at most exp(-m t). Two tests use that to
rule out totals of relevant rows. Over a whole search, they rule out the true total with a chance of
at most `RISK` together.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from contextures.runtime.types import Array

RISK = 0.05
# The test of the last quiet stretch nearly always ends a search, so it gets most of the risk. That
# of dwindling finds gives the bound until then.
_QUIET_RISK = 0.9 * RISK
_DWINDLING_RISK = RISK - _QUIET_RISK
# It bets that finds come at these shares of the rate which a total implies.
_SLOWER_RATES = np.array([[0.05], [0.4]])


@dataclass(frozen=True)
class Stretches:
    """The `times` spent on irrelevant rows: before the first find, between finds, and since.

    `quiet` is the part of the last in which no relevant row came from elsewhere either.
    """

    times: Array
    quiet: float

    def after(self, time: float) -> "Stretches":
        """Return them as they will be after more time without a find."""
        return Stretches(np.append(self.times[:-1], self.times[-1] + time), self.quiet + time)


def time_of(n_unread: Array) -> Array:
    """Return the time that it takes to read one of so many unread rows."""
    return -np.log1p(-1 / np.maximum(n_unread, 2))


def most_left(stretches: Stretches, n_found: int, n_unread: int, recall: float) -> int:
    """Return the most relevant rows that may be among the unread. It is sharpest at `recall`."""

    def is_ruled_out(n_left: int) -> bool:
        total = n_found + n_left
        is_too_quiet = _is_too_quiet(stretches.quiet, n_left, fewest_that_fail(total, recall))
        return is_too_quiet or _have_dwindled(stretches.times, n_left, total)

    # Whatever rules out one number rules out all higher ones.
    return bisect_left(range(1, n_unread + 1), True, key=is_ruled_out)


def fewest_that_fail(total: int, recall: float) -> int:
    """Count the relevant rows that must be missed, of a `total`, to fall short of `recall`."""
    return total - math.ceil(round(recall * total, 9)) + 1


def _is_too_quiet(time: float, n_left: int, n_failing: int) -> bool:
    """There is one stretch with each number left, so the risk is a sum from `n_failing` upwards."""
    if n_left < n_failing or time <= 0:
        return False
    return math.exp(-n_failing * time) / -math.expm1(-time) <= _QUIET_RISK


def _have_dwindled(times: Array, n_left: int, total: int) -> bool:
    """Start an equal bet after each find. By Ville's inequality, their sum seldom grows large."""
    later_finds = np.arange(len(times))
    expected = np.cumsum((n_left + later_finds) * times[::-1])
    gains = (1 - _SLOWER_RATES) * expected + np.log(_SLOWER_RATES) * later_finds
    n_bets = len(_SLOWER_RATES) * max(total, len(times))
    return bool(np.logaddexp.reduce(gains.ravel()) >= math.log(n_bets / _DWINDLING_RISK))
