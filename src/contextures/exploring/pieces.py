"""Small pieces of the contexture, of which every group at every level is made."""

import numpy as np

from contextures.exploring.links import membership, unit_rows
from contextures.runtime.types import Array

_ROUNDS = 6  # of k-means. Pieces need only be small, and not the best.


def cut_into_pieces(contexture: Array, count: int) -> Array:
    """Return each row's piece, of exactly `count`, by k-means on rows of unit length."""
    seeds = _far_apart(contexture, count)
    pieces = (contexture @ contexture[seeds].T).argmax(axis=1)
    pieces[seeds] = np.arange(count)
    for _ in range(_ROUNDS):
        pieces = with_none_empty(_likeness(contexture, pieces).argmax(axis=1), pieces)
    return pieces


def pieces_within(groups: Array, pieces: Array, contexture: Array) -> Array:
    """Return pieces like these that lie each within one group. Slivers join their nearest piece."""
    pairs, parts, sizes = np.unique(
        np.column_stack([groups, pieces]), axis=0, return_inverse=True, return_counts=True
    )
    by_size = np.argsort(-sizes, kind="stable")
    largest_of_each = [by_size[np.unique(each, return_index=True)[1]] for each in pairs[by_size].T]
    kept = np.union1d(*largest_of_each)
    centres = unit_rows(membership(parts).T @ contexture)[kept]
    is_sliver = ~np.isin(parts, kept)
    likeness = contexture[is_sliver] @ centres.T
    likeness[groups[is_sliver, None] != pairs[kept, 0]] = -np.inf
    parts[is_sliver] = kept[likeness.argmax(axis=1)]
    return np.searchsorted(kept, parts)


def with_none_empty(labels: Array, before: Array) -> Array:
    """Give a label that has lost all its rows those that it had `before`."""
    while (is_lost := np.bincount(labels, minlength=before.max() + 1) == 0).any():
        labels = np.where(is_lost[before], before, labels)
    return labels


def _far_apart(contexture: Array, count: int) -> Array:
    """Take the row furthest from those taken, again and again, so that no island is missed."""
    taken = np.zeros(count, int)
    likeness = np.full(len(contexture), -np.inf, np.float32)
    for at in range(count):
        taken[at] = likeness.argmin()
        np.maximum(likeness, contexture @ contexture[taken[at]], out=likeness)
        likeness[taken[at]] = np.inf
    return taken


def _likeness(contexture: Array, pieces: Array) -> Array:
    return contexture @ unit_rows(membership(pieces).T @ contexture).T
