"""The inner loops that rank candidates. Each query's result depends on that query alone."""

import numpy as np

from contextures.runtime.compiled import compiled
from contextures.runtime.loops import MOST_TIES, bisected_cutoff
from contextures.runtime.types import Array, Matrix


def pair_distances(queries: Matrix, rows: Matrix, lengths: Array, columns: Array) -> Array:
    """Squared distances from each query to its candidates, by differences, so nothing cancels."""
    out = np.empty(len(columns), rows.dtype)
    _pair_distances(queries, rows, lengths, columns, out)
    return out


@compiled
def _pair_distances(
    queries: Array, rows: Array, lengths: Array, columns: Array, out: Array
) -> None:
    zero = rows.dtype.type(0)
    at = 0
    for q in range(len(queries)):
        query = queries[q]
        for _ in range(lengths[q]):
            row, total = rows[columns[at]], zero
            for j in range(len(query)):
                difference = query[j] - row[j]
                total += difference * difference
            out[at] = total
            at += 1


def nearest_shares(lengths: Array, distances: Array, k: int, tie: float) -> tuple[Array, Array]:
    """Each candidate's share of a place among the k nearest, and how many have one in each row.

    Rows closer than the k-th get 1, and rows tied with it divide the places that are left.
    """
    shares = np.zeros(len(distances), np.float64)
    kept = np.zeros(len(lengths), np.int64)
    _nearest_shares(lengths, distances, k, tie, kept, shares)
    return kept, shares


@compiled
def _nearest_shares(
    lengths: Array, distances: Array, k: int, tie: float, kept: Array, shares: Array
) -> None:
    start = 0
    for q in range(len(lengths)):
        row, out = distances[start : start + lengths[q]], shares[start : start + lengths[q]]
        start += lengths[q]
        if len(row) <= k:
            for i in range(len(row)):
                out[i] = 1.0
            kept[q] = len(row)
            continue
        bound, edge = bisected_cutoff(row, k, np.inf), 0.0
        while True:  # step down from the cutoff to the k-th distance itself
            closer, edge = 0, 0.0
            for i in range(len(row)):
                edge = max(edge, row[i] if row[i] <= bound else 0.0)
            for i in range(len(row)):
                closer += row[i] < edge
            if closer < k:
                break
            bound = np.nextafter(edge, 0.0)
        closer = tied = 0
        for i in range(len(row)):
            closer += row[i] < edge * (1 - tie)
            tied += row[i] <= edge * (1 + tie)
        room = tied = min(tied - closer, k + MOST_TIES - closer)
        for i in range(len(row)):
            if row[i] < edge * (1 - tie):
                out[i] = 1.0
            elif row[i] <= edge * (1 + tie) and room > 0:
                out[i] = (k - closer) / tied
                room -= 1
        kept[q] = closer + tied
