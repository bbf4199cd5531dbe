"""The encoder of one context."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from contextures.contexts import Neighbors
from contextures.core.context import Context, Trait
from contextures.core.maps import affine
from contextures.core.sample import Sample
from contextures.core.solver import Solution, Solver
from contextures.diagnostics.usefulness import TAU_COMPONENTS, usefulness
from contextures.encoders.dimension import (
    NETWORK_COMPONENTS,
    check_components,
    leading,
    suggested_dimension,
)
from contextures.encoders.encoder import Encoder, SolverChange
from contextures.encoders.weighting import weighted
from contextures.runtime.errors import InputError, argument, counted
from contextures.runtime.notices import Code, Notice
from contextures.runtime.seeds import RandomState
from contextures.solvers.choice import as_solver, choose_solver
from contextures.store.registry import saved_as

# One search serves several contexts, unless it would hold more neighbours than this in all.
_MOST_SHARED_NEIGHBORS = 4_000_000
_ALWAYS_SHARED_WIDTH = 100


@saved_as("ContextEncoder")
class ContextEncoder(Encoder):
    """An embedding in which the rows that a context puts together have similar values.

    Its columns are the context's top singular functions, its contexture. They are in descending
    order, uncorrelated and of unit variance, and they apply to new rows.

    Parameters
    ----------
    context : Context, optional
        What belongs with a row. By default `Neighbors()`. An encoder, such as a `Concatenation`,
        stands for the principal components of its output.
    n_components : int or "auto"
        How many components to keep, or "auto" for those that τ suggests, and as many more, up to
        128, as it takes to keep what the context keeps of the input.
    solver : {"auto", "dense", "iterative", "landmarks", "anchors", "neural"} or Solver
        How the components are found.
    scale : bool, optional
        Whether to standardise the columns. By default tables are, and matrices are not.
    device : str
        "cpu", or a torch device such as "cuda".
    memory : float or str, optional
        The budget for working memory, in bytes or like "2GB". By default, most of what is free.
    n_jobs : int, optional
        The number of threads. By default, all cores.
    random_state : int or RandomState, optional
        Seeds every random choice.
    weighted : bool
        Whether to weigh the components by a power of their singular values, with a total variance
        of 1. Ridge regression and distances then lean on the leading ones.
    columns : dict, optional
        The kind of some of a table's columns, by name, as for `DataFile`.
    pretrained : "auto", None, str or Pretrained
        As for `ContextureClassifier`. Within another estimator, that one's choice holds.

    Attributes
    ----------
    spectrum_ : Spectrum
        The singular values, and how they were obtained.
    n_components_ : int
        The number of components, which the context's rank may limit.
    solver_ : Solver
        The solver that did the work.
    solver_reason_ : str
        Why that one did.
    training_ : dict
        After a `Neural` solver, the record of its training.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from contextures import ContextEncoder
    >>> from contextures.contexts import Neighbors
    >>> X = load_digits().data[:500]
    >>> encoder = ContextEncoder(Neighbors(30), n_components=8, random_state=0).fit(X)
    >>> encoder.transform(X[:3]).shape
    (3, 8)
    """

    def __init__(
        self,
        context: Context | Encoder | None = None,
        n_components: int | str = 64,
        *,
        solver: str | Solver = "auto",
        scale: bool | None = None,
        device: str = "cpu",
        memory: float | str | None = None,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        weighted: bool = False,
        columns: Mapping[str, str] | None = None,
        pretrained: Any = "auto",
    ) -> None:
        self.pretrained = pretrained
        self.columns = columns
        self.weighted = weighted
        self.context = context
        self.n_components = n_components
        self.solver = solver
        self.scale = scale
        self.device = device
        self.memory = memory
        self.n_jobs = n_jobs
        self.random_state = random_state

    def sole_context(self) -> Context:
        if self.context is None:
            return Neighbors()
        if isinstance(self.context, Encoder):
            return self.context.as_context()
        if not isinstance(self.context, Context):
            raise InputError(
                f"context must be a Context such as Neighbors(), not {self.context!r}."
            )
        return self.context

    def _column_kinds(self) -> Mapping[str, str] | None:
        return self.columns

    def has(self, trait: Trait) -> bool:
        return self.sole_context().has(trait)

    def _has_frames(self) -> bool:
        return self.has(Trait.SEQUENCES)

    def is_weighted(self) -> bool:
        return self.weighted

    def count_networks(self) -> int:
        return int(as_solver(self.solver).trains_on(self.sole_context()))

    def with_solvers(self, change: SolverChange) -> Encoder:
        return clone(self).set_params(solver=change(self.solver, self.sole_context()))

    def learn(self, sample: Sample) -> Solution:
        context = self.sole_context()
        sample = replace(sample, dimension=self._components_to_learn())
        solver, reason = choose_solver(self.solver, context, sample)
        solution = solver.solve(context, sample)
        signs = context.component_signs(solution.embedding, sample)
        if signs is not None:
            function = affine(solution.function, np.diag(signs))
            solution = replace(solution, function=function, embedding=solution.embedding * signs)
        if self.n_components == "auto" and len(solution.spectrum):
            solution = leading(solution, suggested_dimension(solution, sample))
        elif len(solution.spectrum) < sample.dimension:
            solution = solution.noting([_too_few(context, solution, sample.dimension)])
        if self.weighted:
            solution = weighted(solution)
        details = {**solution.details, "solver": solver, "solver_reason": reason}
        return replace(solution, details=details)

    def _components_to_learn(self) -> int:
        if self.n_components != "auto":
            return check_components(self.n_components)
        return NETWORK_COMPONENTS if self.count_networks() else TAU_COMPONENTS

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = isinstance(self.context, Context) and self.has(Trait.PAIRWISE)
        return tags


def _too_few(context: Context, solution: Solution, wanted: int) -> Notice:
    found = counted(len(solution.spectrum), "component")
    text = (
        f"{type(context).__name__} has only {found} on this data, so "
        f"{argument('n_components')} was reduced from {wanted}."
    )
    rating = usefulness(solution.spectrum, context)
    if rating.association == "too weak":
        text += f" It is too weak. {rating.advice}"
    return Notice(Code.FEWER_COMPONENTS, text)


def as_encoder(
    source: Context | Encoder, n_components: int | str = 1, solver: str | Solver = "auto"
) -> Encoder:
    """Return the encoder of a context. An encoder is returned as it is, with its own settings."""
    if isinstance(source, Encoder):
        return source
    return ContextEncoder(source, n_components, solver=solver)


def any_has(sources: Iterable[Context | Encoder] | None, trait: Trait) -> bool:
    """Say whether any of some contexts and encoders has the trait."""
    return any(as_encoder(source).has(trait) for source in sources or ())


def share_search(sample: Sample, encoders: Iterable[Encoder]) -> None:
    """Make one neighbour search wide enough for all the encoders, unless that is very large."""
    contexts = [encoder.sole_context() for encoder in encoders]
    widths = [context.search_width() for context in contexts if context is not None]
    widest = max(_ALWAYS_SHARED_WIDTH, _MOST_SHARED_NEIGHBORS // len(sample))
    sample.shared.widest_search = max((width for width in widths if width <= widest), default=0)
