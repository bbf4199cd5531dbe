"""Text tables: finding the separator and the header, and reading the rows in chunks.

The sniffers of the csv module and of DuckDB both take `1,5;2,5` for three comma-separated cells,
and DuckDB reads a file with one ragged row as a single column. So the choice is made here.
"""

import csv
import gzip
import itertools
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from contextures.prepare import cells
from contextures.runtime.errors import InputError, argument, listing
from contextures.runtime.notices import Code, notify

Row = list[str]
_SEPARATORS = "\t;|,"
# Two control characters: one reads a file as a single column, and one marks the file's end.
_NO_SEPARATOR = "\x1f"
_END = "\x1e"
_TOTAL = re.compile(r"(grand )?totals?:?|sum(me)?:?|gesamt", re.IGNORECASE)
MOST_CELL_CHARACTERS = 10_000_000
# The separator and the header are chosen from this many lines at the top.
_HEAD_LINES = 300
# The header is among this many first rows, and fills more than this share of the columns.
_HEADER_CANDIDATES = 30
_HEADER_SHARE = 0.6
# A file in which no separator reaches this merit, from 0 to 1, has a single column.
_LEAST_MERIT = 0.45
# A notice quotes no more than this of a skipped title.
_TITLE_CHARACTERS = 60
# These bound the sample of cells that shows the decimal mark.
_ROWS_FOR_DECIMAL = 2000
_CELLS_FOR_DECIMAL = 200_000


def read_delimited(
    path: Path, encoding: str, chunk_cells: int
) -> Iterator[tuple[pd.DataFrame, str]]:
    """Yield frames of text, each with the file's separator."""
    csv.field_size_limit(MOST_CELL_CHARACTERS)
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding, newline="") as file:
            head = list(itertools.islice(file, _HEAD_LINES))
            head[:1] = [line.removeprefix("\ufeff") for line in head[:1]]
            if any("\0" in line for line in head):
                raise UnicodeError("it holds zero bytes")
            separator = _separator(head)
            if head and re.fullmatch(r'"?sep=."?\s*', head[0]):  # Excel's hint
                separator = head[0].lstrip('"')[len("sep=")]
                head[0] = "\n"  # an empty line keeps the later lines' numbers
            reader = csv.reader(
                itertools.chain(head, file, [_END]), delimiter=separator, skipinitialspace=True
            )
            for frame in frames(_numbered(reader, separator, path), path, chunk_cells):
                yield frame, separator
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text. Name its encoding with {argument('encoding')}, "
            "such as cp1252 for a CSV from Excel on Windows, or utf-16 for its 'Unicode text'."
        ) from error
    except LookupError as error:
        raise InputError(f"{argument('encoding')} {encoding} is not a known encoding.") from error
    except (csv.Error, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged or is no table: {error}.") from error


def _numbered(reader: Any, separator: str, path: Path) -> Iterator[tuple[int, Row]]:
    """Yield each row with the number of its first line, and refuse a quote that is not closed."""
    line = 1
    for row in reader:
        if row == [_END]:
            return
        if reader.line_num > line:
            # An open quote swallows either the end of the file or whole rows.
            spanning = max(row, key=lambda cell: cell.count("\n"))
            if spanning.endswith(_END):
                break
            swallowed = spanning.count(separator) >= (len(row) - 1) * (reader.line_num - line)
            if swallowed and separator != "," and len(row) > 1:
                break
        yield line, row
        line = reader.line_num + 1
    raise InputError(f"A quote on line {line:,} of {path} is not closed.")


def _separator(head: list[str]) -> str:
    """Return the separator that fits the rows best. Ties go to the earliest header."""
    merits = {separator: _merit(separator, head) for separator in _SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    return best if merits[best][0] >= _LEAST_MERIT else _NO_SEPARATOR


def _merit(separator: str, head: list[str]) -> tuple[float, int]:
    """Return how well the separator fits, from 0 to 1, and minus the header's position."""
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    rows = [row for row in reader if _filled(row)]
    if not rows:
        return 0, 0
    start = _header_position(rows)
    header = rows[start]
    body = rows[start + 1 :]
    if len(header) == 1 or (start and all(_is_number(cell) for cell in header)):
        return 0, 0
    agreeing = sum(_has_width(row, len(header)) for row in body)
    split = sum(len(row) > 1 for row in body)
    return round((1 + agreeing + split) / (1 + 2 * len(body)), 1), -start


def _has_width(row: Row, width: int) -> bool:
    """A row that ends in a separator may be one cell longer or shorter."""
    tolerance = 0 if row[-1] else 1
    return abs(len(row) - width) <= tolerance


def _filled(row: Row) -> int:
    """Count the cells that are not blank."""
    return sum(bool(cell.strip()) for cell in row)


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"\s*[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?\s*", cell))


