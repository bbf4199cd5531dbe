"""The rows that stand for a group."""

import numpy as np

from contextures.runtime.types import Array, squared_norms

N_TYPICAL = 12
_CANDIDATES = 4 * N_TYPICAL
# Two rows are too alike to show both if they are this much nearer to each other than to the centre.
_TOO_ALIKE = 0.3


def typical_of(vectors: Array) -> Array:
    """Return up to 12 positions, from the centre outwards. Near-copies of earlier ones go last."""
    offsets = vectors - vectors.mean(axis=0)
    from_centre = squared_norms(offsets)
    nearest = np.argsort(from_centre, kind="stable")[:_CANDIDATES]
    offsets, from_centre = offsets[nearest], from_centre[nearest]
    apart = from_centre[:, None] + from_centre - 2 * offsets @ offsets.T
    repeats = np.tril(apart < _TOO_ALIKE**2 * from_centre, -1).any(axis=1)
    return nearest[np.argsort(repeats, kind="stable")[:N_TYPICAL]]
