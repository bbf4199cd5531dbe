"""Stage 4, evaluate: select the model again in each fold, and test it beside the baselines."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from contextures.core.context import Trait
from contextures.core.labels import Labels
from contextures.encoders.context_encoder import any_has
from contextures.evaluation import baselines
from contextures.evaluation.networks import network_rivals
from contextures.learning.folds import Fold
from contextures.learning.scores import METRICS, Estimate, PairedScores
from contextures.predictors.estimators import Fit
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learn import Candidates, learn
from contextures.predictors.prepare import Problem, best_scaling
from contextures.predictors.select import select_in_fold
from contextures.predictors.settings import FitSettings
from contextures.runtime.budget import Budget
from contextures.runtime.checks import check_choice
from contextures.runtime.errors import InputError, argument
from contextures.runtime.notices import Code, notify
from contextures.runtime.progress import listening, stage
from contextures.runtime.resources import current, parallel
from contextures.runtime.types import Array

#: With fewer labels or groups than these, an interval would span nearly everything.
LEAST_LABELS = 10
_LEAST_GROUPS = 4
_LEAST_TRAINING_LABELS = 4  # that a stretch of time must leave, beyond its gap
# Further folds would narrow the intervals little, once this much is held out.
_ENOUGH_HELD_OUT = 1000
_ENOUGH_GROUPS = 30
_MOST_HELD_OUT_IN_A_FOLD = 5000

#: Each method's predictions of some held-out rows, by the method's name.
Predictions = dict[str, Array]


@dataclass(frozen=True)
class Evaluation:
    """Each method's score, and the model's gain over each other method.

    The methods are "model", "linear", "trees", "guess", and "labelled_only", which is the model
    without the learners that use unlabelled rows. `network_rivals` may add more. `gap` is set if
    stretches of time were held out, and counts the rows on each side that training left out.
    """

    metric: str
    folds: int
    scores: dict[str, Estimate]
    gains: dict[str, Estimate]
    gap: int | None
    #: The labels that were held out, and the model's predictions of them.
    held_out: Labels
    predictions: Array


def checked_metric(name: str | None, labels: Labels) -> str:
    """Return the name of the metric to judge these labels by."""
    has_classes = labels.classes is not None
    name = name or ("accuracy" if has_classes else "rmse")
    metric = METRICS[check_choice(argument("metric"), name, METRICS)]
    if metric.classes != has_classes:
        raise InputError(f"{name} is a metric for {'classes' if metric.classes else 'numbers'}.")
    if metric.binary and labels.classes is not None and len(labels.classes) != 2:
        raise InputError(f"{name} needs two classes, and the target has {len(labels.classes)}.")
    return name


def evaluate_fit(fit: Fit, settings: FitSettings, metric: str, budget: Budget) -> Evaluation | None:
    """Test the recipe of `fit` on labels that it has not seen. Return None if they are too few."""
    problem = fit.problem
    rows = replace(problem.scalings[0].labelled, groups=problem.hold_out.groups)
    folds = _affordable(_offered_folds(problem, rows), rows, budget, fit.selection.seconds)
    if not folds:
        return None
    held = rows[np.concatenate([test for _, test in folds])]
    if METRICS[metric].binary and np.ptp(held.labels.values) == 0:
        return None
    predictions = _held_out_predictions(fit, folds, settings, budget)
    _note_side_data(fit)
    if METRICS[metric].binary:  # a constant ranks nothing, but the folds' different ones would
        predictions["guess"][:] = predictions["guess"][0]

    paired = PairedScores(METRICS[metric], held.labels.values, held.groups, rows.rng("bootstrap"))
    ours = predictions["model"]
    timeline = problem.hold_out.timeline
    return Evaluation(
        metric=metric,
        folds=len(folds),
        scores={name: paired.score(each) for name, each in predictions.items()},
        gains={
            name: paired.gain(ours, each) for name, each in predictions.items() if name != "model"
        },
        gap=timeline.gap if timeline else None,
        held_out=held.labels,
        predictions=ours,
    )


def _note_side_data(fit: Fit) -> None:
    used = {member.name for member in fit.selection.blend.used()}
    encoders = [each.encoder for each in fit.candidates.contextures if each.name in used]
    if any_has(encoders, Trait.TRANSDUCTIVE):
        notify(
            Code.TRANSDUCTIVE,
            "The held-out rows had their edges or teacher. New rows have only their columns, so "
            "expect less on them. To compare, fit without those contexts.",
        )


def _offered_folds(problem: Problem, rows: LabelledRows) -> list[Fold]:
    if len(rows) < LEAST_LABELS or len(np.unique(rows.groups)) < _LEAST_GROUPS:
        return []
    timeline = problem.hold_out.timeline
    if timeline is None:
        return rows.folds("outer")
    return [fold for fold in timeline.folds() if len(fold[0]) >= _LEAST_TRAINING_LABELS]


def _affordable(
    offered: list[Fold], rows: LabelledRows, budget: Budget, fit_seconds: float
) -> list[Fold]:
    """Take folds until enough is held out, or until the time allows no more."""
    most_folds = budget.affordable_folds(fit_seconds)
    folds: list[Fold] = []
    for train, test in offered:
        folds.append((train, test[:: math.ceil(len(test) / _MOST_HELD_OUT_IN_A_FOLD)]))
        held_groups = rows.groups[np.concatenate([test for _, test in folds])]
        n_groups = len(np.unique(held_groups))
        if len(held_groups) >= _ENOUGH_HELD_OUT and n_groups >= _ENOUGH_GROUPS:
            break
        if len(offered) > len(folds) > most_folds - 1 and n_groups >= _LEAST_GROUPS:
            text = f"To keep the time limit, the test held out only {len(held_groups):,} labels."
            notify(Code.TIME_LIMIT, text)
            break
    return folds


def _held_out_predictions(
    fit: Fit, folds: list[Fold], settings: FitSettings, budget: Budget
) -> Predictions:
    """Return each method's predictions of the folds' test rows, one fold after another."""
    candidates = _candidates_of_folds(fit, folds, settings)
    jobs: list[Callable[[], Predictions]] = [
        partial(_of_model, each, fold, settings, fit.selection.left_out)
        for each, fold in zip(candidates, folds, strict=True)
    ]
    versions = baselines.linear_versions(fit.problem)
    rows = fit.problem.scalings[0].labelled
    jobs += [partial(_of_baselines, rows, versions, fold) for fold in folds]

    def run(job: Callable[[], Predictions]) -> Predictions:
        with listening(None):
            predictions = job()
        advance()
        return predictions

    with stage("Testing on held-out labels", len(jobs)) as advance, warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        # With fewer folds than threads, the threads are better spent inside each fold.
        side_by_side = len(folds) >= current().threads
        results = parallel(run, jobs) if side_by_side else [run(job) for job in jobs]
        results += network_rivals(fit, folds, budget)
    names = dict.fromkeys(name for result in results for name in result)
    return {
        name: np.concatenate([each[name] for each in results if name in each]) for name in names
    }


def _candidates_of_folds(fit: Fit, folds: list[Fold], settings: FitSettings) -> list[Candidates]:
    """Each fold's own labels choose the scaling, which is learned if the model took the other."""
    learned = {fit.candidates.preparation: fit.candidates}
    chosen = [best_scaling(fit.problem, train) for train, _ in folds]
    for scaling in chosen:
        if scaling.preparation not in learned:
            as_long_again = replace(settings, budget=Budget(settings.budget.seconds))
            learned[scaling.preparation] = learn(fit.problem, scaling, as_long_again)
    return [learned[scaling.preparation] for scaling in chosen]


def _of_model(
    candidates: Candidates, fold: Fold, settings: FitSettings, left_out: list[str]
) -> Predictions:
    train, test = fold
    selection = select_in_fold(candidates, train, settings, left_out)
    rows = candidates.labelled[test]
    return {
        "model": selection.blend.predict(selection.heads, rows),
        "labelled_only": selection.labelled_only.predict(selection.heads, rows),
    }


def _of_baselines(rows: LabelledRows, versions: list[LabelledRows], fold: Fold) -> Predictions:
    train, test = fold
    return {
        "linear": baselines.linear([(each[train], each[test]) for each in versions]),
        "trees": baselines.boosted(rows[train], rows[test]),
        "guess": baselines.guess(rows[train], rows[test]),
    }
