"""Parts that probe a contexture of all the rows."""

from dataclasses import dataclass, replace

import numpy as np

from contextures.core.context import Trait
from contextures.core.maps import affine
from contextures.core.sample import Sample
from contextures.core.solver import Solution
from contextures.diagnostics.probes import PROBES, Transform, Truncated, candidate_transforms
from contextures.estimators.encoder import Encoder
from contextures.estimators.specs import format_spec
from contextures.estimators.task import Head, Part, RefittedPart, Task, Trial
from contextures.learning.ridge import Tuned, ridge, tune_features
from contextures.runtime.types import Array

_REFIT_ROWS = 2000


@dataclass(frozen=True)
class Probe:
    """A tuned STKR probe of one solution, with the errors of plain ridge at each dimension."""

    transform: Transform
    scales: Array
    tuned: Tuned
    curve: dict[int, float]

    @classmethod
    def tune(cls, solution: Solution, Z: Array, task: Task, kind: str) -> "Probe":
        """`Z` holds the solution's components on the task's rows."""
        eigenvalues, found, curve = solution.spectrum.singular_values**2, [], {}
        for transform in candidate_transforms(eigenvalues):
            scales = np.sqrt(transform(eigenvalues) / transform(eigenvalues).sum())
            tuned = tune_features((Z * scales)[:, scales > 1e-4], task.centred, task.groups)
            if isinstance(transform, Truncated):
                curve[transform.d] = tuned.error
            if kind == "auto" or isinstance(transform, PROBES[kind]):
                found.append(cls(transform, scales, tuned, curve))
        return min(found, key=lambda probe: probe.tuned.error)

    @property
    def dimension(self) -> int:
        """The best plain dimension, or more if this probe draws on more."""
        energy = np.sort(self.scales**2)[::-1].cumsum()
        return max(min(self.curve, key=self.curve.__getitem__), int((energy < 0.95).sum()) + 1)

    def head(self, solution: Solution, inverse: Array, task: Task) -> Head:
        Z = solution.embedding[inverse[task.labels.rows]]
        matrix, level = ridge(Z * self.scales, task.centred, self.tuned.penalty)
        matrix, level = matrix * self.scales[:, None], level + task.mean

        def known(rows: Array) -> Array:
            return solution.embedding[inverse[rows]] @ matrix + level

        return Head(affine(solution.function, matrix, level), known)


class ContexturePart(Part):
    """A contexture learned without labels, once, so that it serves every fold."""

    uses_unlabelled = True

    def __init__(self, encoder: Encoder, solution: Solution, inverse: Array, probe: str) -> None:
        self.encoder, self.solution, self.inverse, self.probe = encoder, solution, inverse, probe
        self.context = format_spec(encoder)
        self.name = f"contexture of {self.context}"

    def suits(self, task: Task) -> bool:
        return len(self.solution.spectrum) > 0

    def trial(self, task: Task) -> Trial:
        Z = self.solution.embedding[self.inverse[task.labels.rows]]
        probe = Probe.tune(self.solution, Z, task, self.probe)

        def fit(task: Task) -> Head:
            return probe.head(self.solution, self.inverse, task)

        held_out = probe.tuned.held_out + task.mean
        return Trial(self, held_out, fit, str(probe.transform), {"probe": probe})

    def learned(self, task: Task) -> tuple[Solution, Array]:
        return self.solution, self.inverse


class LabelContexturePart(RefittedPart):
    """A contexture that reads labels, learned again from each fold's labels alone."""

    uses_unlabelled = True

    def __init__(self, encoder: Encoder, sample: Sample, inverse: Array, probe: str) -> None:
        self.encoder, self.sample, self.inverse, self.probe = encoder, sample, inverse, probe
        self.context = format_spec(encoder)
        self.name = f"contexture of {self.context}"

    def suits(self, task: Task) -> bool:
        return len(np.unique(task.groups)) >= 4

    def learned(self, task: Task) -> tuple[Solution, Array]:
        """The solution, and each labelled row's position in it."""
        sample, position = self.sample, self.inverse
        if len(sample) > _REFIT_ROWS and not self.encoder._has(Trait.SIDE):
            others = sample.rng("refit").permutation(len(sample))[:_REFIT_ROWS]
            kept = np.union1d(position[task.labels.rows], others)
            sample, position = sample.subset(kept), np.searchsorted(kept, position)
            labels = replace(task.labels, rows=position[task.labels.rows])
        else:
            first = np.unique(sample.inverse, return_index=True)[1]
            labels = replace(task.labels, rows=first[position[task.labels.rows]])
        return self.encoder._learn(replace(sample, labels=labels)), position

    def fit(self, task: Task, rough: bool = False) -> Head:
        solution, position = self.learned(task)
        if not len(solution.spectrum):
            return Head(affine(None, np.zeros((task.X.shape[1], len(task.mean))), task.mean))
        some = task[task.split(2000)[1]]
        probe = Probe.tune(
            solution, solution.embedding[position[some.labels.rows]], some, self.probe
        )
        return Head(probe.head(solution, position, task).function)
