"""The inner loops of neighbour search. Each query's result depends on that query alone."""

import numpy as np

from contextures.runtime.compiled import (
    MOST_TIES,
    append,
    bisected_cutoff,
    compiled,
    cutoff,
    gather,
)
from contextures.runtime.types import Array, Matrix

LANES = 16  # panels are padded to a multiple of this many points, so that loops have no remainder


@compiled
def _distances_to_panel(query: Array, panel: Array, out: Array) -> None:
    """Squared distances to points stored coordinate by coordinate, four coordinates at a time."""
    size = len(out)
    for i in range(size):
        out[i] = 0
    for j in range(0, len(query), 4):
        c0, c1 = panel[j * size :], panel[(j + 1) * size :]
        c2, c3 = panel[(j + 2) * size :], panel[(j + 3) * size :]
        q0, q1, q2, q3 = query[j], query[j + 1], query[j + 2], query[j + 3]
        for i in range(size):
            d0, d1, d2, d3 = c0[i] - q0, c1[i] - q1, c2[i] - q2, c3[i] - q3
            out[i] += d0 * d0 + d1 * d1 + d2 * d2 + d3 * d3


@compiled
def _scan(
    query: Array, cells: Array, panels: Array, padded: Array, bounds: Array, out: Array
) -> int:
    """Write the distances to the rows of `cells`, cell after cell, and return their number."""
    seen = 0
    for cell in cells:
        start, size = padded[cell], padded[cell + 1] - padded[cell]
        _distances_to_panel(query, panels[start * len(query) :], out[seen : seen + size])
        seen += bounds[cell + 1] - bounds[cell]  # the next cell overwrites the padding
    return seen


@compiled
def _distance_to_box(query: Array, low: Array, high: Array) -> float:
    total = zero = np.float32(0)
    for j in range(len(query)):
        outside = max(low[j] - query[j], query[j] - high[j], zero)
        total += outside * outside
    return float(total)


@compiled
def scan_cells(
    queries: Array,
    centroids: Array,
    panels: Array,
    padded: Array,
    bounds: Array,
    members: Array,
    apart: Array,
    boxes: Array,
    probes: int,
    count: int,
) -> tuple[Array, Array]:
    """For each query, about `count` of the closest rows in its `probes` closest cells.

    With the distances `apart` between centroids, it also scans every cell whose border with the
    closest cell and whose box are both within reach, which makes the search exact.
    """
    n_cells = len(bounds) - 1
    to_cells = np.empty(n_cells, np.float32)
    cells = np.empty(n_cells + 1, np.int32)
    distances = np.empty(len(members) + LANES, np.float32)
    picked = np.empty(len(members) + 1, np.int32)
    lengths = np.empty(len(queries), np.int64)
    columns = np.empty(2 * len(queries) * count, np.int32)
    used = 0
    for q in range(len(queries)):
        _distances_to_panel(queries[q], centroids, to_cells)
        wanted, seen, visited, edge = probes, 0, 0, 0.0
        while seen < min(2 * count, len(members)):
            edge = cutoff(to_cells, wanted, np.inf)
            visited, seen = gather(to_cells, edge, cells), 0
            for cell in cells[:visited]:
                seen += bounds[cell + 1] - bounds[cell]
            wanted *= 2
        seen = _scan(queries[q], cells[:visited], panels, padded, bounds, distances)
        bound = cutoff(distances[:seen], count, np.inf)
        more, reach = visited, np.float32(np.sqrt(bound))
        if len(apart):
            own = np.argmin(to_cells)
            for cell in range(n_cells):
                near = to_cells[cell] - to_cells[own] <= 2.001 * reach * apart[own, cell]
                if near and to_cells[cell] > edge:
                    cells[more] = cell
                    gap = _distance_to_box(queries[q], boxes[0, cell], boxes[1, cell])
                    more += gap <= 1.001 * bound
            seen += _scan(queries[q], cells[visited:more], panels, padded, bounds, distances[seen:])
            bound = cutoff(distances[:seen], count, bound)
        found = gather(distances[:seen], bound * 1.0001, picked)
        at, passed = 0, 0
        for i in range(found):  # from positions among the scanned rows to row numbers
            while picked[i] >= passed + bounds[cells[at] + 1] - bounds[cells[at]]:
                passed += bounds[cells[at] + 1] - bounds[cells[at]]
                at += 1
            picked[i] = members[bounds[cells[at]] + picked[i] - passed]
        columns = append(columns, used, picked[:found])
        lengths[q] = found
        used += found
    return lengths, columns[:used]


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
        places = min(k, len(row))
        bound, edge = bisected_cutoff(row, places, np.inf), 0.0
        while True:  # step down from the cutoff to the k-th distance itself
            closer, edge = 0, 0.0
            for i in range(len(row)):
                edge = max(edge, row[i] if row[i] <= bound else 0.0)
            for i in range(len(row)):
                closer += row[i] < edge
            if closer < places:
                break
            bound = np.nextafter(edge, 0.0)
        closer = tied = 0
        for i in range(len(row)):
            closer += row[i] < edge * (1 - tie)
            tied += row[i] <= edge * (1 + tie)
        room = tied = min(tied - closer, places + MOST_TIES - closer)
        for i in range(len(row)):
            if row[i] < edge * (1 - tie):
                out[i] = 1.0
            elif row[i] <= edge * (1 + tie) and room > 0:
                out[i] = (places - closer) / tied
                room -= 1
        kept[q] = closer + tied
