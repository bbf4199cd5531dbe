"""Reading a text table in blocks of lines.

pyarrow parses a block in which each line is one regular row. Any other block goes to the csv
module, which is slower, but can say on which line a fault lies.
"""

import csv
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.compute
import pyarrow.csv

from contextures.data.files.dialect import find_separator, row_reader
from contextures.data.files.header import Row, count_filled, find_names, is_number
from contextures.data.files.text_cells import TextCells
from contextures.data.files.text_files import HEAD_LINES, opened_text
from contextures.runtime.errors import InputError

MOST_CELL_CHARACTERS = 10_000_000
# In a wide file, the separator and the header are chosen from fewer lines, down to this many.
_HEAD_CHARACTERS = 500_000
_LEAST_HEAD_LINES = 8
_CHARACTERS_IN_A_CELL = 8  # roughly, to turn a block's size in cells into one in characters
_END = "\x1e"  # a control character that follows the file's last line


def read_delimited(
    path: Path, encoding: str, has_header: bool | None, chunk_cells: int
) -> Iterator[TextCells]:
    """Yield the rows under the header. Empty rows are kept."""
    csv.field_size_limit(MOST_CELL_CHARACTERS)
    block_size = chunk_cells * _CHARACTERS_IN_A_CELL
    with opened_text(path, encoding) as file:
        separator, head = find_separator(_head(file))
        reader = row_reader(head, separator)
        first_rows = [(row, reader.line_num) for row in reader]
        names, start = find_names([row for row, _ in first_rows], path, has_header)
        lines_done = first_rows[start - 1][1] if start else 0
        lines = head[lines_done:] + file.readlines(block_size)
        while lines:
            block = _parsed_quickly(lines, names, separator)
            n_lines = len(lines)
            if block is None:
                reader = row_reader(itertools.chain(lines, file, [_END]), separator)
                numbered = _numbered(reader, n_lines, lines_done, path)
                block = regular_cells(numbered, names, separator, path)
                n_lines = reader.line_num  # a quoted cell may have run on past the block
            yield block
            lines_done += n_lines
            lines = file.readlines(block_size)


def _head(file: Any) -> list[str]:
    head = []
    size = 0
    for line in itertools.islice(file, HEAD_LINES):
        head.append(line)
        size += len(line)
        if size > _HEAD_CHARACTERS and len(head) >= _LEAST_HEAD_LINES:
            break
    head[:1] = [line.removeprefix("\ufeff") for line in head[:1]]
    return head


def _parsed_quickly(lines: list[str], names: list[str], separator: str) -> TextCells | None:
    """Return the cells, or None unless pyarrow reads these lines just as the csv module would."""
    text = "".join(lines)
    is_padded = separator == " " and any(mark in text for mark in ("  ", "\t", "\n ", ' "'))
    has_odd_quotes = lines[-1].count('"') % 2 == 1
    if is_padded or has_odd_quotes or max(map(len, lines)) > MOST_CELL_CHARACTERS:
        return None
    data = text.encode()
    try:
        table = pyarrow.csv.read_csv(
            pyarrow.BufferReader(data),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data), column_names=names),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.large_string())),
        )
    except ValueError:  # a ragged row, or a separator that pyarrow does not take
        return None
    if len(table) != len(lines):
        return None
    arrays = [chunk for column in table.columns for chunk in column.chunks]
    if ' "' in text and any(map(_has_quote_after_spaces, arrays)):
        return None
    return TextCells.of_arrays(names, arrays, separator)


def _has_quote_after_spaces(cells: Any) -> bool:
    """The csv module takes such a cell for a quoted one, and pyarrow does not."""
    found = pyarrow.compute.match_substring_regex(cells, '^ +"')
    return bool(pyarrow.compute.any(found).as_py())


def _numbered(reader: Any, n_lines: int, lines_done: int, path: Path) -> Iterator[tuple[int, Row]]:
    """Yield the rows that start within `n_lines`, each with the number of its first line."""
    while reader.line_num < n_lines:
        line = lines_done + reader.line_num + 1
        row = next(reader)
        spans_lines = lines_done + reader.line_num > line
        if spans_lines and _has_open_quote(row, reader.dialect.delimiter):
            raise InputError(f"A quote on line {line:,} of {path} is not closed.")
        yield line, row


def _has_open_quote(row: Row, separator: str) -> bool:
    """Say whether a cell of several lines has swallowed the end of the file, or whole rows."""
    spanning = max(row, key=lambda cell: len(cell.splitlines()))
    if row[-1].rstrip("\n").endswith(_END):
        return True
    if len(row) == 1:
        return False
    lines = [line.split(separator) for line in separator.join(row).splitlines() if line]
    if separator not in ", ":
        return spanning.count(separator) >= (len(row) - 1) * (len(lines) - 1) > 0
    # Prose holds commas too, so each line must also look like a row.
    if len(lines) < 2 or any(len(line) != len(row) for line in lines):
        return False
    patterns = {tuple(map(is_number, line)) for line in lines}
    numbers_align = len(patterns) == 1 and any(next(iter(patterns)))
    return numbers_align or (len(lines) > 2 and ", " not in spanning)


def regular_cells(
    numbered: Iterable[tuple[int, Row]], names: list[str], separator: str, path: Path
) -> TextCells:
    """Pad empty rows, and cut blank cells from long ones. Refuse any other ragged row."""
    width = len(names)
    rows = []
    for line, row in numbered:
        if len(row) == width:
            rows.append(row)
            continue
        is_short = len(row) < width and count_filled(row) > 0
        if is_short or count_filled(row[width:]):
            if not "".join(row).strip("\0"):
                raise InputError(f"Line {line:,} of {path} holds only zero bytes. Delete it.")
            noun = "cell" if len(row) == 1 else "cells"
            raise InputError(
                f"Line {line:,} of {path} has {len(row)} {noun}, but "
                f"the header has {width}. Look there for a stray or missing separator, an "
                "unclosed quote, or a note under the table."
            )
        rows.append((row + [""] * width)[:width])
    return TextCells.of_rows(names, rows, separator)
