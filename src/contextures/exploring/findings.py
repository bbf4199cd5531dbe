"""All that `explore` finds in some rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from contextures.data.input import Input
from contextures.exploring.contents import Content, content_of
from contextures.exploring.copies import Copies, find_copies
from contextures.exploring.groups import Groups, find_groups
from contextures.exploring.layout import lay_out
from contextures.exploring.names import Name, name_groups
from contextures.exploring.novelty import Novelty, find_novelty
from contextures.exploring.oddness import Oddness, find_oddness
from contextures.exploring.pile import Pile
from contextures.exploring.space import Space
from contextures.runtime.progress import stage
from contextures.runtime.types import Array

#: The number by which the user knows the largest group.
FIRST_GROUP = 1


@dataclass(frozen=True, eq=False)
class Findings:
    """`names` has a list for each level of the groups, and `places` each row's x and y."""

    pile: Pile
    space: Space
    groups: Groups
    names: list[list[Name]]
    places: Array
    copies: Copies
    oddness: Oddness
    novelty: Novelty | None
    n_groups_asked: int | None

    @classmethod
    def of(
        cls, pile: Pile, space: Space, n_groups: int | None, older: Iterable[Input] | None
    ) -> "Findings":
        assert space.preparation is not None
        groups = find_groups(space, n_groups)
        novelty = None
        if older is not None:
            with stage("Comparing with the older rows"):
                novelty = find_novelty(space, older, groups)
        with stage("Naming the groups"):
            levels = [level.of_rows for level in groups.levels]
            names = name_groups(pile.data, space.preparation, levels, pile.paths, space.sample.seed)
        places = lay_out(space)
        with stage("Looking for copies and odd rows"):
            copies, oddness = find_copies(pile.data, space), find_oddness(pile.data, space)
        return cls(pile, space, groups, names, places, copies, oddness, novelty, n_groups)

    @property
    def n_rows(self) -> int:
        """Count all the rows, of which the pile may be a draw."""
        return int(self.groups.level.sizes.sum())

    @cached_property
    def text(self) -> str | None:
        """The column of text that says most of what a row is about, if only texts decide."""
        if content_of(self.pile.data, self.space) is not Content.TEXTS:
            return None
        return self.pile.longest_column(self.space.columns)
