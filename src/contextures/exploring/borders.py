"""Mending the borders between groups, which joining pieces leaves rough. No group is lost."""

from typing import Any

import numpy as np
from scipy.special import entr

from contextures.exploring.links import membership
from contextures.exploring.pieces import with_none_empty
from contextures.exploring.tree import links_between
from contextures.runtime.types import Array

_ROUNDS = 4
# A row's own vector gets more and more say beside its links, while that cuts few more of them.
_SAYS_OF_VECTORS = (0.02, 0.05, 0.15, 0.4, 1.0)
_LEAK_GROWTH = 0.6  # times the leak's square: links that leak much deserve less trust
_BENEFIT_OF_DOUBT = 0.03  # the share of a row's links that a group is given without having any


def mended_groups(
    of_pieces: Array, pieces: Array, links: Any, centred: Array, price: float
) -> Array:
    """Return each row's group, starting from those `of_pieces`. Leaks have this `price`."""
    groups = _move_pieces(of_pieces, links_between(pieces, links), price)[pieces]
    for _ in range(_ROUNDS):
        groups = with_none_empty(_votes(groups, links).argmax(axis=1), groups)
    leak = _leak(groups, links)
    most_leak = leak + _LEAK_GROWTH * leak**2
    for say in _SAYS_OF_VECTORS:
        moved = groups
        for _ in range(_ROUNDS):
            support = np.log(_votes(moved, links) + _BENEFIT_OF_DOUBT) + say * _fit(moved, centred)
            moved = with_none_empty(support.argmax(axis=1), moved)
        if _leak(moved, links) > most_leak:
            break
        groups = moved
    return groups


def _move_pieces(groups: Array, between: Array, price: float) -> Array:
    """Move each piece to the group where it cuts the fewest links and best evens out the sizes."""
    groups = groups.copy()
    sizes = between.sum(axis=1)
    to_others = between - np.diag(between.diagonal())
    for _ in range(_ROUNDS):
        for piece, size in enumerate(sizes):
            if np.count_nonzero(groups == groups[piece]) == 1:
                continue
            without = np.bincount(groups, sizes * (np.arange(len(sizes)) != piece))
            gain = entr(without + size) - entr(without)
            groups[piece] = (gain + 2 * price * np.bincount(groups, to_others[piece])).argmax()
    return groups


def _votes(groups: Array, links: Any) -> Array:
    """Return the share of each row's links that goes to each group."""
    votes = (links @ membership(groups)).toarray()
    return votes / votes.sum(axis=1, keepdims=True)


def _fit(groups: Array, centred: Array) -> Array:
    """Return each row's log-likelihood in each group, were the groups round and equally wide."""
    sizes = np.bincount(groups).astype(np.float32)
    means = membership(groups).T @ centred / sizes[:, None]
    lengths = (means**2).sum(axis=1)
    total = np.vdot(centred, centred)
    variance = max(total - sizes @ lengths, 1e-6 * total, 1e-30) / centred.size
    return (centred @ means.T - lengths / 2) / variance


def _leak(groups: Array, links: Any) -> float:
    """Return the share of the links that join different groups, over that share by chance."""
    between = links_between(groups, links)
    sizes = between.sum(axis=1)
    return float((1 - between.trace()) / (1 - sizes @ sizes))
