r"""Patterns on a column of text, in RE2's syntax whatever the version of pandas.

pandas gives a pattern to RE2 or to Python by rules that change with its version. Only RE2 knows
classes such as \p{L}, and only in Python does \d match the digits of every script.
"""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.compute as pc

from contextures.runtime.types import Array


def replaced(text: pd.Series, pattern: str, replacement: str) -> pd.Series:
    """Replace each match. `replacement` may name the pattern's groups by their numbers."""
    result = pc.replace_substring_regex(_as_arrow(text), pattern, replacement)
    return pd.Series(pd.arrays.ArrowStringArray(result), text.index, name=text.name)


def count_matches(text: pd.Series, pattern: str) -> Array:
    """Count the matches in each cell, with NaN for a gap."""
    return np.asarray(pc.count_substring_regex(_as_arrow(text), pattern), float)


def _as_arrow(text: pd.Series) -> Any:
    return pyarrow.array(text.astype("string[pyarrow]"), pyarrow.large_string())
