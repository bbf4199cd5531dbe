"""Finding the header among the first rows of a text table or a sheet, or that there is none."""

import re
from collections import Counter
from pathlib import Path

from contextures.data.cells.cells import GAPS
from contextures.data.cells.nested import repeat_of
from contextures.data.files.survey_header import count_further_rows, with_options
from contextures.runtime.advice import (
    in_lines,
    rerun,
    retry,
)
from contextures.runtime.errors import InputError, listing
from contextures.runtime.notices import Code, notify

Row = list[str]
# The header is among this many first rows, and fills more than this share of the columns.
_HEADER_CANDIDATES = 30
_HEADER_SHARE = 0.6
_TITLE_CHARACTERS = 60  # a notice quotes no more of a skipped title
# This many rising fractions, such as wavelengths, hardly ever are a row of data by chance.
_LONG_RISE = 8
_NUMBER = re.compile(r"\s*[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?\s*")


def count_filled(row: Row) -> int:
    """Count the cells that are not blank."""
    return sum(bool(cell.strip()) for cell in row)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def header_position(rows: list[Row]) -> int:
    """Return the first row that names most columns. Titles above it fill only a cell or two."""
    usual = Counter(len(row) for row in rows[len(rows) // 2 :]).most_common(1)[0][0]
    used = len({i for row in rows for i, cell in enumerate(row[:usual]) if cell.strip()})
    for position, row in enumerate(rows[:_HEADER_CANDIDATES]):
        index_unnamed = len(row) == used > 1 and not row[0].strip()
        named = count_filled(row) + 1 if index_unnamed else count_filled(row)
        if named > _HEADER_SHARE * used:
            return position
    return 0


def find_names(head: list[Row], path: Path, has_header: bool | None) -> tuple[list[str], int]:
    """Return the columns' names, and the position in `head` at which the data starts."""
    filled = [at for at, row in enumerate(head) if count_filled(row)]
    if not filled:
        raise InputError(f"{path} is empty.")
    rows = [head[at] for at in filled]
    trimmed = [[cell.strip() for cell in row] for row in rows]
    if has_header is not False and (n_further := count_further_rows(trimmed)):
        text = f"{path.name}: its first {1 + n_further} rows were read as a survey's header."
        notify(Code.SKIPPED_LINES, text)
        return _distinct_names(with_options(trimmed), path), filled[n_further] + 1
    start = header_position(rows)
    width = len(rows[start])
    while not any(count_filled(row[width - 1 :]) for row in rows[start:]):
        width -= 1  # an unused column at the end
    first = [cell.strip() for cell in rows[start][:width]]
    if has_header is None:
        has_header = _is_header(first, rows[start + 1 :], path)
    if not has_header:  # a row with many gaps is then no title
        start = next(at for at, row in enumerate(rows) if len(row) >= width)
    if start:
        title = " ".join(rows[0]).strip()[:_TITLE_CHARACTERS]
        lines = "line" if start == 1 else "lines"
        text = f"{path.name}: skipped {start} {lines} above the table."
        notify(Code.SKIPPED_LINES, text, quoting=f"The file starts with {title!r}.")
    if not has_header:
        return [f"c{number}" for number in range(1, width + 1)], filled[start]
    _note_second_header(trimmed[start + 1 :], path)
    return _distinct_names(first, path), filled[start] + 1


def _distinct_names(header: Row, path: Path) -> list[str]:
    """Name the unnamed columns, and number the repeats of a name."""
    written = [" ".join(cell.split()) or f"column {at + 1}" for at, cell in enumerate(header)]
    taken = set(written)
    counts: Counter[str] = Counter()
    names = []
    for name in written:
        counts[name] += 1
        while counts[name] > 1 and repeat_of(name, counts[name]) in taken:
            counts[name] += 1
        names.append(repeat_of(name, counts[name]) if counts[name] > 1 else name)
    if renamed := [name for name in names if name not in taken]:
        text = f"{path.name} repeats column names. The later columns are called {listing(renamed)}."
        notify(Code.HEADER_IN_DOUBT, text)
    return names


def _note_second_header(body: list[Row], path: Path) -> None:
    """Say so if the first row of the `body` has a word above each of several columns of numbers."""
    tops = [
        top
        for top, *below in zip(*body[:_HEADER_CANDIDATES], strict=False)
        if len(below) > 1 and all(map(is_number, below))
    ]
    if len(tops) > 1 and not any(is_number(top) or top.lower() in GAPS for top in tops):
        text = f"{path.name}: the row under its header was read as data. If it is none, delete it."
        notify(Code.HEADER_IN_DOUBT, text, quoting=_quoted(body[0]))


def _is_header(first: Row, body: list[Row], path: Path) -> bool:
    """Judge the `first` row by the rows under it. Say so where that leaves a doubt."""
    n_recurring = 0
    for at, cell in enumerate(first):
        if is_number(cell) or cell.lower() in GAPS:
            continue
        below = [row[at].strip() for row in body if at < len(row)]
        values = [each for each in below if each.lower() not in GAPS]
        if 2 * sum(map(is_number, values)) > len(values):
            return True  # a word above numbers
        n_recurring += cell in below
    if any([cell.strip() for cell in row] == first for row in body) and len(first) > 1:
        n_recurring = n_recurring if _has_common_cells(first, body) else 0  # files were joined
    numbers = [cell for cell in first if is_number(cell)]
    n_words = sum(cell.lower() not in GAPS for cell in first) - len(numbers)
    words_recur = 2 * n_recurring > n_words
    if not numbers and not words_recur:
        if n_recurring:
            note_taken_as_names(path, first)
        return True
    if _count_from_zero(numbers) and not words_recur:  # as pandas names columns
        return True
    could_be_names = _rise(numbers) and not (words_recur and len(first) > 1)
    if not n_words and (len(first) == 1 or not could_be_names):
        notify(
            Code.HEADER_IN_DOUBT,
            in_lines(
                f"{path.name}: its first row was read as data, and the columns are called c1, "
                "c2, ….",
                rerun("If it names them", header=True),
            ),
            quoting=_quoted(first),
        )
        return False
    if not could_be_names:
        raise InputError(
            in_lines(
                f"The header of {path} seems to be missing: its first row ({listing(first, 3)}) "
                "is like the others. Add a header row.",
                retry("Or, to call the columns c1, c2, and so on", header=False),
                retry("If that row does name them", header=True),
            )
        )
    if not n_words or len(numbers) < 2:  # several years beside a word are plainly names
        note_taken_as_names(path, first)
    return True


def note_taken_as_names(path: Path, first: Row) -> None:
    remedy = rerun("If it is data", header=False)
    text = in_lines(f"{path.name}: its first row was read as column names.", remedy)
    notify(Code.HEADER_IN_DOUBT, text, quoting=_quoted(first))


def _quoted(row: Row) -> str:
    return f"That row holds {listing(row, 3)}."


def _has_common_cells(first: Row, body: list[Row]) -> bool:
    """Say whether a cell of `first` recurs in some row that is not a copy of it."""
    rows = ([cell.strip() for cell in row] for row in body)
    return any(row != first and any(map(str.__eq__, row, first)) for row in rows)


def _count_from_zero(numbers: Row) -> bool:
    return numbers == [str(number) for number in range(len(numbers))]


def _rise(numbers: Row) -> bool:
    """Say whether the numbers could be names, such as years: they are plain, and they rise."""
    values = [float(cell.replace(",", ".")) for cell in numbers]
    if values != sorted(set(values)) or any("e" in cell.lower() for cell in numbers):
        return False
    return all(map(str.isdigit, numbers)) or len(numbers) >= _LONG_RISE
