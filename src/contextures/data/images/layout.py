"""Which axis of an image is which."""

_MOST_CHANNELS = 4  # as in RGBA; a longer axis is taken for a side of the image


def has_channels_first(shape: tuple[int, ...]) -> bool:
    return len(shape) == 3 and shape[0] <= _MOST_CHANNELS < shape[2]


def image_layout(shape: tuple[int, ...]) -> tuple[tuple[int, int, int], bool] | None:
    """Return (channels, height, width) of images stored in `shape`, and whether channels are last.

    The result is None if `shape` is not an image's.
    """
    if len(shape) == 2:
        return (1, shape[0], shape[1]), True
    if len(shape) != 3:
        return None
    if not has_channels_first(shape):
        return (shape[2], shape[0], shape[1]), True
    return (shape[0], shape[1], shape[2]), False
