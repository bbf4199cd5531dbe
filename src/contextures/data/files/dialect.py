"""Finding a text table's separator from its first lines.

The sniffers of the csv module and of DuckDB both take `1,5;2,5` for three comma-separated cells,
and DuckDB reads a file with one ragged row as a single column. So the choice is made here.
"""

import csv
import re
from collections.abc import Iterable
from typing import Any

from contextures.data.files.header import Row, count_filled, header_position, is_number

SPACE = " "
_SEPARATORS = "\t;|,"
NO_SEPARATOR = "\x1f"  # a control character, with which a file is read as a single column
# A file in which no separator reaches this merit, from 0 to 1, has a single column.
_LEAST_MERIT = 0.45
ALIGNED_SHARE = 0.9  # of rows that spaces must cut alike; a few ragged ones are named later


def row_reader(lines: Iterable[str], separator: str) -> Any:
    """Return a reader of the csv module. Where spaces separate cells, so do tabs."""
    if separator == SPACE:
        lines = (line.replace("\t", SPACE).strip(" \r\n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def find_separator(head: list[str]) -> tuple[str, list[str]]:
    """Return the separator, and the first lines with any that are not of the table left empty."""
    if head and re.fullmatch(r'"?sep=."?\s*', head[0]):  # Excel's hint
        return head[0].lstrip('"')[len("sep=")], ["\n", *head[1:]]
    merits = {separator: _merit(separator, head) for separator in _SEPARATORS}
    best = max(merits, key=merits.__getitem__)  # a tie goes to the earliest header
    if merits[best][0] < _LEAST_MERIT:
        best = NO_SEPARATOR
    uncommented = _without_comments(head)
    if best in ("\t", NO_SEPARATOR) and _is_spaced(uncommented, best):
        return SPACE, uncommented
    return best, head


def _rows(lines: list[str], separator: str) -> list[Row]:
    return [row for row in row_reader(lines, separator) if count_filled(row)]


def _merit(separator: str, head: list[str]) -> tuple[float, int]:
    """Return how well the separator fits, from 0 to 1, and minus the header's position."""
    if not any(separator in line for line in head) or not (rows := _rows(head, separator)):
        return 0, 0
    start = header_position(rows)
    header = rows[start]
    body = rows[start + 1 :]
    has_comments = rows[0][0].startswith("#")
    if len(header) == 1 or (start and not has_comments and all(map(is_number, header))):
        return 0, 0
    agreeing = sum(_has_width(row, len(header)) for row in body)
    split = sum(len(row) > 1 for row in body)
    return round((1 + agreeing + split) / (1 + 2 * len(body)), 1), -start


def _has_width(row: Row, width: int) -> bool:
    """A row that ends in a separator may be one cell longer or shorter."""
    tolerance = 0 if row[-1] else 1
    return abs(len(row) - width) <= tolerance


def _without_comments(head: list[str]) -> list[str]:
    """Empty the lines at the top that start with #. NumPy writes its header as the last of them."""
    count = next((at for at, line in enumerate(head) if not line.startswith("#")), 0)
    if not count:
        return head
    last = head[count - 1].lstrip("#")
    is_header = len(last.split()) == len(head[count].split())
    return [*["\n"] * (count - 1), last if is_header else "\n", *head[count:]]


def _is_spaced(head: list[str], rival: str) -> bool:
    """Say whether spaces cut the rows alike, and give more columns of numbers than the `rival`."""
    rows = _rows(head, SPACE)
    if not rows or len(rows[0]) == 1:
        return False
    aligned = [row for row in rows if len(row) == len(rows[0])]
    if len(aligned) < ALIGNED_SHARE * len(rows):
        return False
    return _count_numeric(aligned) > _count_numeric(_rows(head, rival))


def _count_numeric(rows: list[Row]) -> int:
    """Count the columns that hold a number in most rows after the first."""
    columns = zip(*(rows[1:] or rows), strict=False)
    return sum(2 * sum(map(is_number, column)) > len(column) for column in columns)
