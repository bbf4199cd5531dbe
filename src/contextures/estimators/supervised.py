"""The classifier and the regressor."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.exceptions import DataConversionWarning
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.validation import check_is_fitted

from contextures.core.context import Context, Trait
from contextures.core.labels import Labels, label_array, read_labels
from contextures.core.maps import Chain, RowMap
from contextures.core.sample import distinct
from contextures.core.sequences import UsualFeatures
from contextures.diagnostics.probes import PROBES
from contextures.estimators.base import Model, as_seed, by_partition_on_dask
from contextures.estimators.contexture_parts import Probe
from contextures.estimators.encoder import MOST_COMPONENTS, Encoder, leading, reads_sequences
from contextures.estimators.task import Head
from contextures.estimators.views import Clock, Plan, View
from contextures.estimators.workbench import CHOICE_LABELS, Choice, Workbench
from contextures.learning.folds import group_codes
from contextures.prepare.preparation import (
    MatrixPreparation,
    Preparation,
    checked,
    column_moments,
    fit_preparation,
)
from contextures.prepare.sequence_preparation import SequencePreparation
from contextures.prepare.sequences import Sequences, as_sequences
from contextures.prepare.timeline import kept_apart
from contextures.runtime.checks import check_choice, check_count, check_positive
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code, notify
from contextures.runtime.registry import saved_as
from contextures.runtime.types import Array, stack_rows
from contextures.solvers import Solver


class ContextureModel(Model):
    """Learns contextures from all rows, and mixes their probes with models of the raw columns.

    Args:
        contexts: the contexts to try. By default, two of `Neighbors`, `Linear` and `RBF`.
        n_components: the width of `transform`. By default the labels choose it.
        probe: "auto", "polynomial", "inverse_laplacian" or "truncated": the kind of STKR.
        raw: whether models of the raw columns may join the mix.
        time_limit: seconds to aim for, by thinning the rows and leaving out parts.
        scale: by default tables are standardised, and for matrices the labels choose.

    The other arguments are `ContextEncoder`'s.

    Attributes:
        encoder_: the fitted encoder of the context that served the labels best. `transform`
            gives its components.
        mix_: a record for each part: its `weight`, its error `alone`, and the mix's error
            `without` it, as shares of the error of always predicting the mean.
    """

    _classify: bool
    _predictor: RowMap
    encoder_: Encoder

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
        random_state: Any = None,
    ) -> None:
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

    def fit(self, X: Any, y: Any, groups: Any = None, X_unlabelled: Any = None) -> Self:
        """NaN or None in `y` marks an unlabelled row, and `X_unlabelled` may hold more of them.

        The labelled rows of one of the `groups`, like copies of a row, are held out together.
        """
        with self._resources():
            self._fit(X, y, groups, X_unlabelled)
        return self

    def _fit(
        self, X: Any, y: Any, groups: Any = None, X_unlabelled: Any = None, cluster: Any = None
    ) -> tuple[Workbench, Choice]:
        plan = self._plan()
        ordered = isinstance(X, Sequences) or reads_sequences(plan.contexts)
        n = (as_sequences(X) if ordered else checked(X)).shape[0]
        labels = self._read(y, n)
        if X_unlabelled is not None and np.shape(X_unlabelled)[0]:
            X = _stacked(X, X_unlabelled)
        if ordered:
            X = as_sequences(X, groups if X_unlabelled is None else None)
        preparation, X = fit_preparation(X, self.scale)
        views = [View(p, X, labels.rows, plan, cluster) for p in self._preparations(preparation, X)]
        together = labels.rows
        if groups is not None:
            if len(groups) != n:
                raise InputError(f"groups has {len(groups):,} entries, but X has {n:,} rows.")
            together = group_codes(groups)[labels.rows]
        line = None
        if ordered and (data := views[0].sample.sequences):
            together, line = kept_apart(data, labels.rows, None if groups is None else together)
        if np.ptp(together) == 0:
            raise InputError("All labelled rows are in one group, so none can be held out.")
        bench = Workbench(views, labels, distinct(views[0].labelled_rows)[1], together, plan, line)
        choice = bench.choose(bench.view_for(slice(None)))
        bench.report_skipped(choice.view)
        self._record_input(X)
        self._adopt(bench, choice)
        return bench, choice

    def _plan(self) -> Plan:
        contexts = (
            [self.contexts] if isinstance(self.contexts, Context | Encoder) else self.contexts
        )
        if contexts is not None and not len(contexts):
            raise InputError("contexts is empty. Give at least one, or None for the defaults.")
        if self.n_components is not None:
            check_count("n_components", self.n_components, 1, MOST_COMPONENTS)
        probe = check_choice("probe", self.probe, ["auto", *PROBES])
        limit = (
            math.inf if self.time_limit is None else check_positive("time_limit", self.time_limit)
        )
        seed = as_seed(self.random_state)
        return Plan(contexts, self.n_components, self.solver, probe, self.raw, seed, Clock(limit))

    def _read(self, y: Any, n_rows: int) -> Labels:
        if y is None:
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

    def _preparations(self, first: Preparation, X: Any) -> list[Preparation]:
        """A matrix whose columns differ much in spread is also tried standardised."""
        if self.scale is not None or not isinstance(first, MatrixPreparation) or first.image_shape:
            return [first]
        spread = column_moments(X[:: 1 + X.shape[0] // 2048])[1]
        spread = spread[spread > 0]
        uneven = len(spread) and spread.max() > 2 * spread.min()
        return [first, MatrixPreparation.fit(X, True)] if uneven else [first]

    def _adopt(self, bench: Workbench, choice: Choice) -> None:
        blend, task = choice.blend, bench.task(choice.view)
        self._preparation, heads = choice.view.preparation, dict(choice.heads)
        for trial in blend.used() if choice.view.sample.sequences else ():
            if not trial.part.uses_unlabelled:
                name = trial.part.name
                heads[name] = Head(Chain(UsualFeatures(), heads[name].function))
        self._predictor = blend.function(heads)
        if bench.labels.classes is not None:
            self.classes_ = bench.labels.classes
        self.mix_ = [
            {
                "part": trial.part.name,
                "context": trial.part.context,
                "setting": trial.setting,
                "uses_unlabelled": trial.part.uses_unlabelled,
                "weight": float(blend.weights[i]),
                "alone": float(blend.alone[i]),
                "without": float(blend.without[i]) if len(blend.trials) > 1 else None,
            }
            for i, trial in enumerate(blend.trials)
        ]
        tried = [trial.part for trial in choice.trials if trial.part.uses_unlabelled]
        part: Any = (tried or choice.view.contexture_parts)[0]
        solution, position = part.learned(task)
        wanted, few = self.n_components, task[task.split(CHOICE_LABELS)[1]]
        if wanted is None and len(solution.spectrum):
            Z = solution.embedding[position[few.labels.rows]]
            wanted = Probe.tune(solution, Z, few, self.probe).dimension
        elif wanted and wanted > len(solution.spectrum):
            notify(
                Code.TIME_LIMIT,
                f"{part.context} has only {len(solution.spectrum)} components, not {wanted}.",
            )
        solution = leading(solution, wanted or 0)
        self.encoder_ = clone(part.encoder).set_params(random_state=bench.plan.seed)
        self.encoder_._record_input(choice.view.X)
        self.encoder_._adopt(self._preparation, solution)
        self.n_components_, self._function = self.encoder_.n_components_, solution.function
        for note in solution.spectrum.notes:
            of_network = note.startswith("Training ") or self.encoder_._has(Trait.SEQUENCES)
            if of_network and "n_components was reduced" not in note:
                notify(Code.TIME_LIMIT, note)

    def _outputs(self, X: Any) -> Array:
        check_is_fitted(self)
        return self._apply(self._predictor, X)

    def _score(self, metric: Any, X: Any, y: Any, sample_weight: Any) -> float:
        y = np.ravel(label_array(y))
        if len(y) != (n := X.shape[0] if hasattr(X, "shape") else len(X)):
            raise InputError(f"y has {len(y):,} entries, but X has {n:,} rows.")
        labels = read_labels(y, self._classify)
        truth = labels.values if labels.classes is None else labels.classes[labels.values]
        if isinstance(self._preparation, SequencePreparation):  # a step needs those before it
            found = self.predict(X)[labels.rows]
        else:
            X = checked(X)
            found = self.predict(X.iloc[labels.rows] if hasattr(X, "iloc") else X[labels.rows])
        weights = None if sample_weight is None else np.asarray(sample_weight)[labels.rows]
        return float(metric(truth, found, sample_weight=weights))


def _stacked(X: Any, more: Any) -> Any:
    if isinstance(X, Sequences):
        raise InputError("Put unlabelled sequences in X, with None for their labels.")
    if isinstance(X, pd.DataFrame) and isinstance(more, pd.DataFrame):
        if missing := [name for name in X if name not in more]:
            raise InputError(f"X_unlabelled lacks the column {missing[0]!r}.")
        return pd.concat([X, more[X.columns]], ignore_index=True)
    if np.shape(X)[1:] != np.shape(more)[1:] or isinstance(X, pd.DataFrame):
        raise InputError("X_unlabelled must be of the same kind as X, with the same columns.")
    return stack_rows([X, more])


@saved_as("ContextureClassifier")
class ContextureClassifier(ClassifierMixin, ContextureModel):
    __doc__ = ContextureModel.__doc__
    _classify = True

    @by_partition_on_dask
    def predict_proba(self, X: Any) -> Array:
        """Shape (n, classes), in the order of `classes_`."""
        return self._outputs(X)

    @by_partition_on_dask
    def predict(self, X: Any) -> Array:
        best = self._outputs(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy on the labelled rows."""
        return self._score(accuracy_score, X, y, sample_weight)


@saved_as("ContextureRegressor")
class ContextureRegressor(RegressorMixin, ContextureModel):
    __doc__ = ContextureModel.__doc__
    _classify = False

    @by_partition_on_dask
    def predict(self, X: Any) -> Array:
        return self._outputs(X)[:, 0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² on the labelled rows."""
        return self._score(r2_score, X, y, sample_weight)
