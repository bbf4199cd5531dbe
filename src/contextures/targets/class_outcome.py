"""What held-out probabilities show about a model of classes."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from contextures.runtime.types import Array
from contextures.targets.metrics import Estimate, answer_codes, rarer_class, squared_misses, wilson
from contextures.targets.outcome import Outcome, Records, bands
from contextures.targets.records import ClassRecord

_MOST_CONFUSIONS = 10
_ANSWERED_SHARES = (0.25, 0.5, 0.75, 0.9, 1.0)
_ACCURACIES = (0.9, 0.95, 0.99)
# Slips may fall evenly on the rows, or evenly on the classes. To find the first kind one would
# divide a probability by this power 0 of its class's share, and for the second by the power 1.
_SHARE_POWER = 0.5
# A calibrated model is seldom this sure of a wrong class, however hard the task.
_SURE_OF_ANOTHER = 0.85


@dataclass(frozen=True)
class ClassOutcome(Outcome):
    """`names` and `usual` are the target's classes, and its rule for answering."""

    names: list[Any]
    usual: Array | None = None

    usual_exponent = 0.13

    @cached_property
    def record(self) -> ClassRecord:
        own_groups = self.groups.max() + 1 + np.arange(len(self.skipped))
        answered = ClassRecord.of(self.outputs, self.truth, self.groups, self.usual)
        with_skipped = ClassRecord.of(
            np.concatenate([self.outputs, self.skipped]),
            np.concatenate([self.truth, self.worst_labels(self.skipped)]),
            np.concatenate([self.groups, own_groups]),
            self.usual,
        )
        return replace(with_skipped, rarer=answered.rarer)  # only real labels say which is rarer

    def worst_labels(self, outputs: Array) -> Array:
        """Take the class that is last in line. Of equals take the last, as the first answers."""
        merits = outputs if self.usual is None else outputs / self.usual
        return np.argsort(-merits, axis=1, kind="stable")[:, -1]

    def mistakes(self) -> dict[str, Records]:
        truth, answers = self.truth, answer_codes(self.outputs, self.usual)
        of_skipped = answer_codes(self.skipped, self.usual)
        is_likeliest = self.outputs.argmax(axis=1) == truth
        return {
            "by_class": [
                scores_of_class(name, truth == code, answers == code, of_skipped == code)
                for code, name in enumerate(self.names)
            ],
            "confusions": _confusions(truth, answers, self.names),
            "calibration": _calibration(
                self.outputs.max(axis=1), is_likeliest, self.skipped.max(axis=1)
            ),
        }

    def suspicion(self) -> Array:
        """Return one less the evened probability of each label."""
        return 1 - self._evened[np.arange(len(self.truth)), self.truth]

    def are_doubted(self) -> Array:
        return self._evened.argmax(axis=1) != self.truth

    def stand_out(self) -> Array:
        return self.are_doubted() & (self._evened.max(axis=1) >= _SURE_OF_ANOTHER)

    @cached_property
    def _evened(self) -> Array:
        """The probabilities, weighed so that a label is not suspect merely for being rare."""
        counts = np.bincount(self.truth, minlength=len(self.names))
        weighed = self.outputs / np.maximum(counts, 1) ** _SHARE_POWER
        return weighed / weighed.sum(axis=1, keepdims=True)

    def trust(self) -> dict[str, Records]:
        return trust_in(self.record)

    def threshold(self, metric: str, folds: list[Array]) -> dict[str, Any] | None:
        """For two classes, find the probability of the rarer from which to answer with it.

        Its precision and recall are measured on each fold with a threshold chosen on the others.
        If the target has a rule for answering, this is that rule's threshold.
        """
        if len(self.names) != 2 or np.ptp(self.truth) == 0:
            return None
        positive = rarer_class(self.truth)
        scores = self.outputs[:, positive]
        truth = self.truth == positive
        # A ranking metric has no threshold of its own, so it takes that of its nearest kin.
        aim = {"average_precision": "f1", "roc_auc": "balanced_accuracy"}.get(metric, metric)
        if self.usual is None:
            value = _threshold(scores, truth, aim)
            answers = _by_thresholds_of_others(scores, truth, aim, folds)
        else:
            value = float(self.usual[positive])
            answers = answer_codes(self.outputs, self.usual) == positive
        return {
            "class": self.names[positive],
            "value": value,
            "best_for": aim,
            "is_used": self.usual is not None,
            **_recall_and_precision(truth, answers, self.skipped[:, positive] >= value),
        }

    def chance(self, guessed: Array) -> Array:
        """Chance is a level, and no fitted model.

        A fold's own shares would fall below it, since the commonest class among its training rows
        is a rarer one among its test rows.
        """
        shares = np.bincount(self.truth, minlength=len(self.names)) / len(self.truth)
        return np.tile(shares, (len(self.truth), 1))

    def steady_error(self) -> float:
        return float(squared_misses(self.truth, self.outputs).mean())

    def may_flatter(self, is_higher: bool) -> bool:
        return is_higher

    def contrast(self, on_tested: float, on_others: float, is_higher: bool) -> str:
        return (
            f"they are {'easier' if is_higher else 'harder'}, as the model's confidence is "
            f"{on_tested:.0%} on them and {on_others:.0%} on the others"
        )


