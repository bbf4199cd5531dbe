"""Reading any kind of data as the user's own rows. Nothing is trimmed, parsed or left out."""

import csv
import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from contextures.data.cells import cells
from contextures.data.files import unquoted
from contextures.data.files.data_file import DataFile
from contextures.data.files.dialect import SPACE, row_reader
from contextures.data.files.folders import path_names
from contextures.data.files.header import Row, count_filled
from contextures.data.files.json_records import read_records
from contextures.data.files.matrices import archive_columns, is_matrix, read_matrix
from contextures.data.files.outputs import POSITION_COLUMN
from contextures.data.files.parquet import parquet_chunks, parquet_files, parquet_tables
from contextures.data.files.references import holds_references
from contextures.data.files.survey_header import count_further_rows
from contextures.data.files.tables import (
    CHUNK_CELLS,
    Reading,
    cell_blocks,
    is_typed,
    is_workbook,
    sheet_cells,
    whole_if_exact,
)
from contextures.data.files.text_cells import TextCells
from contextures.data.files.text_files import lines_of, opened_text
from contextures.data.joining.rows import MOST_LISTED_CELLS
from contextures.data.kinds import source_to_learn_from
from contextures.data.own_rows.rows import Layout, OwnRows, free_name
from contextures.data.own_rows.workbooks import number_formats
from contextures.data.source import FolderSource
from contextures.runtime.notices import holding
from contextures.runtime.types import Array, dense


def read_own_rows(data: DataFile, files: list[Path] | None = None) -> OwnRows:
    """Return the rows of `data`. A folder's are the paths of some `files`, or of its main kind."""
    path = data.location
    with holding():  # the notices come when the rows are read to learn from
        source = source_to_learn_from(replace(data, scheduler=None))
        if isinstance(source, FolderSource):
            return _of_folder(path_names(path, files or source.files), data.id or "path")
        if is_matrix(path):
            own = _of_matrix(path)
        elif parquet_files(path):
            own = _of_parquet(path)
        elif is_typed(path):
            frame = pd.DataFrame(read_records(path, data.encoding), dtype=object)
            own = OwnRows.of(frame, cells.filled_rows(frame))
        else:
            own = _of_grid(path, data.reading)
    return replace(own, id_column=own.find(data.id) if data.id else None)


def _of_folder(paths: list[str], name: str) -> OwnRows:
    own = OwnRows.of(pd.DataFrame({name: paths}, dtype=object), np.ones(len(paths), bool))
    return replace(own, id_column=name, are_paths=True)


def _of_matrix(path: Path) -> OwnRows:
    """Each row has its position, an archive's other arrays, and its numbers if those are few."""
    matrix = read_matrix(path)
    n_rows = matrix.shape[0]
    named = archive_columns(path, n_rows)
    position = free_name(POSITION_COLUMN, list(named.columns))
    is_narrow = matrix.ndim == 1 or (matrix.ndim == 2 and matrix.shape[1] <= MOST_LISTED_CELLS)
    step = CHUNK_CELLS // MOST_LISTED_CELLS

    def parts() -> Iterator[pd.DataFrame]:
        for start in range(0, n_rows, step):
            part = named.iloc[start : start + step].copy()
            part.insert(0, position, part.index)
            if is_narrow:
                numbers = np.reshape(dense(matrix[start : start + step]), (len(part), -1))
                for at, column in enumerate(numbers.T):
                    part[free_name(f"x{at}", list(named.columns))] = column
            yield part

    return OwnRows(list(next(parts()).columns), parts, np.ones(n_rows, bool))


def _of_parquet(path: Path) -> OwnRows:
    """The files of a folder may differ in their columns, so all take the types that suit all."""
    schemas = [table.schema for table in parquet_tables(path, CHUNK_CELLS)]
    empty = pyarrow.unify_schemas(schemas, promote_options="permissive").empty_table()

    def parts() -> Iterator[pd.DataFrame]:
        start = 0
        for table in parquet_tables(path, CHUNK_CELLS):
            table = pyarrow.concat_tables([empty, table], promote_options="permissive")
            frame = table.to_pandas(types_mapper=pd.ArrowDtype)
            yield frame.set_axis(range(start, start + len(frame)))
            start += len(frame)

    is_data = np.concatenate(list(map(cells.filled_rows, parquet_chunks(path, CHUNK_CELLS))))
    return OwnRows(empty.column_names, parts, is_data)


