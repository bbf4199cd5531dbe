"""The target that gives each row one of several classes."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from contextures.runtime.errors import InputError
from contextures.runtime.loss import Loss
from contextures.runtime.types import Array
from contextures.store.registry import saved_as
from contextures.targets.base import HasValues, Target
from contextures.targets.class_outcome import ClassOutcome
from contextures.targets.corrections import ClassCorrection
from contextures.targets.leaks import ClassLeaks
from contextures.targets.links import Link
from contextures.targets.metrics import BRIER, CLASS_METRICS, answer_codes, usual_probabilities

# A class is rare if another has this many times its labels, after adding a few for luck.
_RARE_RATIO = 8
_RARE_SLACK = 3
# Up to this many labels seldom show a class to be rare, even where one has this share of them.
_MOST_LOPSIDED_LABELS = 30
_LOPSIDED_SHARE = 0.75
_MOST_CONFUSIONS = 10


@saved_as("Classes")
@dataclass(frozen=True, eq=False)
class Classes(Target):
    """A value is a position in `classes`, and the outputs are their probabilities.

    The answer is the likeliest class, or that which is furthest above any `usual` probability.
    """

    classes: Array
    usual: Array | None = None

    task = "classification"
    noun = "classes"
    metrics = CLASS_METRICS
    default_metric = "accuracy"
    second_metric = BRIER
    promise = "accuracy"
    loss = Loss.LOGISTIC
    unseen_mistakes = 3
    gives_shares = True
    takes_guesses = True

    @property
    def n_outputs(self) -> int:
        return len(self.classes)

    def as_given(self, values: Array) -> Array:
        return self.classes[values]

    def encode(self, values: Array) -> Array:
        return np.eye(self.n_outputs)[values]

    def decode(self, outputs: Array) -> Array:
        return self.classes[answer_codes(outputs, self.usual)]

    def shown(self, outputs: Array) -> str:
        return str(self.decode(outputs[None])[0])

    def answering_for(self, metric: str, held_out: Array) -> "Classes":
        is_balanced = metric == "balanced_accuracy"
        return replace(self, usual=usual_probabilities(held_out) if is_balanced else None)

    def as_answered(self, outputs: Array) -> Array:
        return self.encode(answer_codes(outputs, self.usual))

    def confidences(self, outputs: Array) -> Array:
        return outputs[np.arange(len(outputs)), answer_codes(outputs, self.usual)]

    def link(self, held_out: Array, values: Array) -> Link:
        return Link.to_probabilities(held_out, self.encode(values), self.has_rare_class(values))

    def correction(
        self, held_out: Array, opinion: Array, values: Array, is_student: bool = False
    ) -> ClassCorrection:
        return ClassCorrection.fit(held_out, opinion, self.encode(values), is_student)

    def errors_of_guesses(
        self, values: Array, guessed: Array, is_other: Array
    ) -> list[dict[str, Any]]:
        """List which `label` is taken for which `guess`, in how many `rows` `of` that class's."""
        names = [*self.classes.tolist(), None]
        pairs = zip(values.tolist(), np.where(is_other, -1, guessed).tolist(), strict=True)
        counts = Counter(pair for pair in pairs if pair[0] != pair[1])
        sizes = np.bincount(values).tolist()
        return [
            {"label": names[label], "guess": names[guess], "rows": count, "of": sizes[label]}
            for (label, guess), count in counts.most_common(_MOST_CONFUSIONS)
        ]

    def outcome(self, values: Array, outputs: Array, groups: Array) -> ClassOutcome:
        return ClassOutcome(values, outputs, groups, self.classes.tolist(), self.usual)

    def leaks(self, values: Array) -> ClassLeaks:
        return ClassLeaks(values, self.classes.tolist())

    def compact(self, outputs: Array) -> Array:
        return outputs[:, 1:] if self.n_outputs == 2 else outputs

    def one_of_each(self, values: Array) -> Array:
        return np.unique(values, return_index=True)[1]

    def has_rare_class(self, values: Array) -> bool:
        counts = np.bincount(values, minlength=self.n_outputs)
        return bool(counts.max() >= _RARE_RATIO * (counts.min() + _RARE_SLACK))

    def is_lopsided(self, values: Array) -> bool:
        commonest = np.bincount(values, minlength=1).max()
        return bool(
            _LOPSIDED_SHARE * len(values) <= commonest and len(values) <= _MOST_LOPSIDED_LABELS
        )

    def margins(self, outputs: Array) -> Array:
        second, first = np.sort(outputs, axis=1)[:, -2:].T
        return first - second

    def columns(self, outputs: Array) -> pd.DataFrame:
        frame = pd.DataFrame(outputs, columns=[f"p_{name}" for name in self.classes])
        frame.insert(0, "prediction", self.decode(outputs))
        return frame

    def class_counts(self, labels: HasValues) -> list[dict[str, Any]]:
        counts = np.bincount(labels.values, minlength=self.n_outputs)
        pairs = zip(self.classes.tolist(), counts.tolist(), strict=True)
        return [{"class": name, "labels": count} for name, count in pairs]

    def checked_metric(self, name: str | None) -> str:
        name = super().checked_metric(name)
        if self.metrics[name].binary and self.n_outputs != 2:
            raise InputError(f"{name} needs two classes, and the target has {self.n_outputs}.")
        return name
