"""Opening a text file, and saying why one cannot be decoded."""

import csv
import gzip
import itertools
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from contextures.runtime.advice import (
    in_lines,
    retry,
)
from contextures.runtime.errors import InputError, argument

#: What a file holds is judged from this many lines at the top.
HEAD_LINES = 300
_LINES_TO_SEE_ZEROS = 10
_UTF_8 = "utf-8"
# The first bytes of some files that are no text, and the suffix that each should have.
_SIGNATURES = {
    b"PK\x03\x04": ".xlsx",
    b"\xd0\xcf\x11\xe0": ".xls",
    b"PAR1\x15": ".parquet",
    b"\x1f\x8b": ".gz",
    b"\x93NUMPY": ".npy",
}
_LIKELY_ENCODINGS = {
    "cp1252": "For a CSV from Excel on Windows",
    "utf-16": "For Excel's 'Unicode text'",
}


def suffix_by_content(path: Path) -> str | None:
    """Return the suffix that goes with a file's first bytes, or None if they may be text."""
    with path.open("rb") as file:
        start = file.read(max(map(len, _SIGNATURES)))
    return next((suffix for mark, suffix in _SIGNATURES.items() if start.startswith(mark)), None)


def has_suffix(path: Path, *suffixes: str) -> bool:
    """Say whether the name ends in one of the `suffixes`, before any .gz."""
    return path.name.lower().removesuffix(".gz").endswith(suffixes)


@contextmanager
def opened_text(path: Path, encoding: str) -> Iterator[Any]:
    """Open a text file, which may be gzipped, and explain any failure to decode it.

    A command has one `encoding` for all its files, so that is only for those that are not UTF-8.
    """
    try:
        "".encode(encoding)
    except LookupError as error:
        raise InputError(f"{argument('encoding')} {encoding} is not a known encoding.") from error
    suffix = suffix_by_content(path)
    if suffix not in (None, path.suffix.lower()):
        raise InputError(f"{path} is no text, but a {suffix} file. Add {suffix} to its name.")
    try:
        if encoding != _UTF_8 and _is_utf_8(path):
            encoding = _UTF_8
        with _open(path, encoding) as file:
            if _is_full_of_zeros(file):
                raise UnicodeError("it holds zero bytes")
        with _open(path, encoding) as file:
            yield file
    except UnicodeError as error:
        raise InputError(_why_not_decoded(path, encoding)) from error
    except (csv.Error, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged or is no table: {error}.") from error


def lines_of(file: Any) -> Iterator[str]:
    """Yield the lines of a newly opened file, without their ends and any byte-order mark."""
    first = [line.removeprefix("\ufeff") for line in itertools.islice(file, 1)]
    return (line.rstrip("\r\n") for line in itertools.chain(first, file))


def first_lines(path: Path, encoding: str) -> list[str]:
    """Return those of the lines at the top that are not blank."""
    with opened_text(path, encoding) as file:
        return [line for line in itertools.islice(lines_of(file), HEAD_LINES) if line.strip()]


def _open(path: Path, encoding: str, errors: str = "strict") -> Any:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding=encoding, errors=errors, newline="")


def _is_full_of_zeros(file: Any) -> bool:
    """UTF-16 has a zero byte at each line's end. Other text has only a stray one."""
    has_zero = ["\0" in line for line in itertools.islice(file, _LINES_TO_SEE_ZEROS)]
    return 2 * sum(has_zero) > len(has_zero)


def _is_utf_8(path: Path) -> bool:
    """Zero bytes and escapes are valid in it, but are the marks of UTF-16 and of ISO 2022."""
    try:
        with _open(path, _UTF_8) as file:
            if _is_full_of_zeros(file):
                return False
            file.seek(0)
            return not any("\x1b$" in line for line in file)
    except UnicodeError:
        return False


def _why_not_decoded(path: Path, encoding: str) -> str:
    cause = f"{path} is not {encoding} text. Name its encoding with {argument('encoding')}."
    if encoding == _UTF_8:
        with _open(path, encoding, errors="replace") as file:
            faulty = (number for number, line in enumerate(file, 1) if "\ufffd" in line)
            number = next(faulty, 1)
        if number > 1:
            cause += f" Or a character was cut in half: the first at fault is on line {number:,}."
    others = [name for name in _LIKELY_ENCODINGS if name != encoding]
    return in_lines(cause, *(retry(_LIKELY_ENCODINGS[name], encoding=name) for name in others))
