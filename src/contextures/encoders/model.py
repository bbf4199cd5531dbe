"""What all the estimators share once they are fitted: applying a function to rows, and saving."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from contextures.core.maps import RowMap
from contextures.data.input import Input
from contextures.data.kinds import for_each_row
from contextures.data.preparation import Preparation
from contextures.data.sequences.preparation import SequencePreparation
from contextures.encoders.resources import resources
from contextures.pretrained.fetching import Unreachable
from contextures.runtime.errors import InputError, argument
from contextures.runtime.privacy import private_as
from contextures.runtime.types import Array
from contextures.store.runs import check_run, new_run
from contextures.store.saved import write_model


class Model(TransformerMixin, BaseEstimator):
    """An estimator whose `transform` applies `function_` to rows prepared by `preparation_`."""

    device: str
    memory: float | str | None
    n_jobs: int | None
    n_components_: int
    preparation_: Preparation
    function_: RowMap
    #: The column that named the training file's rows, which then leads every output.
    id_column_: str | None

    def transform(self, X: Any) -> Array:
        """Embed rows, old or new, each independently of the others.

        Parameters
        ----------
        X : table, matrix, list of texts or Sequences
            Rows like those that it was fitted on. A table's columns are matched by name. A dict
            is one row, and a Dask collection gives a lazy Dask array.

        Returns
        -------
        ndarray of shape (n_rows, n_components_)
        """
        check_is_fitted(self)
        return outputs_of(self, self.function_, X)

    def transform_frames(self, X: Any) -> list[Array]:
        """After `Future`, embed each frame of each sequence. `transform` gives their mean.

        Parameters
        ----------
        X : Sequences or array
            Sequences like those that it was fitted on.

        Returns
        -------
        list of ndarray of shape (n_frames, n_components_)
        """
        check_is_fitted(self)
        if not (self._has_frames() and isinstance(self.preparation_, SequencePreparation)):
            raise InputError("Only a model of the context future alone has frames.")
        with resources_of(self):
            return self.preparation_.apply_by_frame(self.function_, X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the columns of `transform`.

        Parameters
        ----------
        input_features : array-like of str, optional
            Only checked for its length.

        Returns
        -------
        ndarray of str
            "z1", "z2", and so on.
        """
        check_is_fitted(self)
        if input_features is not None and len(input_features) != self.n_features_in_:
            raise InputError(f"input_features should have length equal to {self.n_features_in_}.")
        return component_names(self.n_components_)

    def save(self, path: str | PathLike[str], carry_model: bool = False) -> None:
        """Write the model to a folder, from which `load` reads it.

        Parameters
        ----------
        path : str or path
            A model that is there is replaced, and its report is removed. Your own files stay.
        carry_model : bool
            Whether to save the pretrained models that `auto` chose too, for a machine without a
            network.
        """
        check_is_fitted(self)
        check_run(Path(path), with_model=True, overwrite=True, with_report=False)
        with private_as(self), new_run(Path(path), with_model=True, overwrite=True) as folder:
            write_model(self, folder, carry_model)

    def _has_frames(self) -> bool:
        return False

    def _record_input(self, data: Input) -> None:
        self.n_features_in_ = data.width()
        self.__dict__.pop("feature_names_in_", None)
        table = data.table()
        names = None if table is None else table.column_names()
        if names is not None:
            self.feature_names_in_ = names

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_in_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags


def resources_of(model: Model) -> AbstractContextManager[None]:
    return resources(model.device, model.memory, model.n_jobs)


@contextmanager
def needing_its_pretrained_model() -> Iterator[None]:
    """A fitted model cannot do without it, so say how to bring it along."""
    try:
        yield
    except Unreachable as error:
        raise InputError(
            f"This model was fitted with a pretrained one. {error} Or, where there is a network, "
            f"save the model with {argument('carry_model=True')}, which puts all it needs inside."
        ) from error


def outputs_of(
    model: Model, function: RowMap, X: Any, finish: Callable[[Array], Array] = np.asarray
) -> Array:
    """Return `finish` of `function` of the user's rows, as the fitted `model` prepares them."""

    def in_memory(rows: Any) -> Array:
        with resources_of(model), needing_its_pretrained_model():
            return finish(model.preparation_.apply(function, rows, type(model).__name__))

    return for_each_row(in_memory, X)


def component_names(count: int) -> Array:
    return np.array([f"z{number}" for number in range(1, count + 1)], dtype=object)
