"""What every target can say and do."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Protocol

import pandas as pd

from contextures.runtime.checks import check_choice
from contextures.runtime.errors import InputError, argument
from contextures.runtime.types import Array
from contextures.targets.metrics import METRICS, Metric


class HasValues(Protocol):
    @property
    def values(self) -> Array: ...


class Target(ABC):
    """What is predicted.

    Labels are held as `values`, of shape (n,). A model answers in `outputs`, of shape
    (n, n_outputs), and `encode` gives the outputs of a model that is always right and sure.
    """

    #: The name that the argument `task` and the summary use.
    task: ClassVar[str]
    #: What messages call its labels.
    noun: ClassVar[str]
    metrics: ClassVar[dict[str, Metric]]
    default_metric: ClassVar[str]

    @property
    @abstractmethod
    def n_outputs(self) -> int: ...

    @abstractmethod
    def as_given(self, values: Array) -> Array:
        """Return the labels as the user gave them."""

    @abstractmethod
    def encode(self, values: Array) -> Array:
        """Return the outputs that stand for these labels."""

    @abstractmethod
    def decode(self, outputs: Array) -> Array:
        """Return each row's answer, in the user's own terms."""

    @abstractmethod
    def shown(self, outputs: Array) -> str:
        """Return the answer of one row's `outputs`, of shape (n_outputs,), as text."""

    def columns(self, outputs: Array) -> pd.DataFrame:
        """Return the columns that `predict` writes."""
        return pd.DataFrame({"prediction": self.decode(outputs)})

    def class_counts(self, labels: HasValues) -> list[dict[str, Any]] | None:
        """Return how many labels each class has, if there are classes."""
        return None

    def checked_metric(self, name: str | None) -> str:
        """Return the name of the metric to judge by."""
        name = check_choice(argument("metric"), name or self.default_metric, METRICS)
        if name not in self.metrics:
            owner = next(kind for kind in Target.__subclasses__() if name in kind.metrics)
            raise InputError(f"{name} is a metric for {owner.noun}.")
        return name
