"""Images whose factors are known, for studies of composition."""

from typing import Any

import numpy as np
import pandas as pd

from contextures.runtime.checks import check_count
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array


def _colours(count: int) -> Array:
    """Full colours, evenly spaced in hue."""
    turns = (6 * np.arange(count)[:, None] / count + [0, 4, 2]) % 6
    return np.clip(np.abs(turns - 3) - 1, 0, 1)


def coloured_digits(
    images: Any, digits: Any, n: int = 10, per_cell: int = 100, random_state: int = 0
) -> tuple[Array, pd.DataFrame]:
    """The first `n` digits in `n` colours: bytes of shape (rows, height, width, 3), and factors.

    `images` are grey, light on dark, of shape (rows, height, width). None is used twice while
    others of its digit are left.
    """
    images, digits = np.asarray(images), np.asarray(digits)
    if images.ndim != 3 or digits.shape != images.shape[:1]:
        raise InputError("Give grey images of shape (rows, height, width), and a digit for each.")
    rng, kinds = np.random.default_rng(random_state), np.unique(digits)
    each = check_count("n", n, 2, len(kinds)) * check_count("per_cell", per_cell)
    drawn = [np.resize(rng.permutation(np.flatnonzero(digits == d)), each) for d in kinds[:n]]
    rows, colour = np.concatenate(drawn), np.tile(np.arange(n).repeat(per_cell), n)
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
    """Every combination of so many values of each factor: bytes, and the factors with several.

    Shapes are polygons and stars. Orientations span the least turn that leaves a shape the same,
    and positions lie on a circle. Each sprite is also shifted and dimmed a little, at random.
    """
    given = {"shape": shape, "colour": colour, "scale": scale}
    given |= {"orientation": orientation, "position": position}
    counts = [check_count(name, count, 1, 64) for name, count in given.items()]
    codes = np.indices(counts).reshape(5, -1).repeat(check_count("per_cell", per_cell), axis=1)
    rng = np.random.default_rng(random_state)
    axis = np.linspace(-1, 1, check_count("size", size, 8))
    plane, out = axis + 1j * axis[:, None], np.empty((codes.shape[1], size, size, 3), np.uint8)
    for image, (kind, hue, bulk, turn, place) in zip(out, codes.T, strict=True):
        corners, wedge = 3 + kind // 2, 2 * np.pi / (3 + kind // 2)
        centre = 0.3 * (position > 1) * np.exp(2j * np.pi * place / position)
        z = plane - centre - complex(*rng.uniform(-0.08, 0.08, 2))
        angle = np.abs((np.angle(z) - wedge * turn / orientation + wedge / 2) % wedge - wedge / 2)
        # An edge runs from a corner at radius 1 to the middle of the wedge, deeper for a star.
        valley = np.cos(np.pi / corners) * (0.45 if kind % 2 else 1)
        slope = (1 / valley - np.cos(wedge / 2)) / np.sin(wedge / 2)
        radius = 0.6 * (1 - 0.6 * bulk / scale) / (np.cos(angle) + slope * np.sin(angle))
        cover = np.clip((radius - np.abs(z)) * size / 2 + 0.5, 0, 1)
        image[:] = cover[..., None] * _colours(colour)[hue] * rng.uniform(215, 255)
    table = pd.DataFrame(dict(zip(given, codes, strict=True)))
    return out, table[[name for name, count in given.items() if count > 1]]
