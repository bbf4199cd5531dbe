"""One row in the form in which a person would look at it, or listen to it."""

from dataclasses import dataclass, field
from pathlib import Path

from contextures.runtime.types import Array


@dataclass(frozen=True)
class Sound:
    """One channel of samples, at `rate` a second."""

    samples: Array
    rate: int


@dataclass(frozen=True)
class RowView:
    """A table's `cells` as text, by their column; and any picture, sound or series of the row.

    `file` is a picture or a recording on disk. `series` has the shape (time, channels).
    """

    cells: dict[str, str] = field(default_factory=dict)
    image: Array | None = None
    sound: Sound | None = None
    series: Array | None = None
    file: Path | None = None
