"""Images whose factors are known, for studies of composition."""

from typing import Any

import numpy as np
import pandas as pd

from contextures.runtime.checks import check_count
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array

_MOST_VALUES = 64  # Of one factor of the sprites.

# A sprite's geometry, in an image that spans −1 to 1.
_LARGEST_RADIUS = 0.6
_SHRINKAGE = 0.6  # Smaller scales take off up to this share of the radius.
_ORBIT = 0.3  # The radius of the circle of positions.
_STAR_DEPTH = 0.45  # A star's inner corners lie at this share of the distance to a polygon's edge.

# The random variation within a combination.
_MOST_SHIFT = 0.08
_BRIGHTNESS = (215, 255)


def _colours(count: int) -> Array:
    """Return fully saturated RGB colours that are evenly spaced in hue, of shape (count, 3)."""
    turns = (6 * np.arange(count)[:, None] / count + [0, 4, 2]) % 6
    return np.clip(np.abs(turns - 3) - 1, 0, 1)


def coloured_digits(
    images: Any, digits: Any, n: int = 10, per_cell: int = 100, random_state: int = 0
) -> tuple[Array, pd.DataFrame]:
    """Paint the first `n` digits in each of `n` colours.

    No image is used twice while others of its digit are left.

    Parameters
    ----------
    images : array-like of shape (rows, height, width)
        Grey images, light on dark.
    digits : array-like of shape (rows,)
        The digit in each image.
    n : int, default=10
        The number of digits, and of colours.
    per_cell : int, default=100
        The number of images of each combination.
    random_state : int, default=0
        Seeds the choice of images.

    Returns
    -------
    images : ndarray of shape (n * n * per_cell, height, width, 3)
        The coloured images, as bytes.
    factors : DataFrame
        The `digit` and `colour` of each.
    """
    images = np.asarray(images)
    digits = np.asarray(digits)
    if images.ndim != 3 or digits.shape != images.shape[:1]:
        raise InputError("Give grey images of shape (rows, height, width), and a digit for each.")
    rng = np.random.default_rng(random_state)
    kinds = np.unique(digits)
    per_digit = check_count("n", n, 2, len(kinds)) * check_count("per_cell", per_cell)
    shuffled = [rng.permutation(np.flatnonzero(digits == digit)) for digit in kinds[:n]]
    rows = np.concatenate([np.resize(of_digit, per_digit) for of_digit in shuffled])
    colour = np.tile(np.arange(n).repeat(per_cell), n)
    inks = (_colours(n)[colour] * 255 / images.max()).astype(np.float32)
    painted = (images[rows, :, :, None] * inks[:, None, None]).round().astype(np.uint8)
    return painted, pd.DataFrame({"digit": digits[rows], "colour": colour})


def sprites(
    *,
    shape: int = 1,
    colour: int = 1,
    scale: int = 1,
    orientation: int = 1,
    position: int = 1,
    per_cell: int = 10,
    size: int = 32,
    random_state: int = 0,
) -> tuple[Array, pd.DataFrame]:
    """Draw sprites in every combination of five factors, each of which has up to 64 values.

    Each sprite is also shifted and dimmed a little, at random.

    Parameters
    ----------
    shape : int, default=1
        The number of shapes, which are polygons and stars.
    colour : int, default=1
        The number of colours.
    scale : int, default=1
        The number of sizes.
    orientation : int, default=1
        The number of orientations. They span the least turn that leaves a shape the same.
    position : int, default=1
        The number of positions, which lie on a circle.
    per_cell : int, default=10
        The number of images of each combination.
    size : int, default=32
        The side of an image in pixels, at least 8.
    random_state : int, default=0
        Seeds the shifts and the dimming.

    Returns
    -------
    images : ndarray of shape (rows, size, size, 3)
        The sprites, as bytes.
    factors : DataFrame
        A column for each factor that has several values.
    """
    given = {
        "shape": shape,
        "colour": colour,
        "scale": scale,
        "orientation": orientation,
        "position": position,
    }
    counts = [check_count(name, count, 1, _MOST_VALUES) for name, count in given.items()]
    cells = np.indices(counts).reshape(len(counts), -1)
    codes = cells.repeat(check_count("per_cell", per_cell), axis=1)
    rng = np.random.default_rng(random_state)
    axis = np.linspace(-1, 1, check_count("size", size, 8))
    plane = axis + 1j * axis[:, None]  # Each pixel as a complex number.
    orbit = _ORBIT if position > 1 else 0.0
    images = np.empty((codes.shape[1], size, size, 3), np.uint8)
    for image, (kind, hue, shrink, turn, place) in zip(images, codes.T, strict=True):
        corners = 3 + kind // 2
        is_star = kind % 2 == 1
        wedge = 2 * np.pi / corners
        centre = orbit * np.exp(2j * np.pi * place / position)
        z = plane - centre - complex(*rng.uniform(-_MOST_SHIFT, _MOST_SHIFT, 2))
        # Each pixel's angle from the nearest corner.
        angle = np.abs((np.angle(z) - wedge * turn / orientation + wedge / 2) % wedge - wedge / 2)
        # An edge runs from a corner at radius 1 to the middle of the wedge, deeper for a star.
        valley = np.cos(np.pi / corners) * (_STAR_DEPTH if is_star else 1)
        slope = (1 / valley - np.cos(wedge / 2)) / np.sin(wedge / 2)
        radius = _LARGEST_RADIUS * (1 - _SHRINKAGE * shrink / scale)
        outline = radius / (np.cos(angle) + slope * np.sin(angle))
        cover = np.clip((outline - np.abs(z)) * size / 2 + 0.5, 0, 1)
        image[:] = cover[..., None] * _colours(colour)[hue] * rng.uniform(*_BRIGHTNESS)
    table = pd.DataFrame(dict(zip(given, codes, strict=True)))
    return images, table[[name for name, count in given.items() if count > 1]]
