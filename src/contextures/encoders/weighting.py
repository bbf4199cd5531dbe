"""Weighing components by their singular values, so that a model trusts the early ones more."""

from dataclasses import replace

import numpy as np

from contextures.core.maps import affine
from contextures.core.solver import Solution
from contextures.core.spectrum import Spectrum
from contextures.runtime.types import Array

# A graph's singular values all lie near 1, and would weigh its components alike. So they are raised
# to the power that brings the last weight down to this share of the first, up to this power.
_LAST_WEIGHT = 0.1
_HIGHEST_POWER = 20.0


def component_weights(spectrum: Spectrum) -> Array:
    """Return a power of the singular values, scaled so that the squares sum to 1."""
    values = spectrum.singular_values
    if not values.any():
        return np.ones(len(values)) / np.sqrt(max(len(values), 1))
    relative = values / values.max()
    power = 1.0  # a kernel's components then keep its own geometry
    if spectrum.distribution:
        fall = max(-np.log(max(relative.min(), 1e-12)), 1e-12)
        power = float(np.clip(-np.log(_LAST_WEIGHT) / fall, 1, _HIGHEST_POWER))
    weights = relative**power
    return weights / np.linalg.norm(weights)


def weighted(solution: Solution) -> Solution:
    """Turn components of unit variance into weighted ones, whose variances sum to 1."""
    weights = component_weights(solution.spectrum)
    function = affine(solution.function, np.diag(weights))
    return replace(
        solution, function=function, embedding=solution.embedding * weights, is_weighted=True
    )
