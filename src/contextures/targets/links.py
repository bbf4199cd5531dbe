"""From a learner's scores to probabilities, or to numbers within a sensible range."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import softmax

from contextures.runtime.types import Array
from contextures.store.registry import saved_as

# The logarithm of the sharpness: from nearly even probabilities to nearly certain ones.
_LOG_SHARPNESS_RANGE = (-2, 4)
_LOG_SHARPNESS_TOLERANCE = 0.03
_MOST_RARE_LOG_SHARPNESS = 6  # a rare class's scores are small, and so need a steeper slope
_PRIOR_WEIGHT_RANGE = (0, 4)  # on the logarithm of a class's share; 1 starts from the base rate
_LOG_POWER_RANGE = (-1.5, 1.5)  # a tuned classifier is never off by more
_LEAST_PROBABILITY = 1e-30
# A blend's log-odds are nearly right as they are, so a handful of rare labels may move them little.
_RECALIBRATION_PENALTY = 4.0
# With this many labels outside the commonest class, a blend is believed by half.
_UNCOMMON_FOR_HALF_BELIEF = 3
# Labels pile up at an end of their range if this many, and this share, lie exactly on it.
_LEAST_PILE = 3
_LEAST_PILE_SHARE = 0.02


@saved_as("Link")
@dataclass(frozen=True, eq=False)
class Link:
    """Turns scores into probabilities at a `sharpness`, or without one clips them to a range.

    Where a class is rare, each class's scores have their own `scales` and `offsets`. A `Link` with
    `passes_probabilities` only adds the first of two classes.
    """

    sharpness: float | None = None
    low: float = -np.inf
    high: float = np.inf
    scales: Array | None = None
    offsets: Array | None = None
    passes_probabilities: bool = False

    @classmethod
    def to_range(cls, values: Array, extrapolates: bool) -> "Link":
        if not extrapolates:
            return cls(None, float(values.min()), float(values.max()))
        low = values.min() - _room_beyond(values.min(), values)
        high = values.max() + _room_beyond(values.max(), values)
        return cls(None, float(low), float(high))

    @classmethod
    def to_probabilities(cls, held_out: Array, one_hot: Array, has_rare_class: bool) -> "Link":
        scores = both_classes(held_out)
        targets = _smoothed(one_hot)
        links = [cls._plain(scores, targets)]
        if has_rare_class:
            links.append(cls._for_rare_class(scores, targets))
        return min(links, key=lambda link: _log_loss(link._logits(scores), targets))

    @classmethod
    def _plain(cls, scores: Array, targets: Array) -> "Link":
        def loss(log_sharpness: float) -> float:
            return _log_loss(np.exp(log_sharpness) * scores, targets)

        options: Any = {"xatol": _LOG_SHARPNESS_TOLERANCE}
        best = minimize_scalar(loss, bounds=_LOG_SHARPNESS_RANGE, options=options)
        return cls(float(np.exp(best.x)))

    @classmethod
    def _for_rare_class(cls, scores: Array, targets: Array) -> "Link":
        """Measure each class's score against its share, and fit the level apart from the slope.

        A rare class's score moves little, so one sharpness would keep it near its base rate.
        """
        shares = targets.mean(axis=0)
        scales = shares.min() / shares

        def link(logs: Array) -> "Link":
            sharpness = float(np.exp(logs[0]))
            offsets = logs[1] * np.log(shares) - sharpness * scales * shares
            return cls(sharpness, scales=scales, offsets=offsets)

        def loss(logs: Array) -> float:
            return _log_loss(link(logs)._logits(scores), targets)

        bounds = [(_LOG_SHARPNESS_RANGE[0], _MOST_RARE_LOG_SHARPNESS), _PRIOR_WEIGHT_RANGE]
        return link(minimize(loss, np.ones(2), bounds=bounds).x)

    @classmethod
    def recalibrating(cls, held_out_logs: Array, one_hot: Array) -> "Link":
        """Fit the slope and the level of a blend's logarithms of probabilities."""
        shares = _smoothed(one_hot).mean(axis=0)

        def link(changes: Array) -> "Link":
            return cls._about_shares(shares, slope=np.exp(changes[0]), level=1 + changes[1])

        def loss(changes: Array) -> float:
            penalty = _RECALIBRATION_PENALTY * float(changes @ changes)
            return _log_loss(link(changes)._logits(held_out_logs), one_hot) + penalty

        return link(minimize(loss, np.zeros(2)).x)

    @classmethod
    def towards_shares(cls, one_hot: Array) -> "Link":
        """Draw a blend's logarithms of probabilities towards those of the classes' shares.

        Some learner fits two or three uncommon labels by luck, even when they are held out. So
        the slope follows from their number, and is not fitted.
        """
        n_uncommon = max(len(one_hot) - one_hot.sum(axis=0).max(), 1)
        belief = n_uncommon / (n_uncommon + _UNCOMMON_FOR_HALF_BELIEF)
        return cls._about_shares(_smoothed(one_hot).mean(axis=0), slope=belief, level=1.0)

    @classmethod
    def _about_shares(cls, shares: Array, slope: float, level: float) -> "Link":
        """The logits are level × log(shares) + slope × (scores − log(shares))."""
        offsets = (level - slope) * np.log(shares)
        return cls(float(slope), scales=np.ones(len(shares)), offsets=offsets)

    def __call__(self, scores: Array) -> Array:
        if self.passes_probabilities:
            return both_classes(scores)
        if self.sharpness is None:
            return np.clip(scores, self.low, self.high)
        return softmax(self._logits(both_classes(scores)), axis=1)

    def _logits(self, scores: Array) -> Array:
        logits = (self.sharpness or 0.0) * scores
        if self.scales is None or self.offsets is None:
            return logits
        return logits * self.scales + self.offsets


