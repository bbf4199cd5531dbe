"""How fast a model's error falls with more labels: the b in error ∝ labels⁻ᵇ."""

from collections.abc import Sequence

import numpy as np

from contextures.runtime.types import Array
from contextures.targets.metrics import squared_misses
from contextures.targets.outcome import Outcome

# The measured exponent is noisy, and the fall slows as the error nears its floor, so a forecast
# takes only a share of it, and adds a usual one. These were fitted on the tables of
# benchmarks/verdicts.py, with other seeds.
_MEASURED_EXPONENT_SHARE = 0.35
# A model that removes less than this share of a guess's error may have nothing to learn.
_CLEAR_SKILL = 0.15
# If four times the labels would remove under a tenth of the error, they have stopped paying.
_GROWTH = 4
_WORTHWHILE_GAIN = 0.1


def skill_of(outcome: Outcome, targets: Array) -> float:
    """Return the share of the squared error that is gone, beside guessing the `targets`' mean."""
    of_guess = float(targets.var(axis=0).sum()) or 1.0
    return float(1 - squared_misses(outcome.truth, outcome.outputs).mean() / of_guess)


def decay_exponent(outcomes: Sequence[Outcome], sizes: Sequence[float], skill: float) -> float:
    """Estimate b from tests of models with such `sizes` of labels, by their steady errors."""
    errors = [outcome.steady_error() for outcome in outcomes]
    slope = np.polyfit(np.log(sizes), np.log(np.maximum(errors, 1e-300)), 1)[0]
    usual = outcomes[-1].usual_exponent * float(np.clip(skill / _CLEAR_SKILL, 0, 1))
    return float(usual + _MEASURED_EXPONENT_SHARE * np.clip(-slope, 0, 1))


def more_labels_pay(error: float, exponent: float) -> bool:
    return bool(error * (1 - _GROWTH**-exponent) > _WORTHWHILE_GAIN * error)
