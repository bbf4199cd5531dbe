"""The base of the estimators that learn from labels, with their arguments and a fitted model."""

from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from contextures.core.context import Context
from contextures.core.labels import check_one_each, label_array, labels_for
from contextures.core.maps import RowMap
from contextures.core.solver import Solver
from contextures.data.in_memory import row_by_row
from contextures.data.input import Input
from contextures.data.kinds import for_each_row
from contextures.data.labels.guesses import Guesses
from contextures.data.labels.reading import as_amounts, settled_in_memory
from contextures.encoders.encoder import Encoder
from contextures.encoders.model import Model, outputs_of, resources_of
from contextures.predictors.examples import Examples
from contextures.predictors.fitted import FittedModel
from contextures.predictors.guessing import take_training_guesses
from contextures.predictors.settings import Settings
from contextures.predictors.stages import fit_stages
from contextures.runtime.advice.python import advising
from contextures.runtime.seeds import RandomState
from contextures.runtime.types import Array


def _of_fitted(path: str) -> Any:
    """Return a fitted attribute of scikit-learn's kind, which reads a field of the fitted model."""
    return property(attrgetter(f"fitted_.{path}"))


class Predictor(Model):
    """The base of `ContextureClassifier`, `ContextureRegressor` and `ContextureTagger`."""

    task: ClassVar[str]
    fitted_: FittedModel
    encoder_ = _of_fitted("encoder")
    function_ = _of_fitted("encoder.function_")
    id_column_ = _of_fitted("id_column")
    mix_ = _of_fitted("learners")
    n_components_ = _of_fitted("encoder.n_components_")
    preparation_ = _of_fitted("preparation")

    def __init__(
        self,
        contexts: Sequence[Context | Encoder] | None = None,
        n_components: int | None = None,
        *,
        probe: str = "auto",
        raw: bool = True,
        time_limit: float | None = None,
        solver: str | Solver = "auto",
        scale: bool | None = None,
        device: str = "cpu",
        memory: float | str | None = None,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        pretrained: Any = "auto",
        columns: Mapping[str, str] | None = None,
        fine_tune: bool | None = None,
    ) -> None:
        self.fine_tune = fine_tune
        self.columns = columns
        self.pretrained = pretrained
        self.contexts = contexts
        self.n_components = n_components
        self.probe = probe
        self.raw = raw
        self.time_limit = time_limit
        self.solver = solver
        self.scale = scale
        self.device = device
        self.memory = memory
        self.n_jobs = n_jobs
        self.random_state = random_state

    @advising()
    @row_by_row("X", "y", "groups", "guess", "self", leaves_texts_lazy=True)
    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        X_unlabelled: Any = None,
        real_labels: Sequence[Any] = (),
        known_before: Sequence[str] = (),
        guess: Any = None,
    ) -> Self:
        """Learn from all the rows, and fit the labels.

        Parameters
        ----------
        X : table, matrix, list of texts or Sequences
            A table is a pandas, polars or Arrow one, or a list of dicts.
        y : array-like of shape (n_rows,)
            The labels. NaN or None marks a row without one. `ContextureTagger` says how it takes
            tags.
        groups : array-like of shape (n_rows,), optional
            The labelled rows of one group, like copies of a row, are held out together when the
            learners are judged.
        X_unlabelled : same kind as X, optional
            More rows without labels. Use this inside scikit-learn's searches and calibration,
            which cannot split a `y` with gaps.
        real_labels : sequence
            Values of `y` that are labels, though they look like a marker of "no label", or like
            several tags. A message names any that need it.
        known_before : sequence of str
            Columns that are known before the answer, though they seem to give it away. A message
            names any that were left out for that.
        guess : array-like of shape (n_rows,) or str, optional
            Cheap labels, such as a language model's, with NaN or None where there is none; or the
            name of their column, which is then no feature. The model learns from them, and `y`
            corrects them.

        Returns
        -------
        self
        """
        with resources_of(self):
            settings = Settings.of(self)
            y, _ = settled_in_memory(y, self.task, real_labels)
            X, guesses = take_training_guesses(X, guess, X_unlabelled)
            examples = Examples.of(X, y, groups, self.task, settings, X_unlabelled)
            examples = examples.vouching_for(known_before).with_guesses(guesses)
            return self.adopt(examples.data, fit_stages(examples, settings).model)

    def adopt(self, data: Input, fitted: FittedModel) -> Self:
        """Become the estimator of a model that was `fitted` on `data`."""
        self._record_input(data)
        self.fitted_ = fitted
        return self

    def _has_frames(self) -> bool:
        return self.encoder_._has_frames()

    def unfamiliar(self, X: Any) -> Array:
        """Mark the rows that are unlike any in training, whose predictions deserve no trust.

        Parameters
        ----------
        X : table, matrix, list of texts or Sequences
            As for `transform`.

        Returns
        -------
        ndarray of bool, of shape (n_rows,)
            About 1 to 2% of rows that are like the training rows are marked too.
        """
        fitted = self._fitted()
        fitted.check_familiarity()
        return outputs_of(self, fitted.marked(None), X, lambda marks: marks[:, 0] > 0)

    def _fitted(self) -> FittedModel:
        check_is_fitted(self)
        return self.fitted_

    def _predicted(self, X: Any, finish: Callable[[Array], Array], guess: Any = None) -> Array:
        return self._answered(self._fitted().watched(), X, guess, lambda out, _: finish(out))

    @row_by_row("X", "guess")
    def _answered(
        self,
        function: RowMap,
        X: Any,
        guess: Any,
        finish: Callable[[Array, Guesses | None], Array],
    ) -> Array:
        """Return `finish` of the outputs, once any guesses have corrected them, and of those."""
        fitted = self._fitted()

        def in_memory(rows: Any) -> Array:
            guesses = fitted.guesses_of(rows, guess)
            return finish(fitted.with_guesses(outputs_of(self, function, rows), guesses), guesses)

        return for_each_row(in_memory, X)

    @row_by_row("X", "y", "sample_weight")
    def _score(self, metric: Callable[..., float], X: Any, y: Any, sample_weight: Any) -> float:
        y = np.ravel(label_array(y))
        amounts = as_amounts(y, "y", self.task)
        labels = labels_for(y if amounts is None else amounts, self.task)
        weights = None if sample_weight is None else np.asarray(sample_weight)[labels.rows]
        predicted = np.asarray(self.predict(X))
        check_one_each("y", y, len(predicted))
        return float(metric(labels.as_given(), predicted[labels.rows], sample_weight=weights))
