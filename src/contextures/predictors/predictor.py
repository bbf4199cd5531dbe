"""Fitting a classifier or a regressor: their base, and `fit_predictor`, which runs the stages."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_is_fitted

from contextures.core.context import Context, Trait
from contextures.core.labels import Labels, check_one_each, label_array, read_labels
from contextures.core.maps import RowMap
from contextures.core.solver import Solver
from contextures.data.in_memory import row_by_row
from contextures.data.input import Input
from contextures.data.kinds import as_input
from contextures.data.labels.markers import warn_of_markers
from contextures.diagnostics.probes import PROBES
from contextures.encoders.context_encoder import any_has
from contextures.encoders.dimension import check_components
from contextures.encoders.encoder import Encoder
from contextures.encoders.model import Model
from contextures.encoders.pretrained import with_text_model
from contextures.learning.folds import group_codes
from contextures.predictors import assemble
from contextures.predictors.familiarity import BaseFamiliarity, Marked, Watched
from contextures.predictors.learn import Candidates, learn
from contextures.predictors.prepare import Problem, Scaling, best_scaling, prepare
from contextures.predictors.select import Selection, select
from contextures.predictors.settings import FitSettings
from contextures.runtime.budget import Budget
from contextures.runtime.checks import check_choice
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code, notify
from contextures.runtime.seeds import RandomState, as_seed
from contextures.runtime.types import Array


@dataclass(frozen=True)
class Examples:
    """The user's rows, their labels, and the group of each labelled row if there are groups."""

    data: Input
    labels: Labels
    groups: Array | None

    def within(self, settings: FitSettings) -> "Examples":
        """Return these examples with no more labels than the time limit affords."""
        labels = self.labels
        n_outputs = 1 if labels.classes is None else len(labels.classes)
        affordable = settings.budget.affordable_labels(self.data.width() + n_outputs)
        if len(labels) <= affordable:
            return self
        kept = labels.fewer(int(affordable), np.random.default_rng(settings.seed))
        text = f"To keep the time limit, this fit used {len(kept):,} of the {len(labels):,} labels."
        notify(Code.TIME_LIMIT, text)
        return Examples(self.data, labels[kept], None if self.groups is None else self.groups[kept])


@dataclass(frozen=True)
class Fit:
    """What each stage of a fit returned. The test and the report go on from here."""

    problem: Problem
    scaling: Scaling
    candidates: Candidates
    selection: Selection


def fit_predictor(model: "Predictor", examples: Examples, settings: FitSettings) -> Fit:
    """Prepare, learn and select, and make `model` the fitted result."""
    problem = prepare(examples.data, examples.labels, examples.groups, settings)
    return fit_prepared(model, problem, best_scaling(problem), settings)


def fit_prepared(
    model: "Predictor", problem: Problem, scaling: Scaling, settings: FitSettings
) -> Fit:
    """Learn and select under one `scaling`, and make `model` the fitted result."""
    candidates = learn(problem, scaling, settings)
    selection = select(candidates, settings)

    left_out = [*candidates.left_out, *(f"the {name}" for name in selection.left_out)]
    if left_out:
        notify(Code.TIME_LIMIT, f"To keep the time limit, this fit left out {'; '.join(left_out)}.")
    encoder = assemble.best_encoder(problem.data, candidates, selection, settings)
    model._record_input(problem.data)
    model._preparation = candidates.preparation
    model._predictor = assemble.predicting_function(candidates, selection)
    model._function = encoder._function
    model.mix_ = assemble.mix_records(selection)
    model.encoder_ = encoder
    model.n_components_ = encoder.n_components_
    model._familiarity = assemble.familiarity(problem, scaling, candidates)
    model.__dict__.pop("_record", None)  # an earlier fit's test says nothing of this one
    if problem.labels.classes is not None:
        model.classes_ = problem.labels.classes
    return Fit(problem, scaling, candidates, selection)


