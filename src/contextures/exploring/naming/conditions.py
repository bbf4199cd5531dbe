"""Naming a group of a table's rows by a few conditions, true of most of them and of few others."""

import numpy as np

from contextures.exploring.naming.facets import Condition, Facet, WeighedRows
from contextures.exploring.naming.members import Description, Members
from contextures.runtime.types import Array

_MOST_CONDITIONS = 3
_LEAST_GAIN = 0.02  # in fit, for a condition to be worth reading
_FACETS_TO_COMBINE = 16  # those that fit best alone, which keeps a wide table quick
_STARTS = 3  # the condition that fits best alone may not be part of the best three
# A name must be true of this many times as large a share of the group as of the other rows.
_LEAST_LIFT = 1.5

_Chosen = dict[Facet, Condition]


class Conditions:
    def __init__(self, facets: list[Facet]) -> None:
        self._facets = facets

    def describe(self, members: Members) -> Description:
        everything = WeighedRows.of(members, np.ones_like(members.inside))
        alone = {facet: facet.best(everything) for facet in self._facets}
        facets = sorted(alone, key=lambda facet: -alone[facet].fit)[:_FACETS_TO_COMBINE]
        starts = [{facet: alone[facet]} for facet in facets[:_STARTS] if alone[facet].fit > 0]
        grown = [_grown(start, facets, members) for start in starts]
        best = max(grown, key=lambda chosen: _worth(chosen, members), default={})
        is_true = _all_true(best, members)
        inside, outside = members.shares(is_true)
        if inside <= _LEAST_LIFT * outside:
            return Description([], is_true)
        return Description([best[facet].text for facet in facets if facet in best], is_true)


def _grown(chosen: _Chosen, facets: list[Facet], members: Members) -> _Chosen:
    """Add conditions while they pay. Each one lets those before it be chosen again."""
    while len(chosen) < _MOST_CONDITIONS:
        longer = _with_best(chosen, facets, members)
        for facet in chosen:
            others = {each: longer[each] for each in longer if each is not facet}
            longer = _with_best(others, facets, members)
        if _worth(longer, members) <= _worth(chosen, members):
            break
        chosen = longer
    return chosen


def _with_best(chosen: _Chosen, facets: list[Facet], members: Members) -> _Chosen:
    tally = WeighedRows.of(members, _all_true(chosen, members))
    found = [(facet, facet.best(tally)) for facet in facets if facet not in chosen]
    return chosen | dict(sorted(found, key=lambda pair: -pair[1].fit)[:1])


def _worth(chosen: _Chosen, members: Members) -> float:
    tally = WeighedRows.of(members, _all_true(chosen, members))
    fit = float(tally.fit(tally.own.sum(), tally.others.sum()))
    return fit - sum(_LEAST_GAIN + condition.cost for condition in chosen.values())


def _all_true(chosen: _Chosen, members: Members) -> Array:
    is_true = np.ones_like(members.inside)
    for condition in chosen.values():
        is_true &= condition.is_true
    return is_true
