"""Stage 4, evaluate: the comparison, what could mislead, and the next questions."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from contextures.core.context import Trait
from contextures.encoders.context_encoder import any_has
from contextures.evaluation.comparison import compare, outcome_of
from contextures.evaluation.curve import learning_curve
from contextures.evaluation.guesses import Cases, judge_guesses, with_guesses_alone
from contextures.evaluation.importances import importances
from contextures.evaluation.leaks import names_read, other_inputs, predict_from
from contextures.evaluation.nested import HeldOut, Refitter, hold_out, quietly
from contextures.evaluation.plan import Plan, plan_test
from contextures.evaluation.representative import Likeness, warn_of_unlike_labels
from contextures.evaluation.skips import predict_skipped
from contextures.evaluation.time_order import (
    Drift,
    find_drift,
    has_times,
    note_drift,
    suspect_folds,
)
from contextures.evaluation.weights import as_if_random
from contextures.predictors.guessing import Guessing
from contextures.predictors.marks import Suspect
from contextures.predictors.stages import Fit
from contextures.predictors.withheld import WithheldRecord
from contextures.runtime.budget import Budget
from contextures.runtime.notices import Code, notify
from contextures.runtime.progress import stage
from contextures.runtime.resources import side_by_side
from contextures.runtime.types import Array
from contextures.targets import Target
from contextures.targets.metrics import METRICS
from contextures.targets.records import ClassRecord, NumberRecord

T = TypeVar("T")

_MOST_SUSPECTS = 20
_USEFUL_RANDOM_LABELS = 40  # from here on, an accuracy is known to within 15 points


@dataclass(frozen=True)
class Examination:
    """All that the held-out labels show. `sections` holds each question's part of the summary.

    The other fields are about the method that is kept. `suspects` holds the places of the tested
    labels that it doubts, the most suspect first. `target` answers as the metric judged.
    `is_flattering` says that the tested rows were chosen, and may be easier than the others.
    `are_unlike` says whether they differ from those at all, or is None if that was not asked.
    """

    held: HeldOut
    target: Target
    record: ClassRecord | NumberRecord
    suspicion: Array
    suspects: Array
    sections: dict[str, Any]
    is_flattering: bool = False
    #: If the model reads guesses, `record` is for rows without one, and this has the others.
    cases: Cases | None = None
    are_unlike: bool | None = None


def examine(fit: Fit, metric: str, budget: Budget, leaks: list[Suspect]) -> Examination | None:
    """Test the recipe of `fit` on labels that it has not seen. Return None if they are too few.

    If there are suspected `leaks`, the kept method is tested both with and without them.
    """
    problem, examples = fit.problem, fit.examples
    for_test = budget.for_test_before_another() if leaks else budget
    is_hurried = budget.as_time_limit() is not None
    # A second deal would double the trainings of a fine-tuned network.
    plan = plan_test(problem, examples, is_hurried, may_deal_again=not fit.settings.tunes_text)
    if plan is None or not _can_score(plan, metric):
        return None
    _note_few_random_labels(examples.of_labelled(examples.is_random))
    times = examples.of_labelled(examples.times)
    if times is not None and suspect_folds(plan.rows, times):
        plan = plan_test(problem, examples, drift_times=times)
    refitter = Refitter(fit)
    held = _tested(refitter, plan, metric, for_test)
    if held is None:
        return None
    _note_side_data(fit)
    drift, likeness = None, Likeness()
    if times is None:  # a forward test's rows are later than the rest by design
        drift, likeness = _check_mixed_folds(refitter, held, metric, budget, leaks)
    if drift is not None:
        plan = plan_test(problem, examples, drift_times=drift.times)
        held = _tested(refitter, plan, metric, budget)
        if held is None:
            return None
    with stage("Examining the predictions"), quietly():
        held = replace(held, of_skipped=predict_skipped(fit, held))
        held = with_guesses_alone(fit, _with_and_without(fit, held, leaks, budget))
        examination = _answered(fit, held, metric, budget)
    sections = examination.sections | ({} if drift is None else {"forward": drift.column})
    # Random rows differ only by luck or by skips, and a forward test allows for what moves in time.
    is_flattering = likeness.may_flatter and examples.is_random is None and drift is None
    examination = replace(examination, sections=sections, are_unlike=likeness.are_unlike)
    return replace(examination, is_flattering=is_flattering)


def record_to_save(examination: Examination | None, leaks: list[Suspect]) -> Any:
    """Return the record on which promises rest, unless a finding undermines it."""
    record = examination and examination.record
    if names_read(leaks) or (examination and examination.is_flattering):
        return WithheldRecord(names_read(leaks), getattr(record, "rarer", None))
    return record


def guessing_to_save(fit: Fit, examination: Examination | None) -> Guessing | None:
    """Return how the model reads guesses, with what the test has shown of that."""
    guessing, cases = fit.model.guessing, examination and examination.cases
    return cases.added_to(guessing) if guessing and cases else guessing


def sections_of_findings(record: Any, leaks: list[Suspect]) -> dict[str, Any]:
    """Return the summary's account of the `leaks`, and of any promises that were withheld."""
    sections: dict[str, Any] = {"leaks": [asdict(each) for each in leaks]}
    if isinstance(record, WithheldRecord):
        sections |= {"withheld": record.code.value, "trust": None}
    return sections


