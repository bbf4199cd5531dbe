"""Numbers as they are typed on the page, and as they are stored: with a point, and no groups."""

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.runtime.advice import (
    in_lines,
    retry,
)
from contextures.runtime.errors import InputError

_MARK_NAMES = {".": "point", ",": "comma"}
_EXACT_DIGITS = 15  # any more would show the rounding of 1.1% to 0.011000000000000001
_LARGEST = 1e100  # `fit` refuses more, since it squares the target


def stored_number(text: str, decimal: str) -> str:
    """A file's cell may use either mark. One typed answer that uses the other is a slip."""
    typed = pd.Series([text], dtype="string[pyarrow]")
    other = "," if decimal == "." else "."
    if cells.decimal_votes(typed)[other]:
        raise InputError(
            in_lines(
                f"“{text}” is unclear: here a {_MARK_NAMES[decimal]} marks decimals, and a "
                f"{_MARK_NAMES[other]} stands only between groups of three digits. Type it again.",
                retry(f"Or start the page anew, for a decimal {_MARK_NAMES[other]}", decimal=other),
            )
        )
    (number,) = cells.parse_numbers(typed, decimal)
    if np.isnan(number):
        raise InputError(f"“{text}” is no number. Type digits, as in 1200 or 0{decimal}5.")
    if abs(number) > _LARGEST:
        raise InputError(f"“{text}” is too large to learn from.")
    return np.format_float_positional(float(f"{number:.{_EXACT_DIGITS}g}"), trim="-")


def as_typed(stored: str, decimal: str) -> str:
    """Return the text that saves this number again."""
    return stored.replace(".", decimal)
