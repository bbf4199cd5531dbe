"""What held-out predictions show: mistakes, suspect labels, and which answers to trust."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from contextures.runtime.types import Array
from contextures.targets.records import ClassRecord, NumberRecord

_BANDS = 5  # with a hundred labels, more bands would each hold too few rows to read
_LEAST_ROWS_IN_A_BAND = 10

Records = list[dict[str, Any]]


@dataclass(frozen=True)
class Outcome(ABC):
    """The `outputs` for rows whose labels, the `truth`, the model had not seen.

    `of_skipped` holds the outputs for any rows that belong in the test, but got no label. Bounds
    and promises allow for the worst on those.
    """

    truth: Array
    outputs: Array
    groups: Array
    of_skipped: Array | None = field(default=None, kw_only=True)

    #: The error usually falls as this power of the labels, on the tables of benchmarks/verdicts.py.
    usual_exponent: ClassVar[float]

    @property
    @abstractmethod
    def record(self) -> ClassRecord | NumberRecord:
        """What the model keeps, to make promises about new rows."""

    @abstractmethod
    def worst_labels(self, outputs: Array) -> Array:
        """Return for each row the label on which its `outputs` would do worst."""

    @abstractmethod
    def mistakes(self) -> dict[str, Records]:
        """Return the summary's `mistakes`."""

    @abstractmethod
    def trust(self) -> dict[str, Records]:
        """Return the summary's `trust`, but for the threshold."""

    @abstractmethod
    def suspicion(self) -> Array:
        """Rate each label. Higher means more likely wrong."""

    @abstractmethod
    def are_doubted(self) -> Array:
        """Mark the labels that the model disagrees with. Most are only hard cases."""

    @abstractmethod
    def stand_out(self) -> Array:
        """Mark those of the doubted labels that are worth a person's time."""

    @abstractmethod
    def steady_error(self) -> float:
        """Return an error that varies less between samples than the metrics do."""

    @abstractmethod
    def contrast(self, on_tested: float, on_others: float, is_higher: bool) -> str:
        """Word the mean of the largest output, on the tested rows and on the unlabelled ones."""

    def may_flatter(self, is_higher: bool) -> bool:
        """Say whether a test may promise too much, if its largest outputs are higher or lower."""
        return True

    @property
    def skipped(self) -> Array:
        """The outputs for the skipped rows, of which there may be none."""
        return self.outputs[:0] if self.of_skipped is None else self.of_skipped

    def only(self, places: Array) -> "Outcome":
        """Return the outcome of some of the tested rows, and of all the skipped ones."""
        groups = np.unique(self.groups[places], return_inverse=True)[1]
        return replace(self, truth=self.truth[places], outputs=self.outputs[places], groups=groups)

    def suspects(self) -> Array:
        """Return the places of the labels that the model doubts, the most suspect first.

        Those that stand out come before all others.
        """
        order = np.lexsort((-self.suspicion(), ~self.stand_out()))
        return order[self.are_doubted()[order]]

    def threshold(self, metric: str, folds: list[Array]) -> dict[str, Any] | None:
        """Return the summary's `threshold`, if answers have one. `folds` split the rows."""
        return None

    def chance(self, guessed: Array) -> Array:
        """Return the outputs that ignore the columns, given what each fold `guessed`."""
        return guessed


def bands(values: Array) -> list[Array]:
    """Cut the rows into bands of equal size, in ascending order of their `values`."""
    count = int(np.clip(len(values) // _LEAST_ROWS_IN_A_BAND, 1, _BANDS))
    return np.array_split(np.argsort(values, kind="stable"), count)
