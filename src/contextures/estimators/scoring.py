"""Ranking contexts without labels."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.preprocessing import StandardScaler

from contextures.contexts import RBF, Future, Neighbors
from contextures.contexts.future import USUAL_STEPS
from contextures.core.context import Context, Trait
from contextures.core.kernels import mean_squared_spread
from contextures.core.labels import Labels, read_labels
from contextures.core.sample import Sample
from contextures.core.solver import Solution, Solver
from contextures.core.spectrum import Spectrum
from contextures.diagnostics import compatibility, usefulness
from contextures.diagnostics.practice import practice_tasks, tasks_error
from contextures.diagnostics.usefulness import TAU_COMPONENTS
from contextures.estimators.base import as_backend, as_seed, as_solver
from contextures.estimators.contexture_parts import Probe
from contextures.estimators.encoder import Encoder, as_encoder, reads_sequences, share_search
from contextures.estimators.extras import is_neural
from contextures.estimators.specs import format_spec, unused_name
from contextures.estimators.task import Task
from contextures.estimators.views import Clock
from contextures.learning.folds import group_codes, linked
from contextures.prepare.preparation import fit_preparation
from contextures.prepare.sequences import as_sequences
from contextures.prepare.summaries import audio_course
from contextures.runtime.checks import check_count, check_positive
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code, notify
from contextures.runtime.progress import listening, stage
from contextures.runtime.resources import parallel, using
from contextures.runtime.types import Array

SCORE_ROWS, SCORE_STEPS = 2000, 300


@dataclass(frozen=True)
class ContextScore:
    """What was measured of one context. Errors are shares of the error of guessing the mean.

    `score` is the practice error, and lower is better. The fields from `label_error` on need
    labels. See `diagnostics.usefulness` for `tau`, `dimension` and `association`.
    """

    context: str
    score: float | None = None
    tau: float | None = None
    dimension: int | None = None
    tail_energy: float | None = None
    decay_rate: float | None = None
    association: str | None = None
    advice: str = ""
    singular_values: list[float] = field(default_factory=list)
    solver: str | None = None
    exact: bool | None = None
    recall: float | None = None
    solver_error: float | None = None
    notes: list[str] = field(default_factory=list)
    label_error: float | None = None
    error_by_dimension: dict[int, float] = field(default_factory=dict)
    probe: str | None = None
    vetoed: bool = False
    compatibility: dict[str, float] | None = None

    @property
    def usable(self) -> bool:
        return not self.vetoed and self.association not in ("too weak", "too strong")


@dataclass(frozen=True)
class Ranking:
    """`contexts` from best to worst. None is `recommended` if all are too weak or too strong."""

    contexts: list[ContextScore]
    recommended: str | None
    rows: int
    rows_used: int

    @property
    def best(self) -> Any:
        """The first context itself."""
        return vars(self)["_best"]


def describe(name: str, encoder: Encoder, spectrum: Spectrum | None) -> ContextScore:
    if spectrum is None:
        return ContextScore(name, advice="It was learned again in each fold.")
    return ContextScore(
        name,
        **asdict(usefulness(spectrum, getattr(encoder, "context", None))),
        singular_values=spectrum.singular_values.round(6).tolist(),
        solver=spectrum.solver,
        exact=spectrum.exact,
        recall=spectrum.recall,
        solver_error=spectrum.error,
        notes=[note for note in spectrum.notes if "n_components was reduced" not in note],
    )


def score_contexts(
    X: Any,
    contexts: Sequence[Any] | Mapping[str, Any] | None = None,
    y: Any = None,
    *,
    classify: bool | None = None,
    groups: Any = None,
    max_rows: int | None = None,
    time_limit: float | None = None,
    solver: str | Solver = "auto",
    scale: bool | None = None,
    device: str = "cpu",
    memory: float | str | None = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Ranking:
    """Rank `contexts` (a list, or a dict by name) by their practice error on `X`.

    Each is learned from at most `max_rows` distinct rows, 2,000 by default, unless one of them
    holds side data. Contexts that are too weak or too strong rank last. Labels `y` add each
    context's error and compatibility. They leave the order alone, except that a context which
    erases the target is `vetoed` and ranks last too. Contexts of images and `Future` each
    train a network briefly.
    """
    clock = Clock(math.inf if time_limit is None else check_positive("time_limit", time_limit))
    most = SCORE_ROWS if max_rows is None else check_count("max_rows", max_rows, 10)
    with using(n_jobs, memory, as_backend(device)):
        if contexts is not None and not isinstance(contexts, Mapping):
            listed, contexts = contexts, {}
            for context in listed:
                contexts[unused_name(format_spec(context), contexts)] = context
        encoders = [as_encoder(context, 1, "auto") for context in (contexts or {}).values()]
        ordered = as_sequences(X, groups) if reads_sequences(encoders) else X
        preparation, X = fit_preparation(ordered, scale)
        pairwise = any(encoder._has(Trait.PAIRWISE) for encoder in encoders)
        whole = preparation.sample(X, as_seed(random_state), merge=not pairwise)
        if len(whole) == 1:
            raise InputError("All rows are the same, so there is nothing to learn.")
        named = dict(contexts) if contexts else {format_spec(c): c for c in candidates(whole)}
        if y is not None and len(y) != X.shape[0]:
            raise InputError(f"y has {len(y):,} entries, but X has {X.shape[0]:,} rows.")
        labels = None if y is None else read_labels(y, classify)
        sample = whole
        if len(whole) > most and not (whole.sequences or any(e._has(Trait.SIDE) for e in encoders)):
            sample = _thinned(whole, labels, most)
        elif labels is not None:
            sample = replace(whole, labels=labels)
        fraction = len(sample) / len(whole)
        learners = {
            name: _learner(context, fraction, len(sample), solver)
            for name, context in named.items()
        }
        scorer = _Scorer(sample, _labelled(whole, labels, groups), clock, next(iter(named)))
        records = scorer.all(learners)
    if len(records) < len(named):
        notify(
            Code.TIME_LIMIT,
            f"To keep the time limit, {len(named) - len(records)} contexts were not scored.",
        )
    records = _with_vetoes(records)
    augmented = all(
        e._has(Trait.NETWORK) and not e._has(Trait.SEQUENCES) for e in learners.values()
    )
    # The mildest augmentation always keeps the pixels best, so τ must tell if it is too mild.
    most_tau = 2 * min(r.tau or math.inf for r in records) if augmented else math.inf
    records.sort(key=lambda r: (not r.usable, (r.tau or 0) > most_tau, r.score))
    usable = records[0].usable
    ranking = Ranking(records, records[0].context if usable else None, X.shape[0], len(sample))
    vars(ranking)["_best"] = named[records[0].context]
    return ranking


def _with_vetoes(records: list[ContextScore]) -> list[ContextScore]:
    """A context is vetoed if it explains under half as much as the best, which explains plenty."""
    explained = [1 - r.label_error for r in records if r.label_error is not None]
    least = max(explained) / 2 if max(explained, default=0) > 0.4 else -math.inf
    advice = "It erases much of the target, which another context keeps."
    return [
        replace(r, vetoed=True, advice=advice)
        if r.label_error is not None and 1 - r.label_error < least
        else r
        for r in records
    ]


def candidates(sample: Sample) -> list[Context]:
    if sample.sequences:
        most = 2 * USUAL_STEPS[sample.sequences.domain]
        return [Future(steps) for steps in Future.sweep if steps <= most]
    pca = 50 if sample.rows.shape[1] > 100 else None
    unit = 1 / mean_squared_spread(sample.rows, sample.counts)
    sizes = sorted({min(k, max(2, len(sample) // 3)) for k in (10, 20, 40, 80, 160)})
    gammas = [float(f"{width * unit:.2g}") for width in (0.1, 0.3, 1, 3, 10)]
    return [*(Neighbors(k, pca) for k in sizes), *map(RBF, gammas)]


def _thinned(whole: Sample, labels: Labels | None, most: int) -> Sample:
    """A random subset. It does not favour labelled rows, so labels cannot move the ranking."""
    kept = np.sort(whole.rng("score").permutation(len(whole))[:most])
    sample = whole.subset(kept)
    if labels is None:
        return sample
    inside = labels[np.isin(whole.inverse[labels.rows], kept)]
    moved = replace(inside, rows=np.searchsorted(kept, whole.inverse[inside.rows]))
    return replace(sample, labels=moved if len(moved) else None)


def _labelled(whole: Sample, labels: Labels | None, groups: Any) -> Task | None:
    if labels is None or len(labels) < 5:
        return None
    together: Array = whole.inverse[labels.rows]
    if groups is not None:
        together = linked(together, group_codes(groups)[labels.rows])
    task = Task(whole.rows[whole.inverse[labels.rows]], labels, together, whole.seed)
    task = task[task.split(1000)[1]]
    return task if np.ptp(task.labels.values) else None


def briefly(solver: Any) -> Solver:
    """A copy of a neural solver that trains only as long as a ranking needs."""
    solver = clone(as_solver(solver))
    steps = min(solver.steps or SCORE_STEPS, SCORE_STEPS)
    return solver.set_params(steps=steps, time_limit=None, checkpoint=None, resume=False)


def _learner(context: Any, fraction: float, n_rows: int, solver: str | Solver) -> Encoder:
    if isinstance(context, Context) and fraction < 1:
        context = context.on_fraction(fraction)
    if solver == "auto" and as_encoder(context, 1, solver)._has(Trait.NETWORK):
        solver = briefly("neural")
    return as_encoder(
        context, TAU_COMPONENTS if n_rows <= 20_000 and not is_neural(solver) else 129, solver
    )


class _Scorer:
    def __init__(self, sample: Sample, task: Task | None, clock: Clock, first: str) -> None:
        self.sample, self.task, self.clock, self.first = sample, task, clock, first
        self.practised = sample.rng("practice").permutation(sample.inverse)[:SCORE_ROWS]
        rows, sources = sample.rows[self.practised], sample.sources
        if (data := sample.sequences) and data.rate:
            # Every horizon keeps a sound's mean spectrum, so they are told apart by its course.
            courses = [audio_course(data.items[i][:, 0], data.rate) for i in self.practised]
            rows = StandardScaler().fit_transform(courses)
            sources = np.arange(rows.shape[1])
        self.tasks = practice_tasks(rows, sources, sample.rng("tasks"))

    def all(self, learners: dict[str, Encoder]) -> list[ContextScore]:
        share_search(self.sample, learners.values())
        self.sample.shared.keeps_distances = True

        def run(name: str) -> ContextScore | None:
            if name != self.first and self.clock.past(1):
                return None
            with listening(None):
                record = self.one(name, learners[name])
            advance()
            return record

        with stage("Scoring contexts", len(learners)) as advance:
            trains = any(
                is_neural(getattr(encoder, "solver", None)) for encoder in learners.values()
            )
            small = len(self.sample) <= 2 * SCORE_ROWS and not trains
            found = parallel(run, learners) if small else map(run, learners)
            return [record for record in found if record]

    def one(self, name: str, encoder: Encoder) -> ContextScore:
        solution = encoder._learn(self.sample)
        order = np.argsort(-solution.spectrum.singular_values, kind="stable")
        score = tasks_error(solution.embedding[self.practised][:, order], self.tasks)
        record = replace(describe(name, encoder, solution.spectrum), score=score)
        if self.task is None or encoder._has(Trait.LABELS) or not len(order):
            return record  # a context that has seen the labels cannot be judged on them
        return self._with_labels(record, solution, self.task)

    def _with_labels(self, record: ContextScore, solution: Solution, task: Task) -> ContextScore:
        data = self.sample.sequences
        Z = solution.function(task.X) if data is None else solution.embedding[task.labels.rows]
        variance = float((task.centred**2).mean())
        probe = Probe.tune(solution, Z, task, "auto")
        others = solution.embedding[self.practised]
        y = np.append(task.labels.values, np.full(len(others), np.nan))
        rho = compatibility(np.vstack([Z, others]), solution.spectrum, y, task.classify)
        return replace(
            record,
            label_error=probe.tuned.error / variance,
            error_by_dimension={d: error / variance for d, error in probe.curve.items()},
            probe=str(probe.transform),
            compatibility=asdict(rho),
        )
