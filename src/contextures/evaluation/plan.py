"""Which labels a test holds out, and which it trains on for each."""

import math
from dataclasses import dataclass, replace

import numpy as np

from contextures.data.timeline import Timeline
from contextures.evaluation.weights import weights_of
from contextures.learning.folds import Fold, linked
from contextures.predictors.defaults import FOLDS, TEST_SEED
from contextures.predictors.examples import Examples
from contextures.predictors.labelled import FIRST_DEAL, LabelledRows
from contextures.predictors.prepare import Problem
from contextures.runtime.types import Array

#: With fewer labels or groups than these, an interval would span nearly everything.
LEAST_LABELS = 10
LEAST_GROUPS = 4
_LEAST_TRAINING_LABELS = 4  # that a fold must leave
# Further folds would narrow the intervals little, once this much is held out.
_ENOUGH_HELD_OUT = 1000
_ENOUGH_GROUPS = 30
_MOST_HELD_OUT_IN_A_FOLD = 5000
# With so few labels, how they fall into folds moves the score, so they are dealt out twice.
_MOST_LABELS_TO_DEAL_AGAIN = 150
# A forward test starts at these shares of the labels. Earlier, it would train on too few.
_FORWARD_STARTS = (0.4, 0.6, 0.8)
_STRETCHES = 12  # rows close in time err together, so intervals resample this many stretches


@dataclass(frozen=True)
class Plan:
    """Each of the `rounds` is a list of folds that tests every one of `tested` once.

    `rows` holds all the labelled rows, and `groups` is what the intervals resample. If the data
    drifts, `drift_times` holds the time of each of the `rows`. If those were drawn with unequal
    chances, they have `weights`.
    """

    rows: LabelledRows
    rounds: list[list[Fold]]
    tested: Array
    groups: Array
    drift_times: Array | None = None
    weights: Array | None = None

    def folds(self) -> list[Fold]:
        return [fold for folds in self.rounds for fold in folds]

    def n_essential_folds(self) -> int:
        """Count the first folds, which hold out enough labels and groups for an interval."""
        for count in range(1, len(self.rounds[0])):
            first = self.first(count)
            if len(first.tested) >= LEAST_LABELS and first.groups.max() + 1 >= LEAST_GROUPS:
                return count
        return len(self.rounds[0])

    def first(self, n_folds: int) -> "Plan":
        """Return the plan of the first folds alone. A further round counts only if it is whole."""
        folds = self.rounds[0][:n_folds]
        is_whole = n_folds >= len(self.folds())
        is_kept = np.isin(self.tested, np.concatenate([test for _, test in folds]))
        groups = np.unique(self.groups[is_kept], return_inverse=True)[1]
        rounds = self.rounds if is_whole else [folds]
        return replace(self, rounds=rounds, tested=self.tested[is_kept], groups=groups)

    def fold_numbers(self, round_number: int) -> Array | None:
        """Return each row's fold in a round, if each of its folds trains on just the others."""
        folds = self.rounds[round_number]
        numbers = np.full(len(self.rows), -1)
        for number, (train, test) in enumerate(folds):
            if len(train) + len(test) < len(self.rows):
                return None
            numbers[test] = number
        return numbers if len(folds) == FOLDS and numbers.min() >= 0 else None


def plan_test(
    problem: Problem,
    examples: Examples,
    is_hurried: bool = False,
    drift_times: Array | None = None,
    may_deal_again: bool = True,
) -> Plan | None:
    """Return the folds, or None if the labels are too few for a test.

    A test that `is_hurried` may end after one fold, so that holds all the random labels if it can.
    If the labelled rows drift with some `drift_times`, it goes forward in those.
    """
    rows = replace(problem.scalings[0].labelled, groups=problem.hold_out.groups, seed=TEST_SEED)
    times, is_random = map(examples.of_labelled, (examples.times, examples.is_random))
    if drift_times is not None:
        times = drift_times
    testable = np.arange(len(rows)) if is_random is None else np.flatnonzero(is_random)
    if len(testable) < LEAST_LABELS or len(np.unique(rows.groups[testable])) < LEAST_GROUPS:
        return None
    timeline = problem.hold_out.timeline
    if times is not None:
        offered = forward_folds(times, rows.groups)[::-1]  # the latest tell the most
    elif timeline is not None:
        offered = timeline.folds()
    elif is_hurried and FOLDS * len(testable) <= len(rows):
        offered = [_holding_out(rows, testable)]
    else:
        offered = _dealt(rows, testable, FIRST_DEAL)
    offered = [(train, np.intersect1d(test, testable)) for train, test in offered]
    offered = [fold for fold in offered if len(fold[0]) >= _LEAST_TRAINING_LABELS and len(fold[1])]
    if not offered:
        return None
    # Drift shows in how the periods differ, so then each is tested.
    rounds = [_enough(offered, rows.groups, takes_all=drift_times is not None)]
    tested = np.sort(np.concatenate([test for _, test in rounds[0]]))
    is_dealt = times is None and timeline is None and len(tested) == len(testable)
    if is_dealt and may_deal_again and len(rows) <= _MOST_LABELS_TO_DEAL_AGAIN:
        rounds.append(_dealt(rows, testable, "outer again"))
    groups = rows.groups[tested]
    if times is not None:
        groups = _stretches(times[tested], groups)
    groups = np.unique(groups, return_inverse=True)[1]
    weights = weights_of(examples.of_labelled(examples.chances))
    return Plan(rows, rounds, tested, groups, drift_times, weights)


def forward_folds(times: Array, groups: Array) -> list[Fold]:
    """Test each of the last stretches of time on all before it. Rows of one time stay together.

    A row whose time is NaN is in no fold.
    """
    known = times[np.isfinite(times)]
    second_time = known[known > known.min()].min()
    starts = np.unique(
        np.maximum(np.quantile(known, _FORWARD_STARTS, method="higher"), second_time)
    )
    folds = []
    for start, end in zip(starts, [*starts[1:], np.inf], strict=True):
        test = np.flatnonzero((times >= start) & (times < end))
        train = np.flatnonzero((times < start) & ~np.isin(groups, groups[test]))
        folds.append((train, test))
    return folds


def _stretches(times: Array, groups: Array) -> Array:
    """Join the groups within each stretch of time, unless that leaves too few to resample."""
    joined = linked(groups, Timeline(times, gap=0).blocks(_STRETCHES))
    return joined if len(np.unique(joined)) >= LEAST_GROUPS else groups


def _dealt(rows: LabelledRows, testable: Array, purpose: str) -> list[Fold]:
    return [_holding_out(rows, testable[held]) for _, held in rows[testable].folds(purpose)]


def _holding_out(rows: LabelledRows, test: Array) -> Fold:
    """All other rows train, unless they share a tested row's group."""
    return np.flatnonzero(~np.isin(rows.groups, rows.groups[test])), test


def _enough(offered: list[Fold], groups: Array, takes_all: bool) -> list[Fold]:
    """Take folds until enough is held out."""
    folds: list[Fold] = []
    for train, test in offered:
        folds.append((train, test[:: math.ceil(len(test) / _MOST_HELD_OUT_IN_A_FOLD)]))
        held_groups = groups[np.concatenate([test for _, test in folds])]
        n_groups = len(np.unique(held_groups))
        if not takes_all and len(held_groups) >= _ENOUGH_HELD_OUT and n_groups >= _ENOUGH_GROUPS:
            break
    return folds
