"""Whether a fit fine-tunes its model of text. The rule counts labels and tokens, and no clock."""

import math
from dataclasses import dataclass
from enum import StrEnum
from importlib.util import find_spec
from typing import Any

from contextures.predictors.defaults import FOLDS, MOST_CROSS_VALIDATED
from contextures.predictors.learners.tuned_text import (
    first_pieces,
    known_text_embedder,
    training_seconds,
)
from contextures.predictors.prepare import Problem
from contextures.predictors.select import Selection
from contextures.predictors.settings import Settings
from contextures.runtime.errors import argument
from contextures.runtime.progress import in_round_words, say
from contextures.runtime.resources import current
from contextures.targets import Target

#: With fewer labels, those that are held out cannot tell whether it pays.
LEAST_LABELS = 50
_LEAST_LABELS_A_CLASS = 3
# Unasked, the trainings of a fit and its test may be expected to take one core this long.
_MOST_SECONDS = 300
_TOKENISED_TEXTS = 2000  # tell the mean length of more

# Each is some trainings, with the share of the labels that they get.
_OF_THE_FIT = ((1, 1.0), (FOLDS, 0.8))
# The test's own folds are the fit's. It adds a training without each pair, and the learning curve.
_OF_THE_TEST = ((math.comb(FOLDS, 2), 0.6), (FOLDS, 0.4), (FOLDS, 0.2))
# If it holds out only the random labels, or goes forward in time, it can share none.
_OF_AN_UNSHARED_TEST = ((FOLDS, 0.9), (3 * FOLDS, 0.6), (FOLDS, 0.45), (FOLDS, 0.2))
_OF_MANY_LABELS = ((1, 1.0), (1, 0.7))  # one held-out part serves to choose


class Status(StrEnum):
    """What became of fine-tuning, as the summary says it."""

    PLANNED = "planned"
    KEPT = "kept"
    NOT_KEPT = "not kept"
    TURNED_OFF = "turned off"
    NUMBERS = "numbers"
    TAGS = "tags"
    FEW_LABELS = "too few labels"
    TOO_LONG = "too long"
    TIME_LIMIT = "time limit"
    NO_TORCH = "no torch"


@dataclass(frozen=True)
class FineTuning:
    """The seconds that one core should need to train the `model`, for the fit and for its test."""

    model: str
    status: Status
    fit_seconds: float
    test_seconds: float

    @property
    def is_planned(self) -> bool:
        return self.status is Status.PLANNED

    def record(self, selection: Selection) -> dict[str, Any]:
        """Return the summary's account, once the labels have had their say."""
        weights = {member.name: member.weight for member in selection.blend.members}
        weight = weights.get(f"fine-tuned {self.model}")
        status = self.status
        if weight is not None:
            status = Status.KEPT if weight else Status.NOT_KEPT
        elif self.is_planned:
            was_late = f"fine-tuned {self.model}" in selection.left_out
            status = Status.TIME_LIMIT if was_late else Status.FEW_LABELS
        return {
            "model": self.model,
            "status": status.value,
            "weight": weight,
            "expected_seconds": round(self.fit_seconds + self.test_seconds),
        }


def plan_fine_tuning(
    problem: Problem, settings: Settings, shares_trainings: bool
) -> FineTuning | None:
    """Apply the rule, or return None if the model that is kept could read no tuned network.

    `shares_trainings` says that a test would hold out every label, in the fit's own folds.
    """
    scaling = problem.scalings[0]
    embedder = known_text_embedder(scaling.preparation)
    is_usable = settings.raw and (settings.keep == "model" or settings.fine_tune)
    if embedder is None or not is_usable:
        return None
    n_labels = len(problem.labels)
    some = problem.labels.rows[:: math.ceil(n_labels / _TOKENISED_TEXTS)]
    pieces = first_pieces(embedder, problem.prepared(scaling, some).texts)
    length = sum(map(len, pieces)) / len(pieces)
    config = embedder.model.settings()

    def seconds(trainings: tuple[tuple[int, float], ...]) -> float:
        return sum(
            count * training_seconds(config, length, math.ceil(share * n_labels), n_labels)
            for count, share in trainings
        )

    of_fit = seconds(_OF_THE_FIT if n_labels <= MOST_CROSS_VALIDATED else _OF_MANY_LABELS)
    status = _status(problem.labels.target, n_labels, settings, of_fit, seconds(_OF_THE_TEST))
    of_test = seconds(_OF_THE_TEST if shares_trainings else _OF_AN_UNSHARED_TEST)
    return FineTuning(embedder.name, status, of_fit, of_test)


def _status(
    target: Target, n_labels: int, settings: Settings, fit_seconds: float, test_seconds: float
) -> Status:
    """It is the same whether a test follows or not, so that both ways give one model."""
    if target.takes_several:
        return Status.TAGS
    if settings.fine_tune is not None:
        return Status.PLANNED if settings.fine_tune else Status.TURNED_OFF
    if not len(target.classes):
        return Status.NUMBERS
    if n_labels < max(LEAST_LABELS, _LEAST_LABELS_A_CLASS * len(target.classes)):
        return Status.FEW_LABELS
    if fit_seconds + test_seconds > _MOST_SECONDS:
        return Status.TOO_LONG
    if not settings.budget.allows_unasked_tuning(fit_seconds):
        return Status.TIME_LIMIT
    has_torch = all(find_spec(name) for name in ("torch", "kornia"))
    return Status.PLANNED if has_torch else Status.NO_TORCH


def announce(tuning: FineTuning, is_tested: bool) -> None:
    """Say how long it will take here. The folds train side by side, each on one thread."""
    from contextures.neural.pretrained.label_contexture import slowness

    of_one_core = slowness() * (tuning.fit_seconds + is_tested * tuning.test_seconds)
    last_fit = slowness() * tuning.fit_seconds / FOLDS
    seconds = last_fit + (of_one_core - last_fit) / min(current().threads, FOLDS)
    say(
        f"Fine-tuning {tuning.model} on the labels will take about {in_round_words(seconds)}. "
        f"{argument('fine_tune=False')} does without."
    )
