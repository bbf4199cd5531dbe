"""Telling series from grey images, which both come as arrays of three dimensions."""

_STEPS_A_CHANNEL = 2  # few pictures are this much higher than wide


def is_series(shape: tuple[int, ...] | None) -> bool:
    """Say whether each row of this `shape` is the steps of some channels, and no grey image."""
    return shape is not None and len(shape) == 2 and shape[0] >= _STEPS_A_CHANNEL * shape[1]
