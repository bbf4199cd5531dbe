"""The choice of a model, given some of the labels."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from contextures.core.kernels import Gaussian, mean_squared_spread
from contextures.core.labels import Labels
from contextures.estimators.blend import Blend
from contextures.estimators.kernel_parts import GaussianPart, LinearPart
from contextures.estimators.task import Head, Part, Task, Trial
from contextures.estimators.views import Clock, Plan, View
from contextures.learning.folds import linked
from contextures.learning.ridge import tune_kernel
from contextures.prepare.timeline import Timeline
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code, notify
from contextures.runtime.progress import listening, stage
from contextures.runtime.resources import parallel
from contextures.runtime.types import Array

CHOICE_LABELS = 2000
_CROSS_VALIDATED = 1500  # with more labels, one held-out part is enough to choose by


@dataclass(frozen=True)
class Choice:
    """A model: its view, all trials, their blend, and the fitted heads by the part's name."""

    view: View
    trials: list[Trial]
    blend: Blend
    heads: dict[str, Head]
    without_unlabelled: Blend | None
    errors: dict[str, float]  # each trial's mean square error, by name
    variance: float  # that of predicting the mean
    seconds: float  # spent on the labels


class Workbench:
    """`labels` name rows of the views. `copies` and the user's `groups` have an entry for each.

    With a `timeline`, the groups are stretches of time, and a test leaves a gap around its own.
    """

    def __init__(
        self,
        views: list[View],
        labels: Labels,
        copies: Array,
        groups: Array,
        plan: Plan,
        timeline: Timeline | None = None,
    ) -> None:
        self.views, self.labels, self.plan, self.timeline = views, labels, plan, timeline
        self.groups = self.test_groups = pd.factorize(linked(copies, groups))[0]
        if (np.bincount(copies) == 1).sum() < 0.1 * len(copies):
            # Nearly every new row will repeat a known one, so the model is tuned for that.
            self.groups = pd.factorize(groups)[0]
            notify(
                Code.TIME_LIMIT,
                f"The {len(copies):,} labels lie on only {copies.max() + 1:,} distinct rows. A "
                "test keeps copies together, so it measures the harder task of unseen rows.",
            )
        self.dropped: set[str] = set()

    def task(self, view: View, subset: Any = slice(None)) -> Task:
        return Task(view.labelled_rows, self.labels, self.groups, self.plan.seed)[subset]

    def view_for(self, subset: Any) -> View:
        """The first view, unless a Gaussian kernel is clearly better on the second."""
        if len(self.views) == 1:
            return self.views[0]
        misses = []
        for view in self.views:
            task = self.task(view, subset)
            task = task[task.split(600)[1]]
            kernels = [Gaussian(width / mean_squared_spread(task.X)) for width in (0.1, 1)]
            found = [tune_kernel(k(task.X, task.X), task.centred, task.groups) for k in kernels]
            best = min(found, key=lambda tuned: tuned.error)
            misses.append(((best.held_out - task.centred) ** 2).sum(axis=1))
        gain = misses[0] - misses[1]
        return self.views[int(gain.mean() > gain.std() / np.sqrt(len(gain)))]

    def choose(self, view: View, subset: Any = slice(None), evaluating: bool = False) -> Choice:
        """Choose and fit a model from the labels in `subset` alone.

        When `evaluating`, it tries the parts that the real model had time for, and also blends
        those that use no unlabelled rows.
        """
        task = few = self.task(view, subset)
        raw, rest = view.raw_parts if self.plan.raw or evaluating else [], None
        if len(task) > _CROSS_VALIDATED:
            rest, few = (task[part] for part in task.split(min(CHOICE_LABELS, len(task) // 3)))
        parts, start = [*view.contexture_parts, *raw], time.monotonic()
        trials = self._trials(parts, few, rest or None, evaluating)
        errors = {t.part.name: float(((t.held_out - few.targets) ** 2).mean()) for t in trials}
        contextures = [trial for trial in trials if trial.part.uses_unlabelled]
        contextures.sort(key=lambda trial: errors[trial.part.name])
        plain = [trial for trial in trials if not trial.part.uses_unlabelled]
        # Default contexts are alike, so only their best takes a share.
        entrants = contextures[: 1 if self.plan.contexts is None else None]
        if not entrants and not self.plan.raw:
            raise InputError("No context has a component on this data. Allow the raw features.")
        blend = Blend.fit(entrants + plain if self.plan.raw else entrants, few)
        ablated = Blend.fit(plain, few) if evaluating else None
        needed = {t.part.name: t for b in (blend, ablated) if b for t in b.used()}
        # A test can spare the last refit when it would add less than a tenth to the labels.
        spare = evaluating and 10 * len(few) < len(task)
        heads = {name: trial.head for name, trial in needed.items() if spare and trial.head}
        heads |= self._heads([trial for name, trial in needed.items() if name not in heads], task)
        variance, seconds = (few.centred**2).mean() or 1, time.monotonic() - start
        return Choice(view, contextures + plain, blend, heads, ablated, errors, variance, seconds)

    def _trials(
        self, parts: list[Part], task: Task, train: Task | None, evaluating: bool
    ) -> list[Trial]:
        parts = [part for part in parts if part.name not in self.dropped and part.suits(task)]
        essential = {parts[0].name, LinearPart.name, GaussianPart.name} if parts else set()
        clock = Clock(self.plan.clock.left())

        def attempt(part: Part) -> Trial | None:
            if not evaluating and part.name not in essential and clock.past(0.5):
                self.dropped.add(part.name)
                return None
            with listening(None):
                trial = part.trial(task) if train is None else part.trial_on(train, task)
            advance()
            return trial

        with stage("Trying each part on the labels", len(parts)) as advance:
            return [trial for trial in parallel(attempt, parts) if trial]

    def _heads(self, trials: list[Trial], task: Task) -> dict[str, Head]:
        def fit(trial: Trial) -> tuple[str, Head]:
            with listening(None):
                head = trial.fit(task)
            advance()
            return trial.part.name, head

        with stage("Fitting the parts", len(trials)) as advance:
            return dict(parallel(fit, trials))

    def report_skipped(self, view: View) -> None:
        if skipped := [*view.skipped, *(f"the {name}" for name in sorted(self.dropped))]:
            notify(
                Code.TIME_LIMIT, f"To keep the time limit, this fit left out {'; '.join(skipped)}."
            )
