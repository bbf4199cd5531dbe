"""Copies among the rows of a table or a matrix.

A near-copy has one cell changed, or all its numbers slightly so. Ordinary rows may be that alike
too, so a pair must also agree in more rare values than chance would give.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from contextures.data.cells.cells import folded
from contextures.data.columns.base import IDENTIFIER
from contextures.data.input import Input
from contextures.exploring.contents import column_kinds, joined_cells
from contextures.exploring.matching.matches import Matches, first_equal, pairs_of
from contextures.exploring.space import Space
from contextures.runtime.resources import blocks, parallel
from contextures.runtime.types import Array

_MOST_COLUMNS = 200  # enough to tell whether two rows agree by chance
_JUDGED_ROWS = 50_000  # enough to tell how rare a value is
_RARE_SHARE = 0.05  # commoner values often go together, so agreeing in them says little
_CHANCE_OF_AGREEING = 0.1  # for any two of all the rows, were the columns independent
_MOST_SLIGHT_COPIES = 4  # of one row; more would leave too few neighbours to compare with
_LEAST_GAP = 4.0  # the next neighbour is this many times as far as a slight copy
_FALSE_SHARE = 0.02  # of the slight copies
_PAIRS_AT_ONCE = 50_000
_TINY = 1e-12


@dataclass(frozen=True, eq=False)
class _Columns:
    """One number for each cell of the distinct rows, and some of each column's in `order`."""

    values: Array
    in_order: Array

    @classmethod
    def of(cls, space: Space) -> "_Columns":
        values, sources = space.vectors, space.sample.sources
        if len(sources) == values.shape[1] and len(np.unique(sources)) < len(sources):
            mix = space.sample.rng("cells").normal(size=len(sources)).astype(np.float32)
            parts = [sources == source for source in np.unique(sources)[:_MOST_COLUMNS]]
            # A matrix product may round the same cells differently in different rows.
            values = np.column_stack([(values[:, at] * mix[at]).sum(axis=1) for at in parts])
        values = values[:, :_MOST_COLUMNS]
        judged = space.inverse[:: 1 + len(space.inverse) // _JUDGED_ROWS]
        return cls(values, np.sort(values[judged].T))

    def are_beyond_chance(self, pairs: Array, rare_share: float = _RARE_SHARE) -> Array:
        """Mark the pairs whose cells are closer than those of unrelated rows would be."""
        log_chance = np.full(len(pairs), np.log(len(self.values) ** 2 / 2))
        for values, in_order in zip(self.values.T, self.in_order, strict=True):
            own = values[pairs[:, 0]]
            apart = abs(own - values[pairs[:, 1]])
            n_as_close = in_order.searchsorted(own + apart, "right") - in_order.searchsorted(
                own - apart
            )
            shares = np.maximum(n_as_close, 1) / len(in_order)
            log_chance += np.log(np.where(shares <= rare_share, shares, 1))
        return log_chance <= np.log(_CHANCE_OF_AGREEING)


def match_cells(data: Input, space: Space) -> Matches:
    columns = _Columns.of(space)
    near = np.concatenate([_with_one_cell_changed(columns, space), _slightly_changed(space)])
    near = space.first_rows[near[columns.are_beyond_chance(near)]]

    # Rows with the same features may still differ, in a name or a rare category.
    same_features = space.first_rows[space.inverse]
    same_as = _same_words_too(data, space)
    renamed = np.flatnonzero((same_as != same_features) & (same_as == np.arange(len(data))))
    with_itself = np.column_stack([space.inverse[renamed]] * 2)
    renamed = renamed[columns.are_beyond_chance(with_itself, rare_share=1)]
    return Matches(same_as, np.vstack([near, np.column_stack([renamed, same_features[renamed]])]))


def _same_words_too(data: Input, space: Space) -> Array:
    """For each row, return the first that has its features, and also its words and names."""
    same_as = space.first_rows[space.inverse]
    shared = np.flatnonzero(space.counts[space.inverse] > 1)
    if space.preparation is None or not space.columns or not len(shared):
        return same_as
    names = [name for name, kind in column_kinds(space).items() if kind in ("category", "text")]
    decisions = space.preparation.decisions()
    names += [each["column"] for each in decisions if each["note"].startswith(f"{IDENTIFIER} or")]
    words, _ = pd.factorize(folded(joined_cells(data.plain_part(shared), names)))
    same_as[shared] = shared[first_equal(space.inverse[shared] * len(shared) + words)]
    return same_as


def _with_one_cell_changed(columns: _Columns, space: Space) -> Array:
    """Such rows agree in one of any two columns, and few others do in the most varied two."""
    nearest = space.neighbours.rows
    n_values = np.count_nonzero(np.diff(columns.in_order), axis=1)
    agrees = np.zeros(nearest.shape, bool)
    for column in np.argsort(-n_values)[:2]:
        values = np.ascontiguousarray(columns.values[:, column])
        agrees |= values[nearest] == values[:, None]
    pairs = pairs_of(np.arange(len(space)), nearest, agrees)

    def count_changed(at: slice) -> Array:
        return (columns.values[pairs[at, 0]] != columns.values[pairs[at, 1]]).sum(axis=1)

    return pairs[np.concatenate(parallel(count_changed, blocks(len(pairs), _PAIRS_AT_ONCE))) <= 1]


def _slightly_changed(space: Space) -> Array:
    """Pair a row with its first few neighbours if a gap follows that chance cannot explain.

    Where rows are evenly spread, in any dimension, j × log(distance j+1 / distance j) has the same
    exponential distribution for each j. So the later steps say how likely an early one is.
    """
    distances, nearest = space.neighbours.distances, space.neighbours.rows
    if distances.shape[1] <= 2 * _MOST_SLIGHT_COPIES:
        return np.zeros((0, 2), int)
    early = distances[:, : _MOST_SLIGHT_COPIES + 1]
    rows, places = np.nonzero(early[:, 1:] > _LEAST_GAP * early[:, :-1])
    ranks = np.arange(1, distances.shape[1])
    steps = ranks * np.diff(np.log(distances[rows] + _TINY))
    is_later = ranks > ranks[places, None]
    gaps = steps[np.arange(len(rows)), places]
    later_sums = (steps * is_later).sum(axis=1) + _TINY
    chances = np.ones(len(space))
    chances[rows] = (1 + gaps / later_sums) ** -is_later.sum(axis=1)
    is_found = false_discovery_control(chances)[rows] <= _FALSE_SHARE
    before_gap = np.arange(distances.shape[1]) <= places[:, None]
    return pairs_of(rows, nearest[rows], before_gap & is_found[:, None])
