"""The post-hoc eigenproblem on frames."""

import numpy as np
import scipy.linalg
import torch

from contextures.core.linalg import whitener
from contextures.core.maps import Joined, RowMap, affine
from contextures.neural.future.training import SequenceTrainer
from contextures.neural.posthoc import Moments
from contextures.neural.sequences.module import SequenceMap
from contextures.neural.tensors import current_device, tensor
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array

_MOST_FRAMES = 30_000
_BATCH_WINDOWS = 64
_FEWEST_HELD_OUT = 8  # pieces, to take the singular values from


def components(
    trainer: SequenceTrainer, networks: list[SequenceMap], count: int
) -> tuple[RowMap, Array, Array]:
    """Give each network an equal share of `count` components, and put them side by side.

    One eigenproblem for all would favour the trained network, and so lose on new groups.
    Returns the map to the components, their values on the rows, and their squared singular values.
    """
    networks = networks[:count]
    shares = np.array_split(np.arange(count), len(networks))
    found = [
        _directions(trainer, network, len(share))
        for network, share in zip(networks, shares, strict=True)
    ]
    directions = scipy.linalg.block_diag(*(of_network for of_network, _ in found))
    values = np.concatenate([squares for _, squares in found])
    order = np.argsort(-values, kind="stable")
    features = networks[0] if len(networks) == 1 else Joined([*networks])
    F = np.hstack([network(trainer.data) for network in networks])
    directions = directions[:, order]
    centre = F.mean(axis=0)
    Z = (F - centre) @ directions
    spread = Z.std(axis=0) if len(Z) >= 30 else np.ones(len(order))
    scale = np.where((Z**3).sum(axis=0) < 0, -1, 1) / np.where(spread > 1e-6, spread, 1)
    function = affine(features, directions * scale, -centre @ directions * scale)
    return function, Z * scale, values[order]


def _directions(trainer: SequenceTrainer, network: SequenceMap, count: int) -> tuple[Array, Array]:
    """Return the features' canonical directions with the frames ahead, and their s²."""
    trained = _frame_moments(trainer, network, np.flatnonzero(~trainer.held_out), False)
    directions = trained.directions(np.ones(1), count)
    held = trained
    if trainer.held_out.sum() >= _FEWEST_HELD_OUT:
        held = _frame_moments(trainer, network, np.flatnonzero(trainer.held_out), True)
    return directions, held.quotients(directions)[0].clip(0, 1)


def _frame_moments(
    trainer: SequenceTrainer, network: SequenceMap, rows: Array, cross_fit: bool
) -> Moments:
    """B is the covariance of the features' regression on a code ahead, averaged over steps.

    With `cross_fit`, each half of the windows takes the other's regression, which removes the
    agreement that a fit finds by chance.
    """
    net = trainer.encoder
    rng = trainer.sample.rng("post-hoc")
    pieces = trainer.feeds[0].pieces
    some = rng.permutation(rows)[: _MOST_FRAMES // min(pieces.window, pieces.count.max())]
    inputs, counts = pieces.cut(some[:1000] if net.domain == "images" else some, net.frames, rng)
    outputs = _outputs(network, inputs)
    n_windows, n_frames, lanes, width = outputs.shape
    window, time, _ = np.indices((n_windows, n_frames, lanes)).reshape(3, -1)
    left = counts[window] - 1 - time
    by_frame = outputs.reshape(-1, width).astype(np.float64)
    F, codes = by_frame[:, net.kept], by_frame[:, net.width :]
    B = 0
    steps = trainer.feeds[0].steps
    aheads = [k for k in np.linspace(1, steps, min(steps, 6)).astype(int) if (left >= k).any()]
    for ahead in aheads:
        now = np.flatnonzero(left >= ahead)
        X, A = (M - M.mean(axis=0) for M in (F[now], codes[now + ahead * lanes]))
        A = A @ whitener(A.T @ A / len(A), 1e-4)
        halves = [window[now] % 2 == side for side in (0, 1)] if cross_fit else [slice(None)]
        crosses = [X[at].T @ A[at] / max(1, len(A[at])) for at in halves]
        B = B + crosses[0] @ crosses[-1].T / len(aheads)
    return Moments(np.cov(F[left >= 0].T, ddof=0)[None], (B + np.transpose(B))[None] / 2)


def _outputs(network: SequenceMap, inputs: Array) -> Array:
    """Return each frame's context and code, of shape (windows, time, lanes, width)."""
    device = current_device()
    module = network.new_module().float().to(device)
    with torch.no_grad():
        parts = [module(tensor(inputs[at], device)) for at in blocks(len(inputs), _BATCH_WINDOWS)]
    return torch.cat(parts).cpu().numpy()
