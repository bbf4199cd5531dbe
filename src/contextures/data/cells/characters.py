"""Half characters, which JavaScript and Java leave where they cut a text within an emoji.

Python holds those as lone surrogates, which no encoding and no Arrow array takes.
"""

import re
from typing import Any

import numpy as np
import pandas as pd

_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_REPLACEMENT = "\ufffd"


def with_whole_characters(value: Any) -> Any:
    """Return a text, or any lists and records of texts, with each half character replaced."""
    if isinstance(value, str):
        return value if value.isascii() else _HALF_CHARACTER.sub(_REPLACEMENT, value)
    if isinstance(value, dict):
        return {with_whole_characters(key): with_whole_characters(value[key]) for key in value}
    if isinstance(value, list):
        return [with_whole_characters(item) for item in value]
    return value


def frame_with_whole_characters(frame: pd.DataFrame) -> pd.DataFrame:
    """Do the same for the columns of texts that Python holds. The user's frame stays as it is."""
    for at, dtype in enumerate(frame.dtypes):
        is_held_by_python = dtype == np.dtype(object) or getattr(dtype, "storage", "") == "python"
        if is_held_by_python and any(map(_has_half_character, frame.iloc[:, at].to_numpy())):
            frame = frame.copy(deep=False)
            frame.isetitem(at, frame.iloc[:, at].map(with_whole_characters))
    return frame


def _has_half_character(cell: Any) -> bool:
    return isinstance(cell, str) and not cell.isascii() and bool(_HALF_CHARACTER.search(cell))
