"""What a network is."""

from abc import ABC, abstractmethod
from typing import ClassVar

from torch import nn

from contextures.runtime.errors import InputError
from contextures.runtime.registry import Configurable


class Network(Configurable, ABC):
    """The recipe for a module. It holds no weights."""

    name: ClassVar[str]
    #: Whether it reads images, as (n, channels, height, width). Its objective then sees its
    #: features through a projector, which is dropped after training.
    reads_images: ClassVar[bool] = False

    @abstractmethod
    def build(self, shape: tuple[int, ...], outputs: int) -> nn.Module:
        """A module from inputs of `shape` to at least `outputs` features."""


def image_sides(shape: tuple[int, ...], least: int, name: str) -> tuple[int, int, int]:
    if len(shape) != 3 or min(shape[1:]) < least:
        raise InputError(f"{name} needs images of at least {least} × {least} pixels. Use the MLP.")
    return shape[0], shape[1], shape[2]
