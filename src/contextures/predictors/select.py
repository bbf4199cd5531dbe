"""Stage 3, select: try each learner on labels that it has not seen, weigh them, and refit."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from contextures.predictors.blend import Blend
from contextures.predictors.defaults import (
    CHOICE_LABELS,
    LABELS_PER_HELD_OUT,
    LABELS_PER_SPARED,
    MOST_CROSS_VALIDATED,
    MOST_LABELS_FOR_FULL_TRIALS,
)
from contextures.predictors.guidance import Corrections
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learn import Candidates
from contextures.predictors.learners.base import Head, Learner, Trial
from contextures.predictors.learners.contextures import ContextureLearner
from contextures.predictors.settings import Settings
from contextures.runtime.budget import Budget
from contextures.runtime.errors import InputError
from contextures.runtime.progress import listening, stage
from contextures.runtime.resources import parallel
from contextures.runtime.types import Array, Matrix

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Selection:
    """The blend, and the fitted head of each learner that has a weight in it."""

    blend: Blend
    heads: dict[str, Head]
    #: The trials of the contextures, best first, and the labelled rows that all trials predicted.
    contexture_trials: list[Trial]
    judged_on: LabelledRows
    #: The names of the learners that the time limit did not allow.
    left_out: list[str]
    #: The labels that only weighed the learners, since there was no time to fit those again.
    n_spared: int = 0
    #: How the blend is corrected by guesses, if there are any.
    corrections: Corrections | None = None

    def has_tried(self, learner: Learner) -> bool:
        return any(member.name == learner.name for member in self.blend.members)

    def held_out(self) -> Array:
        """Return the mean of the learners' outputs for the rows `judged_on`, by their weights."""
        members = self.blend.used()
        return np.asarray(sum(each.weight * each.link(each.trial.held_out) for each in members))

    def learner_outputs(self, rows: Array, X: Matrix) -> Array:
        """Predict the input `rows` by each learner with a weight. Shape (learners, n, outputs)."""
        return np.array(
            [each.link(self.heads[each.name].at(rows, X)) for each in self.blend.used()]
        )


@dataclass(frozen=True)
class FoldSelection:
    """The blend for one fold of the test, and the same without what uses unlabelled rows."""

    blend: Blend
    labelled_only: Blend
    heads: dict[str, Head]
    corrections: Corrections | None = None
    #: These use a row's own guess alone, since the student learns from unlabelled rows.
    of_labelled_only: Corrections | None = None


