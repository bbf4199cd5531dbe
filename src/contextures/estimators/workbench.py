"""Everything that is learned without labels, and the choice of a model given some of them."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from contextures.contexts import RBF, Convolution, Graph, Linear, Neighbors
from contextures.core.context import Context
from contextures.core.errors import InputError, notify
from contextures.core.kernels import Gaussian, mean_squared_spread
from contextures.core.labels import Labels
from contextures.core.progress import listening, stage
from contextures.core.resources import parallel
from contextures.core.sample import Sample
from contextures.core.types import Array, Matrix
from contextures.diagnostics.probes import tune_kernel
from contextures.estimators.blend import Blend
from contextures.estimators.contexture_parts import ContexturePart, LabelContexturePart
from contextures.estimators.encoder import Encoder, as_encoder
from contextures.estimators.extras import is_neural, neural
from contextures.estimators.folds import linked
from contextures.estimators.kernel_parts import GaussianPart, LinearPart, MetricPart, Unskew
from contextures.estimators.specs import format_spec, unused_name
from contextures.estimators.task import Head, Part, Task, Trial
from contextures.estimators.tree_parts import BoostedPart, ExtraTreesPart
from contextures.io.preparation import Preparation
from contextures.solvers import Landmarks, Solver

CHOICE_LABELS = 2000
_CROSS_VALIDATED = 1500  # with more labels, one held-out part is enough to choose by
_COMPONENTS = 128


@dataclass(frozen=True)
class Clock:
    """A time limit. Work that has begun is never interrupted, so it is checked between steps."""

    limit: float = math.inf
    start: float = field(default_factory=time.monotonic)

    def past(self, share: float) -> bool:
        return time.monotonic() - self.start > share * self.limit

    def left(self) -> float:
        return self.limit - (time.monotonic() - self.start)


@dataclass(frozen=True)
class Plan:
    """The user's wishes. `clock` covers learning and choosing, but no evaluation."""

    contexts: Sequence[Context | Encoder] | None
    n_components: int | None
    solver: str | Solver
    probe: str
    raw: bool
    seed: int
    clock: Clock


