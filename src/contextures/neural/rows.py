"""Setting the one trainer to work on rows and images, and ordering what it learns."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from contextures.core.batches import Batches
from contextures.core.maps import RowMap, affine
from contextures.core.sample import Sample
from contextures.neural.encoder import NetworkMap, RowNetwork, image_layout
from contextures.neural.feeds import Feed
from contextures.neural.networks.base import Network
from contextures.neural.objectives.base import Objective
from contextures.neural.ranks import Ranks
from contextures.neural.tensors import current_device, weights_of
from contextures.neural.trainer import Schedule, Trainer
from contextures.operators.solving import standardised
from contextures.runtime.errors import (
    InputError,
)
from contextures.runtime.types import Array, dense


def row_trainer(
    network: Any,
    batches: Batches,
    objectives: list[Objective],
    sample: Sample,
    held_share: float,
    schedule: Callable[[list[Feed]], Schedule],
) -> Trainer:
    """`objectives` has one for each part of the batches."""
    images = getattr(network, "reads_images", False)
    shape = sample.image_shape if images or not isinstance(network, Network) else None
    # Spare outputs keep the last wanted components from competing for room.
    linear_head = objectives[0].modes[0] in ("target", "reconstruct")
    outputs = sample.dimension + (0 if linear_head else max(4, sample.dimension // 4))
    encoder = RowNetwork(network, sample.rows.shape[1], shape, outputs)
    some = dense(sample.rows[:: 1 + len(sample) // 2000]).astype(np.float64)
    encoder.calibrate(some)
    width = _width(encoder, some)
    feeds = [
        Feed(part, objective, sample, width, images)
        for part, objective in zip(batches.parts or [batches], objectives, strict=True)
    ]
    count = min(1000, round(held_share * len(sample)))
    held_out = sample.rng("held out").permutation(len(sample)) < (count if count >= 5 else 0)
    if any(feed.partners and held_out[feed.partners.rows].all() for feed in feeds):
        held_out[:] = False
    shares = batches.shares if batches.parts else np.ones(1)
    ranks = Ranks(current_device())
    return Trainer(encoder, feeds, shares, sample, held_out, schedule(feeds), ranks)


def frozen(trainer: Trainer, network: Any) -> NetworkMap:
    """The trainer's encoder as it now is."""
    encoder: Any = trainer.encoder
    return NetworkMap(network, encoder.image_shape, encoder.outputs, weights_of(encoder))


def row_components(
    trainer: Trainer, features: NetworkMap, shares: Array
) -> tuple[RowMap, Array, Array]:
    """The post-hoc components, their values on the rows, and their squared singular values."""
    sample = trainer.sample
    Z = features(sample.rows)
    trained, held = trainer.moments(4000, lambda rows: Z if rows is sample.rows else features(rows))
    directions = trained.directions(shares, sample.dimension)
    values = shares @ (trained if trainer.releases or held is None else held).quotients(directions)
    order = [i for i in np.argsort(-values, kind="stable") if values[i] > 1e-6]
    directions, values = _independent(directions[:, order], values[order], Z)
    weights = (trainer.feeds[0].batches.operator or sample).weights
    function, Z = standardised(affine(features, directions), Z @ directions, sample, weights)
    return function, Z, values


def _width(encoder: RowNetwork, rows: Array) -> int:
    try:
        with torch.no_grad():
            return encoder.eval()(torch.from_numpy(rows[:2]).float()).shape[1]
    except (RuntimeError, IndexError, AttributeError) as error:
        shape = (image_layout(encoder.image_shape or ()) or [rows.shape[1:]])[0]
        raise InputError(
            f"The network fails on a batch of inputs of shape {shape}: {error}"
        ) from error


def _independent(directions: Array, values: Array, Z: Array) -> tuple[Array, Array]:
    """Without the directions that, on the clean rows, only repeat earlier ones."""
    if not len(values):
        return directions, values
    some = Z[:: 1 + len(Z) // 8000] @ directions
    some -= some.mean(axis=0)
    left = np.abs(np.linalg.qr(some).R.diagonal())
    keep = np.flatnonzero(left > 1e-4 * np.linalg.norm(some, axis=0)[: len(left)] + 1e-12)
    return directions[:, keep], values[keep]