def trust_in(record: ClassRecord) -> dict[str, Records]:
    """Return how right the surest answers are, and what can be promised of them."""
    return {
        "answered": [_answered(record, share) for share in _ANSWERED_SHARES],
        "promises": [
            {
                "accuracy": accuracy,
                "share": record.n_sure(accuracy) / len(record.right),
                "labels_to_add": record.n_to_add(accuracy),
            }
            for accuracy in _ACCURACIES
        ],
    }


def _by_thresholds_of_others(scores: Array, truth: Array, aim: str, folds: list[Array]) -> Array:
    if len(folds) == 1:
        folds = [folds[0][::2], folds[0][1::2]]
    answers = np.zeros(len(truth), bool)
    for test in folds:
        others = np.setdiff1d(np.arange(len(truth)), test)
        answers[test] = scores[test] >= _threshold(scores[others], truth[others], aim)
    return answers


def _threshold(scores: Array, truth: Array, aim: str) -> float:
    """Return the best cut, halfway between two scores. On a tie, the one nearest to a half."""
    distinct = np.unique(scores)
    cuts = np.concatenate([[0.5], (distinct[:-1] + distinct[1:]) / 2])
    n_true, n_false = truth.sum(), (~truth).sum()
    hits = n_true - np.searchsorted(np.sort(scores[truth]), cuts)
    false_alarms = n_false - np.searchsorted(np.sort(scores[~truth]), cuts)
    merits = {
        "accuracy": hits - false_alarms,
        "balanced_accuracy": hits * n_false - false_alarms * n_true,
        "f1": hits / np.maximum(hits + false_alarms + n_true, 1),
    }[aim]
    best = cuts[merits == merits.max()]
    return float(best[abs(best - 0.5).argmin()])


def _share(count: int, total: int, may_fail: int, may_count: int) -> dict[str, float] | None:
    """Estimate a share, to which some skipped rows may add a failure, and some a success."""
    if not total:
        return None
    low = wilson(count / (total + may_fail), total + may_fail).low
    high = wilson((count + may_count) / (total + may_count), total + may_count).high
    return vars(Estimate(count / total, low, high))


def _recall_and_precision(
    is_labelled: Array, is_answered: Array, is_skipped_answered: Array
) -> dict[str, Any]:
    """Each array marks the rows that have one class: as their label, or as the model's answer."""
    hits = int((is_labelled & is_answered).sum())
    n_given, n_others = int(is_skipped_answered.sum()), int((~is_skipped_answered).sum())
    return {
        "recall": _share(hits, int(is_labelled.sum()), may_fail=n_others, may_count=n_given),
        "precision": _share(hits, int(is_answered.sum()), may_fail=n_given, may_count=n_given),
    }


def scores_of_class(
    name: Any, is_labelled: Array, is_answered: Array, is_skipped_answered: Array
) -> dict[str, Any]:
    n_labelled, n_skipped = int(is_labelled.sum()), len(is_skipped_answered)
    return {
        "class": name,
        "tested": n_labelled,
        "share": _share(n_labelled, len(is_labelled), n_skipped, n_skipped),
        **_recall_and_precision(is_labelled, is_answered, is_skipped_answered),
    }


def _confusions(truth: Array, answers: Array, names: list[Any]) -> Records:
    wrong = truth != answers
    pairs = Counter(zip(truth[wrong].tolist(), answers[wrong].tolist(), strict=True))
    return [
        {"label": names[label], "prediction": names[answer], "rows": count}
        for (label, answer), count in pairs.most_common(_MOST_CONFUSIONS)
    ]


def _calibration(confidences: Array, right: Array, of_skipped: Array) -> Records:
    in_bands = bands(confidences)
    starts = [confidences[band[0]] for band in in_bands[1:]]
    skipped_counts = np.bincount(np.searchsorted(starts, of_skipped), minlength=len(in_bands))
    return [
        {
            "rows": len(band),
            "confidence": float(confidences[band].mean()),
            "accuracy": _share(int(right[band].sum()), len(band), n_skipped, n_skipped),
        }
        for band, n_skipped in zip(in_bands, skipped_counts.tolist(), strict=True)
    ]


def _answered(record: ClassRecord, share: float) -> dict[str, Any]:
    """Describe the answers if only the most confident `share` of the rows get one."""
    count = int(np.ceil(share * len(record.right)))
    accuracy = wilson(float(record.right[:count].mean()), record.worth * count)
    return {
        "share": share,
        "confidence": float(record.confidences[count - 1]),
        "accuracy": vars(accuracy),
    }
