"""The rows that stand for a group."""

import numpy as np

from contextures.runtime.types import Array, squared_norms

N_TYPICAL = 12
_CANDIDATES = 4 * N_TYPICAL
# Two rows are too alike to show both if they are this much nearer to each other than to the centre.
_TOO_ALIKE = 0.3


def typical_of(vectors: Array, centre_of_all: Array) -> Array:
    """Return up to 12 positions, from the group's centre outwards.

    Near-copies of earlier ones go last. So do rows that are even nearer to the `centre_of_all`
    rows, such as a text of unknown words, which is near every centre.
    """
    offsets = vectors - vectors.mean(axis=0)
    from_centre = squared_norms(offsets)
    nearest = np.argsort(from_centre, kind="stable")[:_CANDIDATES]
    offsets, from_centre = offsets[nearest], from_centre[nearest]
    apart = from_centre[:, None] + from_centre - 2 * offsets @ offsets.T
    repeats = np.tril(apart < _TOO_ALIKE**2 * from_centre, -1).any(axis=1)
    are_bland = squared_norms(vectors[nearest] - centre_of_all) < from_centre
    return nearest[np.argsort(repeats | are_bland, kind="stable")[:N_TYPICAL]]