class View:
    """The rows under one preparation, and the parts that learn from them."""

    def __init__(
        self, preparation: Preparation, X: Any, labelled: Array, plan: Plan, cluster: Any = None
    ) -> None:
        self.cluster = cluster  # all the rows, if X is a gathered part of them
        self.preparation, self.X, self.labelled, self.plan = preparation, X, labelled, plan
        self.skipped: list[str] = []

    @cached_property
    def sample(self) -> Sample:
        sample = self.preparation.sample(self.X, self.plan.seed)
        return replace(sample, partitions=self.cluster and self.cluster.prepared(self.preparation))

    @cached_property
    def labelled_rows(self) -> Matrix:
        if hasattr(self.X, "iloc"):  # a column's spelling is judged on all its cells
            return self.sample.rows[self.sample.inverse[self.labelled]]
        return self.preparation(self.X[self.labelled])

    @cached_property
    def raw_parts(self) -> list[Part]:
        """Cheap and strong parts come first, since a time limit cuts from the end."""
        unskew, rows = None, self.sample.rows
        if (self.preparation.standardises or rows.shape[1] <= 60) and not sp.issparse(rows):
            unskew = Unskew.fit(rows[:: 1 + len(rows) * rows.shape[1] // 2_000_000])
        return [
            LinearPart(),
            GaussianPart(unskew),
            MetricPart("kernel with column weights", 0.5),
            ExtraTreesPart(),
            BoostedPart(deep=True),
            MetricPart("kernel with learned directions", None),
            MetricPart("kernel with sharp column weights", 1.3, unskew),
            MetricPart("kernel for the target's logarithm", 0.7, warp=True),
            BoostedPart(deep=False),
        ]

    @cached_property
    def contexture_parts(self) -> list[Part]:
        plan, encoders = self.plan, self._encoders()
        whole = is_neural(plan.solver) or any(encoder._has("side") for encoder in encoders)
        sample, inverse = self._affordable(whole)
        sources = [getattr(encoder, "context", None) for encoder in encoders]
        widths = [source.search_width() for source in sources if isinstance(source, Context)]
        sample.shared.widest_search = max([0, *(width for width in widths if width <= 100)])
        parts: dict[str, Part] = {}
        with stage("Learning contextures", len(encoders)) as advance:
            for encoder in encoders:
                part: Part
                if encoder._has("pairwise"):
                    raise InputError("A precomputed kernel has no columns. Use ContextEncoder.")
                if encoder._has("labels"):
                    part = LabelContexturePart(encoder, sample, inverse, plan.probe)
                elif parts and plan.clock.past(0.4) and not is_neural(plan.solver):
                    self.skipped.append(f"the context {format_spec(encoder)}")
                    continue
                else:
                    part = ContexturePart(encoder, encoder._learn(sample), inverse, plan.probe)
                part.name = unused_name(part.name, parts)
                parts[part.name] = part
                advance()
        return list(parts.values())

    def _encoders(self) -> list[Encoder]:
        plan, sample = self.plan, self.sample
        dimension = max(_COMPONENTS, plan.n_components or 0)
        if plan.contexts is not None:
            given = list(plan.contexts)
            for graph in [context for context in given if isinstance(context, Graph)]:
                given += [Convolution([graph] * steps + [Linear()]) for steps in (1, 3)]
            return [as_encoder(context, dimension, plan.solver) for context in given]
        if is_neural(plan.solver):
            return [as_encoder(neural_default(sample.image_shape), dimension, plan.solver)]
        encoders = [as_encoder(c, dimension, plan.solver) for c in default_contexts(sample)]
        for encoder in encoders:  # this candidate seldom wins, so it gets few landmarks
            if encoder._has("kernel") and plan.solver == "auto" and len(sample) > 2000:
                encoder.set_params(solver=Landmarks(3 * dimension))
        return encoders

    def _affordable(self, whole: bool) -> tuple[Sample, Array]:
        """The sample, thinned if the time limit is short, and each input row's position in it."""
        sample = self.sample
        most = affordable_rows(self.plan.clock.limit, sample.rows.shape[1])
        if whole or len(sample) <= most:
            return sample, sample.inverse
        others = sample.rng("thin").permutation(len(sample))[: int(most)]
        kept = np.union1d(sample.inverse[self.labelled], others)
        if len(kept) < len(sample):
            self.skipped.append(f"{len(sample) - len(kept):,} of the {len(sample):,} distinct rows")
        return sample.subset(kept), np.searchsorted(kept, sample.inverse)


def affordable_rows(seconds: float, width: int) -> float:
    """A cautious guess at how many rows two cores learn a few contextures from in half the time."""
    return 5000 + seconds * 1500 / (1 + width / 200)


def neural_default(image_shape: tuple[int, ...] | None) -> Context:
    if neural("encoder").image_layout(image_shape or ()):
        return neural("images").usual_augmentation(image_shape)
    return Neighbors()


def default_contexts(sample: Sample) -> list[Context]:
    pca = 50 if sample.rows.shape[1] > 100 else None
    gamma = float(f"{1 / mean_squared_spread(sample.rows, sample.counts):.2g}")
    sizes = sorted({min(k, max(2, len(sample) // 4)) for k in (8, 25)})
    local = [] if sample.partitions else [Neighbors(k, pca) for k in sizes]
    return [*local, Linear(), RBF(gamma)]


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
    """`labels` name rows of the views. `copies` and the user's `groups` have an entry for each."""

    def __init__(
        self, views: list[View], labels: Labels, copies: Array, groups: Array, plan: Plan
    ) -> None:
        self.views, self.labels, self.plan = views, labels, plan
        self.groups = self.test_groups = pd.factorize(linked(copies, groups))[0]
        if (np.bincount(copies) == 1).sum() < 0.1 * len(copies):
            # Nearly every new row will repeat a known one, so the model is tuned for that.
            self.groups = pd.factorize(groups)[0]
            notify(
                f"The {len(copies):,} labels lie on only {copies.max() + 1:,} distinct rows. A "
                "test keeps copies together, so it measures the harder task of unseen rows."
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
            notify(f"To keep the time limit, this fit left out {'; '.join(skipped)}.")
