"""A network on prepared rows, while it trains and after."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from contextures.core.maps import RowMap
from contextures.data.images.layout import image_layout
from contextures.neural.networks.base import Network
from contextures.neural.tensors import HoldsModule, current_device, load_weights, tensor
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array, Matrix
from contextures.store.registry import saved_as

_BATCH = 128  # rows in each pass through a trained network


def as_images(rows: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Turn flat rows of images stored in `shape` into (n, channels, height, width)."""
    layout = image_layout(shape)
    assert layout is not None  # callers have checked that the rows are images
    (channels, height, width), channels_last = layout
    if channels_last:
        return rows.reshape(-1, height, width, channels).permute(0, 3, 1, 2)
    return rows.reshape(-1, channels, height, width)


def as_rows(images: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Undo `as_images`."""
    layout = image_layout(shape)
    return (images.permute(0, 2, 3, 1) if layout and layout[1] else images).flatten(1)


class RowNetwork(nn.Module):
    """Centres flat rows, divides them by one number, and gives them to the network.

    `image_shape` is the shape of a stored image, if the network is to get images.
    """

    def __init__(
        self, network: Any, width: int, image_shape: tuple[int, ...] | None, outputs: int
    ) -> None:
        super().__init__()
        layout = image_layout(image_shape or ())
        self.image_shape = image_shape if layout else None
        self.outputs = outputs
        if isinstance(network, Network):
            self.body = network.build(layout[0] if layout else (width,), outputs)
        else:
            self.body = copy.deepcopy(network)
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("unit", torch.ones(()))

    def calibrate(self, rows: Array) -> None:
        """Set the centre and the unit from `rows`. All pixels of images share one centre."""
        centre = np.full(rows.shape[1], rows.mean()) if self.image_shape else rows.mean(axis=0)
        self.centre.copy_(torch.from_numpy(centre))
        self.unit.fill_(float(np.sqrt(((rows - centre) ** 2).mean())) or 1.0)

    def standard(self, rows: Tensor) -> Tensor:
        return (rows - self.centre) / self.unit

    def forward(self, rows: Tensor) -> Tensor:
        rows = self.standard(rows)
        return self.body(as_images(rows, self.image_shape) if self.image_shape else rows).flatten(1)


@saved_as("NetworkMap")
@dataclass(frozen=True, eq=False)
class NetworkMap(HoldsModule, RowMap):
    """A trained `RowNetwork`. `network` is its recipe, or the user's own module."""

    network: Any
    image_shape: tuple[int, ...] | None
    outputs: int
    weights: dict[str, Array]

    def new_module(self) -> nn.Module:
        parts = self.network, len(self.weights["centre"]), self.image_shape, self.outputs
        return load_weights(lambda: RowNetwork(*parts), self.weights)

    def __call__(self, X: Matrix) -> Array:
        device = current_device()
        module = self.module_on(device)
        parts = []
        with torch.no_grad():
            for at in blocks(X.shape[0], _BATCH):
                # Batches of one size round alike, so a row's output does not depend on its company.
                rows = tensor(X[at], device)
                padded = nn.functional.pad(rows, (0, 0, 0, _BATCH - len(rows)))
                parts.append(module(padded)[: len(rows)].cpu().numpy())
        return np.concatenate(parts, dtype=np.float64)
