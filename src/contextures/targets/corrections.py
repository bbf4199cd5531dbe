"""Joining a model's outputs with a second opinion, by what a few true labels show of each.

The second opinion is a guess, or a student of the guesses. It has the form of the target's outputs.
One that the labels do not bear out gets no say, so a useless one does no harm.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit, log_softmax, softmax, xlogy

from contextures.runtime.types import Array
from contextures.store.registry import saved_as

# These were chosen on the sets of benchmarks/guesses.py, with other draws of labels.

_OWN_DOUBT = 1e-4  # is added to the model's probabilities before their logarithms are taken
_OTHER_DOUBT = 0.02  # and this to the opinion's, which may be sure and wrong
_MOST_CONFUSED_CLASSES = 30  # beyond these, few labels show nothing of a pair
_CONFUSION_SPREAD = 0.5
_NUMBER_SPREADS = (0.4, 1.0)  # of the weights of the model and of the opinion, in the labels' unit
# Numbers count up to this many widths beyond their bulk, which lacks this share at each end.
_ROOM = 1.5
_BULK = 0.05
# The opinion is believed by half if it raises the labels' log-likelihood by this much.
_GAIN_FOR_HALF_BELIEF = 2.0
_BELIEF_SLOPE = 2.0
# On fewer labels than these, it is also believed for being as right as opinions usually are.
_LABELS_TO_JUDGE = 30
_USUAL_SAY = 0.6
_PRIOR_LOG_ODDS = 1.0


@dataclass(frozen=True)
class _Prior:
    """The usual weights of the model and of the opinion, and the spreads of those and of levels."""

    weights: tuple[float, float]
    spreads: tuple[float, float]
    level_spread: float = 1.0


# A student reads the same columns as the model, so they share the say. A guess adds to it.
_OF_STUDENT = _Prior((0.6, 0.6), (0.2, 0.4))
_OF_GUESS = _Prior((1.0, 0.3), (0.15, 0.4))
_OF_OPINION_ALONE = _Prior((0.0, 0.0), (1e-9, 2.0), level_spread=3.0)


class Correction(ABC):
    @abstractmethod
    def __call__(self, outputs: Array, opinion: Array) -> Array:
        """Return the outputs in the light of the `opinion`. Both are of shape (n, n_outputs)."""


def _belief(gain: float) -> float:
    return float(expit(_BELIEF_SLOPE * (gain - _GAIN_FOR_HALF_BELIEF)))


@saved_as("ClassCorrection")
@dataclass(frozen=True, eq=False)
class ClassCorrection(Correction):
    """The logits are own × log(outputs) + other × log(opinion) + opinion @ confusions + levels."""

    own: float
    other: float
    levels: Array
    confusions: Array | None

    @classmethod
    def fit(
        cls, held_out: Array, opinion: Array, one_hot: Array, is_student: bool
    ) -> "ClassCorrection":
        """Believe the opinion as far as it alone predicts the labels better than their shares do.

        Few labels hold too few of a good model's mistakes to show what it adds to that model.
        """
        shares = np.tile(one_hot.mean(axis=0), (len(one_hot), 1))
        _, alone = _likeliest(shares, opinion, one_hot, _OF_OPINION_ALONE)
        belief = _belief(-xlogy(one_hot, shares).sum() - alone)
        belief = max(belief, _benefit_of_the_doubt(opinion, one_hot))
        full, _ = _likeliest(held_out, opinion, one_hot, _OF_STUDENT if is_student else _OF_GUESS)
        confusions = None if full.confusions is None else belief * full.confusions
        own = 1 + belief * (full.own - 1)
        return cls(own, belief * full.other, belief * full.levels, confusions)

    def __call__(self, outputs: Array, opinion: Array) -> Array:
        return softmax(self.logits(_logarithms(outputs, opinion), opinion), axis=1)

    def logits(self, logarithms: Array, opinion: Array) -> Array:
        logits = self.own * logarithms[0] + self.other * logarithms[1] + self.levels
        return logits if self.confusions is None else logits + opinion @ self.confusions


def _benefit_of_the_doubt(opinion: Array, one_hot: Array) -> float:
    """Most guesses are of some use, so a handful of labels must show that these are not."""
    n_labels, n_classes = one_hot.shape
    shares = (one_hot.sum(axis=0) + 1) / (n_labels + n_classes)
    if_useful = _USUAL_SAY * opinion + (1 - _USUAL_SAY) * shares
    evidence = xlogy(one_hot, if_useful / shares).sum()
    return float(expit(_PRIOR_LOG_ODDS + evidence) * max(0, 1 - (n_labels / _LABELS_TO_JUDGE) ** 2))


def _logarithms(outputs: Array, opinion: Array) -> Array:
    return np.log([outputs + _OWN_DOUBT, opinion + _OTHER_DOUBT])


def _likeliest(
    held_out: Array, opinion: Array, one_hot: Array, prior: _Prior
) -> tuple[ClassCorrection, float]:
    """Return the likeliest correction under the `prior`, and its penalised log-loss."""
    n_classes = one_hot.shape[1]
    n_pairs = n_classes**2 if n_classes <= _MOST_CONFUSED_CLASSES else 0
    counts = [1, 1, n_classes, n_pairs]
    usual = np.repeat([*prior.weights, 0, 0], counts)
    spreads = np.repeat([*prior.spreads, prior.level_spread, _CONFUSION_SPREAD], counts)
    logarithms = _logarithms(held_out, opinion)
    # The guesses' shares of the classes may be far off, so the mean logits stay the model's own.
    centres = logarithms.mean(axis=1)
    centred = logarithms - centres[:, None]

    def correction(steps: Array) -> ClassCorrection:
        weights, levels, pairs = np.split(usual + steps * spreads, [2, 2 + n_classes])
        levels = levels + centres[0] - weights @ centres
        confusions = pairs.reshape(n_classes, n_classes) if n_pairs else None
        return ClassCorrection(float(weights[0]), float(weights[1]), levels, confusions)

    def loss(steps: Array) -> tuple[float, Array]:
        log_chances = log_softmax(correction(steps).logits(logarithms, opinion), axis=1)
        misses = np.exp(log_chances) - one_hot
        of_pairs = (opinion.T @ misses).ravel() if n_pairs else []
        slopes = np.concatenate([np.tensordot(centred, misses), misses.sum(axis=0), of_pairs])
        return steps @ steps / 2 - np.vdot(one_hot, log_chances), slopes * spreads + steps

    least = np.where(np.arange(len(usual)) < 2, -usual / spreads, -np.inf)  # no weight is negative
    found = minimize(loss, np.zeros(len(usual)), jac=True, bounds=Bounds(least, np.inf))
    return correction(found.x), float(found.fun)


@saved_as("NumberCorrection")
@dataclass(frozen=True, eq=False)
class NumberCorrection(Correction):
    """own × outputs + other × opinion + level, but no less than `least`.

    A guess may be absurd, so an opinion is first brought between the two `ends`.
    """

    own: float
    other: float
    level: float
    least: float
    ends: Array

    @classmethod
    def fit(
        cls, held_out: Array, opinion: Array, values: Array, least: float
    ) -> "NumberCorrection":
        """Believe the opinion as far as it explains the model's misses."""
        low, high = np.quantile(opinion, [_BULK, 1 - _BULK])
        ends = np.array([low, high]) + _ROOM * (high - low) * np.array([-1, 1])
        if low == high:  # nearly all are one value, so the others are all that it says
            ends = np.array([opinion.min(), opinion.max()])
        opinion = opinion.clip(*ends)
        both = np.hstack([held_out, opinion])
        centre = both.mean(axis=0)
        misses = values - held_out[:, 0]
        units = np.array([1.0, values.std() / (opinion.std() or np.inf)])
        spreads = np.array(_NUMBER_SPREADS) * units
        columns, centred = (both - centre) * spreads, misses - misses.mean()

        def best(columns: Array) -> tuple[float, Array]:
            noise = centred.var() or 1.0
            gram = columns.T @ columns + noise * np.eye(columns.shape[1])
            scaled = np.linalg.solve(gram, columns.T @ centred)
            left = centred @ (centred - columns @ scaled)
            return len(values) / 2 * np.log(max(left, 1e-300)), scaled

        without, _ = best(columns[:, :1])
        with_opinion, scaled = best(columns)
        belief = _belief(without - with_opinion) * (scaled[1] > 0)
        changes = belief * scaled * spreads
        level = belief * misses.mean() - centre @ changes
        return cls(float(1 + changes[0]), float(changes[1]), float(level), least, ends)

    def __call__(self, outputs: Array, opinion: Array) -> Array:
        joined = self.own * outputs + self.other * opinion.clip(*self.ends) + self.level
        return np.maximum(joined, self.least)
