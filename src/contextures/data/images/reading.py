"""Reading a folder of images into one array."""

from collections import Counter
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from contextures.data.files.folders import file_chunks
from contextures.data.images.layout import has_channels_first
from contextures.runtime.errors import InputError, argument
from contextures.runtime.notices import Code, holding, notify_count
from contextures.runtime.resources import reserve
from contextures.runtime.types import Array

# Pillow cannot read the last three, but then their files are at least named.
IMAGE_SUFFIXES = (
    ".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm",
    ".jfif", ".jpe", ".jp2", ".pbm", ".pnm", ".tga", ".avif", ".heic", ".heif", ".dcm",
)  # fmt: skip
# Larger images are shrunk to this many pixels, unless a size is asked for.
_LONGEST_SIDE = 64
# The usual shape comes from at most this many files, so that not all are opened twice.
_FILES_FOR_SHAPE = 200
# The memory to reserve for each channel of each pixel.
_BYTES_PER_VALUE = 6.0
_WHITE_16_BIT = 65535
_WHITE_12_BIT = 4095  # scanners and microscopes write 12 bits into 16-bit files
Shape = tuple[int, ...]


def opened_image(file: Path, least_side: int | None = None) -> Any:
    """The upright image, or None if it cannot be read. Of several pages it is the first.

    With a `least_side`, a JPEG may be shrunk as it is decoded, but no side to less than that.
    """
    try:
        with Image.open(file) as image:
            if least_side:
                image.draft(None, (least_side, least_side))
            upright = ImageOps.exif_transpose(image)
            upright.crop((0, 0, 1, 1)).convert("L")  # fails for colour spaces such as LAB
            # A camera's JPEG holds its preview as a second page.
            if image.format != "MPO" and getattr(image, "is_animated", False):
                subject = "Images with several pages or frames"
                notify_count(Code.PART_OF_FILE, subject, 1, "were read by their first only.")
            return upright
    except Exception:  # each of Pillow's decoders, and its EXIF writer, has errors of its own
        return None


def usual_shape(files: list[Path], side: int | None) -> Shape:
    """Return the (height, width, channels) at which to read the images.

    This is the commonest size, scaled so that its longer side is `side`, or else at most 64
    pixels. It is in colour if any of the sampled images is.
    """
    sizes = Counter[tuple[int, int]]()
    channels = 1
    for file in files[:: 1 + len(files) // _FILES_FOR_SHAPE]:
        with holding():  # its notices come when it is read in earnest
            image = opened_image(file)
        if image is None:
            continue
        sizes[image.size] += 1
        if image.getbands()[0] not in ("1", "L", "I", "F"):
            channels = 3
    width, height = sizes.most_common(1)[0][0] if sizes else (1, 1)
    longer = max(width, height)
    scale = side / longer if side else min(1, _LONGEST_SIDE / longer)
    return max(1, round(height * scale)), max(1, round(width * scale)), channels


def array_image(values: Array) -> Any:
    """Turn an array, with its channels first or last, into a Pillow image.

    It may hold 16-bit values, floats from 0 to 1, or values from 0 to 255.
    """
    if has_channels_first(values.shape):
        values = values.transpose(1, 2, 0)
    if values.shape[2:] == (1,):
        values = values[..., 0]
    if values.ndim < 2 or values.shape[2:] not in ((), (3,), (4,)):
        raise InputError(f"An array of the shape {values.shape} is no image.")
    if values.dtype == np.uint16:
        top = _WHITE_16_BIT
    elif values.dtype.kind in "bf" and values.max() <= 1:
        top = 1
    else:
        top = 255
    if not (values.min() >= 0 and values.max() <= top):
        raise InputError(
            "An image needs values from 0 to 1, or from 0 to 255. Do not normalise it."
        )
    pixels = (values * (255 / top)).round().astype(np.uint8)
    return Image.fromarray(pixels)


def _is_deep(image: Any) -> bool:
    """Say whether it has over 8 bits a pixel, which Pillow's own conversion would clip at 255."""
    return image.getbands()[0] in ("I", "F")


def _deep_values(image: Any, finds_12_bits: bool) -> Array:
    """Return a deep image's values as floats from 0 to 255."""
    values = np.asarray(image, np.float64)
    if image.mode == "F":
        top = 1 if values.max() <= 1 else 255
    elif finds_12_bits and values.max() <= _WHITE_12_BIT:
        top = _WHITE_12_BIT
    else:
        top = _WHITE_16_BIT
    if values.min() < 0 or values.max() > top:
        subject = "Images with clipped pixels"
        notify_count(Code.CLIPPED_PIXELS, subject, 1, f"had values outside 0 to {top:,}.")
    return np.nan_to_num(values * 255 / top).clip(0, 255)


def eight_bit(image: Any, finds_12_bits: bool = True) -> Any:
    """Return the image with values from 0 to 255, and with any transparency laid on white."""
    if _is_deep(image):
        image = Image.fromarray(_deep_values(image, finds_12_bits).round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image


def coloured_image(item: Any, finds_12_bits: bool = True, least_side: int | None = None) -> Any:
    """Return a path, Pillow image or array as an RGB image, or None if it cannot be read."""
    if isinstance(item, str | PathLike):
        image = opened_image(Path(item), least_side)
    else:
        image = item if isinstance(item, Image.Image) else array_image(np.asarray(item))
    return None if image is None else eight_bit(image, finds_12_bits).convert("RGB")


def _pixels(image: Any, shape: Shape) -> Array:
    """Deep images stay floats on one scale, so every grey level survives in any part of it."""
    size = shape[1], shape[0]
    if _is_deep(image):
        values = _deep_values(image, finds_12_bits=False).astype(np.float32)
        grey = np.asarray(Image.fromarray(values).resize(size)).clip(0, 255)
        return np.dstack([grey] * 3) if shape[2:] == (3,) else grey.reshape(shape)
    image = eight_bit(image).convert("RGB" if shape[2:] == (3,) else "L")
    return np.asarray(image.resize(size)).reshape(shape)


def image_chunks(
    folder: Path, files: list[Path], shape: Shape
) -> Iterator[tuple[Array, list[str]]]:
    """Images of `shape` with their relative paths. Unreadable files are named and skipped."""

    def read(file: Path) -> Array | str:
        image = opened_image(file)
        return "cannot be read" if image is None else _pixels(image, shape)

    for images, names in file_chunks(folder, files, read):
        yield np.stack(images), names


def read_images(folder: Path, files: list[Path], side: int | None) -> tuple[Array, list[str]]:
    shape = usual_shape(files, side)
    reserve(
        _BYTES_PER_VALUE * len(files) * np.prod(shape),
        f"Reading {len(files):,} images",
        f"lower {argument('image_size')}",
    )
    images, names = zip(*image_chunks(folder, files, shape), strict=True)
    return np.concatenate(images), [name for chunk in names for name in chunk]