def _of_grid(path: Path, reading: Reading) -> OwnRows:
    """Read a text file or a sheet. The usual reading says where its data starts and ends."""
    blocks = list(cell_blocks(path, reading))
    read = TextCells.stacked(blocks)
    decimal = reading.decimal or next(filter(None, (b.decimal_mark(path) for b in blocks)), None)
    layout = Layout(is_text=True, separator=read.separator, decimal=decimal)
    if is_workbook(path):
        title, grid = sheet_cells(path)
        grid = [list(map(whole_if_exact, row)) for row in grid]
        layout = Layout(sheet=title)
    else:
        grid = _text_rows(path, reading.encoding, read)
    start = len(grid) - len(read)
    width = len(read.names)
    layout = _with_top(layout, grid[:start], read.names)
    is_data = _are_data(read, path)
    n_rows = len(np.trim_zeros(read.filled_rows(), "b"))
    body = [(row + [""] * width)[:width] for row in grid[start : start + n_rows]]
    frame = pd.DataFrame(body, columns=read.names, dtype=object)
    if layout.sheet:
        layout = replace(layout, formats=number_formats(path, layout.sheet, start, read.names))
    return OwnRows.of(frame, is_data[:n_rows], layout)


def _are_data(read: TextCells, path: Path) -> Array:
    is_data = read.filled_rows()
    if len(read.without_total(path)) < len(read):
        is_data[np.flatnonzero(is_data)[-1]] = False
    return is_data


def _with_top(layout: Layout, above: list[list[Any]], names: list[str]) -> Layout:
    """Keep any titles, and the header as it is written. A file without one gets our names."""
    texts = [[cells.cell_text(cell).strip() for cell in row] for row in above]
    filled = [at for at, row in enumerate(texts) if count_filled(row)]
    is_named_by_us = names == [f"c{number}" for number in range(1, len(names) + 1)]
    if not filled or is_named_by_us or layout.separator == SPACE:
        return layout
    is_survey = count_further_rows([*(texts[at] for at in filled), names])
    header_at = filled[0] if is_survey else filled[-1]
    is_hint = texts[0][:1] and texts[0][0].startswith("sep=")  # the separator may change
    first = filled[1] if is_hint and len(filled) > 1 else filled[0]
    top = [row[: len(names)] if at >= header_at else row for at, row in enumerate(above)]
    return replace(layout, top=top[first:], header_at=header_at - first)


def _text_rows(path: Path, encoding: str, read: TextCells) -> list[Row]:
    """Return all the rows of a text file, cut as they were for `read`."""
    if holds_references(path, encoding):
        return read.frame().to_numpy(object).tolist()
    holds_sentences = unquoted.holds_sentences(path, encoding)
    separator = unquoted.unquoted_separator(path, encoding)
    with opened_text(path, encoding) as file:
        if holds_sentences:
            return [[line] for line in lines_of(file)]
        if separator:
            return [line.split(separator) for line in lines_of(file)]
        lines = [line.removeprefix("\ufeff") for line in itertools.islice(file, 1)] + list(file)
    return list(_delimited_rows(lines, read.separator))


def _delimited_rows(lines: list[str], separator: str) -> Iterator[Row]:
    """The usual reader skips the spaces that start a cell. Put back all but those before quotes."""
    reader = row_reader(lines, separator)
    start = 0
    for row in reader:
        spaced = (
            row if separator == SPACE else _with_spaces(lines[start : reader.line_num], separator)
        )
        start = reader.line_num
        is_alike = spaced == row or list(map(str.lstrip, spaced)) == list(map(str.lstrip, row))
        yield spaced if is_alike else row


def _with_spaces(lines: list[str], separator: str) -> Row:
    try:
        return next(csv.reader(lines, delimiter=separator), [])
    except csv.Error:  # a line ends inside a quote that follows a space
        return []
