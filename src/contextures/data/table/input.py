"""Tables: rows with named columns of mixed kinds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.cells.cells import cell_text
from contextures.data.cells.nested import with_derived
from contextures.data.columns.embedded import Embedder
from contextures.data.columns.table import Table, id_text, require_column
from contextures.data.dataset import Dataset, Wanted, known_rows, unused_columns, with_named_columns
from contextures.data.files.tables import read_table, table_chunks
from contextures.data.forms import as_table
from contextures.data.images.showing import ShownImage
from contextures.data.input import Input
from contextures.data.joining.digests import TableContents
from contextures.data.preparation import Preparation
from contextures.data.pretrained.embedding import column_to_embed
from contextures.data.pretrained.recognising import spread
from contextures.data.source import Chunk, Convert, Reader, Source
from contextures.data.table.preparation import TablePreparation
from contextures.data.views import RowView, Shown
from contextures.runtime.errors import InputError, counted
from contextures.runtime.notices import holding
from contextures.runtime.progress import in_parts
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array

_JUDGED_ROWS = 1000  # of each chunk
_WRITTEN_ROWS = 50_000  # are embedded before their vectors are written out


class TableInput(Input):
    def __init__(self, rows: Table) -> None:
        self.rows: Table = rows.flat()

    def total_rows(self) -> int:
        among_all = self.rows.fetched or self.rows.drawn
        return among_all.n_rows if among_all else len(self)

    def positions(self, rows: Array) -> Array:
        among_all = self.rows.fetched or self.rows.drawn
        return among_all.positions[rows] if among_all else rows

    def n_labels_left_out(self) -> int:
        return self.rows.drawn.n_labels_left_out if self.rows.drawn else 0

    def views(self, rows: Array) -> list[RowView]:
        table = self.rows[rows]
        if table.media is not None:
            shown = (each if isinstance(each, Shown) else ShownImage(each) for each in table.media)
            return [RowView(shown=each) for each in shown]
        names = [str(label) for label in table.frame]
        records = [map(_shown, row) for row in table.frame.astype(object).to_numpy()]
        return [
            RowView(dict(zip(names, record, strict=True)), file=file)
            for record, file in zip(records, _files(table), strict=True)
        ]

    def table(self) -> Table:
        return self.rows

    def preparation(self, scale: bool | None) -> Preparation:
        """Columns have units of their own, so they are standardised unless the user says not."""
        if len(self) < 2:
            raise InputError(f"The table has {counted(len(self), 'row')}, and it needs at least 2.")
        return TablePreparation.fit(self.rows, scale is None or bool(scale))

    def with_kinds(self, kinds: Mapping[str, str]) -> Input:
        return TableInput(self.rows.with_kinds(kinds))

    def with_embedders(self, embedders: Mapping[str, Embedder]) -> Input:
        return TableInput(replace(self.rows, embedders=embedders))

    def leaving_out(self, reasons: Mapping[str, str]) -> Input:
        return TableInput(replace(self.rows, left_out={**self.rows.left_out, **reasons}))

    def without(self, names: Sequence[str]) -> Input:
        return self.leaving_out(dict.fromkeys(names, "for a comparison"))

    def with_unlabelled(self, more: Any) -> Input:
        table = as_table(more)
        if table is None:
            raise InputError("X_unlabelled must be of the same kind as X, with the same columns.")
        frame = self.rows.frame
        table = replace(table, frame=with_derived(table.frame, map(str, frame.columns)))
        missing = [label for label in frame if label not in table.frame]
        if missing:
            raise InputError(f"X_unlabelled lacks the column {missing[0]!r}.")
        stacked = pd.concat([frame, table.frame[frame.columns]], ignore_index=True)
        return TableInput(replace(self.rows, frame=stacked))

    def part(self, rows: Array) -> Input:
        return TableInput(self.rows[rows])


def _files(table: Table) -> list[Any]:
    """Return each row's picture or recording, if a pretrained model reads such files."""
    for label in table.frame:
        embedder = table.embedders.get(str(label))
        if embedder and embedder.files:
            return table.inputs(label, embedder)
    return [None] * len(table)


def _shown(cell: Any) -> str:
    return f"({cell.size:,} numbers)" if isinstance(cell, np.ndarray) else cell_text(cell)


class TableFile(Source):
    """A text table, a workbook, or one or more Parquet files."""

    def read(self, wanted: Wanted) -> Dataset:
        data = self.data
        kinds = data.columns or {}
        as_text = [name for name in (*wanted.names, data.id, data.text, data.files, *kinds) if name]
        table = read_table(self.path, data.reading, as_text=as_text).flat()
        known = known_rows(data, table, TableContents(table))
        dataset = with_named_columns(table, data, known, wanted)
        features = table.without(unused_columns(table.frame, data, wanted.names))
        return replace(dataset, X=features.with_kinds(kinds))

    def chunks(self, reader: Reader) -> Iterator[Chunk]:
        if not reader.preparation.rows_are_independent:
            yield self.chunk(read_table(self.path, self.data.reading), reader)
            return
        start = 0
        for table in table_chunks(self.path, self.data.reading):
            yield self.chunk(table, reader, start)
            start += len(table)

    def some_rows(self) -> Table:
        """Return rows from all over the table, without holding the whole."""
        with holding():  # their notices come when they are read in earnest
            tables = table_chunks(self.path, self.data.reading)
            parts = [table[spread(len(table), _JUDGED_ROWS)] for table in tables]
        return replace(parts[0], frame=pd.concat([part.frame for part in parts], ignore_index=True))

    def write_vectors(
        self, embedder: Embedder, convert: Convert, out: Path, overwrite: bool
    ) -> int:
        """Write `convert` of each chunk of one column's vectors. Count the rows."""
        return self.write(map(convert, self._vector_chunks(embedder)), out, overwrite)

    def _vector_chunks(self, embedder: Embedder) -> Iterator[Chunk]:
        label, start = None, 0
        for table in table_chunks(self.path, self.data.reading):
            label = label or column_to_embed(table, self.data.files or self.data.text)
            for at in in_parts(blocks(len(table), _WRITTEN_ROWS)):
                ids = self.named_ids(table[at])
                positions = start + np.arange(at.start, at.stop)
                yield Chunk(embedder(table[at].inputs(label, embedder)), positions, ids)
            start += len(table)

    def named_ids(self, table: Table) -> pd.Series | None:
        key = self.data.id and require_column(table.frame, self.data.id, self.path)
        return id_text(table.frame[key]).rename(key) if key else None

    def chunk(self, table: Table, reader: Reader, start: int = 0) -> Chunk:
        id_names = filter(None, [self.data.id or reader.id_column])
        ids = self.ids_in(with_derived(table.frame, id_names), reader)
        if ids is not None and reader.preparation.reads_by_position:
            table = table.without([ids.name])
        return Chunk(table, start + np.arange(len(table)), ids)
