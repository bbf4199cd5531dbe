"""What the exact and the histogram grower of boosted trees share.

Both take second-order steps (Chen and Guestrin, 2016), and differ only in the cuts that they try.
The loops are spelt out, since Numba takes seconds to compile an expression on whole arrays.
"""

from typing import NamedTuple, Protocol

import numpy as np

from contextures.runtime.compiled import part_of_compiled
from contextures.runtime.loss import Loss
from contextures.runtime.types import Array

#: A tree is an array of these, with its root first. A right child follows the left one.
NODE = np.dtype([("column", "i4"), ("left", "i4"), ("threshold", "f8"), ("step", "f8")])
#: The column of a leaf.
LEAF = -1

_PENALTY = 1.0  # on each leaf's value; this and the next two are XGBoost's defaults
_LEAST_GAIN = 1e-6
_LEAST_WEIGHT = 1e-16


class Boosting(NamedTuple):
    """The settings, under XGBoost's names.

    `base_score` is the probability before any tree, under the logistic loss. The square loss starts
    from 0, and the softmax from the classes' shares.
    """

    eta: float
    max_depth: int
    subsample: float = 1.0
    min_child_weight: float = 1.0
    colsample_bylevel: float = 1.0
    base_score: float = 0.5
    loss: Loss = Loss.SQUARE


class Output(NamedTuple):
    """One column of the `targets`, and the `scores` that its trees so far give each row.

    Only the softmax reads `probabilities`, which depend on the other outputs too.
    """

    targets: Array
    scores: Array
    probabilities: Array


class Grower(Protocol):
    def grow(
        self, output: Output, count: int, settings: Boosting, rng: np.random.Generator
    ) -> list[Array]:
        """Return `count` more trees, and add their steps to the output's scores."""


def most_nodes(n_rows: int, settings: Boosting) -> int:
    return min(2 * n_rows, 2 << settings.max_depth)


@part_of_compiled
def draw_slopes(
    output: Output, settings: Boosting, rng: np.random.Generator, slopes: Array
) -> None:
    """Write each row's slope and weight, or zeros if it is not drawn.

    Those are the first and the second derivative of the loss.
    """
    targets, scores, probabilities = output
    for row in range(len(targets)):
        prediction, weight = scores[row], 1.0
        if settings.loss == Loss.LOGISTIC:
            prediction = 1 / (1 + np.exp(-prediction))
            weight = prediction * (1 - prediction)
        elif settings.loss == Loss.SOFTMAX:
            prediction = probabilities[row]
            weight = 2 * prediction * (1 - prediction)  # doubled, since all classes move at once
        is_drawn = rng.random() < settings.subsample
        slopes[row, 0] = is_drawn * (prediction - targets[row])
        slopes[row, 1] = is_drawn * max(weight, _LEAST_WEIGHT)


@part_of_compiled
def draw_columns(width: int, settings: Boosting, rng: np.random.Generator) -> Array:
    """Return the columns that one level of a tree may split, in ascending order."""
    drawn = np.empty(max(1, int(settings.colsample_bylevel * width)), np.uint32)
    n_drawn = 0
    for column in range(width):
        n_wanted, n_left = len(drawn) - n_drawn, width - column
        if n_wanted == n_left or rng.random() * n_left < n_wanted:
            drawn[n_drawn] = column
            n_drawn += 1
    return drawn


@part_of_compiled
def leaf_step(slope: float, weight: float, eta: float) -> float:
    return -eta * slope / (weight + _PENALTY)


@part_of_compiled
def merit_to_beat(slope: float, weight: float) -> float:
    """The merit that a split needs, of a node whose rows have these sums."""
    return slope**2 / (weight + _PENALTY) + _LEAST_GAIN


@part_of_compiled
def split_merit(
    slope: float, weight: float, other_slope: float, other_weight: float
) -> tuple[float, float]:
    """The merit of a split, as a numerator and a denominator, to be compared without dividing."""
    numerator = slope**2 * (other_weight + _PENALTY) + other_slope**2 * (weight + _PENALTY)
    return numerator, (weight + _PENALTY) * (other_weight + _PENALTY)
