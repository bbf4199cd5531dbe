"""Which predictions can be trusted: the record that a model keeps, and its summary."""

from typing import Any

import numpy as np

from contextures.evaluation.nested import HeldOut
from contextures.learning.scores import wilson
from contextures.predictors.assurance import ClassRecord, NumberRecord

_ANSWERED_SHARES = (0.25, 0.5, 0.75, 0.9, 1.0)
_ACCURACIES = (0.9, 0.95, 0.99)
_COVERAGES = (0.5, 0.8, 0.9, 0.95)


def record_of(held: HeldOut) -> ClassRecord | NumberRecord:
    labels = held.labels
    if labels.classes is None:
        return NumberRecord.of(held.of_kept[:, 0], labels.values)
    return ClassRecord.of(held.of_kept, labels.values, held.plan.groups)


def describe_trust(held: HeldOut, record: ClassRecord | NumberRecord) -> dict[str, Any]:
    """Return "answered" and "promises" for classes, or "intervals" for numbers."""
    if isinstance(record, ClassRecord):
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
    predictions = held.of_kept[:, 0]
    return {
        "intervals": [
            {"coverage": each, "half_width": float(record.half_widths(predictions, each).mean())}
            for each in _COVERAGES
            if record.allows(each)
        ]
    }


def _answered(record: ClassRecord, share: float) -> dict[str, Any]:
    """Describe the answers if only the most confident `share` of the rows get one."""
    count = int(np.ceil(share * len(record.right)))
    accuracy = wilson(float(record.right[:count].mean()), record.worth * count)
    return {
        "share": share,
        "confidence": float(record.confidences[count - 1]),
        "accuracy": vars(accuracy),
    }
