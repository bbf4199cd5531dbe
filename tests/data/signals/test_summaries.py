import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from contextures.data.signals.summaries import (
    audio_course,
    audio_summary,
    mfcc,
    running_summary,
    series_summary,
)

BANDS = 40
COEFFICIENTS = 20


def noise(samples):
    return np.random.default_rng(0).normal(size=samples)


def triangular_filters(rate, size):
    """HTK's filters, of shape (bands, frequencies), from mel = 2595 log10(1 + hertz / 700)."""
    highest_mel = 2595 * math.log10(1 + rate / 2 / 700)
    mels = [highest_mel * i / (BANDS + 1) for i in range(BANDS + 2)]
    corners = [700 * (10 ** (mel / 2595) - 1) for mel in mels]
    filters = np.zeros((BANDS, size // 2 + 1))
    for band in range(BANDS):
        low, peak, high = corners[band : band + 3]
        for k in range(size // 2 + 1):
            hertz = k * rate / size
            if low < hertz <= peak:
                filters[band, k] = (hertz - low) / (peak - low)
            elif peak < hertz < high:
                filters[band, k] = (high - hertz) / (high - peak)
    return filters


def cosine_transform(values):
    """The first coefficients of the orthonormal DCT-II."""
    n = len(values)
    coefficients = []
    for k in range(COEFFICIENTS):
        total = sum(values[i] * math.cos(math.pi * k * (i + 0.5) / n) for i in range(n))
        scale = math.sqrt(1 / n) if k == 0 else math.sqrt(2 / n)
        coefficients.append(scale * total)
    return coefficients


def reference_mfcc(wave, rate):
    hop = round(0.01 * rate)
    width = round(0.025 * rate)
    size = 2 * width
    filters = triangular_filters(rate, size)
    rows = []
    for end in range(hop, len(wave) + 1, hop):
        frame = np.zeros(size)
        for i in range(width):
            position = end - width + i
            if position >= 0:
                hamming = 0.54 - 0.46 * math.cos(2 * math.pi * i / (width - 1))
                frame[i] = hamming * wave[position]
        power = np.abs(np.fft.fft(frame)[: size // 2 + 1]) ** 2
        rows.append(cosine_transform(np.log(filters @ power + 1e-8)))
    return np.array(rows)


@pytest.mark.parametrize("rate", [8000, 16000, 22050])
def test_mfcc_matches_the_textbook(rate):
    seconds = np.arange(rate // 8) / rate
    wave = np.sin(2 * np.pi * 440 * seconds) + 0.05 * noise(len(seconds))
    found = mfcc(wave, rate)
    assert found.shape == (12, COEFFICIENTS)
    assert_allclose(found, reference_mfcc(wave, rate), rtol=0, atol=1e-9)


def test_a_gain_changes_only_the_first_coefficient():
    wave = noise(2000)
    change = mfcc(10 * wave, 8000) - mfcc(wave, 8000)
    # Each band's log power rises by log(10²), and the first coefficient is their sum over √40.
    assert_allclose(change[:, 0], math.sqrt(BANDS) * math.log(100), rtol=0, atol=1e-6)
    assert_allclose(change[:, 1:], 0, atol=1e-6)


def test_a_frame_depends_on_no_later_sample():
    wave = noise(1600)
    before = mfcc(wave, 8000)
    end_of_tenth_frame = 800

    later = wave.copy()
    later[end_of_tenth_frame:] += 5
    assert_allclose(mfcc(later, 8000)[:10], before[:10], rtol=0, atol=1e-12)

    last_sample = wave.copy()
    last_sample[end_of_tenth_frame - 1] += 5
    assert np.abs(mfcc(last_sample, 8000)[9] - before[9]).max() > 1e-3


def test_a_long_recording_has_no_seams():
    one_hop = noise(80)
    frames = mfcc(np.tile(one_hop, 5000), 8000)
    assert len(frames) == 5000
    # The first two windows start before the recording does. All others hold the same samples.
    assert_allclose(frames[2:] - frames[2], 0, atol=1e-9)


def test_a_sound_shorter_than_a_frame_is_followed_by_silence():
    wave = noise(30)
    expected = reference_mfcc(np.concatenate([wave, np.zeros(50)]), 8000)
    assert_allclose(mfcc(wave, 8000), expected, rtol=0, atol=1e-9)


def test_audio_summaries_reduce_the_frames():
    wave = noise(720)
    frames = reference_mfcc(wave, 8000)
    mean = frames.mean(axis=0)
    assert_allclose(audio_summary(wave, 8000), [*mean, *frames.std(axis=0)], atol=1e-9)
    thirds = [frames[start : start + 3].mean(axis=0) - mean for start in (0, 3, 6)]
    assert_allclose(audio_course(wave, 8000), np.concatenate(thirds), atol=1e-9)


def test_series_summary_of_a_small_example():
    series = np.array([[1.0, 2.0], [5.0, 2.0], [3.0, 2.0], [7.0, 2.0]])
    expected = [
        [4, 2],  # mean
        [math.sqrt(5), 0],  # standard deviation
        [1, 2],  # minimum
        [2.5, 2],  # lower quartile
        [4, 2],  # median
        [5.5, 2],  # upper quartile
        [7, 2],  # maximum
        [(0 + 4 + 2 + 4) / 4, 0],  # mean absolute change, which is 0 at the first step
    ]
    assert_allclose(series_summary(series), np.ravel(expected))


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        # The variance of n consecutive integers is (n² − 1) / 12.
        (0, [0, 0, 0, 0, 0]),
        (2, [2, 1, math.sqrt(8 / 12), 1, math.sqrt(8 / 12)]),
        (9, [9, 5.5, math.sqrt(63 / 12), 4.5, math.sqrt(99 / 12)]),
        (69, [69, 65.5, math.sqrt(63 / 12), 37.5, math.sqrt(4095 / 12)]),
    ],
)
def test_running_summary_of_a_ramp_beside_a_constant(step, expected):
    series = np.column_stack([np.arange(70.0), np.full(70, 3.0)])
    found = running_summary(series)
    assert found.shape == (70, 10)
    assert_allclose(found[step, 0::2], expected, atol=1e-12)
    assert_allclose(found[step, 1::2], [3, 3, 0, 3, 0], atol=1e-12)
