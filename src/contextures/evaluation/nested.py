"""Predicting held-out labels: select the blend again in each fold, beside the baselines."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from contextures.core.labels import EncodedLabels
from contextures.evaluation.networks import network_rivals
from contextures.evaluation.plan import Plan
from contextures.learning.folds import Fold
from contextures.predictors import baselines
from contextures.predictors.defaults import FOLDS, TEST_SEED
from contextures.predictors.learn import Candidates, learn, trains_network
from contextures.predictors.methods import Baselines, FittedMethod, fitted_blend
from contextures.predictors.prepare import Scaling, best_scaling
from contextures.predictors.select import select_in_fold
from contextures.predictors.stages import Fit
from contextures.runtime.budget import Budget
from contextures.runtime.notices import Code, notify
from contextures.runtime.progress import listening, stage
from contextures.runtime.resources import current, parallel
from contextures.runtime.types import Array

# A baseline that runs late is fitted on this many labels, if that saves at least half of them.
_LABELS_WHEN_LATE = 500

#: Each method's predictions of some held-out rows, by the method's name.
Predictions = dict[str, Array]
#: What a job in one fold gives: predictions, and the methods that made them.
_Outcome = tuple[Predictions, dict[str, FittedMethod]]


@dataclass(frozen=True)
class HeldOut:
    """Each method's predictions of the plan's tested rows, as the mean over its rounds.

    The methods are "model", "linear", "trees", "guess", and "labelled_only", which is the model
    without the learners that use unlabelled rows. `network_rivals` and guesses add more.
    `kept` names the
    one that is saved, and `fitted` holds it for each fold of the first round. `of_skipped` holds
    its outputs for the random rows that the labeller skipped, if there are any. `cut_short`
    names the baselines that had only a few of the labels, for want of time.
    """

    plan: Plan
    predictions: Predictions
    kept: str
    fitted: list[FittedMethod]
    of_skipped: Array | None = None
    cut_short: tuple[str, ...] = ()

    @property
    def labels(self) -> EncodedLabels:
        return self.plan.rows.labels[self.plan.tested]

    @property
    def weights(self) -> Array | None:
        return None if self.plan.weights is None else self.plan.weights[self.plan.tested]

    @property
    def of_kept(self) -> Array:
        return self.predictions[self.kept]

    def folds(self) -> Iterator[tuple[FittedMethod, Array, Array]]:
        """Yield each fold of the first round: the kept method, its training and its test rows."""
        for fitted, (train, test) in zip(self.fitted, self.plan.rounds[0], strict=True):
            yield fitted, train, test


class Refitter:
    """Runs the recipe of a fit again, on some of its labels."""

    def __init__(self, fit: Fit) -> None:
        self.fit = fit
        self.settings = fit.settings
        self.baselines = Baselines(fit.problem, TEST_SEED, fit.settings.keep == "model")
        self.cut_short: set[str] = set()
        self._learned = {fit.candidates.preparation: fit.candidates}

    def model_jobs(self, plan: Plan) -> Iterator[Callable[[], _Outcome]]:
        """Yield a job for each fold of each round.

        Where it can, a fold tries its learners on the round's other folds. A fit that leaves out
        two folds then serves both of them, and has seen the labels of neither.
        """
        is_tuned_alike = np.array_equal(self.fit.candidates.labelled.groups, plan.rows.groups)
        for round_number, folds in enumerate(plan.rounds):
            numbers = plan.fold_numbers(round_number) if is_tuned_alike else None
            for own, fold in enumerate(folds):
                # Each starts after its own, so that two threads do not begin with the same fit.
                yield self.model_job(
                    fold, None if numbers is None else (numbers - own) % len(folds)
                )

    def model_job(self, fold: Fold, dealt: Array | None = None) -> Callable[[], _Outcome]:
        """Each fold's own labels choose the scaling, which is learned here if it is new."""
        scaling = best_scaling(self.fit.problem, fold[0])
        if scaling.preparation not in self._learned:
            as_long_again = replace(self.settings, budget=Budget(self.settings.budget.seconds))
            self._learned[scaling.preparation] = learn(self.fit.problem, scaling, as_long_again)
        candidates = self._learned[scaling.preparation]
        labelled = replace(candidates.labelled, seed=TEST_SEED, dealt=dealt)
        return partial(self._of_model, replace(candidates, labelled=labelled), scaling, fold)

    def of_baselines(self, fold: Fold, budget: Budget | None = None) -> _Outcome:
        """With a `budget`, a baseline that runs late gets fewer labels."""
        train, test = fold
        fitted = {name: self._baseline(name, train, budget) for name in ("linear", "trees")}
        rows = self.fit.problem.scalings[0].labelled
        predictions = {name: each.predict(test) for name, each in fitted.items()}
        return predictions | {"guess": baselines.guess(rows[train], rows[test])}, fitted

    def predict(self, method: str, fold: Fold) -> Array:
        """Return one method's predictions of a fold's test rows."""
        with quietly():
            job = self.model_job(fold) if method == "model" else partial(self.of_baselines, fold)
            return job()[0][method]

    def _baseline(self, name: str, train: Array, budget: Budget | None) -> FittedMethod:
        on_all = partial(self.baselines.fit, name, train)
        if budget is None or name == self.settings.keep or len(train) < 2 * _LABELS_WHEN_LATE:
            return on_all()
        if fitted := budget.for_baseline(is_last=name == "trees").attempt(on_all):
            return fitted
        self.cut_short.add(name)
        rows = self.fit.problem.scalings[0].labelled[train]
        few = rows.labels.fewer(_LABELS_WHEN_LATE, rows.rng("late baseline"))
        return self.baselines.fit(name, train[few])

    def _of_model(self, candidates: Candidates, scaling: Scaling, fold: Fold) -> _Outcome:
        train, test = fold
        selection = select_in_fold(candidates, train, self.settings, self.fit.selection)
        fitted = fitted_blend(candidates, scaling, selection)
        labelled_only = selection.labelled_only.predict(selection.heads, candidates.labelled[test])
        predictions = {"model": fitted.predict(test), "labelled_only": labelled_only}
        if selection.corrections and selection.of_labelled_only:
            rows = candidates.labelled[test].labels.rows
            alone = selection.blend.predict(selection.heads, candidates.labelled[test])
            predictions |= {
                "labelled_only": selection.of_labelled_only.after_guess(labelled_only, rows),
                "without_guess": selection.corrections.after_student(alone, rows),
                "labels_alone": alone,
            }
        return predictions, {"model": fitted}


