"""Which axis of an image is which."""

_MOST_CHANNELS = 4  # as in RGBA; a longer axis is taken for a side of the image


def image_layout(shape: tuple[int, ...]) -> tuple[tuple[int, int, int], bool] | None:
    """Return (channels, height, width) of images stored in `shape`, and whether channels are last.

    The result is None if `shape` is not an image's.
    """
    if len(shape) == 2:
        return (1, shape[0], shape[1]), True
    if len(shape) != 3:
        return None
    channels_last = shape[2] <= _MOST_CHANNELS or shape[0] > _MOST_CHANNELS
    if channels_last:
        return (shape[2], shape[0], shape[1]), True
    return (shape[0], shape[1], shape[2]), False
