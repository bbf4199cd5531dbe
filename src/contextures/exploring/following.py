"""Giving rows that were not in a space their groups, places and oddness, by their nearest there."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from contextures.data.kinds import as_input
from contextures.exploring.contents import joined_cells
from contextures.exploring.groups import Groups
from contextures.exploring.layout import among
from contextures.exploring.neighbours import Neighbours
from contextures.exploring.oddness import Gauge
from contextures.exploring.space import CORE_NEIGHBOURS, Placing, Space
from contextures.runtime.types import Array
from contextures.search.index import Index

_ROUNDING = 1e-3  # of the distance to the last neighbour, within which two vectors are the same


@dataclass(frozen=True)
class Followers:
    """For some rows: their group at each level, their x and y, and how odd they are."""

    groups: Array
    places: Array
    oddness: Array
    stand_out: Array


@dataclass(frozen=True, eq=False)
class Guide:
    """All that it takes to do so, without the space's cells. Arrays go by its distinct rows."""

    placing: Placing
    index: Index
    columns: list[str]
    groups: Array
    places: Array
    gauge: Gauge | None

    @classmethod
    def of(cls, space: Space, groups: Groups, places: Array, gauge: Gauge | None) -> "Guide":
        rows = space.first_rows
        of_levels = np.column_stack([level.of_rows[rows] for level in groups.levels])
        return cls(space.placing, space.index, space.columns, of_levels, places[rows], gauge)

    def follow(self, rows: Any) -> Followers:
        vectors = self.placing(rows)
        nearest = Neighbours.of(self.index.search(vectors), self.index.width, skip_own=False)
        # A copy of one of the space's rows shares its place, and is no neighbour of it.
        is_copy = (nearest.distances[:, 0] <= _ROUNDING * nearest.distances[:, -1])[:, None]
        own_place = self.places[nearest.rows[:, 0]]
        places = np.where(is_copy, own_place, among(self.places, nearest.rows[:, :CORE_NEIGHBOURS]))
        oddness, stand_out = np.ones(len(vectors)), np.zeros(len(vectors), bool)
        if self.gauge:
            distances = np.where(is_copy, nearest.distances[:, 1:], nearest.distances[:, :-1])
            texts = joined_cells(as_input(rows), self.columns) if self.gauge.spelling else None
            oddness = self.gauge.of_others(distances, vectors, texts)
            stand_out = oddness > self.gauge.fence
        return Followers(self.groups[nearest.rows[:, 0]], places, oddness, stand_out)
