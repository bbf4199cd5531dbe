"""Encoders, and the contexture of one context."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from contextures.contexts import Neighbors
from contextures.core.context import Context, Trait
from contextures.core.labels import read_labels
from contextures.core.maps import Chain, affine
from contextures.core.sample import Sample
from contextures.core.sequences import UsualFeatures
from contextures.core.solver import Solution, Solver
from contextures.core.spectrum import Spectrum
from contextures.diagnostics.usefulness import TAU_COMPONENTS, usefulness
from contextures.estimators.base import Model, as_cluster, as_seed, as_solver
from contextures.prepare.preparation import Preparation, fit_preparation
from contextures.prepare.sequences import as_sequences
from contextures.runtime.checks import check_count
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code, notify
from contextures.runtime.registry import saved_as
from contextures.runtime.types import Array
from contextures.solvers import Landmarks

MOST_COMPONENTS = 4096


def leading(solution: Solution, count: int) -> Solution:
    """The solution's `count` strongest components."""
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
    return replace(
        solution, function=function, embedding=solution.embedding[:, kept], spectrum=spectrum
    )


class Encoder(Model):
    """An estimator that learns an embedding, and no head."""

    scale: bool | None
    random_state: Any

    @abstractmethod
    def _learn(self, sample: Sample) -> Solution: ...

    @abstractmethod
    def _has(self, trait: Trait) -> bool:
        """Whether any of its contexts has the trait."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the rows of `X`. `y`, where NaN or None is no label, serves label contexts."""
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """The same as `fit(X, y).transform(X)`, without a second search."""
        sample, solution = self._fit(X, y)
        if sample.partitions:
            return self.transform(X)
        whole = len(sample) == len(sample.inverse)
        return solution.embedding if whole else solution.embedding[sample.inverse]

    def _fit(self, X: Any, y: Any) -> tuple[Sample, Solution]:
        with self._resources():
            seed, pairwise = as_seed(self.random_state), self._has(Trait.PAIRWISE)
            if self._has(Trait.SEQUENCES):
                X = as_sequences(X)
            if cluster := as_cluster(X):
                preparation, X = cluster.preparation(self.scale), cluster.some
                sample = cluster.sample(preparation, seed)
            else:
                preparation, X = fit_preparation(X, False if pairwise else self.scale)
                sample = preparation.sample(X, seed, merge=not pairwise)
            if y is not None and self._has(Trait.LABELS):
                if len(y) != X.shape[0]:
                    raise InputError(f"y has {len(y):,} entries, but X has {X.shape[0]:,} rows.")
                sample = replace(sample, labels=read_labels(np.ravel(y), None))
            solution = self._learn(sample)
        self._record_input(X)
        self._adopt(preparation, solution)
        for note in solution.spectrum.notes:
            notify(Code.TIME_LIMIT, note)
        return sample, solution

    def _adopt(self, preparation: Preparation, solution: Solution) -> None:
        self._preparation, self._function = preparation, solution.function
        self.n_components_, self.spectrum_ = len(solution.spectrum), solution.spectrum
        for name, value in solution.details.items():
            setattr(self, f"{name}_", value)


@saved_as("ContextEncoder")
class ContextEncoder(Encoder):
    """The contexture of a context: its top singular functions, as a function of the row.

    Args:
        context: by default `Neighbors()`.
        n_components: how many to keep, or "auto" for the dimension that τ suggests.
        solver: "auto", "dense", "iterative", "landmarks", "neural", or a `Solver`.
        scale: whether to standardise columns. By default tables are, and matrices are not.
        device: "cpu", or a torch device such as "cuda".
        memory: the budget for working memory, in bytes or like "2GB". By default, most of what
            is free.
        n_jobs: the number of threads. By default, all cores.

    Attributes:
        spectrum_: the `Spectrum`.
        n_components_: the number of components, which the context's rank may limit.
        solver_, solver_reason_: the solver that did the work, and why.
        training_: after a `Neural` solver, the record of its training.
    """

    def __init__(
        self,
        context: Context | None = None,
        n_components: int | str = 64,
        *,
        solver: str | Solver = "auto",
        scale: bool | None = None,
        device: str = "cpu",
        memory: float | str | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.context = context
        self.n_components = n_components
        self.solver = solver
        self.scale = scale
        self.device = device
        self.memory = memory
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _context(self) -> Context:
        if self.context is not None and not isinstance(self.context, Context):
            raise InputError(
                f"context must be a Context such as Neighbors(), not {self.context!r}."
            )
        return Neighbors() if self.context is None else self.context

    def _has(self, trait: Trait) -> bool:
        return self._context().has(trait)

    def _reads_frames(self) -> bool:
        return self._has(Trait.SEQUENCES)

    def _learn(self, sample: Sample) -> Solution:
        context, auto = self._context(), self.n_components == "auto"
        wanted = (
            TAU_COMPONENTS
            if auto
            else check_count("n_components", self.n_components, 1, MOST_COMPONENTS)
        )
        sample = replace(sample, dimension=wanted)
        solver, reason = as_solver(self.solver).choose(context, sample)
        if self.solver == "auto" and context.has(Trait.NETWORK):
            solver, reason = as_solver("neural"), "this context needs a network"
        if auto and solver.trains:
            sample = replace(sample, dimension=128)
        if sample.partitions and not (context.has(Trait.STREAMS) and isinstance(solver, Landmarks)):
            raise InputError(
                f"{context!r} with {solver!r} needs all rows on one machine. On a cluster, use "
                "RBF, Kernel or Linear, with the auto or landmarks solver."
            )
        solution = solver.solve(context, sample)
        if sample.sequences and not context.has(Trait.SEQUENCES):
            solution = replace(solution, function=Chain(UsualFeatures(), solution.function))
        spectrum, found = solution.spectrum, len(solution.spectrum)
        if auto and found:
            solution = leading(solution, suggested_dimension(spectrum))
        elif found < wanted:
            note = (
                f"{type(context).__name__} has only {found} component{'s' * (found != 1)} on "
                f"this data, so n_components was reduced from {wanted}."
            )
            if (verdict := usefulness(spectrum, context)).association == "too weak":
                note += f" It is too weak. {verdict.advice}"
            solution = replace(solution, spectrum=replace(spectrum, notes=(*spectrum.notes, note)))
        found_by = {"solver": solver, "solver_reason": reason}
        return replace(solution, details={**solution.details, **found_by})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = isinstance(self.context, Context) and self._has(Trait.PAIRWISE)
        return tags


def suggested_dimension(spectrum: Spectrum) -> int:
    """τ's dimension, or for a kernel the components that hold 95% of the energy."""
    energy = (spectrum.singular_values**2).cumsum()
    return usefulness(spectrum).dimension or int(np.searchsorted(energy, 0.95 * energy[-1])) + 1


def share_search(sample: Sample, encoders: Iterable[Encoder]) -> None:
    """Make one neighbour search wide enough for all the encoders, unless that is very large."""
    contexts = [getattr(encoder, "context", None) for encoder in encoders]
    widths = [context.search_width() for context in contexts if isinstance(context, Context)]
    affordable = max(100, 4_000_000 // len(sample))
    sample.shared.widest_search = max((w for w in widths if w <= affordable), default=0)


def as_encoder(source: Context | Encoder, n_components: int | str, solver: str | Solver) -> Encoder:
    return (
        source
        if isinstance(source, Encoder)
        else ContextEncoder(source, n_components, solver=solver)
    )


def reads_sequences(contexts: Iterable[Any] | None) -> bool:
    return any(as_encoder(context, 1, "auto")._has(Trait.SEQUENCES) for context in contexts or ())
