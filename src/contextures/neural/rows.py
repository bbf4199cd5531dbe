"""Setting the one trainer to work on rows and images, and ordering what it learns."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from contextures.core.batches import Batches
from contextures.core.maps import RowMap, affine
from contextures.core.sample import Sample
from contextures.data.images.layout import image_layout
from contextures.neural.encoder import NetworkMap, RowNetwork
from contextures.neural.feeds import Feed
from contextures.neural.networks.base import Network
from contextures.neural.objectives.base import Objective
from contextures.neural.ranks import Ranks
from contextures.neural.tensors import current_device, weights_of
from contextures.neural.trainer import MOST_HELD_OUT, Schedule, Trainer
from contextures.operators.solving import standardised
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array, dense

# Spare outputs keep the last wanted components from competing for room.
_FEWEST_SPARE_OUTPUTS = 4
_COMPONENTS_PER_SPARE_OUTPUT = 4

_FEWEST_HELD_OUT = 5  # rows; if the share gives fewer, none are held out

# The most rows for each estimate, which bounds its cost.
_CALIBRATION_ROWS = 2000
_POST_HOC_ROWS = 4000
_INDEPENDENCE_ROWS = 8000

_LEAST_SQUARED_VALUE = 1e-6  # a component with a smaller squared singular value is dropped
# A component is kept if this share of its norm lies outside the span of the earlier ones.
_LEAST_NEW_SHARE = 1e-4
_LEAST_NEW_NORM = 1e-12  # so that a constant component is dropped too


def row_trainer(
    network: Any,
    batches: Batches,
    objectives: list[Objective],
    sample: Sample,
    held_share: float,
    schedule: Callable[[list[Feed]], Schedule],
) -> Trainer:
    """Return a trainer of a fresh `network`, with one of `objectives` for each part of a mix."""
    reads_images = getattr(network, "reads_images", False)
    is_own_module = not isinstance(network, Network)
    image_shape = sample.image_shape if reads_images or is_own_module else None
    outputs = _output_count(sample.dimension, objectives[0])
    encoder = RowNetwork(network, sample.rows.shape[1], image_shape, outputs)
    some_rows = dense(sample.rows[:: 1 + len(sample) // _CALIBRATION_ROWS]).astype(np.float64)
    encoder.calibrate(some_rows)

    width = _width(encoder, some_rows)
    feeds = [
        Feed(part, objective, sample, width, reads_images)
        for part, objective in zip(batches.parts or [batches], objectives, strict=True)
    ]
    held_out = _held_out_rows(sample, held_share, feeds)
    shares = batches.shares if batches.parts else np.ones(1)
    ranks = Ranks(current_device())
    return Trainer(encoder, feeds, shares, sample, held_out, schedule(feeds), ranks)


def _output_count(n_components: int, objective: Objective) -> int:
    has_linear_head = objective.modes[0] in ("target", "reconstruct", "compare")
    if has_linear_head and objective._has_linear_decoder:
        return n_components
    return n_components + max(_FEWEST_SPARE_OUTPUTS, n_components // _COMPONENTS_PER_SPARE_OUTPUT)


def _held_out_rows(sample: Sample, share: float, feeds: list[Feed]) -> Array:
    """Return a mask of the rows to hold out: none, if a feed would have no pair to train on."""
    count = min(MOST_HELD_OUT, round(share * len(sample)))
    if count < _FEWEST_HELD_OUT:
        count = 0
    held_out = sample.rng("held out").permutation(len(sample)) < count
    if any(feed.partners and held_out[feed.partners.rows].all() for feed in feeds):
        held_out[:] = False
    return held_out


def frozen(trainer: Trainer, network: Any) -> NetworkMap:
    """Return a copy of the trainer's encoder that further training does not change."""
    encoder: Any = trainer.encoder
    return NetworkMap(network, encoder.image_shape, encoder.outputs, weights_of(encoder))


def row_components(
    trainer: Trainer, features: NetworkMap, shares: Array
) -> tuple[RowMap, Array, Array]:
    """Return the post-hoc components, their values on the rows, and squared singular values."""
    sample = trainer.sample
    Z = features(sample.rows)

    def embed(rows: Any) -> Array:
        return Z if rows is sample.rows else features(rows)

    trained, held = trainer.moments(_POST_HOC_ROWS, embed)
    directions = trained.directions(shares, sample.dimension)
    if trainer.releases or held is None:
        values = shares @ trained.quotients(directions)
    else:
        values = shares @ held.quotients(directions)

    order = [i for i in np.argsort(-values, kind="stable") if values[i] > _LEAST_SQUARED_VALUE]
    directions, values = _independent(directions[:, order], values[order], Z)
    weights = (trainer.feeds[0].batches.operator or sample).weights
    function, Z = standardised(affine(features, directions), Z @ directions, sample, weights)
    return function, Z, values


def _width(encoder: RowNetwork, rows: Array) -> int:
    """Return the number of the encoder's features, found by running it on two rows."""
    try:
        with torch.no_grad():
            return encoder.eval()(torch.from_numpy(rows[:2]).float()).shape[1]
    except (RuntimeError, IndexError, AttributeError) as error:
        layout = image_layout(encoder.image_shape or ())
        shape = layout[0] if layout else rows.shape[1:]
        raise InputError(
            f"The network fails on a batch of inputs of shape {shape}: {error}"
        ) from error


def _independent(directions: Array, values: Array, Z: Array) -> tuple[Array, Array]:
    """Drop the directions, and their values, that only repeat earlier ones on the clean rows."""
    if not len(values):
        return directions, values
    components = Z[:: 1 + len(Z) // _INDEPENDENCE_ROWS] @ directions
    components -= components.mean(axis=0)
    # R's diagonal holds the norm of each column's part outside the span of the earlier columns.
    new_norms = np.abs(np.linalg.qr(components).R.diagonal())
    norms = np.linalg.norm(components, axis=0)[: len(new_norms)]
    keep = np.flatnonzero(new_norms > _LEAST_NEW_SHARE * norms + _LEAST_NEW_NORM)
    return directions[:, keep], values[keep]
