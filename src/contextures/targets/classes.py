"""The target that gives each row one of several classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from contextures.runtime.errors import InputError
from contextures.runtime.registry import saved_as
from contextures.runtime.types import Array
from contextures.targets.base import HasValues, Target
from contextures.targets.metrics import CLASS_METRICS


@saved_as("Classes")
@dataclass(frozen=True, eq=False)
class Classes(Target):
    """A value is a position in `classes`, and the outputs are their probabilities."""

    classes: Array

    task = "classification"
    noun = "classes"
    metrics = CLASS_METRICS
    default_metric = "accuracy"

    @property
    def n_outputs(self) -> int:
        return len(self.classes)

    def as_given(self, values: Array) -> Array:
        return self.classes[values]

    def encode(self, values: Array) -> Array:
        return np.eye(self.n_outputs)[values]

    def decode(self, outputs: Array) -> Array:
        return self.classes[outputs.argmax(axis=1)]

    def shown(self, outputs: Array) -> str:
        return str(self.classes[outputs.argmax()])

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
