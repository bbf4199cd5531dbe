"""Where the held-out predictions are wrong, and which labels may be wrong themselves."""

from collections import Counter
from typing import Any

import numpy as np

from contextures.core.labels import Labels
from contextures.evaluation.nested import HeldOut
from contextures.learning.scores import wilson
from contextures.predictors.assurance import NumberRecord
from contextures.runtime.types import Array
from contextures.targets.metrics import rarer_class

_MOST_CONFUSIONS = 10
_BANDS = 5  # with a hundred labels, more bands would each hold too few rows to read
_LEAST_ROWS_IN_A_BAND = 10

Records = list[dict[str, Any]]


def mistakes(held: HeldOut) -> dict[str, Records]:
    """Return "by_class", "confusions" and "calibration" for classes, or "residuals" for numbers."""
    labels, outputs = held.labels, held.of_kept
    if labels.classes is None:
        return {"residuals": _residuals(labels.values, outputs[:, 0])}
    answers = outputs.argmax(axis=1)
    names = labels.classes.tolist()
    return {
        "by_class": [_of_class(code, name, labels, answers) for code, name in enumerate(names)],
        "confusions": _confusions(labels.values, answers, names),
        "calibration": _calibration(outputs.max(axis=1), answers == labels.values),
    }


def suspicion(held: HeldOut) -> Array:
    """Rate each tested label. Higher means more likely wrong.

    For a class, it is one less the probability of the label. For a number, it is the miss, in
    units of the median miss at such a prediction.
    """
    labels, outputs = held.labels, held.of_kept
    if labels.classes is not None:
        return 1 - outputs[np.arange(len(labels)), labels.values]
    record = NumberRecord.of(outputs[:, 0], labels.values)
    misses = abs(outputs[:, 0] - labels.values) / record.usual_miss(outputs[:, 0])
    return misses / (np.median(misses) or 1.0)


def best_threshold(held: HeldOut, metric: str) -> dict[str, Any] | None:
    """For two classes, find the probability of the rarer from which to answer with it.

    Its precision and recall are measured on each fold with a threshold chosen on the others.
    """
    labels = held.labels
    if labels.classes is None or len(labels.classes) != 2 or np.ptp(labels.values) == 0:
        return None
    positive = rarer_class(labels.values)
    scores = held.of_kept[:, positive]
    truth = labels.values == positive
    # A ranking metric has no threshold of its own, so it takes that of its nearest kin.
    aim = {"average_precision": "f1", "roc_auc": "balanced_accuracy"}.get(metric, metric)
    tests = [np.searchsorted(held.plan.tested, test) for _, test in held.plan.rounds[0]]
    if len(tests) == 1:
        tests = [tests[0][::2], tests[0][1::2]]
    answers = np.zeros(len(truth), bool)
    for test in tests:
        others = np.setdiff1d(np.arange(len(truth)), test)
        answers[test] = scores[test] >= _threshold(scores[others], truth[others], aim)
    hits = int((answers & truth).sum())
    return {
        "class": labels.classes.tolist()[positive],
        "value": _threshold(scores, truth, aim),
        "best_for": aim,
        "precision": _share(hits, int(answers.sum())),
        "recall": _share(hits, int(truth.sum())),
    }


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


def _share(count: int, total: int) -> dict[str, float] | None:
    return vars(wilson(count / total, total)) if total else None


def _of_class(code: int, name: Any, labels: Labels, answers: Array) -> dict[str, Any]:
    is_labelled, is_answered = labels.values == code, answers == code
    hits = int((is_labelled & is_answered).sum())
    return {
        "class": name,
        "tested": int(is_labelled.sum()),
        "share": _share(int(is_labelled.sum()), len(labels)),
        "recall": _share(hits, int(is_labelled.sum())),
        "precision": _share(hits, int(is_answered.sum())),
    }


def _confusions(truth: Array, answers: Array, names: list[Any]) -> Records:
    wrong = truth != answers
    pairs = Counter(zip(truth[wrong].tolist(), answers[wrong].tolist(), strict=True))
    return [
        {"label": names[label], "prediction": names[answer], "rows": count}
        for (label, answer), count in pairs.most_common(_MOST_CONFUSIONS)
    ]


def _bands(values: Array) -> list[Array]:
    """Cut the rows into bands of equal size, in ascending order of their `values`."""
    count = int(np.clip(len(values) // _LEAST_ROWS_IN_A_BAND, 1, _BANDS))
    return np.array_split(np.argsort(values, kind="stable"), count)


def _calibration(confidences: Array, right: Array) -> Records:
    return [
        {
            "rows": len(band),
            "confidence": float(confidences[band].mean()),
            "accuracy": _share(int(right[band].sum()), len(band)),
        }
        for band in _bands(confidences)
    ]


def _residuals(truth: Array, predictions: Array) -> Records:
    """A residual is the label less the prediction."""
    residuals = truth - predictions
    return [
        {
            "rows": len(band),
            "prediction": float(predictions[band].mean()),
            "mean": float(residuals[band].mean()),
            "low": float(np.quantile(residuals[band], 0.1)),
            "high": float(np.quantile(residuals[band], 0.9)),
        }
        for band in _bands(predictions)
    ]
