"""How many components to learn, and how many to keep."""

from dataclasses import replace

import numpy as np

from contextures.core.kernels import mean_squared_spread
from contextures.core.maps import affine
from contextures.core.sample import Sample
from contextures.core.solver import Solution
from contextures.diagnostics.usefulness import usefulness
from contextures.runtime.checks import check_count
from contextures.runtime.errors import argument
from contextures.runtime.types import Array

MOST_COMPONENTS = 4096
#: A network's width where none is given. More outputs slow the training, and seldom add much.
NETWORK_COMPONENTS = 128
#: The width of one named context where none is given.
USUAL_COMPONENTS = 64
#: The width of the default mix. More columns hardly help a few hundred labels.
MIX_COMPONENTS = 128
_KEPT_SHARE = 0.95
_ROWS_TO_JUDGE_BY = 5000


def check_components(n_components: object) -> int:
    return check_count(argument("n_components"), n_components, 1, MOST_COMPONENTS)


def suggested_dimension(solution: Solution, sample: Sample) -> int:
    """Return τ's dimension, or more if the later components still tell much of the rows.

    τ sees only the singular values. Where those fall steeply it suggests one or two components,
    though the rest may hold all that a target needs.
    """
    spectrum = solution.spectrum
    by_spectrum = usefulness(spectrum).dimension or _count_to_keep(spectrum.singular_values**2)
    some = sample.rng("dimension").permutation(len(sample))[:_ROWS_TO_JUDGE_BY]
    components = solution.embedding[some, :NETWORK_COMPONENTS]
    orthonormal = np.linalg.qr(components - components.mean(axis=0))[0]
    explained = ((orthonormal.T @ sample.rows[some]) ** 2).sum(axis=1)
    by_chance = mean_squared_spread(sample.rows[some])  # what any one direction would explain
    return max(by_spectrum, _count_to_keep(np.maximum(explained - by_chance, 0)))


def _count_to_keep(amounts: Array) -> int:
    """Count the first components that hold nearly all of the total amount."""
    so_far = amounts.cumsum()
    return int(np.searchsorted(so_far, _KEPT_SHARE * so_far[-1])) + 1


def strongest_first(solution: Solution) -> Array:
    """Order the components by their weights if they have any, and else by singular value."""
    strengths = solution.spectrum.singular_values
    if solution.is_weighted:
        strengths = solution.embedding.var(axis=0)
    return np.argsort(-strengths, kind="stable")


def leading(solution: Solution, count: int) -> Solution:
    """Keep the solution's `count` strongest components."""
    if count >= len(solution.spectrum):
        return solution
    return only(solution, np.sort(strongest_first(solution)[:count]))


def only(solution: Solution, kept: Array) -> Solution:
    """Keep the solution's components at the positions `kept`."""
    spectrum = solution.spectrum
    spectrum = replace(
        spectrum,
        singular_values=spectrum.singular_values[kept],
        residuals=spectrum.residuals[kept],
        complete=False,
    )
    function = affine(solution.function, np.eye(solution.embedding.shape[1])[:, kept])
    embedding = solution.embedding[:, kept]
    return replace(solution, function=function, embedding=embedding, spectrum=spectrum)
