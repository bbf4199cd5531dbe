"""The post-hoc eigenproblem on frames."""

import numpy as np

from contextures.core.linalg import whitener
from contextures.core.maps import RowMap, affine
from contextures.neural.future.training import SequenceTrainer
from contextures.neural.posthoc import Moments
from contextures.neural.sequences.module import SequenceMap
from contextures.runtime.types import Array

_MOST_FRAMES = 30_000


def components(
    trainer: SequenceTrainer, features: SequenceMap, count: int
) -> tuple[RowMap, Array, Array]:
    """The features' canonical directions with the frames ahead, their values on the rows,
    and their squared singular values, from held-out pieces if there are enough."""
    trained = _frame_moments(trainer, np.flatnonzero(~trainer.held_out), False)
    directions = trained.directions(np.ones(1), count)
    enough = trainer.held_out.sum() >= 8
    held = _frame_moments(trainer, np.flatnonzero(trainer.held_out), True) if enough else trained
    values = held.quotients(directions)[0].clip(0, 1)
    order = np.argsort(-values, kind="stable")
    F = features(trainer.data)
    directions = directions[:, order]
    centre = F.mean(axis=0)
    Z = (F - centre) @ directions
    spread = Z.std(axis=0) if len(Z) >= 30 else np.ones(len(order))
    scale = np.where((Z**3).sum(axis=0) < 0, -1, 1) / np.where(spread > 1e-6, spread, 1)
    function = affine(features, directions * scale, -centre @ directions * scale)
    return function, Z * scale, values[order]


def _frame_moments(trainer: SequenceTrainer, rows: Array, cross_fit: bool) -> Moments:
    """B is the covariance of the features' regression on a code ahead, averaged over steps.

    With `cross_fit`, each half of the windows takes the other's regression, which removes the
    agreement that a fit finds by chance.
    """
    net = trainer.encoder
    rng = trainer.sample.rng("post-hoc")
    pieces = trainer.feeds[0].pieces
    some = rng.permutation(rows)[: _MOST_FRAMES // min(pieces.window, pieces.count.max())]
    inputs, counts = pieces.cut(some[:1000] if net.domain == "images" else some, net.frames, rng)
    found = trainer.embed(inputs, 64)
    window, time, _ = np.indices(found.shape[:3]).reshape(3, -1)
    left = counts[window] - 1 - time
    lanes = found.shape[2]
    found = found.reshape(len(time), -1)
    F = found[:, net.kept]
    B = 0
    steps = trainer.feeds[0].steps
    aheads = [k for k in np.linspace(1, steps, min(steps, 6)).astype(int) if (left >= k).any()]
    for ahead in aheads:
        now = np.flatnonzero(left >= ahead)
        X, A = (M - M.mean(axis=0) for M in (F[now], found[now + ahead * lanes, net.width :]))
        A = A @ whitener(A.T @ A / len(A), 1e-4)
        halves = [window[now] % 2 == side for side in (0, 1)] if cross_fit else [slice(None)]
        crosses = [X[at].T @ A[at] / max(1, len(A[at])) for at in halves]
        B = B + crosses[0] @ crosses[-1].T / len(aheads)
    return Moments(np.cov(F[left >= 0].T, ddof=0)[None], (B + np.transpose(B))[None] / 2)
