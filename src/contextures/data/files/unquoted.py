"""Text files in which a quote is a character like any other, and each line is one row.

Those are lists of sentences, and the tables that programs write by joining cells with tabs.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from contextures.data.columns.ngrams import count_words
from contextures.data.files.delimited import regular_cells
from contextures.data.files.dialect import ALIGNED_SHARE, NO_SEPARATOR, find_separator, row_reader
from contextures.data.files.header import find_names, note_taken_as_names
from contextures.data.files.text_cells import TextCells
from contextures.data.files.text_files import (
    HEAD_LINES,
    first_lines,
    has_suffix,
    lines_of,
    opened_text,
)
from contextures.data.forms import TEXT_COLUMN
from contextures.runtime.advice import (
    in_lines,
    rerun,
)
from contextures.runtime.notices import Code, notify

_WORDS_IN_A_SENTENCE = 3  # on average; fewer make a list of names or labels
_SENTENCES_IN_A_BLOCK = 50_000
_PUNCTUATION = ",;"
_SEPARATORS_WITHOUT_QUOTING = "\t|"  # seldom in a cell, so programs write them without quotes
_QUOTED_CELL = re.compile(r'"[^"]*(""[^"]*)*"')
_COLUMN_NAME = re.compile(r"[A-Za-z]\w*")


def holds_sentences(path: Path, encoding: str) -> bool:
    """Say whether it is a .txt file of prose, in which commas separate no cells."""
    if not has_suffix(path, ".txt"):
        return False
    lines = first_lines(path, encoding)
    if not lines or _is_quoted_column(lines):
        return False
    # An open quote must not swallow the lines that show a separator.
    bare = [line.replace('"', "") for line in lines]
    separator, _ = find_separator(bare)
    if separator != NO_SEPARATOR and not _is_punctuation(separator, lines):
        return False
    n_words = count_words(pd.Series(lines, dtype="string[pyarrow]").str.strip())
    return bool(n_words.mean() >= _WORDS_IN_A_SENTENCE)


def _is_quoted_column(lines: list[str]) -> bool:
    """A CSV writer puts a name on top, and quotes around every text with a comma."""
    with_comma = [line for line in lines if "," in line]
    are_quoted = all(_QUOTED_CELL.fullmatch(line) for line in with_comma)
    return bool(with_comma and are_quoted and _COLUMN_NAME.fullmatch(lines[0]))


def _is_punctuation(mark: str, lines: list[str]) -> bool:
    """In prose a space follows it, and it cuts the lines into different numbers of parts."""
    if mark not in _PUNCTUATION:
        return False
    n_unspaced = sum(bool(re.search(rf"{mark}\S", line)) for line in lines)
    widths = Counter(map(len, row_reader(lines, mark)))
    are_aligned = max(widths.values()) >= ALIGNED_SHARE * widths.total()
    return 2 * n_unspaced < len(lines) and not are_aligned


def read_sentences(path: Path, encoding: str, has_header: bool | None) -> Iterator[TextCells]:
    """Yield each line as a row of one cell. Empty lines are kept."""
    name = "c1" if has_header is False else TEXT_COLUMN
    if has_header is None:
        has_header = _is_name(first_lines(path, encoding)[0].strip(), path)
    with opened_text(path, encoding) as file:
        lines = lines_of(file)
        if has_header:
            name = " ".join(next(filter(str.strip, lines)).split())
        while rows := [[line] for line in itertools.islice(lines, _SENTENCES_IN_A_BLOCK)]:
            yield replace(TextCells.of_rows([name], rows, ","), named=has_header)


def _is_name(first: str, path: Path) -> bool:
    """One bare word above sentences names their column. Two words are in doubt."""
    if first.isascii() and _COLUMN_NAME.fullmatch(first):
        note_taken_as_names(path, [first])
        return True
    if len(first.split()) == _WORDS_IN_A_SENTENCE - 1:
        text = f"{path.name}: its first line was read as a text."
        notify(Code.HEADER_IN_DOUBT, in_lines(text, rerun("If it names the column", header=True)))
    return False


def unquoted_separator(path: Path, encoding: str) -> str | None:
    """Return the separator of a table that cannot have been written with quoting, or None.

    In such a table it cuts every line alike, and some cell only starts as a quoted one would.
    """
    with opened_text(path, encoding) as file:
        lines = filter(str.strip, lines_of(file))
        first = next(lines, "")
        separator = next((each for each in _SEPARATORS_WITHOUT_QUOTING if each in first), None)
        if separator is None:
            return None
        n_separators = first.count(separator)
        has_stray_quote = False
        for line in itertools.chain([first], lines):
            if line.count(separator) != n_separators:
                return None
            if '"' in line and not has_stray_quote:
                has_stray_quote = any(map(_has_stray_quote, line.split(separator)))
    return separator if has_stray_quote else None


def _has_stray_quote(cell: str) -> bool:
    cell = cell.strip()
    return cell.startswith('"') and not _QUOTED_CELL.fullmatch(cell)


def read_unquoted(
    path: Path, encoding: str, has_header: bool | None, separator: str, chunk_cells: int
) -> Iterator[TextCells]:
    """Yield the rows under the header. Empty rows are kept."""
    with opened_text(path, encoding) as file:
        rows = (line.split(separator) for line in lines_of(file))
        head = list(itertools.islice(rows, HEAD_LINES))
        names, start = find_names(head, path, has_header)
        numbered = enumerate(itertools.chain(head[start:], rows), start + 1)
        while block := list(itertools.islice(numbered, 1 + chunk_cells // len(names))):
            yield regular_cells(block, names, separator, path)
