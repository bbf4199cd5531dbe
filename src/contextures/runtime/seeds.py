"""From scikit-learn's `random_state` to the number that seeds a job, and seeded draws."""

import numbers

import numpy as np
from sklearn.utils import check_random_state

from contextures.runtime.checks import check_count
from contextures.runtime.errors import argument
from contextures.runtime.types import Array

RandomState = int | np.random.RandomState | None

_LARGEST_SEED = 2**32 - 1  # the most that scikit-learn takes


def as_seed(random_state: RandomState) -> int:
    if isinstance(random_state, numbers.Integral):
        return check_count(argument("random_state"), random_state, 0, _LARGEST_SEED)
    return int(check_random_state(random_state).randint(2**31))


def drawn(rows: Array, most: int, rng: np.random.Generator) -> Array:
    """Return at most so many of the rows, in random order."""
    return rows[rng.choice(len(rows), min(most, len(rows)), replace=False)]
