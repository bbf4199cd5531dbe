"""Groups of rows that belong together, at nested levels from coarse to fine.

The contexture is cut into small pieces, and those are joined into a tree. One cut of the tree is
chosen and its borders are mended. The other levels are cuts of a second tree, grown around those.
"""

from dataclasses import dataclass

import numpy as np

from contextures.exploring.borders import mended_groups
from contextures.exploring.evidence import holds_groups
from contextures.exploring.links import neighbour_links, sketch_contexture
from contextures.exploring.pieces import cut_into_pieces, pieces_within
from contextures.exploring.space import Space
from contextures.exploring.tree import Tree
from contextures.exploring.typical import typical_of
from contextures.exploring.worth import Worth
from contextures.runtime.checks import check_count
from contextures.runtime.errors import InputError, argument
from contextures.runtime.progress import stage
from contextures.runtime.resources import parallel, side_by_side
from contextures.runtime.types import Array
from contextures.search.cells import principal_axes

MOST_GROUPS = 1000  # the tree's cost grows with the square of their number
_FEWEST_PIECES, _MOST_PIECES = 40, 200
_ROWS_A_PIECE = 10
_PIECES_A_GROUP = 2  # at least, so that the borders have room to move
_ROWS_A_GROUP = 5  # at least, on average, unless more groups are asked for
_LEVEL_STEP = 1.7  # each level has about this many times the groups of the one before
_ATTEMPTS = 3  # now and then, one tree suggests a number far from that of the others
_MOST_ROWS = 0.6  # the share from which a group is asked whether it hides others
_COMPARED_AXES = 64  # on which groups' centres are compared


@dataclass(frozen=True, eq=False)
class Level:
    """One way to divide the rows. Groups are numbered from 0, the largest first.

    Attributes:
        of_rows: the group of each input row.
        typical: for each group, up to 12 input rows, the most typical first and none a copy.
        sizes_in_all: if the input rows are a draw, each group's size in all the rows.
    """

    of_rows: Array
    typical: list[Array]
    sizes_in_all: Array | None = None

    def __len__(self) -> int:
        return len(self.typical)

    @property
    def sizes(self) -> Array:
        return np.bincount(self.of_rows) if self.sizes_in_all is None else self.sizes_in_all


@dataclass(frozen=True, eq=False)
class Groups:
    """Each group of a level lies within one group of the level before.

    Attributes:
        levels: from coarse to fine.
        chosen: the position of the level to show first.
        are_found: False if the rows hold no more groups than noise does. Then every level is an
            arbitrary cut, and the chosen one has one group unless a number was asked for.
    """

    levels: list[Level]
    chosen: int
    are_found: bool

    @property
    def level(self) -> Level:
        return self.levels[self.chosen]


def find_groups(space: Space, n_groups: int | None = None) -> Groups:
    """Find nested groups. The chosen level has `n_groups`, or else as many as the rows suggest."""
    if n_groups is not None:
        _check_possible(check_count(argument("n_groups"), n_groups), len(space))
    if len(space) == 1:
        return Groups([_level(space, np.zeros(1, int))], 0, False)
    with stage("Finding groups"):
        space.search_core()
        are_found, (cuts, count) = side_by_side(
            lambda: holds_groups(space), lambda: _nested_cuts(space, n_groups)
        )
        if not are_found and n_groups is None:
            cuts, count = _nested_cuts(space, 1)
        levels = parallel(lambda cut: _level(space, cut), cuts)
    return Groups(levels, [len(level) for level in levels].index(count), are_found)


def _check_possible(n_groups: int, n_distinct: int) -> None:
    asked = f"{argument('n_groups')} asks for {n_groups:,} groups"
    if n_groups > n_distinct:
        differ = "all rows are the same" if n_distinct == 1 else f"only {n_distinct:,} rows differ"
        raise InputError(f"{asked}, but {differ}. Ask for fewer.")
    if n_groups > MOST_GROUPS:
        raise InputError(f"{asked}, but at most {MOST_GROUPS:,} can be shown. Ask for fewer.")


