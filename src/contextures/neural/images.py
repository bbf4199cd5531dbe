"""Augmentations of images as contexts, on Kornia. Rows are images of the shape given to `fit`."""

import math
from abc import abstractmethod
from typing import Any

import kornia
import numpy as np
import torch
from torch import Tensor

from contextures.contexts.pairs import Augmentation
from contextures.core.batches import Corruption, DeviceCorruption
from contextures.core.context import Trait
from contextures.core.sample import Sample
from contextures.data.images.layout import image_layout
from contextures.neural.encoder import as_images, as_rows
from contextures.neural.tensors import current_device, tensor
from contextures.runtime.checks import check_between, check_count
from contextures.runtime.errors import InputError
from contextures.store.registry import saved_as

Generator = np.random.Generator

_MOST_ASPECT_RATIO = 4 / 3  # of a crop, relative to the image's own
_SMALLEST_CROP_SIDE = 0.02  # as a share of the image's side; the zoom divides by it
_RECOLOURED_SHARE = 0.8  # of the views
_LEAST_BLUR = 1e-3  # a Gaussian needs a positive deviation
_MID_GREY = 0.5


class ImageAugmentation(Augmentation):
    """A random change of images. A subclass implements `change`."""

    traits = frozenset({Trait.NETWORK, Trait.VIEWS})

    @abstractmethod
    def change(self, images: Tensor, rng: Generator) -> Tensor:
        """Return one random view of each image.

        Parameters
        ----------
        images : Tensor of shape (n, channels, height, width)
            The images, with values from 0 to 1.
        rng : numpy.random.Generator
            The source of all randomness.

        Returns
        -------
        Tensor of shape (n, channels, height, width)
            The views.
        """

    def corruption(self, sample: Sample) -> Corruption:
        shape = sample.image_shape or ()
        if not image_layout(shape):
            raise InputError(
                f"{self!r} needs images: a folder, or an array of shape (n, height, width) or "
                "(n, height, width, channels)."
            )
        low, high = sample.shared.once("range", lambda: (sample.rows.min(), sample.rows.max()))
        span = float(high - low) or 1.0
        low = float(low)

        def corrupt(rows: Tensor, rng: Generator) -> Tensor:
            images = as_images((rows - low) / span, shape)
            return as_rows(self.change(images, rng), shape) * span + low

        return DeviceCorruption(corrupt, lambda rows: tensor(rows, current_device()))


def _like(images: Tensor, values: Any) -> Tensor:
    """Return `values` as a tensor with the type and the device of `images`."""
    return torch.as_tensor(values, dtype=images.dtype, device=images.device)


def _some(images: Tensor, rate: float, rng: Generator, change: Any) -> Tensor:
    """Return a copy of `images`, with `change` applied to each with probability `rate`."""
    chosen = np.flatnonzero(rng.random(len(images)) < check_between("rate", rate))
    images = images.clone()
    if len(chosen):
        images[chosen] = change(images[chosen])
    return images


@saved_as("Crop")
class Crop(ImageAugmentation):
    """Take a random part of an image, turn it, and resize it to the whole.

    Parameters
    ----------
    ratio : float, default=0.6
        The largest share of the area that is lost.
    degrees : float, default=0.0
        The largest turn in either direction, up to 180.
    """

    spec_name = "crop"
    strength = ("ratio", False)
    sweep = (0.05, 0.2, 0.5, 0.8, 0.95)

    def __init__(self, ratio: float = 0.6, degrees: float = 0.0) -> None:
        self.ratio = ratio
        self.degrees = degrees

    def change(self, images: Tensor, rng: Generator) -> Tensor:
        ratio = check_between("ratio", self.ratio)
        degrees = check_between("degrees", self.degrees, 0, 180)
        n, _, height, width = images.shape
        extent = np.array([width, height]) - 1  # from the first pixel's centre to the last's

        area = 1 - ratio * rng.random(n)
        stretchiness = min(1, 2 * self.ratio)  # so that a ratio of 0 stretches nothing
        stretch = np.exp(rng.uniform(-1, 1, n) * math.log(_MOST_ASPECT_RATIO) * stretchiness)
        sides = np.sqrt(np.column_stack([area * stretch, area / stretch]))
        sides = sides.clip(_SMALLEST_CROP_SIDE, 1)
        centres = extent / 2 + (rng.random((n, 2)) - 0.5) * (1 - sides) * extent
        angles = np.radians(degrees * rng.uniform(-1, 1, n))

        # The affine maps from the source's pixels to the crop's.
        turn = np.array([[np.cos(angles), -np.sin(angles)], [np.sin(angles), np.cos(angles)]]).T
        linear = turn / sides[:, :, None]
        shift = extent[:, None] / 2 - linear @ centres[:, :, None]
        matrices = _like(images, np.concatenate([linear, shift], axis=2))
        return kornia.geometry.warp_affine(images, matrices, (height, width), padding_mode="border")


