"""Which pieces of the sequences are kept from training, and for how long."""

from dataclasses import dataclass

import numpy as np

from contextures.neural.trainer import MOST_HELD_OUT
from contextures.runtime.types import Array

_FEWEST_GROUPS = 4  # of fewer, one is too much for training to do without
_LARGEST_HELD_GROUP = 1 / 3  # as a share of all pieces, for the same reason


@dataclass(frozen=True)
class HeldOut:
    """Two masks of the pieces.

    Attributes
    ----------
    pieces : ndarray
        Pieces of any group that are never trained on. The bounds and the spectrum come from them.
    in_groups : ndarray
        All pieces of `n_groups` whole groups. They show when training stops helping on a new group.
    """

    pieces: Array
    in_groups: Array
    n_groups: int

    @classmethod
    def without_groups(cls, pieces: Array) -> "HeldOut":
        return cls(pieces, np.zeros_like(pieces), 0)


def hold_out(
    n_pieces: int, groups: Array | None, share: float, rng: np.random.Generator
) -> HeldOut:
    """Draw a `share` of the pieces, and whole groups that hold at least as many.

    `groups` has each piece's group. No group is held out unless the rest are enough to train on.
    """
    count = min(MOST_HELD_OUT, round(share * n_pieces))
    pieces = rng.permutation(n_pieces) < count
    if groups is None or count == 0:
        return HeldOut.without_groups(pieces)

    names, sizes = np.unique(groups, return_counts=True)
    candidates = rng.permutation(np.flatnonzero(sizes <= _LARGEST_HELD_GROUP * n_pieces))
    if len(names) < _FEWEST_GROUPS or sizes[candidates].sum() < count:
        return HeldOut.without_groups(pieces)

    n_groups = int(np.searchsorted(sizes[candidates].cumsum(), count)) + 1
    in_groups = np.isin(groups, names[candidates[:n_groups]])
    if (pieces | in_groups).all():
        return HeldOut.without_groups(pieces)
    return HeldOut(pieces, in_groups, n_groups)