def hold_out(refitter: Refitter, plan: Plan, budget: Budget) -> HeldOut:
    """Predict each tested row by each method, none of which has seen that row's label."""
    refitter.cut_short.clear()
    with _without_solver_warnings():
        outcomes = _outcomes(refitter, plan, budget)
        n_planned = len(plan.tested)
        plan = plan.first(len(outcomes))
        rivals = network_rivals(refitter.fit, plan.rounds[0], budget)
    if len(plan.tested) < n_planned:
        text = f"To keep the time limit, the test held out only {len(plan.tested):,} labels."
        notify(Code.TIME_LIMIT, text)
    cut_short = tuple(sorted(refitter.cut_short))
    if cut_short:
        which = "both baselines" if len(cut_short) > 1 else f"the {cut_short[0]} baseline"
        text = f"To keep the time limit, the test gave {which} only {_LABELS_WHEN_LATE} labels."
        notify(Code.TIME_LIMIT, text)
    by_fold = [*zip(plan.folds(), (predictions for predictions, _ in outcomes), strict=False)]
    by_fold += zip(plan.rounds[0], rivals, strict=False)
    kept = refitter.settings.keep
    fitted = [methods[kept] for _, methods in outcomes[: len(plan.rounds[0])]]
    return HeldOut(plan, _means(by_fold, plan.tested), kept, fitted, cut_short=cut_short)


def _outcomes(refitter: Refitter, plan: Plan, budget: Budget) -> list[_Outcome]:
    """Return those of the model and the baselines together, for the folds that were in time."""
    folds = plan.folds()
    jobs = list(enumerate(refitter.model_jobs(plan)))
    n_essential, further = plan.n_essential_folds(), budget.for_further_folds()
    for number, fold in enumerate(folds):
        hurrying = budget if number < n_essential else None  # a further fold is given up whole
        jobs.append((number, partial(refitter.of_baselines, fold, hurrying)))
    if budget.as_time_limit() is not None:  # else the longer jobs start first
        jobs.sort(key=lambda job: job[0])
    by_fold: list[list[_Outcome]] = [[] for _ in folds]

    def run(job: tuple[int, Callable[[], _Outcome]]) -> _Outcome | None:
        number, work = job
        with listening(None):
            outcome = work() if number < n_essential else further.attempt(work)
        advance()
        return outcome

    with stage("Testing on held-out labels", len(jobs)) as advance:
        side_by_side = _suit_side_by_side(len(folds), refitter.fit)
        outcomes = parallel(run, jobs) if side_by_side else [run(job) for job in jobs]
    for (number, _), outcome in zip(jobs, outcomes, strict=True):
        if outcome is not None:
            by_fold[number].append(outcome)
    whole = takewhile(lambda both: len(both) == 2, by_fold)
    return [(model[0] | others[0], model[1] | others[1]) for model, others in whole]


def _suit_side_by_side(n_folds: int, fit: Fit) -> bool:
    """Spare threads help inside the folds, but not in torch or in a large factorisation."""
    has_network = fit.settings.fine_tune or trains_network(fit.problem.data, fit.settings)
    return n_folds >= current().threads or (n_folds >= FOLDS and not has_network)


@contextmanager
def quietly() -> Iterator[None]:
    """Hide the progress of the fits inside, and what their solvers say of tiny folds."""
    with listening(None), _without_solver_warnings():
        yield


@contextmanager
def _without_solver_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        yield


def _means(by_fold: list[tuple[Fold, Predictions]], tested: Array) -> Predictions:
    """Gather the folds' predictions in the order of `tested`, and average each row's."""
    means = {}
    for name in dict.fromkeys(name for _, predictions in by_fold for name in predictions):
        parts = [(test, each[name]) for (_, test), each in by_fold if name in each]
        positions = np.searchsorted(tested, np.concatenate([test for test, _ in parts]))
        outputs = np.concatenate([outputs for _, outputs in parts])
        totals = np.zeros((len(tested), outputs.shape[1]))
        np.add.at(totals, positions, outputs)
        means[name] = totals / np.bincount(positions)[:, None]
    return means
