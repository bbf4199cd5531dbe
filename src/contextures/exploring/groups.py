"""Groups of rows that belong together, at nested levels from coarse to fine."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from contextures.exploring.space import Space
from contextures.runtime.checks import check_count
from contextures.runtime.errors import InputError, argument
from contextures.runtime.types import Array

N_TYPICAL = 12
_LEVEL_SIZES = (2, 3, 5, 8, 12, 20, 32, 50)


@dataclass(frozen=True, eq=False)
class Level:
    """One way to divide the rows. Groups are numbered from 0, the largest first.

    Attributes:
        of_rows: the group of each input row.
        typical: for each group, up to 12 input rows, the most typical first and none a copy.
    """

    of_rows: Array
    typical: list[Array]

    def __len__(self) -> int:
        return len(self.typical)

    @property
    def sizes(self) -> Array:
        return np.bincount(self.of_rows)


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
    if n_groups is not None and check_count(argument("n_groups"), n_groups) > len(space):
        raise InputError(
            f"{argument('n_groups')} asks for {n_groups:,} groups, but only {len(space):,} rows "
            "differ from each other. Ask for fewer."
        )
    points = space.contexture if space.contexture.size else space.vectors
    n_pieces = max(n_groups or 1, min(100, len(space) // 8))
    if n_pieces < 2:
        return Groups([_level(space, np.zeros(len(space), int))], 0, False)
    pieces = KMeans(n_pieces, n_init=1, random_state=space.sample.seed).fit(points)
    sizes = sorted({size for size in _LEVEL_SIZES if size <= n_pieces} | {n_groups or 2})
    tree = linkage(pieces.cluster_centers_, "ward")
    cuts = [cut_tree(tree, [size])[pieces.labels_, 0] for size in sizes]
    if n_groups is None:
        scores = [silhouette_score(points, cut, sample_size=2000, random_state=0) for cut in cuts]
        n_groups = sizes[int(np.argmax(scores))]
    return Groups([_level(space, cut) for cut in cuts], sizes.index(n_groups), True)


def _level(space: Space, of_distinct: Array) -> Level:
    by_size = np.argsort(-np.bincount(of_distinct, space.counts), kind="stable")
    of_distinct = np.argsort(by_size)[of_distinct]
    typical = []
    for group in range(of_distinct.max() + 1):
        members = np.flatnonzero(of_distinct == group)
        vectors = space.vectors[members]
        distances = np.linalg.norm(vectors - vectors.mean(axis=0), axis=1)
        typical.append(space.first_rows[members[np.argsort(distances)[:N_TYPICAL]]])
    return Level(of_distinct[space.inverse], typical)