def widened(probabilities: Array, present: Array, n_classes: int) -> Array:
    """Give the classes that are not `present` a column of zeros."""
    full = np.zeros((len(probabilities), n_classes))
    full[:, present] = both_classes(probabilities) if len(present) == 2 else probabilities
    return full


def tempered(probabilities: Array, power: float) -> Array:
    raised = (probabilities / probabilities.max(axis=1, keepdims=True)) ** power
    return raised / raised.sum(axis=1, keepdims=True)


def logarithms(probabilities: Array, doubt: float) -> Array:
    """Add a little `doubt` first, so that no learner alone can rule a class out."""
    return np.log(probabilities + doubt)


def best_power(held_out: Array, targets: Array) -> float:
    """Find the power that calibrates held-out probabilities of the one-hot `targets`."""
    is_possible = (held_out * targets).sum(axis=1) > 0  # no power helps a class that was unseen
    if not is_possible.any():
        return 1.0
    logits = np.log(np.maximum(held_out[is_possible], _LEAST_PROBABILITY))
    smoothed = _smoothed(targets[is_possible]) * (held_out[is_possible] > 0)

    def loss(log_power: float) -> float:
        return _log_loss(np.exp(log_power) * logits, smoothed)

    return float(np.exp(minimize_scalar(loss, bounds=_LOG_POWER_RANGE).x))


def both_classes(scores: Array) -> Array:
    """Add the first class's column to scores that hold only the second of two."""
    return np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores


def _smoothed(one_hot: Array) -> Array:
    """Add one label's worth of doubt, which keeps a clean record from asking for certainty."""
    n_rows, n_classes = one_hot.shape
    return (n_rows * one_hot + 1 / n_classes) / (n_rows + 1)


def _log_loss(logits: Array, targets: Array) -> float:
    """SciPy's `log_softmax` takes three times as long on arrays this small."""
    logits = np.ascontiguousarray(logits.T)
    logits = logits - logits.max(axis=0)
    return float(-np.vdot(targets.T, logits - np.log(np.exp(logits).sum(axis=0))))


def _room_beyond(end: float, values: Array) -> float:
    """Leave room to extrapolate past an end of the labels' range, unless they pile up there."""
    is_pile = (values == end).sum() >= max(_LEAST_PILE, _LEAST_PILE_SHARE * len(values))
    return 0.0 if is_pile else float(np.ptp(values))
