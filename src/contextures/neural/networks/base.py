"""What a network is."""

from abc import ABC, abstractmethod
from typing import ClassVar

from sklearn.base import BaseEstimator
from torch import nn

from contextures.runtime.advice import (
    in_lines,
    retry,
)
from contextures.runtime.errors import InputError


class Network(BaseEstimator, ABC):
    """The recipe for a torch module. It holds no weights. Subclass it to write your own.

    Attributes
    ----------
    name : str
        The name in the training record. `Neural` also takes a built-in network by this name.
    reads_images : bool, default=False
        Whether the module reads images, of shape (n, channels, height, width). The objective then
        sees its features through a projector, which is dropped after training.
    """

    name: ClassVar[str]
    reads_images: ClassVar[bool] = False

    @abstractmethod
    def build(self, shape: tuple[int, ...], outputs: int) -> nn.Module:
        """Return a new module with fresh weights.

        Parameters
        ----------
        shape : tuple of int
            The shape of one input: (n_features,) for a row, or (channels, height, width).
        outputs : int
            The fewest features that the module must give.

        Returns
        -------
        torch.nn.Module
            A module from a batch of shape (n, *shape) to at least `outputs` features for each.
        """


def image_sides(shape: tuple[int, ...], least: int, name: str) -> tuple[int, int, int]:
    """Return (channels, height, width), or raise if a side has fewer than `least` pixels."""
    if len(shape) != 3 or min(shape[1:]) < least:
        raise InputError(
            in_lines(
                f"{name} needs images of at least {least} × {least} pixels.",
                retry("For a network that takes any rows", network="mlp"),
            )
        )
    return shape[0], shape[1], shape[2]
