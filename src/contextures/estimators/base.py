"""What the estimators share: checking input, choosing resources, and saving."""

import functools
import numbers
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from contextures.estimators.extras import neural
from contextures.io.runs import new_run
from contextures.io.saved import write_model
from contextures.prepare.columns import read_numbers
from contextures.prepare.preparation import (
    MatrixPreparation,
    Preparation,
    checked,
    conventions_of,
)
from contextures.prepare.sequence_preparation import SequencePreparation
from contextures.prepare.sequences import Sequences
from contextures.runtime.backend import Backend
from contextures.runtime.checks import check_choice, check_count
from contextures.runtime.errors import InputError, import_extra
from contextures.runtime.resources import blocks, using
from contextures.runtime.types import Array, Matrix
from contextures.solvers import Auto, Dense, Iterative, Landmarks, Solver

SOLVERS: dict[str, Callable[[], Solver]] = {
    "auto": Auto,
    "dense": Dense,
    "iterative": Iterative,
    "landmarks": Landmarks,
    "neural": lambda: neural().Neural(),
}


def as_solver(solver: str | Solver) -> Solver:
    return (
        solver if isinstance(solver, Solver) else SOLVERS[check_choice("solver", solver, SOLVERS)]()
    )


def as_backend(device: str) -> Backend:
    if device == "cpu":
        return Backend()
    return neural("backend").TorchBackend(device)


def as_seed(random_state: Any) -> int:
    if isinstance(random_state, numbers.Integral):
        return check_count("The seed", random_state, 0, 2**32 - 1)
    return int(check_random_state(random_state).randint(2**31))


def as_cluster(X: Any) -> Any:
    """The `ClusterRows` of a Dask array or DataFrame, and None for rows in memory."""
    if hasattr(X, "to_delayed"):
        return import_extra("contextures.io.cluster", "distributed").ClusterRows.of(X)
    return X if type(X).__name__ == "ClusterRows" else None


def by_partition_on_dask(method: Callable[[Any, Any], Array]) -> Callable[[Any, Any], Any]:
    """Makes a method of rows return a lazy Dask array when it is given Dask rows."""

    @functools.wraps(method)
    def dispatch(self: Any, X: Any) -> Any:
        if not hasattr(X, "to_delayed"):
            return method(self, X)
        example = method(self, X.head(1) if hasattr(X, "head") else X[:1].compute())
        cluster = import_extra("contextures.io.cluster", "distributed")
        return cluster.by_partition(lambda part: method(self, part), X, example)

    return dispatch


class Model(TransformerMixin, BaseEstimator):
    """An estimator whose `transform` applies `_function` to rows prepared by `_preparation`."""

    device: str
    memory: float | str | None
    n_jobs: int | None
    n_components_: int
    _preparation: Preparation
    _function: Callable[[Matrix], Array]

    @by_partition_on_dask
    def transform(self, X: Any) -> Array:
        """Embed rows, old or new, one independently of another. Shape (n, n_components_)."""
        check_is_fitted(self)
        return self._apply(self._function, X)

    def transform_frames(self, X: Any) -> list[Array]:
        """After `Future`: for each sequence, its frames' vectors, whose mean `transform` gives."""
        check_is_fitted(self)
        encoder: Any = getattr(self, "encoder_", self)
        if not encoder._reads_frames():
            raise InputError("Only a model of the context future alone has frames.")
        data = replace(self._preparation(X), pooled=False)
        if data.steps is not None:
            raise InputError("Each row of this table is one frame already. Use transform alone.")
        with self._resources():
            return [self._function(data.only([row])) for row in range(len(data.items))]

    def _reads_frames(self) -> bool:
        return False

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        if input_features is not None and len(input_features) != self.n_features_in_:
            raise InputError(f"input_features should have length equal to {self.n_features_in_}.")
        return np.array([f"z{i + 1}" for i in range(self.n_components_)], dtype=object)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to the folder `path`, replacing a model that is there."""
        check_is_fitted(self)
        with new_run(Path(path), with_model=True, overwrite=True) as folder:
            write_model(self, folder)

    def _resources(self) -> AbstractContextManager[None]:
        return using(self.n_jobs, self.memory, as_backend(self.device))

    def _record_input(self, X: Any) -> None:
        self.n_features_in_ = X.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X.columns):
            self.feature_names_in_ = X.columns.to_numpy(object)

    def _reads_by_position(self) -> bool:
        return isinstance(self._preparation, MatrixPreparation)

    def _apply(self, function: Callable[[Matrix], Array], X: Any) -> Array:
        if isinstance(self._preparation, SequencePreparation):
            with self._resources():
                return function(self._preparation(X))
        if isinstance(X, Sequences):
            raise InputError("The model was fitted on rows, and cannot read sequences.")
        by_name = isinstance(X, pd.DataFrame) and not self._reads_by_position()
        X = checked(X if by_name or not isinstance(X, pd.DataFrame) else _numbers(X))
        if not by_name and X.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        with self._resources():
            if by_name:  # whole, since a column's spelling is judged on all its cells
                X, prepare = self._preparation(X), None
            else:
                prepare = self._preparation
            size = max(1024, min(65_536, (1 << 25) // X.shape[1]))
            chunks = (
                X[at] if prepare is None else prepare(X[at]) for at in blocks(X.shape[0], size)
            )
            return np.concatenate([function(chunk) for chunk in chunks])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_components_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def _numbers(table: pd.DataFrame) -> Array:
    return np.column_stack([read_numbers(c, conventions_of(table)) for _, c in table.items()])
