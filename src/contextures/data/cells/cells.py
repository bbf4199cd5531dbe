"""Gaps, numbers and dates, as people and spreadsheets write them."""

import datetime
import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.compute as pc

from contextures.runtime.advice import (
    in_lines,
    retry,
)
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array

GAPS = ("", "na", "n/a", "n.a.", "#n/a", "nan", "null", "<na>", "nat", "?")
#: How databases write a null into a text file, in lower case.
DATABASE_NULL = "\\n"
#: Digits with a leading zero are a code, which is not the same as its number.
PADDED_CODE = r"^0\d+$"
_NUMBER_GAPS = (
    "none", "-", "--", "–", "—", ".", "missing", "#div/0!", "#value!", "#num!", DATABASE_NULL,
)  # fmt: skip
_USUAL_GAPS = pyarrow.array([*GAPS, *map(str.upper, GAPS), "NaN"], pyarrow.large_string())
# Arrow reads only the digits 0 to 9, and some versions of pandas let \d match any script's.
_NUMBER = {
    mark: rf"[+-]?(([0-9]+|[1-9][0-9]{{0,2}}([{groups} '’][0-9]{{3}})+)([{mark}][0-9]*)?"
    rf"|[{mark}][0-9]+)([eE][+-]?[0-9]+)?"
    for mark, groups in ((".", ","), (",", "."))
}
# A digit, an infinity, or a character beyond ASCII, which may be a digit in another form.
_SIGN_OF_A_NUMBER = "[0-9]|[iI][nN][fF]|[^ -~]"
# Python's \s, spelled out, since some versions of pandas use RE2, where it means only ASCII spaces.
_SPACES = "[\t-\r\x1c-\x20\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+"
_DAY_AND_MONTH = r"^(\d{1,2})([./-]) ?(\d{1,2})[./-] ?(\d{4}|\d{2})($|[ T,].*)"
#: A month's name in lower case. Its group holds the first three letters.
MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    rf"(\d{{4}}[./-]\d{{1,2}}[./-]\d{{1,2}}|\d{{1,2}}[./-] ?\d{{1,2}}[./-] ?(\d{{4}}|\d{{2}})"
    rf"|([a-z]+,? )?(\d{{1,2}}[a-z.]*[ -]{MONTH}\.?|{MONTH}\.? \d{{1,2}}[a-z]*),?[ -]\d{{2,4}})"
    r"([ t,]+\d{1,2}:\d{2}.*)?"
)
#: Below this, a float that is whole can be written as an integer with every digit exact.
LARGEST_WHOLE = 1e15
#: A whole number that is not below it, and so is most likely an ID.
LONG_WHOLE = r"^-?[0-9]{16,}$"
# As in strptime, the years 00 to 68 are in this century, and 69 to 99 in the last.
_LAST_RECENT_YEAR = "68"


def cell_text(value: Any) -> str:
    """A typed cell as a text file would hold it."""
    if isinstance(value, list | tuple | np.ndarray):
        words = [item for item in value if item is not None]
        are_words = all(isinstance(item, str) for item in words)
        return " ".join(sorted(words)) if are_words else str(value)
    if value is None or value is pd.NaT or value is pd.NA or value != value:
        return ""
    if (
        isinstance(value, float | np.floating)
        and float(value).is_integer()
        and abs(float(value)) < LARGEST_WHOLE
    ):
        return str(int(value))
    if isinstance(value, datetime.date):
        return value.isoformat().removesuffix("T00:00:00")
    return str(value)


def distinct_text(column: pd.Series) -> tuple[Array, pd.Series]:
    """Return each cell's position among the distinct cells, and the distinct cells as text.

    The text is trimmed, and a gap becomes "".
    """
    codes, text = written_text(column)
    return codes, text.mask(text.str.lower().isin(GAPS), "")


def written_text(column: pd.Series) -> tuple[Array, pd.Series]:
    """Do as `distinct_text`, but keep the words that may mark a gap, such as NA."""
    try:
        codes, values = pd.factorize(column, use_na_sentinel=False)
    except TypeError:  # lists and records have no hash
        codes, values = pd.factorize(column.map(cell_text))
    if isinstance(values.dtype, pd.StringDtype):
        text = pd.Series(values, dtype="string[pyarrow]").fillna("")
    else:
        text = pd.Series([cell_text(value) for value in values], dtype="string[pyarrow]")
    return codes, text.str.replace(_SPACES, " ", regex=True).str.strip()


def are_gaps(frame: pd.DataFrame) -> Array:
    """Mark each cell that holds nothing. Shape (rows, columns)."""
    gaps = frame.isna().to_numpy(bool, copy=True)
    for at, dtype in enumerate(frame.dtypes):
        if dtype.kind in "OU":
            text = frame.iloc[:, at].astype(str).astype("string[pyarrow]")
            gaps[:, at] |= text.str.strip().str.lower().isin(GAPS).to_numpy(bool)
    return gaps


def filled_rows(frame: pd.DataFrame) -> Array:
    """Mark the rows in which some cell is not null and has a character, as even N/A has."""
    is_filled = np.zeros(len(frame), bool)
    for _, column in frame.items():
        is_blank = column.isna()
        if column.dtype.kind in "OU":
            is_blank |= column.isin([""])
        is_filled |= ~is_blank.to_numpy(bool)
        if is_filled.all():
            break
    return is_filled


def folded(text: pd.Series) -> pd.Series:
    """Text in the form in which spellings of one category are equal."""
    return text.str.normalize("NFKC").str.casefold()


def is_number_gap(text: pd.Series) -> Array:
    return text.str.lower().isin(("", *_NUMBER_GAPS)).to_numpy(bool)