class Predictor(Model):
    """The base of `ContextureClassifier` and `ContextureRegressor`."""

    _classify: ClassVar[bool]
    _predictor: RowMap
    #: A model of format 1 lacks both of these, and one that was never tested lacks the record.
    _familiarity: BaseFamiliarity
    _record: Any
    classes_: Array
    encoder_: Encoder
    mix_: list[dict[str, Any]]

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
        pretrained: Any = None,
        columns: Mapping[str, str] | None = None,
        fine_tune: bool = False,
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

    @row_by_row("X", "y", "groups", "self")
    def fit(self, X: Any, y: Any, groups: Any = None, X_unlabelled: Any = None) -> Self:
        """Learn from all the rows, and fit the labels.

        Parameters
        ----------
        X : table, matrix, list of texts or Sequences
            A table is a pandas, polars or Arrow one, or a list of dicts.
        y : array-like of shape (n_rows,)
            The labels. NaN or None marks a row without one.
        groups : array-like of shape (n_rows,), optional
            The labelled rows of one group, like copies of a row, are held out together when the
            learners are judged.
        X_unlabelled : same kind as X, optional
            More rows without labels. Use this inside scikit-learn's searches and calibration,
            which cannot split a `y` with gaps.

        Returns
        -------
        self
        """
        with self._resources():
            settings = self._settings()
            examples = self._examples(X, y, groups, X_unlabelled)
            name = getattr(y, "name", None)
            warn_of_markers(y, name if isinstance(name, str) else None, in_file=False)
            fit_predictor(self, examples.within(settings), settings)
        return self

    def _settings(self) -> FitSettings:
        """Check the arguments, and start the clock."""
        if self.n_components is not None:
            check_components(self.n_components)
        return FitSettings(
            contexts=self._contexts(),
            n_components=self.n_components,
            solver=self.solver,
            probe=check_choice("probe", self.probe, ["auto", *PROBES]),
            raw=self.raw,
            scale=self.scale,
            seed=as_seed(self.random_state),
            budget=Budget.of(self.time_limit),
            fine_tune=self.fine_tune,
        )

    def _contexts(self) -> Sequence[Context | Encoder] | None:
        if isinstance(self.contexts, Context | Encoder):
            return [self.contexts]
        if self.contexts is not None and not len(self.contexts):
            raise InputError("contexts is empty. Give at least one, or None for the defaults.")
        return self.contexts

    def _examples(self, X: Any, y: Any, groups: Any = None, X_unlabelled: Any = None) -> Examples:
        """Check the arguments of `fit`, and bring them into one form."""
        ordered = any_has(self._contexts(), Trait.SEQUENCES)
        data = as_input(X, ordered, groups if X_unlabelled is None else None).for_labels()
        labels = self._labels(y, len(data))
        if groups is not None:
            check_one_each("groups", groups, len(data))
            groups = group_codes(groups)[labels.rows]
        if X_unlabelled is not None and _length(X_unlabelled):
            data = data.with_unlabelled(X_unlabelled)
        if self.columns:
            data = data.with_kinds(self.columns)
        if self.pretrained is not None:
            data = with_text_model(data, self.pretrained)
        return Examples(data, labels, groups)

    def _labels(self, y: Any, n_rows: int) -> Labels:
        if y is None:  # scikit-learn's checks look for these words
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        y = label_array(y)
        if y.ndim == 2 and y.shape[1] == 1:
            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(message, DataConversionWarning, stacklevel=4)
            y = y[:, 0]
        if y.shape != (n_rows,):
            raise InputError(
                f"y has the shape {y.shape}, but X has {n_rows:,} rows. Give one each."
            )
        labels = read_labels(y, self._classify)
        if labels.classes is not None and len(labels.classes) < 2:
            raise InputError(
                f"The labels hold only one class ({labels.classes.tolist()[0]!r}), so there is "
                "nothing to tell apart. Label some rows of another class."
            )
        if len(labels) < 2:
            raise InputError("Only 1 sample is labelled. Label more rows.")
        return labels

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
        check_is_fitted(self)
        if not hasattr(self, "_familiarity"):
            raise InputError("This model is too old to know its training rows. Fit it again.")
        return self._outputs(Marked(None, self._familiarity), X, lambda marks: marks[:, 0] > 0)

    def _predicted(self, X: Any, finish: Callable[[Array], Array]) -> Array:
        check_is_fitted(self)
        if not hasattr(self, "_familiarity"):
            return self._outputs(self._predictor, X, finish)
        watched = Watched(self._predictor, self._familiarity, self._preparation)
        return self._outputs(watched, X, finish)

    @row_by_row("X", "y", "sample_weight")
    def _score(self, metric: Callable[..., float], X: Any, y: Any, sample_weight: Any) -> float:
        y = np.ravel(label_array(y))
        labels = read_labels(y, self._classify)
        weights = None if sample_weight is None else np.asarray(sample_weight)[labels.rows]
        predicted = np.asarray(self.predict(X))
        check_one_each("y", y, len(predicted))
        return float(metric(labels.as_given(), predicted[labels.rows], sample_weight=weights))


def _length(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)