def _nested_cuts(whole: Space, n_groups: int | None) -> tuple[list[Array], int]:
    """Return the group of each row of the core at each level, and how many the chosen one has."""
    space = whole.core
    links = neighbour_links(space)
    centred = _on_leading_axes(space)
    usual = int(np.clip(len(space) // _ROWS_A_PIECE, _FEWEST_PIECES, _MOST_PIECES))
    n_pieces = min(max(usual, _PIECES_A_GROUP * (n_groups or 1)), len(space))
    finest = max(2, min(usual // _PIECES_A_GROUP, len(space) // _ROWS_A_GROUP))

    def attempt(number: int) -> tuple[Array, Worth]:
        contexture = sketch_contexture(links, centred, space.sample.rng(f"sketch {number}"))
        tree = Tree.of(cut_into_pieces(contexture, n_pieces), links, centred)
        return contexture, Worth(tree, finest)

    attempts = parallel(attempt, range(1 if n_groups == 1 else _ATTEMPTS))
    chosen = n_groups or _suggested_count(whole, [worth for _, worth in attempts])
    contexture, worth = max(attempts, key=lambda each: float(each[1].of(chosen)))
    tree = worth.tree
    if chosen > 1:
        price = worth.marginal_price(chosen)
        groups = mended_groups(tree.cut(chosen), tree.pieces, links, centred, price)
        pieces = pieces_within(groups, tree.pieces, contexture)
        first_rows = np.unique(pieces, return_index=True)[1]
        tree = Tree.of(pieces, links, centred, within=groups[first_rows])
    return [tree.cut(count)[tree.pieces] for count in _counts_around(chosen, finest)], chosen


def _suggested_count(space: Space, worths: list[Worth]) -> int:
    """Take the trees' middle suggestion, unless most rows would share a group that hides others."""
    count = int(np.median([worth.best_count() for worth in worths]))
    tree = max(worths, key=lambda worth: float(worth.of(count))).tree
    groups = tree.cut(count)[tree.pieces]
    in_largest = groups == np.bincount(groups).argmax()
    if in_largest.mean() > _MOST_ROWS and holds_groups(space, space.core_rows[in_largest]):
        return int(np.median([worth.best_count(_MOST_ROWS) for worth in worths]))
    return count


def _on_leading_axes(space: Space) -> Array:
    mean, axes, _ = principal_axes(space.vectors, _COMPARED_AXES, space.sample.rng("axes"))
    return ((space.vectors - mean.astype(np.float32)) @ axes).astype(np.float32)


def _counts_around(chosen: int, finest: int) -> list[int]:
    """Return the number of groups at each level, from 2 or the `chosen` 1 upwards."""
    most_steps = int(np.log(MOST_GROUPS) / np.log(_LEVEL_STEP)) + 1
    counts = np.round(chosen * _LEVEL_STEP ** np.arange(-most_steps, most_steps)).astype(int)
    return sorted({chosen, *counts[(counts >= 2) & (counts <= max(finest, chosen))].tolist()})


def _level(space: Space, of_core: Array) -> Level:
    """Spread the groups of the core's rows over all rows, and number them by their sizes."""
    of_distinct = of_core
    if space.core is not space:
        of_distinct = of_core[space.nearest_in_core[:, 0]]
        of_distinct[space.core_rows] = of_core
    by_size = np.argsort(-np.bincount(of_distinct, space.counts), kind="stable")
    typical, centre = [], space.core.vectors.mean(axis=0)
    for group in by_size:
        members = space.core_rows[of_core == group]
        typical.append(space.first_rows[members[typical_of(space.vectors[members], centre)]])
    return Level(np.argsort(by_size).astype(np.int32)[of_distinct][space.inverse], typical)
