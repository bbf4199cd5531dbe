"""The neighbour context as a graph, and a sketch of its contexture."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from contextures.exploring.space import Space
from contextures.runtime.types import Array

_FEWEST_LINKS = 2
_ROWS_A_LINK = 6  # among few rows, the links must not reach beyond a group
_RANK_POWER = 0.4  # a link to the tenth neighbour weighs 0.4 of one to the first
# Among many features, a few central rows are near to all, and would join every group.
_POPULARITY_POWER, _LEAST_POPULARITY = 0.3, 5

_SKETCH_WIDTH = 48  # likenesses in the sketch then err by about 1/7
_MEASURED_PAIRS = 2000
_WAVE_SHARE, _WAVE_NUMBER = 0.02, 2.0  # a wave turns by 2 radians across the nearest 2% of rows
_STEPS = 10
_STAYING = 0.3  # the share that stays put in a step, without which values could swing to and fro


def neighbour_links(space: Space) -> Any:
    """Return a symmetric CSR array that links each distinct row to its nearest."""
    n_rows = len(space)
    linked = space.neighbours.rows[:, : max(n_rows // _ROWS_A_LINK, _FEWEST_LINKS)]
    count = linked.shape[1]
    popularity = np.bincount(linked.ravel(), minlength=n_rows) + _LEAST_POPULARITY
    weights = np.arange(1, count + 1) ** -_RANK_POWER * popularity[linked] ** -_POPULARITY_POWER
    weights = weights.astype(np.float32).ravel()
    starts = np.arange(0, linked.size + 1, count)
    links = sp.csr_array((weights, linked.flatten(), starts), shape=(n_rows, n_rows))
    return sp.csr_array(links + links.T)


def sketch_contexture(links: Any, centred: Array, rng: np.random.Generator) -> Array:
    """Return random mixes of all the components, each weighted by a high power of its value.

    Random values that are averaged along the links become just that. Unlike a fixed number of
    components, they tell any number of disconnected groups apart. Each row has unit length.
    """
    degrees = links.sum(axis=1)
    averaging = sp.diags_array((1 - _STAYING) / degrees) @ links
    sketch = _random_values(centred, rng)
    for _ in range(_STEPS):
        sketch = averaging @ sketch + _STAYING * sketch
    return unit_rows(sketch - degrees @ sketch / degrees.sum())


def _random_values(centred: Array, rng: np.random.Generator) -> Array:
    """Return noise plus waves, which carry further than a few steps can among many rows."""
    n_rows, n_axes = centred.shape
    one, other = rng.integers(n_rows, size=(2, _MEASURED_PAIRS))
    distances = np.linalg.norm(centred[one] - centred[other], axis=1)[one != other]
    reach = float(np.quantile(distances, _WAVE_SHARE)) or 1.0
    frequencies = rng.standard_normal((n_axes, _SKETCH_WIDTH), np.float32) * (_WAVE_NUMBER / reach)
    phases = 2 * np.pi * rng.random(_SKETCH_WIDTH, np.float32)
    noise = rng.standard_normal((n_rows, _SKETCH_WIDTH), np.float32)
    return noise + np.cos(centred @ frequencies + phases)


def unit_rows(rows: Array) -> Array:
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)


def membership(labels: Array) -> Any:
    """Return a CSR array with a 1 in each row, at its label."""
    return sp.csr_array((np.ones(len(labels), np.float32), labels, np.arange(len(labels) + 1)))