@dataclass(frozen=True)
class _Validation:
    """The rows that trials predict: from the `train` rows, or without any from each other."""

    judged_on: LabelledRows
    train: LabelledRows | None

    @classmethod
    def of(cls, rows: LabelledRows) -> "_Validation":
        if len(rows) <= MOST_CROSS_VALIDATED:
            return cls(rows, None)
        train, held_out = rows.split(min(CHOICE_LABELS, len(rows) // LABELS_PER_HELD_OUT))
        return cls(rows[held_out], rows[train] if len(train) else None)

    def trial(self, learner: Learner) -> Trial:
        if self.train is None:
            return learner.trial(self.judged_on)
        train = learner.affordable(self.train)
        if learner.is_slow and len(train) > MOST_LABELS_FOR_FULL_TRIALS:
            return replace(learner.rough_trial_on(train, self.judged_on), is_rough=True)
        return learner.trial_on(train, self.judged_on)


def select(candidates: Candidates, settings: Settings) -> Selection:
    """Choose and fit the model from all the labels."""
    validation = _Validation.of(candidates.labelled)
    learners = [*candidates.contextures, *(candidates.raw if settings.raw else [])]
    trials, left_out = _try_learners(learners, validation, settings.budget.for_trials())
    fallback = candidates.fallback
    if (
        fallback
        and fallback.suits(validation.judged_on)
        and _lacks_trees(learners, left_out, validation)
    ):
        if trial := settings.budget.for_fallback().attempt(partial(validation.trial, fallback)):
            trials.append(trial)
        else:
            left_out.append(fallback.name)
    entrants = _entrants(trials, validation, settings)
    blend = Blend.fit(entrants, validation.judged_on, candidates.drops_slow)
    used = [member.trial for member in blend.used()]
    spared = _heads_of(used) if settings.budget.is_spent() else {}
    heads = spared | refit(_lacking(used, spared), candidates.labelled)
    ranked = _ranked_contextures(trials, validation)
    n_spared = len(validation.judged_on) if spared else 0
    guidance = candidates.guidance
    corrections = guidance.fit(blend, validation.judged_on) if guidance else None
    return Selection(blend, heads, ranked, validation.judged_on, left_out, n_spared, corrections)


def select_in_fold(
    candidates: Candidates, train: Array, settings: Settings, model: Selection
) -> FoldSelection:
    """Choose and fit from the labels at `train` alone, in the way that the `model` was."""
    rows = candidates.labelled[train]
    validation = _Validation.of(rows)
    everything = [*candidates.contextures, *candidates.raw]
    if (fallback := candidates.fallback) and model.has_tried(fallback):
        everything.insert(0, fallback)
    learners = [learner for learner in everything if learner.name not in model.left_out]
    trials, _ = _try_learners(learners, validation, Budget())
    entrants = _entrants(trials, validation, settings)
    blend = Blend.fit(entrants, validation.judged_on, candidates.drops_slow)
    plain = [trial for trial in trials if not trial.learner.uses_unlabelled]
    labelled_only = Blend.fit(plain, validation.judged_on, candidates.drops_slow)

    needed = {member.name: member.trial for member in (*blend.used(), *labelled_only.used())}
    heads = {}
    if model.n_spared:
        heads = _heads_of(needed.values())
    elif LABELS_PER_SPARED * len(validation.judged_on) < len(rows):
        heads = _heads_of(trial for trial in needed.values() if not trial.is_rough)
    heads |= refit(_lacking(needed.values(), heads), rows)
    guidance = candidates.guidance
    if guidance is None:
        return FoldSelection(blend, labelled_only, heads)
    corrections = guidance.fit(blend, validation.judged_on)
    without_student = replace(guidance, student=None).fit(labelled_only, validation.judged_on)
    return FoldSelection(blend, labelled_only, heads, corrections, without_student)


def _lacks_trees(learners: list[Learner], too_late: list[str], validation: _Validation) -> bool:
    """Say whether the time limit has cut a learner of trees, or its labels."""
    n_labels = len(validation.train or validation.judged_on)
    return any(
        learner.has_trees and (learner.name in too_late or learner.most_labels < n_labels)
        for learner in learners
    )


def _heads_of(trials: Iterable[Trial]) -> dict[str, Head]:
    """Return the heads that trials on many labels have fitted, on all but the held-out ones."""
    return {trial.learner.name: trial.head for trial in trials if trial.head}


def _lacking(trials: Iterable[Trial], heads: Collection[str]) -> list[Trial]:
    return [trial for trial in trials if trial.learner.name not in heads]


def _try_learners(
    learners: list[Learner], validation: _Validation, budget: Budget
) -> tuple[list[Trial], list[str]]:
    """Return the trials of the learners that suit the labels, and the names of those too late."""
    suited = [learner for learner in learners if learner.suits(validation.judged_on)]

    def attempt(learner: Learner) -> Trial | None:
        if learner.essential or learner is suited[0]:
            return validation.trial(learner)
        return budget.attempt(lambda: validation.trial(learner))

    together = [learner for learner in suited if not learner.is_tried_alone]
    alone = [learner for learner in suited if learner.is_tried_alone]
    attempts = _each("Trying each learner on the labels", attempt, together)
    attempts += map(attempt, alone)
    trials = [trial for trial in attempts if trial]
    pairs = zip([*together, *alone], attempts, strict=True)
    too_late = [learner.name for learner, trial in pairs if not trial]
    return trials, sorted(too_late)


def _ranked_contextures(trials: list[Trial], validation: _Validation) -> list[Trial]:
    of_contextures = [trial for trial in trials if isinstance(trial.learner, ContextureLearner)]
    return sorted(of_contextures, key=lambda trial: trial.error(validation.judged_on))


def _entrants(trials: list[Trial], validation: _Validation, settings: Settings) -> list[Trial]:
    """Return the trials that enter the blend."""
    contextures = _ranked_contextures(trials, validation)
    if settings.contexts is None:  # most default contexts are alike, so only their best enters
        best_alike = next((trial for trial in contextures if not _stands_apart(trial)), None)
        contextures = [each for each in contextures if each is best_alike or _stands_apart(each)]
    if not settings.raw and not contextures:
        raise InputError("No context has a component on this data. Allow the raw features.")
    if not settings.raw:
        return contextures
    if settings.contexts is None and validation.judged_on.has_very_few_numbers():
        contextures = []  # among a probe's many settings, one fits so few numbers by chance
    others = [trial for trial in trials if not isinstance(trial.learner, ContextureLearner)]
    return contextures + others


def _stands_apart(trial: Trial) -> bool:
    return isinstance(trial.learner, ContextureLearner) and trial.learner.stands_apart


def refit(trials: list[Trial], rows: LabelledRows) -> dict[str, Head]:
    """Fit each trial's learner on `rows`, and return the heads by the learners' names."""

    def fit(trial: Trial) -> Head:
        return trial.fit(trial.learner.affordable(rows))

    heads = _each("Fitting the chosen learners", fit, trials)
    return {trial.learner.name: head for trial, head in zip(trials, heads, strict=True)}


def _each(title: str, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Apply `function` to the items in parallel, and show only the progress of the whole."""
    items = list(items)

    def quietly(item: T) -> R:
        with listening(None):
            result = function(item)
        advance()
        return result

    with stage(title, len(items)) as advance:
        return parallel(quietly, items)
