"""A map of the rows in two dimensions, on which neighbours lie close."""

import numpy as np

from contextures.exploring.space import Space
from contextures.runtime.types import Array


def lay_out(space: Space) -> Array:
    """Return x and y for each input row, of shape (n, 2). Copies share a place."""
    points = space.contexture if space.contexture.shape[1] >= 2 else space.vectors
    places = np.zeros((len(space), 2), np.float32)
    places[:, : points.shape[1]] = points[:, :2]
    return places[space.inverse]
