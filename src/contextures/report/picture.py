"""The few rows that a report plots on their first components."""

from dataclasses import dataclass

from contextures.core.labels import EncodedLabels
from contextures.encoders.thinning import spread_rows
from contextures.predictors.stages import Fit
from contextures.runtime.types import Array

# More points would only hide each other, and make the page larger.
PICTURED_ROWS = 2500
_PICTURED_LABELS = 600


@dataclass(frozen=True)
class Picture:
    """The components of some rows, and those of some labelled rows with their labels."""

    rows: Array
    labelled: Array | None = None
    labels: EncodedLabels | None = None

    @classmethod
    def of(cls, fit: Fit) -> "Picture":
        labels = fit.problem.labels
        shown = labels[spread_rows(len(labels), _PICTURED_LABELS)]
        rows = spread_rows(len(fit.problem.data), PICTURED_ROWS)
        return cls(fit.embedded(rows), fit.embedded(shown.rows), shown)
