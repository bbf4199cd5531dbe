"""The few rows that a report plots on their first components."""

from dataclasses import dataclass

from contextures.core.labels import Labels
from contextures.runtime.types import Array

# More points would only hide each other, and make the page larger.
PICTURED_ROWS = 2500
PICTURED_LABELS = 600


@dataclass(frozen=True)
class Picture:
    """The components of some rows, and those of some labelled rows with their labels."""

    rows: Array
    labelled: Array | None = None
    labels: Labels | None = None
