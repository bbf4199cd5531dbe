"""Choosing landmarks by blocked, randomly pivoted Cholesky."""

from dataclasses import replace
from functools import partial

import numpy as np
import scipy.linalg

from contextures.core.kernels import KernelFunction
from contextures.core.sample import Sample, Sketch
from contextures.runtime.progress import stage
from contextures.runtime.resources import blocks, parallel
from contextures.runtime.types import Array

_DRAWS = 256  # pivots proposed in a round
_ROUND = 128  # pivots kept of those, at most
_SMALLEST_PIVOT = 1e-4  # relative to a row's own kernel value; float32 cannot resolve less
# The fewest landmarks of `sketched`, and the error at which it stops adding more.
_LEAST_LANDMARKS = 256
_AIM = 0.03


def sketched(sample: Sample, most_landmarks: int) -> Sample:
    """Return the sample, on terms that replace its kernels by landmarks."""
    sketcher = partial(pivoted_sketch, least=_LEAST_LANDMARKS, most=most_landmarks, aim=_AIM)
    return replace(sample, exact_search=False, sketcher=sketcher)


def pivoted_sketch(
    kernel: KernelFunction,
    sample: Sample,
    importance: Array,
    tolerance: float = 1.0,
    *,
    least: int,
    most: int,
    aim: float = 0.0,
) -> Sketch:
    """Add landmarks, from `least` to `most`, until the error is below `aim`·`tolerance`.

    The error is the norm of the kernel's remainder, with each row scaled by the root of its
    weight times its `importance`. Each round draws rows in proportion to their share of that
    remainder's trace; the same draws estimate its norm, with an upward bias.
    """
    rows, n, rng = sample.rows, len(sample), sample.rng("landmarks")
    own = kernel.diagonal(rows)
    unit = max(float(own.max()), 1e-300)
    left, weight = own / unit, sample.weights * importance * unit
    floor = _SMALLEST_PIVOT * left
    factor = np.empty((min(most, n), n), np.float32)  # its pages are touched only when used
    chosen, error = np.zeros(0, np.int64), 0.0

    def add_columns(at: slice, new: Array, inverse: Array) -> None:
        m = len(chosen)
        block = kernel(rows[at], kernel.anchors(rows, new), np.float32).T / np.float32(unit)
        block = inverse @ (block - known.T @ factor[:m, at])
        factor[m : m + len(new), at] = block
        left[at] -= np.einsum("ij,ij->j", block, block)

    with stage("Choosing landmarks") as advance:
        while True:
            share = np.where(left > floor, left, 0) * weight
            if share.sum() <= 0:
                error = float(np.maximum(left, 0) @ weight) / max(len(chosen), 1)
                break
            drawn = np.unique(_systematic(share, rng))
            known = factor[: len(chosen), drawn].astype(np.float64)
            rest = kernel(rows[drawn], kernel.anchors(rows, drawn)) / unit - known.T @ known
            scale = np.sqrt(weight[drawn] * np.maximum(1, share.sum() / _DRAWS / share[drawn]))
            error = float(np.linalg.eigvalsh(rest * scale * scale[:, None])[-1])
            if len(chosen) >= min(most, n) or (len(chosen) >= least and error <= aim * tolerance):
                break
            room = min(_ROUND, min(most, n) - len(chosen))
            kept, root = _independent(rest, scale, floor[drawn], room)
            left[drawn[rest.diagonal() <= floor[drawn]]] = 0
            if len(kept):
                new, known = drawn[kept], known[:, kept].astype(np.float32)
                inverse = np.linalg.inv(root).astype(np.float32)
                parallel(lambda at: add_columns(at, new, inverse), blocks(n, 2048))  # noqa: B023
                chosen = np.append(chosen, new)
                left[new] = 0
            advance()
    return _from_landmarks(kernel, sample, chosen if len(chosen) else np.zeros(1, int), error)


def _systematic(share: Array, rng: np.random.Generator) -> Array:
    """Draws in proportion to `share`, evenly spaced, so that no large share is missed."""
    total = share.cumsum()
    return np.searchsorted(total, (np.arange(_DRAWS) + rng.random()) / _DRAWS * total[-1], "right")


def _independent(rest: Array, scale: Array, floor: Array, room: int) -> tuple[Array, Array]:
    """Greedy Cholesky among the proposals: those that add something, and their factor."""
    left, kept = rest.diagonal().copy(), []
    columns = np.zeros((room, len(rest)))
    for j in range(room):
        gain = np.where(left > np.maximum(floor, 0.05 * rest.diagonal()), left * scale**2, 0)
        best = int(gain.argmax())
        if gain[best] <= 0:
            break
        columns[j] = (rest[best] - columns[:j, best] @ columns[:j]) / np.sqrt(left[best])
        left -= columns[j] ** 2
        kept.append(best)
    return np.array(kept, np.int64), columns[: len(kept), kept].T


def _from_landmarks(kernel: KernelFunction, sample: Sample, chosen: Array, error: float) -> Sketch:
    anchors = kernel.anchors(sample.rows, chosen)
    K = kernel(sample.rows[chosen], anchors)
    root = np.linalg.cholesky(K + np.diag(1e-6 * K.diagonal() + 1e-300))
    return Sketch(anchors, scipy.linalg.lapack.dtrtri(root, lower=1)[0].T, max(error, 1e-12))
