"""Nested cross-validation of the whole recipe, beside baselines on the same folds."""

import warnings
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from contextures.core.labels import Labels
from contextures.estimators import baselines
from contextures.estimators.rivals import network_rivals
from contextures.estimators.task import Task
from contextures.estimators.views import Clock, View
from contextures.estimators.workbench import Workbench
from contextures.learning.folds import Fold
from contextures.learning.scores import METRICS, Estimate, PairedScores
from contextures.runtime.checks import check_choice
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code, notify
from contextures.runtime.progress import listening, stage
from contextures.runtime.resources import current, parallel
from contextures.runtime.types import Array

LEAST_LABELS = 10
_LEAST_GROUPS, _ENOUGH_GROUPS = 4, 30
_ENOUGH_HELD_OUT, _MOST_HELD_OUT = 1000, 5000


@dataclass(frozen=True)
class Evaluation:
    """Scores by method, and the model's gain over each other method.

    The methods are "model", "linear", "trees", "guess", and "labelled_only": the model without
    the parts that learn from unlabelled rows. Sequences add those of `network_rivals`. `gap` is
    set if stretches of time were held out: the rows on each side that training left out.
    """

    metric: str
    folds: int
    n_held_out: int
    scores: dict[str, Estimate]
    gains: dict[str, Estimate]
    gap: int | None = None


def checked_metric(name: str | None, labels: Labels) -> str:
    classes = labels.classes
    name = name or ("rmse" if classes is None else "accuracy")
    metric = METRICS[check_choice("--metric", name, METRICS)]
    if metric.classes != (classes is not None):
        raise InputError(f"{name} is a metric for {'classes' if metric.classes else 'numbers'}.")
    if metric.binary and classes is not None and len(classes) != 2:
        raise InputError(f"{name} needs two classes, and the target has {len(classes)}.")
    return name


def evaluate(bench: Workbench, metric: str, clock: Clock, fit_seconds: float) -> Evaluation | None:
    """None if the labels are too few. Under a time limit, it runs fewer folds but at least one."""
    if len(bench.labels) < LEAST_LABELS or bench.test_groups.max() + 1 < _LEAST_GROUPS:
        return None
    whole = replace(bench.task(bench.views[0]), groups=bench.test_groups)
    line = bench.timeline
    offered = [fold for fold in line.folds() if len(fold[0]) > 3] if line else whole.folds("outer")
    if not offered:
        return None
    folds = _outer_folds(whole, offered, clock.left() / (1.5 * fit_seconds))
    views = [bench.view_for(train) for train, _ in folds]
    for view in views:  # learned here with all threads, not later inside one fold
        _ = view.contexture_parts, view.raw_parts
    jobs = [partial(_ours, bench, view, fold) for view, fold in zip(views, folds, strict=True)]
    jobs += [partial(_theirs, bench, fold) for fold in folds]

    def run(job: partial[dict[str, Array]]) -> dict[str, Array]:
        with listening(None):
            found = job()
        advance()
        return found

    with stage("Testing on held-out labels", len(jobs)) as advance, warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        results = parallel(run, jobs) if len(folds) >= current().threads else list(map(run, jobs))
        results += network_rivals(bench, folds, clock)
    names = dict.fromkeys(name for result in results for name in result)
    found = {name: np.concatenate([r[name] for r in results if name in r]) for name in names}
    held = whole[np.concatenate([test for _, test in folds])]
    if METRICS[metric].binary:  # a constant has no ranking, but the folds' constants would
        found["guess"][:] = found["guess"][0]
        if np.ptp(held.labels.values) == 0:
            return None
    paired = PairedScores(METRICS[metric], held.labels.values, held.groups, whole.rng("bootstrap"))
    scores = {name: paired.score(predictions) for name, predictions in found.items()}
    gains = {name: paired.gain(found["model"], found[name]) for name in found if name != "model"}
    return Evaluation(metric, len(folds), len(held), scores, gains, line.gap if line else None)


def _outer_folds(whole: Task, offered: list[Fold], affordable: float) -> list[Fold]:
    """As many of five folds as hold out enough rows and groups, or as there is time for."""
    folds: list[Fold] = []
    for train, test in offered:
        folds.append((train, test[:: 1 + (len(test) - 1) // _MOST_HELD_OUT]))
        held = whole.groups[np.concatenate([test for _, test in folds])]
        n_groups = len(np.unique(held))
        if len(held) >= _ENOUGH_HELD_OUT and n_groups >= _ENOUGH_GROUPS:
            break
        if len(folds) + 1 > affordable and n_groups >= _LEAST_GROUPS and len(folds) < 5:
            notify(
                Code.TIME_LIMIT,
                f"To keep the time limit, the test held out only {len(held):,} labels.",
            )
            break
    return folds


def _ours(bench: Workbench, view: View, fold: Fold) -> dict[str, Array]:
    choice, test = bench.choose(view, fold[0], evaluating=True), bench.task(view, fold[1])
    ablated = choice.without_unlabelled or choice.blend
    return {
        "model": choice.blend.predict(choice.heads, test),
        "labelled_only": ablated.predict(choice.heads, test),
    }


def _theirs(bench: Workbench, fold: Fold) -> dict[str, Array]:
    pairs = [(bench.task(view, fold[0]), bench.task(view, fold[1])) for view in bench.views]
    return {
        "linear": baselines.linear(pairs),
        "trees": baselines.boosted(*pairs[0]),
        "guess": baselines.guess(*pairs[0]),
    }
