"""The main job, from a file or from memory to a tested model.

`fit_file` and `evaluate` each gather their input, and `fit_and_test` takes it through the stages.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

import pandas as pd
from sklearn.base import clone

from contextures.core.labels import are_unlabelled, check_one_each, label_array
from contextures.core.solver import Solver
from contextures.data.columns.table import require_column
from contextures.data.dataset import Dataset, Wanted
from contextures.data.files.data_file import DataPath, as_data_file
from contextures.data.in_memory import named_columns, row_by_row, take_column
from contextures.data.input import Input
from contextures.data.kinds import as_input
from contextures.data.labels.guesses import check_has_true_labels, check_is_not_the_target
from contextures.data.labels.merging import NamedColumn
from contextures.data.labels.reading import Evidence, settled_in_memory, tags_for_task
from contextures.data.timeline import read_times_with_gaps
from contextures.encoders.auto_model import is_auto
from contextures.encoders.context_encoder import ContextEncoder
from contextures.encoders.dimension import check_components
from contextures.encoders.encoder import Encoder, input_of
from contextures.encoders.large_piles import Allowance
from contextures.encoders.model import resources_of
from contextures.encoders.pretrained import embedded_dataset, input_with_vectors
from contextures.encoders.resources import resources
from contextures.learning.folds import group_codes
from contextures.predictors.estimators import (
    ContextureClassifier,
    ContextureRegressor,
    ContextureTagger,
)
from contextures.predictors.examples import Examples
from contextures.predictors.guessing import take_training_guesses
from contextures.predictors.methods import SAVABLE
from contextures.predictors.predictor import Predictor
from contextures.predictors.settings import Settings
from contextures.runtime.advice import calling
from contextures.runtime.advice.python import advising, with_default_estimator
from contextures.runtime.budget import Budget
from contextures.runtime.checks import check_choice
from contextures.runtime.errors import InputError, argument
from contextures.runtime.notices import recording
from contextures.runtime.privacy import private_as
from contextures.runtime.seeds import RandomState
from contextures.solvers.choice import Training
from contextures.store.vector_cache import keeping_vectors
from contextures.targets.reading import task_of
from contextures.workflows.counting import (
    names_to_count_by,
    pile_in_memory,
    pile_of_file,
    segments_in_memory,
)
from contextures.workflows.draws import chances_in_memory
from contextures.workflows.fit_inputs import INPUTS, FileInput, MemoryInput, version_of
from contextures.workflows.job import Job, Names
from contextures.workflows.label_free import EncoderRequest, learn_without_labels
from contextures.workflows.reading import built_contexts, labels_of, open_source, read_for_contexts
from contextures.workflows.results import FitResult
from contextures.workflows.streaming import streamed_if_large
from contextures.workflows.tested_fit import fit_and_test

_ESTIMATORS = {
    each.task: each for each in (ContextureClassifier, ContextureRegressor, ContextureTagger)
}


@advising()
@row_by_row("X", "y", "groups", "forward", "guess", "by", "estimator", leaves_texts_lazy=True)
def evaluate(
    estimator: Any,
    X: Any,
    y: Any = None,
    groups: Any = None,
    metric: str | None = None,
    forward: Any = None,
    random_rows: Any = None,
    *,
    by: Any = None,
    time_limit: float | None = None,
    keep: str = "model",
    real_labels: Sequence[Any] = (),
    known_before: Sequence[str] = (),
    guess: Any = None,
) -> FitResult:
    """Fit a model, and test it against a linear model and boosted trees, as the command `fit` does.

    Parameters
    ----------
    estimator : ContextureClassifier, ContextureRegressor, ContextureTagger, encoder or None
        A copy of it is fitted. An encoder takes no labels, and so gets a report without a test.
        None chooses as the command does, with its default seed.
    X : table, matrix, list of texts or Sequences
        The rows, labelled or not.
    y : array-like of shape (n_rows,) or str, optional
        The labels, with NaN or None for rows without one; or the name of their column in `X`. Tags
        are given as for `ContextureTagger`.
    groups : array-like of shape (n_rows,) or str, optional
        The rows of one group, such as a customer, are held out together. It may name a column too.
    metric : str, optional
        What to judge by: "accuracy", "balanced_accuracy", "average_precision", "roc_auc", "rmse"
        or "mae"; for tags, "micro_f1" or "macro_f1". By default "accuracy", "rmse" or "micro_f1".
    forward : array-like of shape (n_rows,) or str, optional
        Each row's time, or the name of that column in `X`, which stays a feature. The model is
        then tested on rows that are later than those it trains on.
    random_rows : DataFrame, list of DataFrame or array-like, optional
        If some labelled rows were chosen, those that were drawn at random: what `suggest` returned,
        in a list or concatenated; or positions, or a boolean for each row. The model learns
        from all, and is tested on these. Only the tables hold the chances of `goal="count"`.
        One without a label counts as skipped, which widens the intervals and promises.
    by : str, list of str, array-like of shape (n_rows,) or DataFrame, optional
        Columns of `X`, which stay features, or other values. Each segment gets `shares` too.
    time_limit : float, optional
        Seconds for the fit, the test and the report together. By default the estimator's own.
    keep : {"model", "linear", "trees"}
        What the result's `model` predicts with: the blend, or one of the baselines.
    real_labels : sequence
        As for the estimator's `fit`.
    known_before : sequence of str
        Columns that are known before the answer, though they seem to give it away. Any other such
        column is left out, or else the model promises nothing.
    guess : array-like of shape (n_rows,) or str, optional
        As for the estimator's `fit`. The report says how right the guesses are.

    Returns
    -------
    FitResult
        With the fitted `model`, the `summary`, the `held_out` predictions, and `save`. In a
        notebook it shows the report.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import make_circles
    >>> from contextures import ContextureClassifier, evaluate
    >>> X, truth = make_circles(300, noise=0.05, factor=0.4, random_state=0)
    >>> y = np.where(np.arange(300) < 30, truth, np.nan)
    >>> result = evaluate(ContextureClassifier(random_state=0), X, y)
    >>> result.summary["evaluation"]["scores"]["model"]["value"] > 0.9
    True
    >>> result.model.predict([[0.0, 0.4], [0.0, 1.0]]).tolist()
    [1, 0]
    """
    budget = Budget.of(getattr(estimator, "time_limit", None) if time_limit is None else time_limit)
    if isinstance(guess, str) and isinstance(y, str):
        check_is_not_the_target(guess, y)
    segments = segments_in_memory(by, X, y)
    X, y = _take_column(X, y)
    X, guesses = take_training_guesses(X, guess)
    X, groups = _take_column(X, groups)
    _, forward = _take_column(X, forward)
    of_labels = {"metric": metric, "forward": forward, "random_rows": random_rows, "by": by}
    of_labels["known_before"] = known_before or None
    of_labels["guess"] = guess
    _check_labels_are_given(y, keep, of_labels)
    times_name = None if forward is None else _name_of(forward) or "time"
    names = Names(target=_name_of(y), group=_name_of(groups), forward=times_name)
    with recording() as notices:
        job = Job(names, budget, notices)
        model = _model_for(estimator, y)
        if isinstance(model, EncoderRequest):
            return learn_without_labels(
                model, Dataset(_embedded(X, groups, estimator, budget)), groups, job
            )
        read = tags_for_task(y, model and model.task, real_labels)
        y, as_typed = read, y if isinstance(y, pd.Series) else read
        if guesses:
            check_has_true_labels(~are_unlabelled(label_array(y).ravel()))
        if model is None:
            y, classify = settled_in_memory(y, None, real_labels, _evidence(X, y, groups))
            model = _ESTIMATORS[task_of(classify, y)](random_state=0)
        else:
            y, _ = settled_in_memory(y, model.task, real_labels)
        times = None
        if forward is not None:
            check_one_each("forward", forward, len(y))
            days = read_times_with_gaps(pd.Series(forward, name=times_name))
            times = pd.Series(days, name=times_name)
        chances = None if random_rows is None else chances_in_memory(random_rows, X, y)
        with resources_of(model), calling(with_default_estimator(model)):
            settings = replace(Settings.of(model), keep=keep, budget=budget)
            examples = Examples.of(X, y, groups, model.task, settings, None, times, chances)
            examples = examples.vouching_for(known_before).with_guesses(guesses)
            cells = pd.Series(label_array(as_typed).ravel())
            job = job.with_unit(examples.labels.target, NamedColumn(cells))
            pile = pile_in_memory(examples, y, chances, segments, random_rows)
            result = fit_and_test(model, examples, pile, settings, metric, job)
            INPUTS[result] = MemoryInput.of(X, as_typed, y, guesses)
            return result


@advising("fit")
def fit_file(
    data: DataPath,
    target: str | None = None,
    *,
    task: str | None = None,
    group: str | None = None,
    by: str | Sequence[str] = (),
    metric: str | None = None,
    contexts: Sequence[Any] = (),
    n_components: int | None = None,
    probe: str = "auto",
    raw: bool = True,
    time_limit: float | None = None,
    checkpoints: str | PathLike[str] | None = None,
    resume: bool = False,
    solver: str | Solver = "auto",
    scale: bool | None = None,
    device: str = "cpu",
    memory: float | str | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    keep: str = "model",
    fine_tune: bool | None = None,
    known_before: Sequence[str] = (),
) -> FitResult:
    """Read a file and `evaluate` a model on it. This is the command `fit`.

    Parameters
    ----------
    data : DataFile, str or path
        The data.
    target : str, optional
        The column to predict. An empty cell marks an unlabelled row. Without a target, only an
        encoder is learned.
    task : {"classification", "regression"}, optional
        By default text is classes, and for whole numbers the rows say whether near ones are alike.
    group : str, optional
        A column, such as a customer, whose rows are held out together.
    by : str or list of str
        Columns, such as a region, in whose segments to count the classes too.
    metric, time_limit, keep, known_before
        As for `evaluate`. The time includes the reading.
    contexts : list of Context or str
        The contexts to try, or their SPECs. Without a target, the best of them is learned.
    checkpoints : str or path, optional
        A folder in which networks keep their state.
    resume : bool
        Whether networks go on from the state in that folder.
    n_components, probe, raw, solver, scale, device, memory, n_jobs, random_state, fine_tune
        As for `ContextureClassifier`.

    Returns
    -------
    FitResult
    """
    budget = Budget.of(time_limit)
    data = as_data_file(data)
    training = Training.of(checkpoints, resume)
    if n_components is not None:
        check_components(n_components)
    of_labels = {
        argument("task"): task,
        argument("by"): by or None,
        argument("metric"): metric,
        argument("forward"): data.forward,
        argument("guess"): data.guess,
        argument("fine_tune"): fine_tune or None,
        argument("known_before"): known_before or None,
    }
    _check_labels_are_given(target, keep, of_labels, argument("target"))
    shared: dict[str, Any] = {
        "solver": solver,
        "scale": scale,
        "device": device,
        "memory": memory,
        "n_jobs": n_jobs,
        "random_state": random_state,
        "pretrained": data.model if is_auto(data.model) else None,
    }
    with recording() as notices, private_as(*data.sources), resources(device, memory, n_jobs):
        parsed = built_contexts(contexts, solver)
        version = version_of(data.location)
        source = open_source(streamed_if_large(data, parsed, solver), parsed, solver)
        with source.connected():
            wanted = Wanted(target, task=task, by=names_to_count_by(by, target))
            with keeping_vectors(training.checkpoints):
                embed = partial(
                    embedded_dataset, allowance=Allowance(budget, parsed), target=target
                )
                dataset = read_for_contexts(source, wanted, group, parsed, embed)
            job = Job(
                Names(data.location.name, target, group, data.forward), budget, notices, training
            )
            groups = dataset.groups(group)
            if target is None:
                request = EncoderRequest(parsed, n_components, shared)
                return learn_without_labels(request, dataset, groups, job, data.id)
            guesses = dataset.guesses(data.guess)
            if guesses:
                check_has_true_labels(dataset.named[target].are_filled(target))
            y, classify = labels_of(dataset, target, task, group)
            kind = _ESTIMATORS[task_of(classify, y)]
            model = kind(parsed or None, n_components, probe=probe, raw=raw, **shared)
            model.set_params(time_limit=time_limit, fine_tune=fine_tune)
            settings = replace(Settings.of(model), keep=keep, pretrained=None)  # it has been run
            examples = replace(
                Examples.of(dataset.X, y, groups, model.task, settings),
                times=dataset.times(data.forward) if data.forward else None,
                chances=dataset.named[target].chances,
                ids=dataset.ids,
                id_column=data.id,
            ).vouching_for(known_before)
            examples = examples.with_guesses(guesses)
            job = job.with_unit(examples.labels.target, dataset.named[target])
            pile = pile_of_file(examples, dataset, target)
            result = fit_and_test(model, examples, pile, settings, metric, job)
            INPUTS[result] = FileInput.of(
                replace(data, scheduler=source.data.scheduler), target, task, dataset, version
            )
            return result


def _check_labels_are_given(
    labels: Any, keep: str, options: dict[str, Any], labels_name: str = "y"
) -> None:
    """Refuse `options`, given by their names, that mean nothing without labels."""
    if check_choice(argument("keep"), keep, SAVABLE) != "model":
        options = options | {argument("keep"): keep}
    given = [name for name, value in options.items() if value is not None]
    if labels is None and given:
        raise InputError(f"{given[0]} needs labels. Pass {labels_name}.")


def _model_for(estimator: Any, y: Any) -> Predictor | EncoderRequest | None:
    """Return an unfitted copy of the user's estimator, or None if the labels are to choose."""
    if isinstance(estimator, Predictor):
        return clone(estimator)
    if isinstance(estimator, Encoder) and y is None:
        return EncoderRequest([estimator])
    if estimator is not None:
        raise InputError(
            "evaluate takes a ContextureClassifier, a ContextureRegressor or a ContextureTagger, "
            f"or an encoder without y; not a {type(estimator).__name__}"
            f"{'' if y is None else ' with y'}."
        )
    if y is None:
        return EncoderRequest([], shared={"random_state": 0})
    return None


def _embedded(X: Any, groups: Any, encoder: Encoder | None, budget: Budget) -> Input:
    """Return the rows as a user's `encoder`, or else the default one, would read them."""
    encoder = encoder or ContextEncoder()
    with resources_of(encoder):
        return input_with_vectors(input_of(encoder, X, groups), Allowance(budget, [encoder]))


def _evidence(X: Any, y: Any, groups: Any) -> Evidence:
    data = as_input(X)
    check_one_each("y", y, data.total_rows())
    if groups is None:
        return Evidence(lambda: data)
    check_one_each("groups", groups, data.total_rows())
    return Evidence(lambda: data, group_codes(groups))


def _take_column(X: Any, given: Any) -> tuple[Any, Any]:
    """If `given` names a column, return `X` without that, and the column. Else return both."""
    if not isinstance(given, str):
        return X, given
    columns = named_columns(X)
    if columns is None:
        raise InputError(f"{given!r} names a column, but X is no table. Pass the values instead.")
    return take_column(X, require_column(columns, given, "X"))


def _name_of(column: Any) -> str | None:
    name = getattr(column, "name", None)
    return str(name) if name else None
