"""Columns that may give the answer away, and the score with and without them."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from contextures.data.input import Input
from contextures.evaluation.nested import quietly
from contextures.evaluation.plan import Plan
from contextures.predictors.defaults import TEST_SEED
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learn import learn
from contextures.predictors.marks import CHECKED_LABELS, LEAST_CHECKED_LABELS, Suspect, warn_of
from contextures.predictors.methods import Baselines, FittedMethod, fitted_blend
from contextures.predictors.prepare import Problem, best_scaling, prepare
from contextures.predictors.select import Selection, select_in_fold
from contextures.predictors.settings import Settings
from contextures.predictors.stages import Fit
from contextures.runtime.budget import Budget
from contextures.runtime.errors import InputError
from contextures.runtime.notices import holding
from contextures.runtime.resources import parallel
from contextures.runtime.types import Array
from contextures.solvers.choice import Training

_SUSPECTS = 6  # the columns that pass a quick screen, and get a tree


def name_leaks(fit: Fit) -> list[Suspect]:
    """Return the columns that mark a class or restate the labels. Warn of those that are read."""
    dropped = [each["column"] for each in fit.model.preparation.decisions() if not each["features"]]
    suspects = [each for each in fit.suspects if each.left_out or each.column not in dropped]
    settled = [*fit.examples.known_before, *(each.column for each in suspects)]
    with quietly():
        suspects += restating_columns(fit.problem, settled)
    for suspect in suspects:
        if not suspect.left_out:
            warn_of(suspect, fit.examples)
    return suspects


def names_read(suspects: list[Suspect]) -> list[str]:
    """Name those of the `suspects` that the model reads."""
    return [each.column for each in suspects if not each.left_out]


def other_inputs(fit: Fit, suspects: list[Suspect]) -> dict[str, Callable[[], Input]]:
    """Return how to get the data with all the `suspects` or with none, where the model's is not."""
    inputs: dict[str, Callable[[], Input]] = {}
    if any(each.left_out for each in suspects):
        inputs["with_suspects"] = lambda: fit.with_suspects
    if read := names_read(suspects):
        inputs["without_suspects"] = partial(fit.examples.data.without, read)
    return inputs


def predict_from(data: Callable[[], Input], fit: Fit, plan: Plan) -> Array | None:
    """Run the kept method's recipe on other `data`, in the folds of the plan's first round.

    Return None if it cannot run there, as when no column is left.
    """
    settings = replace(
        fit.settings, budget=Budget(fit.settings.budget.seconds), training=Training()
    )
    with holding(), suppress(InputError):  # the user has had the notices about these rows
        problem = prepare(replace(fit.examples, data=data()), settings)
        fit_on = _fitter(problem, settings, fit.selection)
        folds = plan.rounds[0]
        outputs = parallel(lambda fold: fit_on(fold[0]).predict(fold[1]), folds)
        return np.concatenate(outputs)[np.argsort(np.concatenate([test for _, test in folds]))]
    return None


def _fitter(
    problem: Problem, settings: Settings, model: Selection
) -> Callable[[Array], FittedMethod]:
    """Return what fits the kept method on some of the labels."""
    if settings.keep != "model":
        return partial(Baselines(problem, TEST_SEED).fit, settings.keep)
    learned = {each: learn(problem, each, settings) for each in problem.scalings}

    def fit_on(train: Array) -> FittedMethod:
        scaling = best_scaling(problem, train)
        candidates = learned[scaling]
        candidates = replace(candidates, labelled=replace(candidates.labelled, seed=TEST_SEED))
        selection = select_in_fold(candidates, train, settings, model)
        return fitted_blend(candidates, scaling, selection)

    return fit_on


def restating_columns(problem: Problem, settled: Collection[str] = ()) -> list[Suspect]:
    """Find each column that alone predicts nearly every label, other than the `settled` ones."""
    preparation = problem.scalings[0].preparation
    names = preparation.column_names()
    if names is None:
        return []
    sources = preparation.sources
    if len(np.unique(sources)) < 2 or len(problem.labels) < LEAST_CHECKED_LABELS:
        return []
    first = problem.scalings[0].labelled
    rows = LabelledRows(first.X, first.labels, problem.hold_out.groups, TEST_SEED)
    rows = rows.at_most(CHECKED_LABELS)
    leaks = rows.target.leaks(rows.labels.values)
    suspects = []
    for column in _smoothest(rows, sources):
        if names[column] in settled:
            continue
        finding = leaks.by_values(np.asarray(rows.X)[:, sources == column], rows.folds("leaks"))
        if finding:
            suspects.append(Suspect(names[column], finding))
    return suspects


def _smoothest(rows: LabelledRows, sources: Array) -> Array:
    """Return the columns along which neighbouring rows have the most similar labels."""
    rng = rows.rng("leaks")
    shuffled = rows[rng.permutation(len(rows))]  # so that ties do not keep the file's order
    columns, starts = np.unique(sources, return_index=True)
    keys = np.add.reduceat(np.asarray(shuffled.X) * rng.uniform(1, 2, len(sources)), starts, axis=1)
    orders = np.argsort(keys, axis=0, kind="stable")
    roughness = rows.target.leaks(shuffled.labels.values).roughness(orders)
    return columns[np.argsort(roughness, kind="stable")[:_SUSPECTS]]
