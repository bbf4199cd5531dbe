"""What is known of a target beside its cells, and how a user tells us more."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.data.labels.amounts import label_numbers
from contextures.runtime.errors import argument
from contextures.runtime.types import Array


@dataclass(frozen=True)
class Hints:
    """`real_labels` are the values that the user vouches for, whatever they look like.

    `gaps_are_empty` holds where we know how gaps are marked, as in a sheet, even if it has none.
    """

    real_labels: Sequence[Any] = ()
    gaps_are_empty: bool = False


NO_HINTS = Hints()


def are_among(text: pd.Series, values: Sequence[Any], decimal: str | None = None) -> Array:
    """Mark the texts that spell one of the user's `values`, in any case or form of a number."""
    if not len(values):
        return np.zeros(len(text), bool)
    _, written = cells.written_text(pd.Series(list(values), dtype=object))
    is_spelt = cells.folded(text).isin(cells.folded(written)).to_numpy(bool)
    numbers, _ = label_numbers(text, np.ones(len(text)), decimal)
    return is_spelt | np.isin(numbers, cells.parse_numbers(written, None))


def with_value(name: str, value: Any) -> str:
    """Return an argument that takes a list, with one value, as the user would type it."""
    text = cells.cell_text(value)
    if argument(name) == name:
        return f"{name}=[{repr(text) if isinstance(value, str) else text}]"
    return argument(name) + ("=" if text.startswith("--") else " ") + shlex.quote(text)


def ways_to_settle(value: Any, in_file: bool) -> str:
    """Say how to declare a value to be no label, and how to declare it to be one."""
    emptying = f"pass {with_value('unlabelled', value)}" if in_file else "make it NaN or None"
    return (
        f"If it marks rows without a label, {emptying}. If it really is a label, pass "
        f"{with_value('real_labels', value)}."
    )
