"""The whole of `contextures fit`: a model, and the measurements that its report shows."""

import math
import time
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from contextures.core.context import Trait
from contextures.core.kernels import mean_squared_spread
from contextures.core.labels import Labels
from contextures.core.sample import Sample
from contextures.core.sequences import USUAL_FEATURES
from contextures.estimators.concatenation import Concatenation
from contextures.estimators.encoder import as_encoder
from contextures.estimators.evaluation import Evaluation, checked_metric, evaluate
from contextures.estimators.extras import is_neural
from contextures.estimators.rivals import group_shortcut
from contextures.estimators.scoring import (
    ContextScore,
    briefly,
    candidates,
    describe,
    score_contexts,
)
from contextures.estimators.specs import format_spec
from contextures.estimators.supervised import ContextureClassifier, ContextureRegressor
from contextures.estimators.task import Trial
from contextures.estimators.views import Clock, affordable_rows, neural_default
from contextures.estimators.workbench import CHOICE_LABELS, Choice, Workbench
from contextures.learning.ridge import tune_features
from contextures.prepare.preparation import fit_preparation
from contextures.prepare.sequences import Sequences
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code, notify
from contextures.runtime.progress import stage
from contextures.runtime.types import Array

_PICTURED_ROWS = 2500


@dataclass(frozen=True)
class Job:
    """`shared` holds the arguments that encoders and predictors have in common.

    With a `cluster`, the rows passed beside the job are a gathered part of its rows.
    """

    contexts: list[Any] | None
    dimension: int | None
    clock: Clock
    shared: dict[str, Any]
    cluster: Any = None


@dataclass(frozen=True)
class Picture:
    """The leading components of some rows, and of some labelled rows."""

    rows: Array
    labelled: Array | None = None
    labels: Labels | None = None


@dataclass(frozen=True)
class Outcome:
    model: Any
    n_rows: int
    contexts: list[ContextScore]
    picture: Picture
    seconds: float
    labels: Labels | None = None
    evaluation: Evaluation | None = None
    details: dict[str, Any] = field(default_factory=dict)


def _some(X: Any, rows: Array) -> Any:
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def _spread(n: int, most: int) -> Array:
    return np.sort(np.random.default_rng(0).permutation(n)[:most])


def _usual_dimension(X: Any, n: int, trains: bool, ranked: list[ContextScore]) -> int | str:
    if trains:  # a series has few channels, so its later components are noise
        return "auto" if isinstance(X, Sequences) and X._holds_series else 128
    return "auto" if n <= 5000 else (ranked[0].dimension if ranked else None) or 64


