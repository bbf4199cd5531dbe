"""What is known of a target beside its cells, and how a user tells us more."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.data.labels.amounts import label_numbers
from contextures.runtime.advice import also, in_lines, retry
from contextures.runtime.types import Array


@dataclass(frozen=True)
class Hints:
    """`real_labels` are the values that the user vouches for, whatever they look like.

    `gaps_are_empty` holds where we know how gaps are marked, as in a sheet, even if it has none.
    `tags` is the separator, if a cell may hold several tags.
    """

    real_labels: Sequence[Any] = ()
    gaps_are_empty: bool = False
    tags: str | None = None


NO_HINTS = Hints()


def are_among(text: pd.Series, values: Sequence[Any], decimal: str | None = None) -> Array:
    """Mark the texts that spell one of the user's `values`, in any case or form of a number."""
    if not len(values):
        return np.zeros(len(text), bool)
    _, written = cells.written_text(pd.Series(list(values), dtype=object))
    is_spelt = cells.folded(text).isin(cells.folded(written)).to_numpy(bool)
    numbers, _ = label_numbers(text, np.ones(len(text)), decimal)
    return is_spelt | np.isin(numbers, cells.parse_numbers(written, None))


def as_typed(value: Any) -> Any:
    """Return a label as a user would give it: a whole number without its point."""
    is_whole = isinstance(value, float) and value.is_integer()
    return int(value) if is_whole else value


def ways_to_settle(value: Any, in_file: bool, advise: Callable[..., str] = retry) -> str:
    """Say how to declare a value to be no label, and how to declare it to be one."""
    values = also(as_typed(value))
    if_marker = "If it marks rows without a label"
    return in_lines(
        advise(if_marker, unlabelled=values) if in_file else f"{if_marker}, make it NaN or None.",
        advise("If it really is a label", real_labels=values),
    )
