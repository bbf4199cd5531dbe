"""A ridge probe of a contexture, with the weighting of its components that suits the labels."""

from dataclasses import dataclass

import numpy as np

from contextures.core.maps import affine
from contextures.core.solver import Solution
from contextures.diagnostics.probes import PROBES, Transform, Truncated, candidate_transforms
from contextures.learning.ridge import Tuned, ridge, tune_features
from contextures.predictors.defaults import KEPT_PROBE_ENERGY
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learners.base import Head
from contextures.runtime.types import Array

_NEGLIGIBLE_SCALE = 1e-4  # a component scaled below this changes no prediction, and costs time


@dataclass(frozen=True)
class Probe:
    """Ridge regression on components that are multiplied by `scales`, as `transform` asks."""

    transform: Transform
    scales: Array
    #: Each component is first divided by this, which brings it to unit variance.
    deviations: Array
    tuned: Tuned
    #: The held-out error of plain ridge on the first components, by their number.
    error_by_dimension: dict[int, float]

    @classmethod
    def tune(cls, solution: Solution, components: Array, rows: LabelledRows, kind: str) -> "Probe":
        """Find the best probe of a `kind`. `components` holds the solution's values on `rows`."""
        eigenvalues = solution.spectrum.singular_values**2
        deviations = np.ones(len(eigenvalues))
        if solution.is_weighted:  # then its variances, and not its spectrum, give the order
            deviations = np.maximum(solution.embedding.std(axis=0), 1e-12)
            eigenvalues = (deviations / deviations.max()) ** 2
        error_by_dimension: dict[int, float] = {}
        probes = []
        for transform in candidate_transforms(eigenvalues):
            weights = transform(eigenvalues)
            scales = np.sqrt(weights / weights.sum())
            features = (components * (scales / deviations))[:, scales > _NEGLIGIBLE_SCALE]
            tuned = tune_features(features, rows.centred, rows.groups)
            if isinstance(transform, Truncated):
                error_by_dimension[transform.d] = tuned.error
            if kind == "auto" or isinstance(transform, PROBES[kind]):
                probes.append(cls(transform, scales, deviations, tuned, error_by_dimension))
        return min(probes, key=lambda probe: probe.tuned.error)

    def dimension(self) -> int:
        """Return the best plain dimension, or more if this probe draws on more."""
        best_plain = min(self.error_by_dimension, key=self.error_by_dimension.__getitem__)
        energy = np.sort(self.scales**2)[::-1].cumsum()
        return max(best_plain, int((energy < KEPT_PROBE_ENERGY).sum()) + 1)

    def head(self, solution: Solution, position: Array, rows: LabelledRows) -> Head:
        """Fit `rows`. `position` gives each input row's place in the solution's embedding."""
        components = components_of(rows, solution, position)
        factors = self.scales / self.deviations
        scaled, intercept = ridge(components * factors, rows.centred, self.tuned.penalty)
        matrix = scaled * factors[:, None]
        level = intercept + rows.mean

        def known(input_rows: Array) -> Array:
            return solution.embedding[position[input_rows]] @ matrix + level

        has_all_rows = position.min() >= 0
        return Head(affine(solution.function, matrix, level), known if has_all_rows else None)


def components_of(rows: LabelledRows, solution: Solution, position: Array) -> Array:
    """Look the rows up in the solution, and embed those that it was not learned from."""
    places = position[rows.labels.rows]
    components = solution.embedding[places]
    if places.min() < 0:
        components[places < 0] = solution.function(rows.X[places < 0])
    return components
