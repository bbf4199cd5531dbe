"""The compiled scan of one level of an index. Each query's result depends on that query alone.

A scan is told which parts of a `Panel` each query is to look at. It returns some of their points,
which are the parts of the next level.
"""

from typing import NamedTuple

import numpy as np

from contextures.runtime import lanes
from contextures.runtime.compiled import compiled, without_allocation
from contextures.runtime.loops import append, cutoff
from contextures.runtime.types import Array

BLOCK = 32  # points whose distances are worked out together
# Queries take turns at a part while it is in the nearest cache, which halves the time. Their
# distances have to fit the next cache.
_BATCH_QUERIES = 48
_BATCH_DISTANCES = 1 << 17
_NOBODY = -1


class Panel(NamedTuple):
    """Points in parts. Part i has the points from `bounds[i]`, in the blocks from `starts[i]`.

    `blocks` has the shape (blocks, coordinates, BLOCK), and each part's last block is padded.
    """

    blocks: Array
    starts: Array
    bounds: Array


class Lists(NamedTuple):
    """For each query q, the ascending numbers `numbers[starts[q]:starts[q + 1]]`."""

    starts: Array
    numbers: Array


class _Queues(NamedTuple):
    """Each query of a batch waits for the next of its parts, which is at its turn in the lists."""

    first: Array  # for each part
    behind: Array  # for each query
    turns: Array


