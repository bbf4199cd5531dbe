"""The usual features of a recording or a series: what a learned encoder has to beat."""

from functools import cache

import numpy as np
import pandas as pd
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from contextures.runtime.resources import blocks
from contextures.runtime.types import Array

# The usual framing of speech.
FRAME_SECONDS = 0.01  # from one frame to the next
WINDOW_SECONDS = 0.025  # the sound that one frame is computed from

_MEL_BREAK_HERTZ = 700  # HTK's mel scale is proportional to log(1 + hertz / 700)
_MEL_BANDS = 40
_COEFFICIENTS = 20
_POWER_FLOOR = 1e-8  # keeps the logarithm of silence finite
_BLOCK_FRAMES = 4096  # transformed at once, which bounds the memory for a long recording

_COURSE_PARTS = 3
_COURSE_PADDING_DIVISOR = 20  # a sound is padded to 1/20 s, so that every part has a frame

_MOMENTS = 6
_LOUDNESS_SCALE = 20  # in the first MFCC; a frame that is 14 dB quieter weighs 1/e as much

_OCTAVES = 6
# These keep the logarithm of a flat channel finite, whatever its unit.
_RELATIVE_POWER_FLOOR = 1e-10
_LEAST_POWER = 1e-60

_QUANTILES = (0, 0.25, 0.5, 0.75, 1)
_RUNNING_SPANS = (8, 64)  # in steps: the recent past, and a longer one


def mel_points(rate: int, count: int) -> Array:
    """Return `count` frequencies in hertz, evenly spaced in mels from 0 to half the `rate`."""
    highest_pitch = np.log1p(rate / (2 * _MEL_BREAK_HERTZ))
    return _MEL_BREAK_HERTZ * np.expm1(np.linspace(0, highest_pitch, count))


@cache
def _mel_bands(rate: int, size: int) -> Array:
    """Return triangular filters for an FFT of `size` samples, of shape (frequencies, bands)."""
    corners = mel_points(rate, _MEL_BANDS + 2)
    hertz = np.fft.rfftfreq(size, 1 / rate)
    triangles = [np.interp(hertz, corners[i : i + 3], [0, 1, 0]) for i in range(_MEL_BANDS)]
    return np.column_stack(triangles)


def mfcc(wave: Array, rate: int) -> Array:
    """Return the mel-frequency cepstral coefficients of a sound, of shape (frames, 20).

    There is one frame for each 10 ms. It is computed from the 25 ms that end there, so it depends
    on no later sample. Silence is assumed before the sound, and after one shorter than a frame.
    """
    hop = round(FRAME_SECONDS * rate)
    width = round(WINDOW_SECONDS * rate)
    fft_size = 2 * width
    silence_before = width - hop
    silence_after = max(0, hop - len(wave))
    padded = np.pad(wave, (silence_before, silence_after))
    frames = sliding_window_view(padded, width)[::hop]

    cepstra = []
    for block in blocks(len(frames), _BLOCK_FRAMES):
        tapered = frames[block] * np.hamming(width)
        power = np.abs(scipy.fft.rfft(tapered, fft_size)) ** 2
        band_power = power @ _mel_bands(rate, fft_size)
        cepstra.append(scipy.fft.dct(np.log(band_power + _POWER_FLOOR), norm="ortho"))
    return np.concatenate(cepstra)[:, :_COEFFICIENTS]


def audio_summary(wave: Array, rate: int) -> Array:
    """Return the mean of each MFCC over time, followed by the standard deviation of each."""
    frames = mfcc(wave, rate)
    return np.concatenate([frames.mean(axis=0), frames.std(axis=0)])


def audio_course(wave: Array, rate: int) -> Array:
    """Return how the mean MFCCs of each third of a sound differ from those of the whole."""
    missing = max(0, rate // _COURSE_PADDING_DIVISOR - len(wave))
    frames = mfcc(np.pad(wave, (0, missing)), rate)
    parts = np.array_split(frames - frames.mean(axis=0), _COURSE_PARTS)
    return np.ravel([part.mean(axis=0) for part in parts])


def series_summary(series: Array) -> Array:
    """Summarise a series of shape (steps, channels) in a vector of shape (8 * channels,).

    It holds the channels' means, their standard deviations, their five quantiles from minimum to
    maximum, and their mean absolute changes. The first step counts as a change of 0.
    """
    changes = np.diff(series, axis=0, prepend=series[:1])
    mean_change = np.abs(changes).mean(axis=0)
    quantiles = np.quantile(series, _QUANTILES, axis=0)
    return np.concatenate([series.mean(axis=0), series.std(axis=0), *quantiles, mean_change])


def running_summary(series: Array) -> Array:
    """Describe each step of a series by its past, in an array of shape (steps, 5 * channels).

    A row holds the step's values, their means and standard deviations over the last 8 steps, and
    the same over the last 64.
    """
    columns = [series]
    for span in _RUNNING_SPANS:
        recent = pd.DataFrame(series).rolling(span, min_periods=1)
        columns.append(recent.mean().to_numpy())
        columns.append(recent.std(ddof=0).to_numpy())
    return np.hstack(columns)


def power_summary(series: Array) -> Array:
    """Follow `series_summary` by each channel's log power, in all and in each of six octaves."""
    series = series.astype(np.float64)
    centred = series - series.mean(axis=0)
    size = max(len(series), 2 << _OCTAVES)
    tapered = centred * np.hanning(len(series) + 2)[1:-1, None]
    spectrum = np.abs(scipy.fft.rfft(tapered, size, axis=0)) ** 2 / len(series)
    tops = (size // 2) >> np.arange(_OCTAVES)
    powers = [centred.var(axis=0), *(spectrum[top // 2 : top].mean(axis=0) for top in tops)]
    floor = _RELATIVE_POWER_FLOOR * np.square(series).mean(axis=0) + _LEAST_POWER
    return np.concatenate([series_summary(series), *np.log(powers + floor)])


def loud_course(frames: Array) -> Array:
    """Return the mean MFCCs around six moments of a sound, which share its loudness evenly.

    So the silence before and after a word, and the speed of speech, change it little.
    """
    loudness = np.exp((frames[:, 0] - frames[:, 0].max()) / _LOUDNESS_SCALE)
    progress = (loudness.cumsum() - loudness / 2) / loudness.sum() * (_MOMENTS - 1)
    weights = np.maximum(0, 1 - np.abs(progress - np.arange(_MOMENTS)[:, None])) * loudness + 1e-9
    return (weights @ frames / weights.sum(axis=1, keepdims=True)).ravel()
