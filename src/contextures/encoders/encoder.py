"""What an encoder is: an estimator that learns an embedding, and no head."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from contextures.contexts.teacher import teacher_operator
from contextures.core.context import Context, Trait
from contextures.core.labels import check_one_each, label_array, read_labels
from contextures.core.maps import narrowed
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.core.solver import Solution, Solver
from contextures.data.forms import is_on_dask
from contextures.data.in_memory import in_one_order
from contextures.data.input import Input
from contextures.data.kinds import as_input
from contextures.data.preparation import Preparation
from contextures.encoders.large_piles import Allowance
from contextures.encoders.model import Model, resources_of
from contextures.encoders.pretrained import input_with_embedders, input_with_vectors
from contextures.runtime.advice.python import advising
from contextures.runtime.errors import InputError
from contextures.runtime.notices import announce
from contextures.runtime.seeds import RandomState, as_seed
from contextures.runtime.types import Array

#: Takes a solver and the context that it is for, and returns the solver to use instead.
SolverChange = Callable[[str | Solver, Context], str | Solver]


class Encoder(Model):
    """The base of `ContextEncoder`, `Concatenation` and `Stack`."""

    n_components: int | str
    pretrained: Any
    scale: bool | None
    random_state: RandomState

    @advising()
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the embedding.

        Parameters
        ----------
        X : table, matrix, list of texts or Sequences
            The rows to learn from. A Dask collection stays on its cluster.
        y : array-like of shape (n_rows,), optional
            Labels, for contexts that read them. NaN or None marks a row without one.

        Returns
        -------
        self
        """
        fit_encoder(self, X, y)
        return self

    @advising()
    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """Learn the embedding and return that of `X`, without a second search for neighbours.

        Parameters
        ----------
        X : table, matrix, list of texts or Sequences
            As for `fit`.
        y : array-like of shape (n_rows,), optional
            As for `fit`.

        Returns
        -------
        ndarray of shape (n_rows, n_components_)
        """
        sample, solution = fit_encoder(self, X, y)
        if sample.partitions or is_on_dask(X):  # the solution may hold only a few of the rows
            return self.transform(X)
        if len(sample) == len(sample.inverse):
            return solution.embedding
        return solution.embedding[sample.inverse]

    @abstractmethod
    def learn(self, sample: Sample) -> Solution:
        """Learn from prepared rows, and leave the encoder itself unchanged.

        The solution's function takes the sample's rows, unless a context reads sequences.
        """

    @abstractmethod
    def has(self, trait: Trait) -> bool:
        """Say whether its contexts have the trait."""

    @abstractmethod
    def count_networks(self) -> int:
        """Count the networks that learning will train."""

    @abstractmethod
    def with_solvers(self, change: SolverChange) -> "Encoder":
        """Return an unfitted copy in which each context's solver is changed."""

    def _column_kinds(self) -> Mapping[str, str] | None:
        """Return the kinds that the user has named for a table's columns."""
        return None

    def sole_context(self) -> Context | None:
        """Return its context, unless it has several."""
        return None

    def as_context(self) -> Context:
        return _AsTeacher(self)

    def is_weighted(self) -> bool:
        """Say whether its components are weighted, and not of unit variance."""
        return False

    def with_width(self, width: int) -> "Encoder":
        """Return an unfitted copy that gives `width` columns in all."""
        return clone(self).set_params(n_components=width)

    def _on_prepared(self, solution: Solution, preparation: Preparation) -> Solution:
        """Return the solution, with a function that takes what `preparation` returns."""
        if self.has(Trait.SEQUENCES):
            return solution
        return replace(solution, function=preparation.on_features(solution.function))

    def adopt(
        self,
        data: Input,
        preparation: Preparation,
        solution: Solution,
        id_column: str | None = None,
    ) -> None:
        """Become the fitted encoder of `solution`."""
        self._record_input(data)
        self.preparation_ = preparation
        self.id_column_ = id_column
        solution = replace(solution, function=narrowed(solution.function))
        self.function_ = self._on_prepared(solution, preparation).function
        self.n_components_ = len(solution.spectrum)
        self.spectrum_ = solution.spectrum
        for name, value in solution.details.items():
            setattr(self, f"{name}_", value)


def input_of(encoder: Encoder, X: Any, groups: Any = None) -> Input:
    """Return a user's rows with the kinds of column and the embedders that `encoder` asks for."""
    data = as_input(X, encoder.has(Trait.SEQUENCES), groups)
    if kinds := encoder._column_kinds():
        data = data.with_kinds(kinds)
    return input_with_embedders(data, encoder.pretrained, [encoder])


def _with_vectors(encoder: Encoder, X: Any, reads_labels: bool) -> Input:
    """Labels and a context's own data name rows by position, so for those no row may be missing."""
    if is_on_dask(X) and reads_labels:
        X = as_input(X).for_labels()
    data = input_of(encoder, X)
    return input_with_vectors(data, Allowance(contexts=[encoder]) if is_on_dask(X) else None)


def fit_encoder(
    encoder: Encoder, X: Any, y: Any = None, id_column: str | None = None
) -> tuple[Sample, Solution]:
    """Prepare the rows, learn from them, and make `encoder` the fitted result."""
    reads_labels = y is not None and encoder.has(Trait.LABELS)
    X, y, _ = in_one_order({"X": X, "y": y if reads_labels else None, "encoder": encoder}).values()
    with resources_of(encoder):
        data = X if isinstance(X, Input) else _with_vectors(encoder, X, reads_labels)
        if reads_labels:
            data = data.for_labels()
        is_kernel_matrix = encoder.has(Trait.PAIRWISE)
        seed = as_seed(encoder.random_state)
        preparation = data.preparation(False if is_kernel_matrix else encoder.scale)
        sample = data.sample(preparation, seed, merge=not is_kernel_matrix)
        if reads_labels:
            check_one_each("y", y, len(data))
            y = label_array(y)
            if y.size != len(y):
                raise InputError(f"y has the shape {y.shape}, but a context takes one label a row.")
            sample = replace(sample, labels=read_labels(y.ravel(), None))
        solution = encoder.learn(sample)
    encoder.adopt(data, preparation, solution, id_column)
    for notice in solution.notices:
        announce(notice)
    return sample, solution


def check_distinct_rows(sample: Sample) -> None:
    if len(sample) == 1:
        raise InputError("All rows are the same, so there is nothing to learn.")


class _AsTeacher(Context):
    """An encoder as a teacher, which is how it takes the place of a context."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder

    def has(self, trait: Trait) -> bool:
        return trait not in (Trait.KERNEL, Trait.ANCHORS) and self.encoder.has(trait)

    def operator(self, sample: Sample) -> Operator:
        on_own_terms = replace(sample, dtype=np.float64, exact_search=True, sketcher=None)
        solution = self.encoder.learn(on_own_terms)
        sample.ledger.approximate |= not solution.spectrum.exact
        return teacher_operator(solution.function, len(solution.spectrum), sample, whiten=False)
