"""One row in the form in which a person would look at it, or listen to it."""

import base64
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

import numpy as np

from contextures.runtime.types import Array


@dataclass(frozen=True)
class Media:
    """The bytes of a file that any browser shows."""

    mime: str
    content: bytes

    @property
    def is_sound(self) -> bool:
        return self.mime.startswith("audio/")

    def data_url(self) -> str:
        return f"data:{self.mime};base64,{base64.b64encode(self.content).decode()}"


class Shown(ABC):
    """A row's picture, sound or series, which becomes `Media` only when a page asks."""

    form: ClassVar[str] = "picture"  # or "sound"

    @abstractmethod
    def media(self, longest_side: int, most_seconds: float) -> Media | None:
        """Return it within those limits, or None if it cannot be read."""


@dataclass(frozen=True)
class RowView:
    """A table's `cells` as text, by their column; and what else is `shown`, or its `file`."""

    cells: dict[str, str] = field(default_factory=dict)
    shown: Shown | None = None
    file: Path | None = None


def in_unit_range(values: Array) -> Array:
    """Stretch the values from 0 to 1, since an array may be in any units."""
    values = np.nan_to_num(values.astype(np.float64))
    return (values - values.min()) / (np.ptp(values) or 1.0)