def fit_encoder(job: Job, X: Any) -> Outcome:
    """Learn the given context, or the one that `score_contexts` recommends."""
    contexts, n = job.contexts, (job.cluster or X).shape[0]
    trains = is_neural(job.shared.get("solver"))
    if trains and contexts is None:
        contexts = [neural_default(X, X.shape[1:] if X.ndim > 2 else None)]
    if job.cluster and contexts is None:
        sample = fit_preparation(X, job.shared["scale"])[0].sample(X, 0)
        contexts = [context for context in candidates(sample) if context.has(Trait.STREAMS)]
    if any(as_encoder(context, 1, "auto")._has(Trait.LABELS) for context in contexts or []):
        raise InputError("A context that learns from labels needs --target.")
    ranked: list[ContextScore] = []
    if contexts is None or len(contexts) > 1:
        limit = None if math.isinf(job.clock.limit) else max(0.4 * job.clock.left(), 1e-3)
        terms = {name: value for name, value in job.shared.items() if name != "solver"}
        if trains:
            terms["solver"] = briefly(job.shared["solver"])
        ranking = score_contexts(X, contexts, time_limit=limit, **terms)
        ranked, contexts = ranking.contexts, [ranking.best]
        if ranking.recommended is None:
            notify(
                Code.TIME_LIMIT,
                f"No context is usable, and {ranked[0].context} was taken. {ranked[0].advice}",
            )
    best = contexts[0]
    encoder = best if isinstance(best, Concatenation) else as_encoder(best, 64, "auto")
    if job.dimension or encoder is not best:
        parts = len(best.contexts) if encoder is best else 1
        suggested = _usual_dimension(X, n, trains, ranked)
        encoder.set_params(
            n_components=max(1, job.dimension // parts) if job.dimension else suggested
        )
    encoder.set_params(**job.shared)
    most = affordable_rows(job.clock.limit, int(np.prod(X.shape[1:])))
    if job.cluster:
        X = job.cluster
    elif n > most and not (trains or encoder._has(Trait.SIDE)):
        notify(
            Code.TIME_LIMIT,
            f"To keep the time limit, this fit used {int(most):,} of the {n:,} rows.",
        )
        X = _some(X, _spread(n, int(most)))
    with stage(f"Learning {format_spec(encoder)}"):
        sample, solution = encoder._fit(X, None)
    if not encoder.n_components_:
        same = "All rows are the same, so there is nothing to learn."
        raise InputError(same if len(sample) == 1 else solution.spectrum.notes[-1])
    ranked = ranked or [describe(format_spec(encoder), encoder, encoder.spectrum_)]
    picture = Picture(solution.embedding[_spread(len(sample), _PICTURED_ROWS), :3])
    details = {
        "training": getattr(encoder, "training_", None),
        **_of_sequences(sample, solution.embedding),
    }
    return Outcome(encoder, n, ranked, picture, time.monotonic() - job.clock.start, details=details)


def fit_predictor(
    job: Job,
    X: Any,
    y: Array,
    classify: bool,
    groups: Array | None = None,
    metric: str | None = None,
    **settings: Any,
) -> Outcome:
    """Fit the classifier or regressor, and test its recipe against the baselines."""
    share = 0.8 if is_neural(job.shared.get("solver")) else 0.35  # the rest is for the test
    limit = None if math.isinf(job.clock.limit) else max(share * job.clock.left(), 1e-3)
    kind = ContextureClassifier if classify else ContextureRegressor
    model = kind(job.contexts, job.dimension, time_limit=limit, **settings, **job.shared)
    metric = checked_metric(metric, model._read(y, X.shape[0]))
    with model._resources():
        bench, choice = model._fit(X, y, groups, cluster=job.cluster)
        evaluation = evaluate(bench, metric, job.clock, choice.seconds)
        some, labels, sample = _spread(len(bench.labels), 600), bench.labels, choice.view.sample
        if sample.sequences:
            Z = model._function(sample.sequences)
            shown, labelled = Z[_spread(len(Z), _PICTURED_ROWS)], Z[labels.rows[some]]
        else:
            Z = shown = model._function(sample.rows[_spread(len(sample), _PICTURED_ROWS)])
            labelled = model._function(choice.view.labelled_rows[some])
        picture = Picture(shown[:, :3], labelled[:, :3], labels[some])
        details = {
            **_of_sequences(sample, Z),
            "training": _training(model, bench, choice),
            "given_contexts": bool(job.contexts),
        }
    if evaluation and any(map(_is_transductive, choice.blend.used())):
        notify(
            Code.TIME_LIMIT,
            "The held-out rows had their edges or teacher. New rows have only their columns, so "
            "expect less on them. To compare, fit without those contexts.",
        )
    seconds = time.monotonic() - job.clock.start
    n_rows = (job.cluster or X).shape[0]
    return Outcome(model, n_rows, _ranked(choice), picture, seconds, labels, evaluation, details)


def _is_transductive(trial: Trial) -> bool:
    encoder = getattr(trial.part, "encoder", None)
    return encoder is not None and encoder._has(Trait.TRANSDUCTIVE)


def _of_sequences(sample: Sample, Z: Array) -> dict[str, Any]:
    usual = sample.sequences and USUAL_FEATURES[sample.sequences.domain]
    return {"usual_features": usual, "group_shortcut": group_shortcut(sample, Z)}


def _training(model: Any, bench: Workbench, choice: Choice) -> dict[str, Any] | None:
    """The encoder's training record, with one ridge probe on it and on its untrained network."""
    record = getattr(model.encoder_, "training_", None)
    solutions = [getattr(part, "solution", None) for part in choice.view.contexture_parts]
    solution = next(
        (s for s in solutions if s and record and s.details.get("training") is record), None
    )
    if record is None or solution is None or choice.view.sample.sequences:
        return record
    task = bench.task(choice.view)
    task = task[task.split(CHOICE_LABELS)[1]]
    errors = {}
    for name, function in (
        ("probe_error", solution.function),
        ("untrained_probe_error", solution.untrained),
    ):
        Z = function(task.X)
        Z = (Z - Z.mean(axis=0)) / np.sqrt(mean_squared_spread(Z))
        errors[name] = tune_features(Z, task.centred, task.groups).error / choice.variance
    return record | errors


def _ranked(choice: Choice) -> list[ContextScore]:
    """The contexts by their probe's error, and then those that had no component."""
    trials = {trial.part.name: trial for trial in choice.trials}
    records = []
    for part in choice.view.contexture_parts:
        spectrum = part.solution.spectrum if hasattr(part, "solution") else None
        record = describe(str(part.context), part.encoder, spectrum)  # type: ignore[attr-defined]
        if trial := trials.get(part.name):
            probe = trial.details.get("probe")
            curve = {d: e / choice.variance for d, e in probe.curve.items()} if probe else {}
            error = choice.errors[part.name] / choice.variance
            record = replace(
                record, label_error=error, error_by_dimension=curve, probe=trial.setting
            )
        records.append(record)
    return sorted(records, key=lambda r: math.inf if r.label_error is None else r.label_error)
