"""How many components to learn, and how many to keep."""

from dataclasses import replace

import numpy as np

from contextures.core.maps import affine
from contextures.core.solver import Solution
from contextures.core.spectrum import Spectrum
from contextures.diagnostics.usefulness import usefulness
from contextures.runtime.checks import check_count
from contextures.runtime.errors import argument

MOST_COMPONENTS = 4096
#: A network's width where none is given. More outputs slow the training, and seldom add much.
NETWORK_COMPONENTS = 128
_KEPT_ENERGY = 0.95  # of a kernel's spectrum, to which τ does not apply


def check_components(n_components: object) -> int:
    return check_count(argument("n_components"), n_components, 1, MOST_COMPONENTS)


def suggested_dimension(spectrum: Spectrum) -> int:
    """Return τ's dimension, or for a kernel the components that hold nearly all the energy."""
    by_tau = usefulness(spectrum).dimension
    if by_tau:
        return by_tau
    energy = (spectrum.singular_values**2).cumsum()
    return int(np.searchsorted(energy, _KEPT_ENERGY * energy[-1])) + 1


def leading(solution: Solution, count: int) -> Solution:
    """Keep the solution's `count` strongest components."""
    spectrum = solution.spectrum
    if count >= len(spectrum):
        return solution
    kept = np.sort(np.argsort(-spectrum.singular_values, kind="stable")[:count])
    spectrum = replace(
        spectrum,
        singular_values=spectrum.singular_values[kept],
        residuals=spectrum.residuals[kept],
        complete=False,
    )
    function = affine(solution.function, np.eye(solution.embedding.shape[1])[:, kept])
    embedding = solution.embedding[:, kept]
    return replace(solution, function=function, embedding=embedding, spectrum=spectrum)