def _with_and_without(fit: Fit, held: HeldOut, leaks: list[Suspect], budget: Budget) -> HeldOut:
    """Add the predictions with the suspects that were left out, and without those that were not."""
    predictions = dict(held.predictions)
    for method, data in other_inputs(fit, leaks).items():
        part = f"score {method.replace('_', ' the ')}"
        outputs = _in_time(budget, part, partial(predict_from, data, fit, held.plan))
        if outputs is not None:
            predictions[method] = outputs
    return replace(held, predictions=predictions)


def _tested(refitter: Refitter, plan: Plan | None, metric: str, budget: Budget) -> HeldOut | None:
    """Carry out the plan, unless that cannot give a score."""
    if plan is None or not _can_score(plan, metric):
        return None
    held = hold_out(refitter, plan, budget)
    return held if _can_score(held.plan, metric) else None  # the time limit may have cut the plan


def _check_mixed_folds(
    refitter: Refitter, held: HeldOut, metric: str, budget: Budget, leaks: list[Suspect]
) -> tuple[Drift | None, Likeness]:
    """Name what makes a test on rows from all times mislead, and return any drift.

    Also return how the tested rows compare with the others.
    """
    problem, drift, likeness = refitter.fit.problem, None, Likeness()
    with stage("Checking the test"), quietly():
        if has_times(problem):
            drift = _in_time(budget, "check for drift", partial(find_drift, refitter, held))
        if drift is not None:
            note_drift(drift, held, metric)
        if held.weights is None:  # else they are unlike the others by design
            likeness = warn_of_unlike_labels(problem, held, excused=names_read(leaks))
    return drift, likeness


def _answered(fit: Fit, held: HeldOut, metric: str, budget: Budget) -> Examination:
    """Ask each question of the held-out predictions."""
    comparison, columns, curve = side_by_side(
        partial(compare, held, metric),
        lambda: _in_time(budget, "importances", partial(importances, fit.problem, held)),
        lambda: _in_time(budget, "learning curve", partial(learning_curve, held, metric)),
    )
    target = held.labels.target.answering_for(metric, held.of_kept)
    outcome = outcome_of(held, target)
    places = _as_if_random(held)
    typical = outcome.only(places)
    tested = held.plan.tested[places]
    folds = [np.flatnonzero(np.isin(tested, test)) for _, test in held.plan.rounds[0]]
    doubt = outcome.suspicion()
    suspects = outcome.suspects()
    positions = fit.problem.data.positions(held.labels.rows)
    # Where stretches of time were held out, the gap counts the rows left out on each side.
    timeline = fit.problem.hold_out.timeline if fit.examples.times is None else None
    cases = Cases.of(fit, held, target, places)
    promised = (cases.guessed or cases.without) if cases else typical
    sections = {
        "evaluation": {
            **asdict(comparison),
            "folds": len(held.plan.rounds[0]),
            "rounds": len(held.plan.rounds),
            "n_held_out": len(held.labels),
            "is_weighted": held.weights is not None,
            "cut_short": list(held.cut_short),
            "n_suspects": int(outcome.stand_out().sum()),
            "gap": timeline.gap if timeline else None,
        },
        "mistakes": typical.mistakes(),
        "suspects": [
            {"row": int(positions[at]), "suspicion": float(doubt[at])}
            for at in suspects[:_MOST_SUSPECTS]
        ],
        "importances": columns or [],
        "trust": promised.trust() | {"threshold": typical.threshold(metric, folds)},
        "learning_curve": curve,
    }
    if fit.problem.guesses:
        sections["guesses"] = judge_guesses(fit, held, places, cases)
    record = (cases.without if cases else typical).record
    return Examination(held, target, record, doubt, suspects, sections, cases=cases)


def _as_if_random(held: HeldOut) -> Array:
    """Return the places of the tested rows that counts and promises rest on."""
    if held.weights is None:
        return np.arange(len(held.labels))
    return as_if_random(held.weights, held.of_kept, held.plan.rows.rng("as if random"))


def _note_few_random_labels(is_random: Array | None) -> None:
    if is_random is not None and (n_random := int(is_random.sum())) < _USEFUL_RANDOM_LABELS:
        notify(
            Code.TOO_FEW_LABELS,
            f"The test rests on the {n_random} labels that were drawn at random, so it is rough.",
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
    if fit.settings.keep == "model" and any_has(encoders, Trait.TRANSDUCTIVE):
        notify(
            Code.TRANSDUCTIVE,
            "The held-out rows had their edges or teacher. New rows have only their columns, so "
            "neither the score nor a promise holds for them.",
        )