def _bare(text: pd.Series) -> pd.Series:
    """Remove signs of currency and percent, and write digits and minus signs in ASCII."""
    plain = text.str.fullmatch("[ -~]*")
    if not plain.all():  # such as full-width digits
        text = text.where(plain, text[~plain].str.normalize("NFKC").str.replace("−", "-"))
    text = text.str.replace(r"^\((.*)\)$|^([\d.,]+)-$", r"-\1\2", regex=True)  # as accountants do
    return text.str.replace(r"^([+-]?) ?[$€£¥] ?| ?[$€£¥%]$", r"\1", regex=True)


def decimal_votes(text: pd.Series) -> dict[str, int]:
    """For each decimal mark, how many cells are numbers under it alone."""
    bare = _bare(text)
    fits = {mark: bare.str.fullmatch(_NUMBER[mark]).to_numpy(bool) for mark in ".,"}
    return {".": int((fits["."] & ~fits[","]).sum()), ",": int((fits[","] & ~fits["."]).sum())}


def ready_to_cast(text: Any, decimal: str | None) -> Any:
    """Rewrite an Arrow array of text for `cast_numbers`: with decimal points, and nulls as gaps."""
    text = pc.if_else(pc.is_in(text, _USUAL_GAPS), None, text)
    if decimal != ",":
        return text
    # A point may group thousands here, so it must fail the cast and go to `parse_numbers`.
    return pc.replace_substring(pc.replace_substring(text, ".", "!"), ",", ".")


def cast_numbers(text: Any) -> Array | None:
    """Return what `parse_numbers` would, many times faster; or None unless every cell is plain."""
    try:
        text.slice(0, 1).cast(pyarrow.float64())  # Arrow goes on after a failure, and slowly
        return np.asarray(text.cast(pyarrow.float64()))
    except pyarrow.ArrowInvalid:
        return None


def parse_numbers(text: pd.Series, decimal: str | None) -> Array:
    """Return the cells as numbers, with NaN where a cell is no number.

    `decimal` decides how 1,234 is read, unless more cells fit the other decimal mark.
    """
    values = np.full(len(text), np.nan)
    if not text.str.contains(_SIGN_OF_A_NUMBER).any():  # most categories; the rest takes long
        return values
    bare = _bare(text)
    fits = {m: bare.str.fullmatch(_NUMBER[m]).to_numpy(bool) for m in ".,"}
    decimal, other = (",", ".") if decimal == "," else (".", ",")
    if fits[other].sum() > fits[decimal].sum():
        decimal, other = other, decimal
    for mark, groups in ((other, decimal), (decimal, other)):
        use = fits[mark] if mark == decimal else fits[mark] & ~fits[decimal]
        plain = bare[use].str.replace(f"[{groups} '’]", "", regex=True).str.replace(mark, ".")
        values[use] = plain.astype("float64[pyarrow]").to_numpy(float)
    values[text.str.endswith("%").to_numpy(bool)] /= 100
    values[text.str.fullmatch("[+-]?inf(inity)?", case=False).to_numpy(bool)] = np.inf
    return values


def looks_like_dates(text: pd.Series) -> Array:
    return text.str.lower().str.fullmatch(_DATE).to_numpy(bool)


def date_order(text: pd.Series, name: str, otherwise: str | None) -> str | None:
    """Return the order, "dmy" or "mdy", that the cells show, or else `otherwise`."""
    parts = text[text.str.match(_DAY_AND_MONTH)].str.extract(_DAY_AND_MONTH)
    if parts.empty:
        return otherwise
    first = parts[0].astype(int)
    second = parts[2].astype(int)
    day_first = first > 12
    day_second = second > 12
    if day_first.any() and day_second.any():
        examples = text[day_first.idxmax()], text[day_second.idxmax()]
        raise InputError(
            f"Column {name!r} mixes day-first and month-first dates ({examples[0]}, "
            f"{examples[1]}). Write them all one way, such as 2024-03-31."
        )
    if day_first.any():
        return "dmy"
    if day_second.any():
        return "mdy"
    if otherwise:
        return otherwise
    dotted = (parts[1] == ".").all()
    if dotted or (first == second).all():
        return "dmy"
    raise InputError(
        in_lines(
            f"Column {name!r} holds dates such as {text[(first != second).idxmax()]}, where day "
            "and month cannot be told apart. Write them as 2024-03-31.",
            retry("Or, if the day comes first", date_order="dmy"),
            retry("If the month comes first", date_order="mdy"),
        )
    )


def parse_dates(text: pd.Series, order: str | None) -> Array:
    """Days since 1970 in UTC, and NaN where a cell is no date."""

    def iso(match: re.Match[str]) -> str:
        day, month = (match[1], match[3]) if order == "dmy" else (match[3], match[1])
        year = match[4]
        if len(year) == 2:
            century = "19" if year > _LAST_RECENT_YEAR else "20"
            year = century + year
        return f"{year}-{month:0>2}-{day:0>2}{match[5]}"

    text = text.where(looks_like_dates(text), "").astype(object)
    if order:
        text = text.str.replace(_DAY_AND_MONTH, iso, regex=True)
    days = to_days(pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True))
    rest = np.isnan(days) & (text != "").to_numpy(bool)
    with warnings.catch_warnings(action="ignore"):
        days[rest] = to_days(pd.to_datetime(text[rest], format="mixed", errors="coerce", utc=True))
    return days


def to_days(dates: pd.Series) -> Array:
    moments = pd.to_datetime(dates, utc=True).dt.tz_localize(None).to_numpy("datetime64[ms]")
    return (moments - np.datetime64(0, "ms")) / np.timedelta64(1, "D")
