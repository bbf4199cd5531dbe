"""The whole test of a fit: the comparison, what could mislead, and the next questions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from contextures.core.context import Trait
from contextures.encoders.context_encoder import any_has
from contextures.evaluation.comparison import Comparison, compare
from contextures.evaluation.curve import learning_curve
from contextures.evaluation.importances import importances
from contextures.evaluation.leaks import warn_of_leaks
from contextures.evaluation.mistakes import best_threshold, mistakes, suspicion
from contextures.evaluation.nested import HeldOut, Refitter, hold_out, quietly
from contextures.evaluation.plan import Design, Plan, plan_test
from contextures.evaluation.representative import warn_of_unlike_labels
from contextures.evaluation.time_order import has_times, warn_of_time_order
from contextures.evaluation.trust import describe_trust, record_of
from contextures.predictors.assurance import ClassRecord, NumberRecord
from contextures.predictors.predictor import Fit
from contextures.predictors.settings import FitSettings
from contextures.runtime.budget import Budget
from contextures.runtime.notices import Code, notify
from contextures.runtime.progress import stage
from contextures.runtime.types import Array
from contextures.targets.metrics import METRICS

T = TypeVar("T")

_USEFUL_RANDOM_LABELS = 40  # from here on, an accuracy is known to within 15 points
_SUSPECT_MISS = 3.0  # times the median miss; one normal error in 23 is larger


@dataclass(frozen=True)
class Examination:
    """All that the held-out labels show. From `suspicion` on, it is about the method that is kept.

    `gap` is set if stretches of time were held out, and counts the rows left out on each side.
    """

    held: HeldOut
    comparison: Comparison
    gap: int | None
    suspicion: Array
    record: ClassRecord | NumberRecord
    mistakes: dict[str, Any]
    trust: dict[str, Any]
    importances: list[dict[str, Any]]
    learning_curve: dict[str, Any] | None

    def suspects(self) -> Array:
        """Return the places of the tested labels that the model doubts, the most suspect first."""
        labels = self.held.labels
        if labels.classes is None:
            is_doubted = self.suspicion > _SUSPECT_MISS
        else:
            is_doubted = self.held.of_kept.argmax(axis=1) != labels.values
        order = np.argsort(-self.suspicion, kind="stable")
        return order[is_doubted[order]]


def examine(
    fit: Fit, settings: FitSettings, design: Design, kept: str, budget: Budget
) -> Examination | None:
    """Test the recipe of `fit` on labels that it has not seen. Return None if they are too few."""
    problem = fit.problem
    with quietly():
        leaks = warn_of_leaks(problem)
    plan = plan_test(problem, design)
    if plan is None or not _can_score(plan, design.metric):
        return None
    if design.is_random is not None and design.is_random.sum() < _USEFUL_RANDOM_LABELS:
        n_random = int(design.is_random.sum())
        notify(
            Code.TOO_FEW_LABELS,
            f"The test rests on the {n_random} labels that were drawn at random, so it is rough. "
            f"Add {_USEFUL_RANDOM_LABELS - n_random} more random ones.",
        )
    refitter = Refitter(fit, settings)
    held = hold_out(refitter, plan, kept, budget)
    if not _can_score(held.plan, design.metric):  # the time limit may have cut the plan
        return None
    _note_side_data(fit)
    record = record_of(held)
    timeline = problem.hold_out.timeline if design.times is None else None
    with stage("Examining the predictions"), quietly():
        if design.times is None:  # a forward test's rows are later than the rest by design
            if has_times(problem):
                for_drift = partial(warn_of_time_order, refitter, held, design.metric)
                _in_time(budget, "check for drift", for_drift)
            warn_of_unlike_labels(problem, held, excused=leaks)
        columns = _in_time(budget, "importances", partial(importances, problem, held))
        curve = _in_time(budget, "learning curve", partial(learning_curve, held, design.metric))
        return Examination(
            held=held,
            comparison=compare(held, design.metric),
            gap=timeline.gap if timeline else None,
            suspicion=suspicion(held),
            record=record,
            mistakes=mistakes(held),
            trust=describe_trust(held, record) | {"threshold": best_threshold(held, design.metric)},
            importances=columns or [],
            learning_curve=curve,
        )


def _can_score(plan: Plan, metric: str) -> bool:
    """A ranking of two classes needs both among the tested rows."""
    return not METRICS[metric].binary or np.ptp(plan.rows.labels.values[plan.tested]) > 0


def _in_time(budget: Budget, part: str, work: Callable[[], T]) -> T | None:
    """Return the result of `work`, or say that the report lacks this `part`."""
    finished = budget.attempt(lambda: [work()])
    if finished is None:
        notify(Code.TIME_LIMIT, f"To keep the time limit, the report has no {part}.")
    return finished[0] if finished else None


def _note_side_data(fit: Fit) -> None:
    used = {member.name for member in fit.selection.blend.used()}
    encoders = [each.encoder for each in fit.candidates.contextures if each.name in used]
    if any_has(encoders, Trait.TRANSDUCTIVE):
        notify(
            Code.TRANSDUCTIVE,
            "The held-out rows had their edges or teacher. New rows have only their columns, so "
            "expect less on them. To compare, fit without those contexts.",
        )
