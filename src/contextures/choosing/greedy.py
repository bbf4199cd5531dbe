"""Taking rows one at a time, each for what it adds to those taken before."""

import heapq

import numpy as np

from contextures.runtime.resources import row_blocks
from contextures.runtime.types import Array


class TakenRows:
    """The rows taken so far. Taking one closes it, and its `copies` too."""

    def __init__(self, copies: Array, is_open: Array) -> None:
        self.copies = copies
        self.is_open = is_open.copy()
        self.taken: list[int] = []

    def take(self, row: int) -> None:
        self.taken.append(int(row))
        self.is_open &= self.copies != self.copies[row]


def cover(likeness: Array, covered: Array, weights: Array, count: int, picks: TakenRows) -> None:
    """Take `count` rows that most raise Σᵢ weightsᵢ · (row i's largest likeness to a known row).

    This is MaxHerding, and with weights Uncertainty Herding (Bae, Noh, Oliveira and Sutherland).
    `covered` holds each row's largest likeness so far. A row's gain can only fall as others are
    taken, so it is computed again only when it comes to the top.
    """
    covered = np.maximum(covered, likeness[picks.taken].max(axis=0, initial=-np.inf))
    weights = weights.astype(likeness.dtype)

    def gains(rows: slice | int) -> Array:
        return np.maximum(likeness[rows] - covered, 0) @ weights

    first_gains = np.concatenate([gains(at) for at in row_blocks(*likeness.shape)])
    queue = [(-float(first_gains[row]), int(row)) for row in np.flatnonzero(picks.is_open)]
    heapq.heapify(queue)
    goal = len(picks.taken) + count
    while queue and len(picks.taken) < goal:
        _, row = heapq.heappop(queue)
        if not picks.is_open[row]:
            continue
        entry = (-float(gains(row)), row)
        if queue and entry > queue[0]:
            heapq.heappush(queue, entry)
        else:
            picks.take(row)
            covered = np.maximum(covered, likeness[row])


def cut_variance(
    covariance: Array, noise: float, weights: Array, count: int, picks: TakenRows
) -> None:
    """Take `count` rows whose labels most cut a Gaussian process's weighted variance on all rows.

    The posterior `covariance` is overwritten.
    """
    weights = weights.astype(covariance.dtype)
    spans = row_blocks(*covariance.shape)

    def observe(row: int) -> None:
        change = covariance[row] / np.sqrt(max(covariance[row, row], 0) + noise)
        for at in spans:
            covariance[at] -= change[at, None] * change

    for row in picks.taken:
        observe(row)
    for _ in range(count):
        if not picks.is_open.any():
            return
        gains = np.concatenate([covariance[at] ** 2 @ weights for at in spans])
        gains /= np.maximum(covariance.diagonal(), 0) + noise
        picks.take(int(np.where(picks.is_open, gains, -np.inf).argmax()))
        observe(picks.taken[-1])