@without_allocation
def _scan_part(query: Array, panel: Panel, part: int, out: Array, at: int) -> None:
    """Write the squared distances to the part's points from position `at`, with the padding's."""
    zero, width = lanes.zeros(out, BLOCK), len(query)
    for block in range(panel.starts[part], panel.starts[part + 1]):
        even = odd = zero  # with two sums, each need not wait for the other
        for pair in range(width // 2):
            start = (block * width + 2 * pair) * BLOCK
            gap = lanes.minus(lanes.load(zero, panel.blocks, start), query[2 * pair])
            even = lanes.plus_product(even, gap, gap)
            gap = lanes.minus(lanes.load(zero, panel.blocks, start + BLOCK), query[2 * pair + 1])
            odd = lanes.plus_product(odd, gap, gap)
        lanes.store(lanes.plus_product(even, odd, 1), out, at)
        at += BLOCK


@without_allocation
def _scan_batch(
    queries: Array, panel: Panel, parts: Lists, ends: Array, queues: _Queues, out: Array
) -> None:
    """Write each query's distances from its place in `ends`, which moves on past them.

    Parts go in ascending order, so that each overwrites the padding of the one before.
    """
    for q in range(len(queries)):
        queues.turns[q] = parts.starts[q]
        _join_queue(q, parts, queues)
    for part in range(len(queues.first)):
        while queues.first[part] != _NOBODY:
            q = queues.first[part]
            queues.first[part] = queues.behind[q]
            _scan_part(queries[q], panel, part, out, ends[q])
            ends[q] += panel.bounds[part + 1] - panel.bounds[part]
            queues.turns[q] += 1
            _join_queue(q, parts, queues)


@without_allocation
def _join_queue(q: int, parts: Lists, queues: _Queues) -> None:
    if queues.turns[q] < parts.starts[q + 1]:
        part = parts.numbers[queues.turns[q]]
        queues.behind[q], queues.first[part] = queues.first[part], q


@without_allocation
def _pick(distances: Array, bound: float, panel: Panel, parts: Array, out: Array) -> int:
    """Write the numbers of the scanned points that lie within `bound`, and return their count."""
    zero, found, at = lanes.zeros(distances, BLOCK), 0, 0
    for part in parts:
        end = panel.bounds[part + 1]
        for first in range(panel.bounds[part], end, BLOCK):
            size = min(BLOCK, end - first)
            bits = lanes.at_most(lanes.load(zero, distances, at), bound) & ((1 << size) - 1)
            while bits:
                out[found] = first + lanes.lowest_bit(bits)
                found += 1
                bits &= bits - 1
            at += size
    return found


@without_allocation
def _least(distances: Array) -> float:
    """Their bits are in the same order, and a minimum of whole numbers is vectorised."""
    least = np.float32(np.inf).view(np.int32)
    for i in range(len(distances)):
        least = min(least, np.float32(distances[i]).view(np.int32))
    return float(np.int32(least).view(np.float32))


@compiled
def sizes_of(panel: Panel, parts: Lists) -> Array:
    """How many points each query's parts hold."""
    sizes = np.empty(len(parts.starts) - 1, np.int64)
    for q in range(len(sizes)):
        sizes[q] = 0
        for part in parts.numbers[parts.starts[q] : parts.starts[q + 1]]:
            sizes[q] += panel.bounds[part + 1] - panel.bounds[part]
    return sizes


def nearest(
    queries: Array, panel: Panel, parts: Lists, counts: int | Array, slack: float = 1.0
) -> tuple[Lists, Array]:
    """Each query's nearest points, as many as its count or a few more, and how far they reach.

    The reach is a squared distance, and is widened by the factor `slack`.
    """
    sizes = sizes_of(panel, parts)
    counts = np.full(len(queries), counts, np.int64)
    most = sizes.max(initial=0)
    distances = np.empty(max(_BATCH_DISTANCES, most + BLOCK), np.float32)
    picked = np.empty(most, np.int32)
    queues = _Queues(np.full(len(panel.bounds) - 1, _NOBODY), *np.empty((2, _BATCH_QUERIES), int))
    found = Lists(np.zeros(len(queries) + 1, np.int64), np.empty(2 * counts.sum(), np.int32))
    reach = np.empty(len(queries))
    numbers = _nearest(
        queries, panel, parts, sizes, counts, slack, queues, distances, picked, found, reach
    )
    return Lists(found.starts, numbers[: found.starts[-1]]), reach


@compiled
def _nearest(
    queries: Array,
    panel: Panel,
    parts: Lists,
    sizes: Array,
    counts: Array,
    slack: float,
    queues: _Queues,
    distances: Array,
    picked: Array,
    found: Lists,
    reach: Array,
) -> Array:
    """Fill `found` and `reach`. Return the numbers, which may have outgrown their array."""
    starts, numbers = found
    ends, first = np.empty(_BATCH_QUERIES, np.int64), 0
    while first < len(queries):
        last, used = first, 0
        while last < min(len(queries), first + _BATCH_QUERIES):
            if used + sizes[last] + BLOCK > len(distances):
                break
            ends[last - first] = used
            last, used = last + 1, used + sizes[last] + BLOCK
        of_batch = Lists(parts.starts[first:], parts.numbers)
        _scan_batch(queries[first:last], panel, of_batch, ends, queues, distances)
        for q in range(first, last):
            own = distances[ends[q - first] - sizes[q] : ends[q - first]]
            reach[q] = slack * (_least(own) if counts[q] == 1 else cutoff(own, counts[q], np.inf))
            own_parts = parts.numbers[parts.starts[q] : parts.starts[q + 1]]
            count = _pick(own, reach[q], panel, own_parts, picked)
            numbers = append(numbers, starts[q], picked[:count])
            starts[q + 1] = starts[q] + count
        first = last
    return numbers


@compiled
def widen_boxes(panel: Panel, low: Array, high: Array) -> None:
    """Move the corners of each part's box until it holds the part's points."""
    for part in range(len(low)):
        for block in range(panel.starts[part], panel.starts[part + 1]):
            for lane in range(BLOCK):
                for j in range(low.shape[1]):
                    low[part, j] = min(low[part, j], panel.blocks[block, j, lane])
                    high[part, j] = max(high[part, j], panel.blocks[block, j, lane])


@without_allocation
def _scan_boxes(query: Array, boxes: Panel, parts: Array, out: Array) -> None:
    zero, width, at = lanes.zeros(out, BLOCK), len(query), 0
    for part in parts:
        for block in range(boxes.starts[part], boxes.starts[part + 1]):
            total = zero
            for j in range(width):
                low = lanes.load(zero, boxes.blocks, (2 * block * width + j) * BLOCK)
                high = lanes.load(zero, boxes.blocks, ((2 * block + 1) * width + j) * BLOCK)
                above = lanes.minus(zero, lanes.minus(high, query[j]))
                gap = lanes.larger(lanes.larger(lanes.minus(low, query[j]), above), zero)
                total = lanes.plus_product(total, gap, gap)
            lanes.store(total, out, at + (block - boxes.starts[part]) * BLOCK)
        at += boxes.bounds[part + 1] - boxes.bounds[part]


@compiled
def boxes_within(queries: Array, boxes: Panel, parts: Lists, reach: Array) -> Lists:
    """The boxes within each query's reach. A box is its low corner followed by its high one."""
    distances = np.empty(boxes.bounds[-1] + BLOCK, np.float32)
    picked, numbers = np.empty(len(distances), np.int32), np.empty(len(queries), np.int32)
    starts = np.empty(len(queries) + 1, np.int64)
    starts[0] = 0
    for q in range(len(queries)):
        own_parts = parts.numbers[parts.starts[q] : parts.starts[q + 1]]
        _scan_boxes(queries[q], boxes, own_parts, distances)
        found = _pick(distances, reach[q], boxes, own_parts, picked)
        numbers = append(numbers, starts[q], picked[:found])
        starts[q + 1] = starts[q] + found
    return Lists(starts, numbers[: starts[-1]])