def _header_position(rows: list[Row]) -> int:
    """The first row that names most columns. Titles above it fill only a cell or two."""
    usual = Counter(len(row) for row in rows[len(rows) // 2 :]).most_common(1)[0][0]
    used = len({i for row in rows for i, cell in enumerate(row[:usual]) if cell.strip()})
    for position, row in enumerate(rows[:_HEADER_CANDIDATES]):
        index_unnamed = len(row) == used > 1 and not row[0].strip()
        named = _filled(row) + 1 if index_unnamed else _filled(row)
        if named > _HEADER_SHARE * used:
            return position
    return 0


def _names(header: Row, path: Path) -> list[str]:
    names = [" ".join(cell.split()) or f"column {i + 1}" for i, cell in enumerate(header)]
    numbers = [float(name.replace(",", ".")) for name in names if _is_number(name)]
    numbered = names == ["0"] or (len(numbers) > 1 and numbers == sorted(set(numbers)))
    if 2 * len(numbers) > len(names) and not numbered:  # years or 0, 1, 2 can be names
        raise InputError(
            f"The first row of {path} holds numbers ({listing(names, 3)}), not column names. "
            "Add a header row."
        )
    if len(numbers) == len(names) and numbers != list(range(len(names))):
        notify(
            Code.HEADER_IN_DOUBT,
            f"{path.name}: its first row ({listing(names, 3)}) was read as column names.",
        )
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{path} has several columns called {listing(repeated)}. Rename them.")
    return names


def frames(
    numbered: Iterable[tuple[int, Row]], path: Path, chunk_cells: int
) -> Iterator[pd.DataFrame]:
    """Turn pairs of (line number, cells) into frames of the rows under the header.

    Empty rows are kept.
    """
    numbered = iter(numbered)
    head = list(itertools.islice(numbered, _HEAD_LINES))
    header, body = _split_at_header(head, path)
    names = _names(header, path)
    width = len(names)
    rows = []
    for line, row in itertools.chain(body, numbered):
        if len(row) != width:
            row = _with_width(row, width, line, path)
        rows.append(row)
        if len(rows) * width >= chunk_cells:
            yield _frame(rows, names)
            rows = []
    if width > 1:
        _remove_total(rows, path)
    yield _frame(rows, names)


def _split_at_header(head: list[tuple[int, Row]], path: Path) -> tuple[Row, list[tuple[int, Row]]]:
    """Return the header, without unused columns at its end, and the numbered rows under it."""
    filled = [i for i, (_, row) in enumerate(head) if _filled(row)]
    if not filled:
        raise InputError(f"{path} is empty.")
    start = _header_position([head[i][1] for i in filled])
    if start:
        title = " ".join(head[filled[0]][1]).strip()[:_TITLE_CHARACTERS]
        lines = "line" if start == 1 else "lines"
        notify(
            Code.SKIPPED_LINES,
            f"{path.name}: skipped {start} {lines} above the header ({title!r}).",
        )
    _, header = head[filled[start]]
    body = head[filled[start] + 1 :]
    while not header[-1].strip() and not any(_filled(row[len(header) - 1 :]) for _, row in body):
        header = header[:-1]
    return header, body


def _with_width(row: Row, width: int, line: int, path: Path) -> Row:
    """Pad an empty row, or cut blank cells from a long one. Refuse any other ragged row."""
    too_long = _filled(row[width:]) > 0
    too_short = len(row) < width and _filled(row) > 0
    if too_long or too_short:
        noun = "cell" if len(row) == 1 else "cells"
        raise InputError(
            f"Line {line:,} of {path} has {len(row)} {noun}, but "
            f"the header has {width}. Look there for a stray or missing separator, an "
            "unclosed quote, or a note under the table."
        )
    return (row + [""] * width)[:width]


def _remove_total(rows: list[Row], path: Path) -> None:
    """Remove the last row in place, if it alone starts with a word such as "Total"."""
    last = next((row for row in reversed(rows) if _filled(row)), None)
    if last is None or not _TOTAL.fullmatch(last[0].strip()):
        return
    if sum(row[0] == last[0] for row in rows) == 1:
        notify(Code.SKIPPED_LINES, f"{path.name}: skipped the last row, {last[0].strip()!r}.")
        rows.remove(last)


def _frame(rows: list[Row], names: list[str]) -> pd.DataFrame:
    columns = zip(*rows, strict=True) if rows else ([] for _ in names)
    text = (pd.Series(column, dtype="string[pyarrow]").str.strip() for column in columns)
    return pd.DataFrame(dict(zip(names, text, strict=True)))


def decimal_mark(frame: pd.DataFrame, separator: str, path: Path) -> str | None:
    """The mark that the file's numbers show, or the one that goes with its separator, or None."""
    first_cells = frame.head(_ROWS_FOR_DECIMAL).to_numpy(object).ravel()[:_CELLS_FOR_DECIMAL]
    sample = pd.Series(first_cells, dtype="string[pyarrow]")
    votes = cells.decimal_votes(sample)
    if votes["."] != votes[","]:
        return max(votes, key=votes.__getitem__)
    unclear = sample[sample.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}")]
    if separator not in ",;" and len(unclear):
        raise InputError(
            f"{path} holds numbers such as {unclear.iloc[0]}, where the comma may mark decimals "
            f"or thousands. Pass {argument('decimal')} with a comma or a point."
        )
    has_commas = sample.str.fullmatch(r"-?[\d.]+,\d+").any()
    return "," if separator == ";" and has_commas else None
