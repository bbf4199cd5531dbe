"""Changing the sampling rate of a sound."""

import numpy as np

from contextures.runtime.types import Array


def resampled(wave: Array, rate: int, wanted: int) -> Array:
    if rate == wanted:
        return wave
    from scipy.signal import resample_poly  # slow to import, and only sound needs it

    return resample_poly(wave, wanted, rate).astype(np.float32)
