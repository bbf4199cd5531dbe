"""The usual features of a recording or a series: what a learned encoder has to beat."""

from functools import cache

import numpy as np
import pandas as pd
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from contextures.runtime.resources import blocks
from contextures.runtime.types import Array

FRAME_SECONDS, WINDOW_SECONDS = 0.01, 0.025


def mel_points(rate: int, count: int) -> Array:
    """`count` frequencies in hertz, evenly spaced in pitch from 0 to half the `rate`."""
    return 700 * np.expm1(np.linspace(0, np.log1p(rate / 1400), count))


@cache
def _mel_bands(rate: int, size: int) -> Array:
    edges, hertz = mel_points(rate, 42), np.fft.rfftfreq(size, 1 / rate)
    return np.column_stack([np.interp(hertz, edges[i : i + 3], [0, 1, 0]) for i in range(40)])


def mfcc(wave: Array, rate: int) -> Array:
    """20 mel-frequency cepstral coefficients for each 10 ms, from the 25 ms that end there."""
    hop, width = round(FRAME_SECONDS * rate), round(WINDOW_SECONDS * rate)
    padded = np.pad(wave, (width - hop, max(0, hop - len(wave))))
    frames, size, parts = sliding_window_view(padded, width)[::hop], 2 * width, []
    for at in blocks(len(frames), 4096):
        power = np.abs(scipy.fft.rfft(frames[at] * np.hamming(width), size)) ** 2
        parts.append(scipy.fft.dct(np.log(power @ _mel_bands(rate, size) + 1e-8), norm="ortho"))
    return np.concatenate(parts)[:, :20]


def audio_summary(wave: Array, rate: int) -> Array:
    frames = mfcc(wave, rate)
    return np.concatenate([frames.mean(axis=0), frames.std(axis=0)])


def audio_course(wave: Array, rate: int) -> Array:
    """How the first, second and last third of a sound differ from its mean."""
    frames = mfcc(np.pad(wave, (0, max(0, rate // 20 - len(wave)))), rate)
    return np.ravel([part.mean(axis=0) for part in np.array_split(frames - frames.mean(axis=0), 3)])


def series_summary(series: Array) -> Array:
    """Each channel's mean, deviation, five quantiles, and mean absolute change."""
    change = np.abs(np.diff(series, axis=0, prepend=series[:1])).mean(axis=0)
    quantiles = np.quantile(series, [0, 0.25, 0.5, 0.75, 1], axis=0)
    return np.concatenate([series.mean(axis=0), series.std(axis=0), *quantiles, change])


def running_summary(series: Array) -> Array:
    """Each step's values, with their mean and deviation over the last 8 and 64 steps."""
    spans = [pd.DataFrame(series).rolling(span, min_periods=1) for span in (8, 64)]
    return np.hstack([series, *(part for s in spans for part in (s.mean(), s.std(ddof=0)))])
