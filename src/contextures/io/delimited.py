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
_NO_SEPARATOR, _END = "\x1f", "\x1e"
_TOTAL = re.compile(r"(grand )?totals?:?|sum(me)?:?|gesamt", re.IGNORECASE)
MOST_CELL_CHARACTERS = 10_000_000


def read_delimited(
    path: Path, encoding: str, chunk_cells: int
) -> Iterator[tuple[pd.DataFrame, str]]:
    """Yield frames of text, each with the file's separator."""
    csv.field_size_limit(MOST_CELL_CHARACTERS)
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding, newline="") as file:
            head = list(itertools.islice(file, 300))
            head[:1] = [line.removeprefix("\ufeff") for line in head[:1]]
            if any("\0" in line for line in head):
                raise UnicodeError("it holds zero bytes")
            separator = _separator(head)
            if head and re.fullmatch(r'"?sep=."?\s*', head[0]):  # Excel's hint
                separator, head[0] = head[0].lstrip('"')[4], "\n"
            reader = csv.reader(
                itertools.chain(head, file, [_END]), delimiter=separator, skipinitialspace=True
            )
            for frame in frames(_numbered(reader, separator, path), path, chunk_cells):
                yield frame, separator
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text. Name its encoding with {argument('encoding')}, "
            "such as cp1252 "
            "for a CSV from Excel on Windows, or utf-16 for its 'Unicode text'."
        ) from error
    except LookupError as error:
        raise InputError(f"{argument('encoding')} {encoding} is not a known encoding.") from error
    except (csv.Error, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged or is no table: {error}.") from error


def _numbered(reader: Any, separator: str, path: Path) -> Iterator[tuple[int, Row]]:
    """Rows with their first line's number. An open quote swallows `_END`, or whole rows."""
    line = 1
    for row in reader:
        if row == [_END]:
            return
        if reader.line_num > line:
            spanning = max(row, key=lambda cell: cell.count("\n"))
            swallowed = spanning.count(separator) >= (len(row) - 1) * (reader.line_num - line)
            if spanning.endswith(_END) or (separator != "," and len(row) > 1 and swallowed):
                break
        yield line, row
        line = reader.line_num + 1
    raise InputError(f"A quote on line {line:,} of {path} is not closed.")


def _separator(head: list[str]) -> str:
    """The separator that gives most rows as many cells as the earliest header."""

    def merit(separator: str) -> tuple[float, int]:
        reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
        rows = [row for row in reader if _filled(row)]
        if not rows:
            return 0, 0
        start = _header_position(rows)
        width, body = len(rows[start]), rows[start + 1 :]
        if width == 1 or (start and all(_is_number(cell) for cell in rows[start])):
            return 0, 0
        agreeing = sum(abs(len(row) - width) <= (not row[-1]) for row in body)
        split = sum(len(row) > 1 for row in body)
        return round((1 + agreeing + split) / (1 + 2 * len(body)), 1), -start

    merits = {separator: merit(separator) for separator in _SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    return best if merits[best][0] >= 0.45 else _NO_SEPARATOR


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"\s*[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?\s*", cell))


def _header_position(rows: list[Row]) -> int:
    """The first row that names most columns. Titles above it fill only a cell or two."""
    usual = Counter(len(row) for row in rows[len(rows) // 2 :]).most_common(1)[0][0]
    used = len({i for row in rows for i, cell in enumerate(row[:usual]) if cell.strip()})
    for position, row in enumerate(rows[:30]):
        index_unnamed = len(row) == used > 1 and not row[0].strip()
        if _filled(row) + index_unnamed > 0.6 * used:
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
    """Frames of the rows under the header, from (line number, cells). Empty rows are kept."""
    numbered = iter(numbered)
    head = list(itertools.islice(numbered, 300))
    filled = [i for i, (_, row) in enumerate(head) if _filled(row)]
    if not filled:
        raise InputError(f"{path} is empty.")
    start = _header_position([head[i][1] for i in filled])
    if start:
        title = " ".join(head[filled[0]][1]).strip()[:60]
        notify(
            Code.SKIPPED_LINES,
            f"{path.name}: skipped {start} line{'s' * (start > 1)} above the header ({title!r}).",
        )
    (_, header), body = head[filled[start]], head[filled[start] + 1 :]
    while not header[-1].strip() and not any(_filled(r[len(header) - 1 :]) for _, r in body):
        header = header[:-1]
    names, rows = _names(header, path), []
    width = len(names)
    for line, row in itertools.chain(body, numbered):
        if len(row) != width:
            if _filled(row[width:]) or (len(row) < width and _filled(row)):
                raise InputError(
                    f"Line {line:,} of {path} has {len(row)} cell{'s' * (len(row) != 1)}, but "
                    f"the header has {width}. Look there for a stray or missing separator, an "
                    "unclosed quote, or a note under the table."
                )
            row = (row + [""] * width)[:width]
        rows.append(row)
        if len(rows) * width >= chunk_cells:
            yield _frame(rows, names)
            rows = []
    last = next((row for row in reversed(rows) if _filled(row)), [])
    is_total = width > 1 and last and _TOTAL.fullmatch(last[0].strip())
    if is_total and sum(row[0] == last[0] for row in rows) == 1:
        notify(Code.SKIPPED_LINES, f"{path.name}: skipped the last row, {last[0].strip()!r}.")
        rows.remove(last)
    yield _frame(rows, names)


def _frame(rows: list[Row], names: list[str]) -> pd.DataFrame:
    columns = zip(*rows, strict=True) if rows else ([] for _ in names)
    text = (pd.Series(column, dtype="string[pyarrow]").str.strip() for column in columns)
    return pd.DataFrame(dict(zip(names, text, strict=True)))


def decimal_mark(frame: pd.DataFrame, separator: str, path: Path) -> str | None:
    """The mark that the file's numbers show, or the one that goes with its separator, or None."""
    sample = pd.Series(frame.head(2000).to_numpy(object).ravel()[:200_000], dtype="string[pyarrow]")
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
