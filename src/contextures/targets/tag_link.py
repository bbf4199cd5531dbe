"""From a learner's scores to a probability for each tag, of which a row may have any number."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from contextures.runtime.types import Array
from contextures.store.registry import saved_as
from contextures.targets.links import Link

_LEAST_PROBABILITY = 1e-6
_OWN_LEVEL_PENALTY = 4.0  # so a tag needs some tens of labels to leave the level of the others
_SHARED_PENALTY = 0.1  # only settles what a handful of labels leave open
_SLOPE_RANGE = (0.1, 50.0)  # where few labels suggest a negative slope, that is luck
_SETTLED_FALL = 1e-6  # of the loss, in a step of the search


@saved_as("TagLink")
@dataclass(frozen=True, eq=False)
class TagLink(Link):
    """A tag's log odds are scale × score + offset.

    With `passes_probabilities`, the scores are probabilities, and their log odds are taken first.
    """

    @classmethod
    def of_scores(cls, held_out: Array, marks: Array) -> "TagLink":
        """Fit least-squares scores. A rare tag's move little, so each counts in its deviations."""
        shares = smoothed_shares(marks)
        deviations = np.sqrt(shares * (1 - shares))
        slopes, levels = _calibration((held_out - shares) / deviations, marks)
        scales = slopes / deviations
        return cls(1.0, scales=scales, offsets=levels - scales * shares)

    @classmethod
    def of_probabilities(cls, held_out: Array, marks: Array) -> "TagLink":
        usual = logit(smoothed_shares(marks))
        slopes, levels = _calibration(_log_odds(held_out) - usual, marks)
        return cls(1.0, scales=slopes, offsets=levels - slopes * usual, passes_probabilities=True)

    def __call__(self, scores: Array) -> Array:
        return expit(self._logits(_log_odds(scores) if self.passes_probabilities else scores))


def smoothed_shares(marks: Array) -> Array:
    """Return each tag's share of the rows, with half a row more on either side."""
    return (marks.sum(axis=0) + 0.5) / (len(marks) + 1)


def _log_odds(probabilities: Array) -> Array:
    return logit(np.clip(probabilities.astype(float), _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))


def _calibration(evidence: Array, marks: Array) -> tuple[Array, Array]:
    """Fit the log odds as slope × evidence + level, and return those two for each tag.

    The tags share the slope, and how the level follows a tag's share. So one with a single label
    borrows from the others. A tag that is on all the rows, or on none, keeps its share.
    """
    levels = logit(smoothed_shares(marks))
    varies = np.ptp(marks, axis=0) > 0
    if not varies.any():
        return np.zeros(len(levels)), levels
    evidence, marks, usual = evidence[:, varies], marks[:, varies], levels[varies]
    # One label's worth of doubt keeps a clean record from asking for certainty.
    targets = (len(marks) * marks + expit(usual)) / (len(marks) + 1)
    # The parameters are the slope, and then the weights of these changes to the usual levels.
    changes = np.column_stack([np.ones(len(usual)), usual - usual.mean(), np.eye(len(usual))])
    penalties = np.append(np.full(3, _SHARED_PENALTY), np.full(len(usual), _OWN_LEVEL_PENALTY))
    start = np.eye(len(penalties))[0]

    def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        logits = parameters[0] * evidence + (usual + changes @ parameters[1:])
        misses = expit(logits) - targets
        pull = penalties * (parameters - start)
        loss = np.logaddexp(0, logits).sum() - np.vdot(targets, logits)
        gradient = np.append(np.vdot(misses, evidence), misses.sum(axis=0) @ changes)
        return float(loss + pull @ (parameters - start) / 2), gradient + pull

    bounds = [_SLOPE_RANGE, *[(-np.inf, np.inf)] * changes.shape[1]]
    best = minimize(loss_and_gradient, start, jac=True, bounds=bounds, tol=_SETTLED_FALL).x
    levels[varies] += changes @ best[1:]
    return best[0] * varies, levels