@saved_as("Flip")
class Flip(ImageAugmentation):
    """Swap an image's left and right at random.

    Parameters
    ----------
    rate : float, default=0.5
        The probability of a flip.
    """

    spec_name = "flip"
    strength = ("rate", False)
    sweep = (0.1, 0.25, 0.5)

    def __init__(self, rate: float = 0.5) -> None:
        self.rate = rate

    def change(self, images: Tensor, rng: Generator) -> Tensor:
        return _some(images, self.rate, rng, kornia.geometry.hflip)


@saved_as("Colour")
class Colour(ImageAugmentation):
    """Change the brightness, contrast, saturation and hue at random, in 4 of 5 views.

    Parameters
    ----------
    amount : float, default=0.4
        The largest relative change of brightness, contrast and saturation, from 0 to 1. The hue
        moves by up to `amount` / 4 of a full turn.
    """

    spec_name = "colour"
    strength = ("amount", False)
    sweep = (0.1, 0.2, 0.4, 0.8)

    def __init__(self, amount: float = 0.4) -> None:
        self.amount = amount

    def change(self, images: Tensor, rng: Generator) -> Tensor:
        draws = check_between("amount", self.amount) * rng.uniform(-1, 1, (4, len(images)))
        recoloured = rng.random(len(images)) < _RECOLOURED_SHARE
        brightness, contrast, saturation, hue = _like(images, draws * recoloured)
        images = kornia.enhance.adjust_brightness_accumulative(images, 1 + brightness)
        level = images.mean(dim=(1, 2, 3), keepdim=True)
        images = (level + (1 + contrast)[:, None, None, None] * (images - level)).clamp(0, 1)
        if images.shape[1] != 3:
            return images
        images = kornia.enhance.adjust_saturation_with_gray_subtraction(images, 1 + saturation)
        # A turn about the grey axis shifts the hue without the slow round trip through HSV.
        axes = (hue * math.pi / 2 / math.sqrt(3))[:, None].expand(-1, 3)
        turns = kornia.geometry.axis_angle_to_rotation_matrix(axes)
        return (turns @ images.flatten(2)).reshape(images.shape).clamp(0, 1)


@saved_as("Greyscale")
class Greyscale(ImageAugmentation):
    """Remove an image's colour at random.

    Parameters
    ----------
    rate : float, default=0.2
        The probability that the colour is removed.
    """

    spec_name = "greyscale"
    strength = ("rate", False)
    sweep = (0.05, 0.2, 0.5, 1.0)

    def __init__(self, rate: float = 0.2) -> None:
        self.rate = rate

    def change(self, images: Tensor, rng: Generator) -> Tensor:
        grey = kornia.color.rgb_to_grayscale if images.shape[1] == 3 else torch.clone
        return _some(images, self.rate, rng, grey)


@saved_as("Blur")
class Blur(ImageAugmentation):
    """Apply a Gaussian blur of random width.

    Parameters
    ----------
    sigma : float, default=1.0
        The largest standard deviation, in pixels.
    """

    spec_name = "blur"
    strength = ("sigma", False)
    sweep = (0.5, 1.0, 2.0, 4.0)

    def __init__(self, sigma: float = 1.0) -> None:
        self.sigma = sigma

    def change(self, images: Tensor, rng: Generator) -> Tensor:
        sigma = check_between("sigma", self.sigma, 0, 100)
        deviations = _LEAST_BLUR + sigma * rng.random((len(images), 1))
        in_both_directions = _like(images, deviations).expand(-1, 2)
        kernel_size = 2 * math.ceil(2 * sigma) + 1  # two deviations to each side
        return kornia.filters.gaussian_blur2d(
            images.contiguous(), kernel_size, in_both_directions, "replicate"
        )


@saved_as("PatchMask")
class PatchMask(ImageAugmentation):
    """Cover random squares of an image with mid-grey.

    Parameters
    ----------
    rate : float, default=0.5
        The probability that a square is covered.
    patch : int, default=4
        The side of a square, in pixels.
    """

    spec_name = "patch_mask"
    strength = ("rate", False)
    sweep = (0.1, 0.25, 0.5, 0.75)

    def __init__(self, rate: float = 0.5, patch: int = 4) -> None:
        self.rate = rate
        self.patch = patch

    def change(self, images: Tensor, rng: Generator) -> Tensor:
        patch = check_count("patch", self.patch)
        rate = check_between("rate", self.rate)
        n, _, height, width = images.shape
        patch_of_row = np.arange(height) // patch
        patch_of_column = np.arange(width) // patch
        hidden_patches = rng.random((n, 1, patch_of_row[-1] + 1, patch_of_column[-1] + 1)) < rate
        hidden_pixels = hidden_patches[:, :, patch_of_row][..., patch_of_column]
        return images.masked_fill(_like(images, hidden_pixels) > 0, _MID_GREY)


#: The classes above, by their names in a SPEC.
AUGMENTATIONS = {cls.spec_name: cls for cls in ImageAugmentation.__subclasses__()}
