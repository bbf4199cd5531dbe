"""Random dilated convolutions of a series, after ROCKET and MiniRocket (Dempster and others)."""

from dataclasses import dataclass

import numpy as np

from contextures.runtime.compiled import compiled
from contextures.runtime.resources import blocks, parallel
from contextures.runtime.types import Array
from contextures.store.registry import saved_as

_KERNELS = 800
_TAPS = 9
_MOST_CHANNELS = 3  # that one kernel reads
_THRESHOLDS = 3
_ITEMS_FOR_THRESHOLDS = 64
_STEPS_FOR_THRESHOLDS = 2000  # of each
_ITEMS_AT_ONCE = 64
_POWER_FLOOR = 1e-6  # of a channel's variance; keeps the logarithm of a flat stretch finite


@saved_as("RandomConvolutions")
@dataclass(frozen=True, eq=False)
class RandomConvolutions:
    """For each kernel, the share of a series' steps above each threshold, and the log power.

    A kernel has `weights` of shape (channels read, taps), on its `channels` and at its dilation.
    """

    weights: Array
    channels: Array
    dilations: Array
    thresholds: Array

    def __post_init__(self) -> None:
        """The compiled loop does not check its indices, so loaded kernels are checked here."""
        counts = {len(self.weights), len(self.dilations), len(self.thresholds)}
        fits = len(counts) == 1 and self.channels.shape == self.weights.shape[:2]
        if not fits or self.channels.min() < 0 or self.dilations.min() < 1:
            raise ValueError("the random convolutions are inconsistent")

    @classmethod
    def fit(cls, items: list[Array], rng: np.random.Generator) -> "RandomConvolutions":
        """Draw the kernels for series of shape (steps, channels), which they take at any scale."""
        chosen = rng.permutation(len(items))[:_ITEMS_FOR_THRESHOLDS]
        some = [items[number][:_STEPS_FOR_THRESHOLDS] for number in chosen]
        deviations = np.concatenate(some).std(axis=0, dtype=np.float64)
        deviations[deviations == 0] = 1

        n_read = min(_MOST_CHANNELS, len(deviations))
        channels = rng.random((_KERNELS, len(deviations))).argsort(axis=1)[:, :n_read]
        weights = rng.standard_normal((_KERNELS, n_read, _TAPS))
        weights -= weights.mean(axis=2, keepdims=True)  # so a channel's level is no clue
        weights *= (np.arange(n_read) <= rng.integers(n_read, size=(_KERNELS, 1)))[..., None]
        weights = (weights / deviations[channels, None]).astype(np.float32)
        widest = max(1.0, (np.median([len(item) for item in some]) - 1) / (_TAPS - 1))
        dilations = (widest ** rng.random(_KERNELS)).astype(np.int64)

        thresholds = np.empty((_KERNELS, _THRESHOLDS), np.float32)
        for kernel, place in np.ndindex(thresholds.shape):
            series = _by_channel(some[rng.integers(len(some))])
            outputs = _convolved(series, weights[kernel], channels[kernel], dilations[kernel])
            thresholds[kernel, place] = np.quantile(outputs, rng.uniform(0.1, 0.9))
        return cls(weights, channels, dilations, thresholds)

    def __call__(self, items: list[Array]) -> Array:
        if any(item.shape[1] <= self.channels.max() for item in items):
            raise ValueError("the random convolutions are inconsistent")
        kernels = self.weights, self.channels, self.dilations, self.thresholds

        def of_block(at: slice) -> list[Array]:
            return [_pooled(_by_channel(item), *kernels).ravel() for item in items[at]]

        return np.concatenate(parallel(of_block, blocks(len(items), _ITEMS_AT_ONCE)))


def _by_channel(item: Array) -> Array:
    return np.ascontiguousarray((item - item.mean(axis=0, dtype=np.float64)).T, np.float32)


@compiled
def _convolved(series: Array, weights: Array, channels: Array, dilation: int) -> Array:
    """Beyond its ends, a series is taken to be at its mean, which is 0."""
    length = series.shape[1]
    outputs = np.zeros(length, np.float32)
    for read in range(len(channels)):
        for tap in range(weights.shape[1]):
            weight, shift = weights[read, tap], (tap - weights.shape[1] // 2) * dilation
            if weight != 0 and abs(shift) < length:
                source = series[channels[read], max(shift, 0) : length + min(shift, 0)]
                target = outputs[max(-shift, 0) :]
                for step in range(len(source)):
                    target[step] += weight * source[step]
    return outputs


@compiled
def _pooled(
    series: Array, weights: Array, channels: Array, dilations: Array, thresholds: Array
) -> Array:
    features = np.empty((len(weights), thresholds.shape[1] + 1), np.float32)
    for kernel in range(len(weights)):
        outputs = _convolved(series, weights[kernel], channels[kernel], dilations[kernel])
        for place in range(thresholds.shape[1]):
            n_above, threshold = np.int32(0), thresholds[kernel, place]
            for step in range(len(outputs)):
                n_above = np.int32(n_above + (outputs[step] > threshold))
            features[kernel, place] = n_above / len(outputs)
        power = np.float32(0)
        for step in range(len(outputs)):
            power += outputs[step] * outputs[step]
        features[kernel, -1] = np.log(power / len(outputs) + _POWER_FLOOR)
    return features
