"""The groups of rows that the page lists, each with a name and a class to propose."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contextures.choosing.pool import unreadable_places
from contextures.data.input import Input
from contextures.encoders.on_demand import embeds_on_demand
from contextures.exploring.groups import Level, find_groups
from contextures.exploring.names import Name, name_groups
from contextures.exploring.space import Space
from contextures.predictors.settings import Settings
from contextures.runtime.types import Array
from contextures.workflows.unlabelled import RowsToLabel

# Nobody labels more rows than these, and a newcomer is waiting for the groups.
_MOST_ROWS = 20_000
_MOST_EMBEDDED_ROWS = 5000
_OWN_STREAM = 1  # of random numbers
# A fit would refuse "card / fee" beside "fee / transfer", or the same with commas, as tags.
_BETWEEN_PHRASES = " - "


@dataclass(frozen=True, eq=False)
class Group:
    """Its `rows` have the most typical first. `proposal` is a name for its class, or ""."""

    name: Name
    proposal: str
    rows: Array


@dataclass(frozen=True, eq=False)
class FoundGroups:
    """`levels` go from coarse to fine, and there are none if the rows are like noise.

    They divide `n_rows` rows, which may have `texts` in some columns.
    """

    levels: list[list[Group]]
    chosen: int
    n_rows: int
    texts: list[str]


@dataclass(frozen=True)
class Grouping:
    """How the rows are grouped. No label has a say, so each sitting gets the same groups."""

    rows: RowsToLabel
    text: str | None
    settings: Settings

    @cached_property
    def drawn(self) -> Array:
        """The rows to group, which are drawn apart from the goal's pool.

        The random rows come from that pool. If a group were labelled only there, they would
        miss it in all the other rows, and its share would come out too small.
        """
        data = self.rows.data
        most = _MOST_EMBEDDED_ROWS if embeds_on_demand(data) else _MOST_ROWS
        rng = np.random.default_rng([self.settings.seed, len(data), _OWN_STREAM])
        return np.sort(rng.choice(len(data), min(most, len(data)), replace=False))

    def find(self, part: Input) -> FoundGroups:
        """`part` holds the `drawn` rows."""
        readable = np.delete(np.arange(len(part)), unreadable_places(part))
        part, rows = part.plain_part(readable), self.drawn[readable]
        space = Space.of(part, text=self.text, scale=self.settings.scale, seed=self.settings.seed)
        groups = find_groups(space)
        if not groups.are_found:
            return FoundGroups([], 0, len(rows), [])
        assert space.preparation is not None
        of_rows = [level.of_rows for level in groups.levels]
        names = name_groups(part, space.preparation, of_rows, self._paths(rows), self.settings.seed)
        levels = [
            _groups(level, its_names, space, rows)
            for level, its_names in zip(groups.levels, names, strict=True)
        ]
        words = space.preparation.words
        texts = [column.name for column in words.ngrams] if words else []
        return FoundGroups(levels, groups.chosen, len(rows), texts)

    def _paths(self, rows: Array) -> list[str] | None:
        ids = self.rows.dataset.ids
        return None if self.rows.folder is None or ids is None else ids.iloc[rows].tolist()


def _groups(level: Level, names: list[Name], space: Space, rows: Array) -> list[Group]:
    return [
        Group(name, proposal, rows[_typical_first(level, number, space)])
        for number, (name, proposal) in enumerate(zip(names, _proposals(names), strict=True))
    ]


def _typical_first(level: Level, group: int, space: Space) -> Array:
    """After the level's own typical rows come the nearest to the group's mean, and then copies."""
    members = np.flatnonzero(level.of_rows == group)
    distinct = space.inverse[members]
    vectors = space.vectors[distinct]
    distances = np.linalg.norm(vectors - vectors.mean(axis=0), axis=1)
    are_copies = space.first_rows[distinct] != members
    ranked = members[np.lexsort((distances, are_copies))]
    typical = level.typical[group]
    return np.concatenate([typical, ranked[~np.isin(ranked, typical)]])


def _proposals(names: list[Name]) -> list[str]:
    """A class needs a short name, which is a phrase of several words if no other group has it."""
    firsts = Counter(name.parts[:1] for name in names)

    def proposal(name: Name) -> str:
        if name.basis != "phrases":
            return " and ".join(name.parts)
        is_enough = " " in name.parts[0] and firsts[name.parts[:1]] == 1
        return name.parts[0] if is_enough else _BETWEEN_PHRASES.join(name.parts[:2])

    return [proposal(name) for name in names]
