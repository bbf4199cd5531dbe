"""A map of the rows in two dimensions, on which neighbours lie close.

Neighbours attract each other and random rows repel, as in LargeVis (Tang et al., 2016) and UMAP
(McInnes et al., 2018). Those libraries would search for the neighbours again, and compile for
longer than all of this takes.
"""

import numpy as np

from contextures.exploring.space import Space
from contextures.runtime.compiled import compiled
from contextures.runtime.progress import stage
from contextures.runtime.resources import blocks, parallel
from contextures.runtime.types import Array
from contextures.search.cells import principal_axes

_LEAST_ROWS_TO_MOVE = 8  # fewer stay on their principal axes
_START_SPREAD = 3.0  # in units of the distance at which attraction is strongest
_START_JITTER = 0.01  # parts the rows that would start on one spot or one line
_ROUNDS = 400
# At first the repulsion is weak, so that a group gathers before others can get in its way.
_GATHERING_ROUNDS = 80
_GATHERING_REPULSION = 0.2
_REPELLERS = 16  # for each row in each round
_SOFTENING = 0.02  # bounds the push between two rows on one spot
_ROWS_AT_ONCE = 20_000


def lay_out(space: Space) -> Array:
    """Return x and y for each input row, of shape (n, 2). Copies share a place."""
    core = space.core
    places = _on_principal_axes(core)
    if len(core) >= _LEAST_ROWS_TO_MOVE:
        _settle(places, core)
    if core is not space:
        places = _with_other_rows(places, space)
    return places[space.inverse]


def _on_principal_axes(space: Space) -> Array:
    rng = space.sample.rng("map")
    mean, axes, _ = principal_axes(space.vectors, 2, rng)
    places = np.zeros((len(space), 2))
    places[:, : axes.shape[1]] = (space.vectors - mean.astype(np.float32)) @ axes
    places -= np.median(places, axis=0)
    usual_radius = np.median(np.linalg.norm(places, axis=1)) or 1.0
    # Without the arcsinh, a few far rows would never reach the others, and would set the scale.
    places = _START_SPREAD * np.arcsinh(places / usual_radius)
    return (places + rng.normal(0, _START_JITTER, places.shape)).astype(np.float32)


def _settle(places: Array, space: Space) -> None:
    """Move the rows in place, by steps that shrink to nothing."""
    rng = space.sample.rng("repellers")
    neighbours = space.neighbours.rows
    pulls = (1 / np.arange(1, neighbours.shape[1] + 1) ** 0.75).astype(np.float32)
    with stage("Drawing the map", _ROUNDS) as advance:
        for done in range(_ROUNDS):
            step = 1 - done / _ROUNDS
            repulsion = _GATHERING_REPULSION if done < _GATHERING_ROUNDS else 1.0
            _attract(places, neighbours, np.float32(0.5 * step) * pulls)
            _repel(places, rng.permutation(len(places)), np.float32(repulsion * step))
            advance()


@compiled
def _attract(places: Array, neighbours: Array, pulls: Array) -> None:
    """Move each row and its neighbours towards each other. `pulls` has an entry for each rank."""
    one = np.float32(1)
    for rank in range(neighbours.shape[1]):
        for row in range(len(places)):
            other = neighbours[row, rank]
            across = places[other, 0] - places[row, 0]
            up = places[other, 1] - places[row, 1]
            pull = pulls[rank] / (one + across * across + up * up)
            places[row, 0] += pull * across
            places[row, 1] += pull * up
            places[other, 0] -= pull * across
            places[other, 1] -= pull * up


@compiled
def _repel(places: Array, shuffled: Array, strength: float) -> None:
    """Push each row away from those that follow it in the `shuffled` order."""
    one, softening = np.float32(1), np.float32(_SOFTENING)
    n_rows = len(places)
    xs = np.empty(n_rows + _REPELLERS, np.float32)
    ys = np.empty(n_rows + _REPELLERS, np.float32)
    for at in range(len(xs)):
        xs[at] = places[shuffled[at % n_rows], 0]
        ys[at] = places[shuffled[at % n_rows], 1]
    for at in range(n_rows):
        other_xs, other_ys = xs[at + 1 :], ys[at + 1 :]
        move_across = move_up = np.float32(0)
        for other in range(_REPELLERS):
            across, up = xs[at] - other_xs[other], ys[at] - other_ys[other]
            squared = across * across + up * up
            push = one / ((softening + squared) * (one + squared))
            move_across += push * across
            move_up += push * up
        places[shuffled[at], 0] += strength * move_across
        places[shuffled[at], 1] += strength * move_up


def _with_other_rows(core_places: Array, space: Space) -> Array:
    """Put each row that is not in the core among its nearest rows that are."""
    nearest, spans = space.nearest_in_core, blocks(len(space), _ROWS_AT_ONCE)
    places = np.concatenate(parallel(lambda at: among(core_places, nearest[at]), spans))
    places[space.core_rows] = core_places
    return places


def among(places: Array, nearest: Array) -> Array:
    """Return a place for each further row, given its `nearest` of the rows that have `places`."""
    around = places[nearest]
    # A neighbour that lies elsewhere on the map would pull the row into the void between.
    from_nearest = ((around - around[:, :1]) ** 2).sum(axis=2, keepdims=True)
    ranks = np.arange(1, nearest.shape[1] + 1, dtype=np.float32)[:, None]
    weights = 1 / (ranks * (1 + from_nearest) ** 2)
    return (weights * around).sum(axis=1) / weights.sum(axis=1)
