"""Preparing a table: each column becomes features in the way that its kind asks for."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from contextures.core.maps import Chain, RowMap
from contextures.core.sample import Sample
from contextures.core.sequences import UsualFeatures
from contextures.core.texts import Rewrite, Texts, WithWords
from contextures.data.cells.cells import are_gaps, distinct_text
from contextures.data.cells.nested import with_derived
from contextures.data.columns.base import (
    Column,
    Dropped,
    Number,
    read_numbers,
    report_empty,
)
from contextures.data.columns.counted_text import CountedText
from contextures.data.columns.deciding import decide_columns
from contextures.data.columns.embedded import Embedder, Vectors, holds_vectors
from contextures.data.columns.ngrams import maskable_pieces
from contextures.data.columns.numbers import encode_complete, number_blocks
from contextures.data.columns.records import encode_records
from contextures.data.columns.table import Table, find_column
from contextures.data.columns.words import TableWords
from contextures.data.forms import as_rows
from contextures.data.moments import moments_from_sums
from contextures.data.preparation import Preparation, check_width, row_chunks
from contextures.runtime.errors import InputError, listing
from contextures.runtime.notices import Code, announce, holding, notify, notify_count
from contextures.runtime.progress import in_parts
from contextures.runtime.resources import blocks, reserve
from contextures.runtime.types import Array, dense
from contextures.store.registry import saved_as

# Standardised features lose nothing that matters in float32, which halves a large table's memory.
_MOST_DOUBLE_CELLS = 2e7
_TEXTS_AT_ONCE = 20_000  # bounds the memory that their n-grams take


@saved_as("TablePreparation")
@dataclass(frozen=True, eq=False)
class TablePreparation(Preparation):
    """Columns are matched by name. `single` asks for float32."""

    columns: list[Column]
    single: bool = False
    image_shape = None

    @classmethod
    def fit(cls, table: Table, scale: bool) -> "TablePreparation":
        _check_distinct(table.frame.columns.map(str))
        with holding() as notices:
            columns = decide_columns(table.flat(), scale)
        for notice in notices:
            if notice.code == Code.COLUMN_IN_DOUBT:  # the others come again with the encoding
                announce(notice)
        for column in columns:
            if isinstance(column, Dropped) and column.remedy:
                text = f"{column.name!r} was left out. It holds {column.note}; {column.remedy}"
                notify(Code.COLUMN_LEFT_OUT, text, column.name, quoting=column.quoting)
        width = sum(column.width for column in columns)
        if not width:
            reasons = "; ".join(f"{column.name!r}: {column.note}" for column in columns[:5])
            raise InputError(f"No column is left to learn from ({reasons or 'there are none'}).")
        return cls(columns, single=scale and width * len(table) > _MOST_DOUBLE_CELLS)

    @property
    def standardises(self) -> bool:
        return any(column.spread is not None for column in self._numbers())

    @cached_property
    def sources(self) -> Array:  # type: ignore[override]
        widths = [column.width for column in self.columns]
        return np.repeat(np.arange(len(self.columns)), widths)

    def __call__(self, X: Any) -> Array:
        return self._encoded(self._named(X), with_words=False).features

    def for_model(self, X: Any) -> Array | WithWords:
        return self._encoded(self._named(X), with_words=True) if self.words else self(X)

    def apply(self, function: RowMap, X: Any, model_name: str) -> Array:
        X = self._with_photos_as_table(X)
        few = None if self.words else encode_records(X, self._used())
        if few is not None:
            return function(few.astype(np.float32) if self.single else few)
        rows = as_rows(X)
        if not isinstance(rows, Table):
            check_width(rows.shape[1], len(self.columns), model_name)
            chunks: Iterable[Any] = map(self.for_model, row_chunks(rows))
        elif self.words:
            self._note_blank_texts(self._named(rows))
            first, *later = (rows[at] for at in blocks(len(rows), _TEXTS_AT_ONCE))
            first = replace(first, conventions=rows.conventions)  # it speaks for the whole
            chunks = map(self.for_model, in_parts([first, *later]))
        else:  # whole, since a column's spelling is judged on all its cells
            chunks = row_chunks(self(rows))
        return np.concatenate([function(chunk) for chunk in chunks])

    def sample(self, X: Any, seed: int, merge: bool = True) -> Sample:
        sample = super().sample(X, seed, merge)
        if not self.words:
            return sample
        first_copies = np.unique(sample.inverse, return_index=True)[1]
        return replace(sample, texts=Texts(first_copies, partial(self._rewritten, self._named(X))))

    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]

    def columns_of(self, *kinds: str) -> list[int]:
        return [number for number, column in enumerate(self.columns) if column.kind in kinds]

    def identifiers(self) -> list[str]:
        return [each.name for each in self.columns if isinstance(each, Dropped) and each.names_rows]

    @cached_property
    def words(self) -> TableWords | None:
        words = TableWords(self.columns)
        return words if words.ngrams else None

    def on_features(self, function: RowMap) -> RowMap:
        return Chain(UsualFeatures(), function) if self.words else function

    def embedders(self) -> dict[str, Embedder]:
        vectors = (column for column in self.columns if isinstance(column, Vectors))
        return {column.name: column.embedder for column in vectors if column.embedder}

    def sole_embedder(self) -> Embedder | None:
        """Return the pretrained model, if its vectors are all that is read."""
        first, *others = self.columns
        if others or not isinstance(first, Vectors):
            return None
        return first.embedder

    def numbers(self, X: Any) -> Array:
        table = self._named(X)
        cells = [table.frame[column.name] for column in self._numbers()]
        return np.column_stack([read_numbers(each, table.conventions) for each in cells])

    def are_blank(self, X: Any) -> Array:
        """Mark the rows in which each cell that is read is a gap, or names an unreadable file."""
        table, used = self._named(X), self._used()
        are_blank = np.ones(len(table), bool)
        for column, label in zip(used, self._labels(table.frame, used), strict=True):
            cells = table.frame[label]
            if holds_vectors(cells):
                are_blank &= cells.isna().to_numpy()
            elif isinstance(column, Vectors) and column.embedder and column.embedder.files:
                are_blank &= np.isnan(_vectors_of(column, cells, table)[:, 0])
            else:
                are_blank &= are_gaps(cells.to_frame())[:, 0]
            if not are_blank.any():
                break
        return are_blank

    def with_sums(self, sums: Array, shift: Array) -> Preparation:
        centres, spreads = moments_from_sums(sums, shift)
        updated: dict[Column, Column] = {
            column: replace(column, centre=float(centre), spread=float(spread) or 1.0)
            for column, centre, spread in zip(self._numbers(), centres, spreads, strict=True)
        }
        return replace(self, columns=[updated.get(column, column) for column in self.columns])

    def decisions(self) -> list[dict[str, Any]]:
        return [
            {"column": each.name, "kind": each.kind, "features": each.width, "note": each.note}
            | _of_pretrained_model(each)
            for each in self.columns
        ]

    def _encoded(self, table: Table, with_words: bool) -> WithWords:
        used = self._used()
        labels = self._labels(table.frame, used)
        shape = (len(table), len(self.sources))
        dtype = np.dtype("f4" if self.single else "f8")
        reserve(shape[0] * shape[1] * dtype.itemsize, "The table's features", "drop columns")
        features = np.empty(shape, dtype)
        counters = self.words.ngrams if self.words and with_words else {}
        words, layers = [], []
        starts = np.cumsum([0, *(column.width for column in used)])
        done = _fill_complete_numbers(features, starts, used, table.frame, labels)
        for at in np.flatnonzero(~done):
            column = used[at]
            label = labels[at]
            cells = table.frame[label]
            if column in counters and not holds_vectors(cells):
                words.append(counters[column](cells))
                if not counters[column].has_blanks and _is_blank(cells):
                    report_empty(column.name, len(cells))
            if isinstance(column, CountedText) and with_words:
                values = column.project(words[-1])
            elif isinstance(column, Vectors):
                vectors = _vectors_of(column, cells, table)
                values = column.scaled(vectors)
                if column in counters and vectors.shape[1] > column.width:
                    layers.append(column.centred_layers(vectors))
            else:
                values = column.encode(cells, table.conventions)
            features[:, starts[at] : starts[at + 1]] = values
        if not words or len(words) < len(counters):
            return WithWords(features, None)
        texts = None
        if self.words and (read := self.words.embedded) and read.embedder:
            texts = np.array(
                read.embedder.inputs(table.frame[labels[used.index(read)]], None), object
            )
        all_words = sp.csr_array(sp.hstack(words, format="csr"))
        return WithWords(features, all_words, texts, np.hstack(layers) if layers else None)

    def _note_blank_texts(self, table: Table) -> None:
        """Count the rows that lack the text on which a pretrained model's answer rests."""
        column = self.words and self.words.embedded
        if not column:
            return
        (label,) = self._labels(table.frame, [column])
        cells = table.frame[[label]]
        count = 0 if holds_vectors(cells[label]) else int(are_gaps(cells).sum())
        if 0 < count < len(table):
            detail = "in all. Their answers rest on no text, so leave them out of any count."
            notify_count(
                Code.EMPTY_COLUMN, f"Rows with a blank {column.name!r}", count, detail, column.name
            )

    def _rewritten(self, table: Table, rows: Array, rewrite: Rewrite) -> Array:
        """Return the features of some of a training table's rows, with each text rewritten."""
        table = table[rows]
        texts = list(self.words.ngrams if self.words else ())
        for label in self._labels(table.frame, texts):
            codes, distinct = distinct_text(table.frame[label])
            pieces = maskable_pieces(distinct)
            table = table.with_column(label, ["".join(rewrite(pieces[code])) for code in codes])
        names = {column.name for column in texts}
        unchanged = {name: each for name, each in table.embedded.items() if name not in names}
        with holding():  # the user has had the notices about these rows
            return self(replace(table, embedded=unchanged))

    def _used(self) -> list[Column]:
        return [column for column in self.columns if column.width]

    def _numbers(self) -> list[Number]:
        return [column for column in self.columns if isinstance(column, Number)]

    def _with_photos_as_table(self, X: Any) -> Any:
        embedder = self.sole_embedder()
        if embedder and embedder.files and isinstance(X, np.ndarray) and X.ndim > 2:
            return Table.of_images(X, embedder)
        return X

    def _named(self, X: Any) -> Table:
        """Return `X` as a table. A matrix or a bare list takes the names from training."""
        rows = as_rows(self._with_photos_as_table(X), least_rows=0)
        if not isinstance(rows, Table):
            names = [column.name for column in self.columns]
            return Table(pd.DataFrame(dense(rows), columns=names))
        used = self._used()
        if not rows.named and len(used) == 1:
            return replace(rows, frame=rows.frame.set_axis([used[0].name], axis=1))
        return replace(rows, frame=with_derived(rows.frame, (column.name for column in used)))

    @staticmethod
    def _labels(frame: pd.DataFrame, columns: list[Column]) -> list[Any]:
        """Return the label in `frame` of each of the `columns`."""
        names = [column.name for column in columns]
        by_text = {str(label): label for label in frame.columns}
        labels = [by_text[name] if name in by_text else find_column(frame, name) for name in names]
        missing = [name for name, label in zip(names, labels, strict=True) if label is None]
        if missing:
            noun = "column" if len(missing) == 1 else "columns"
            raise InputError(
                f"The data lacks the {noun} {listing(missing)}, which the model was fitted on. "
                f"It has {listing(frame.columns, 12)}."
            )
        _check_distinct(frame.columns[frame.columns.isin(labels)])
        return labels


def _fill_complete_numbers(
    features: Array, starts: Array, columns: list[Column], frame: pd.DataFrame, labels: list[Any]
) -> Array:
    """Encode together the columns that are numbers without gaps, and mark which those are."""
    positions = frame.columns.get_indexer_for(labels)
    numbers = {
        int(positions[at]): (at, column)
        for at, column in enumerate(columns)
        if isinstance(column, Number) and not column.marks_gaps
    }
    done = np.zeros(len(columns), bool)
    for found, values in number_blocks(frame, list(numbers)):
        is_complete = ~np.isnan(values).any(axis=1)
        chosen = [numbers[position] for position in found[is_complete].tolist()]
        places = [at for at, _ in chosen]
        encoded = encode_complete([column for _, column in chosen], values[is_complete])
        features[:, starts[places]] = encoded
        done[places] = True
    return done


def _of_pretrained_model(column: Column) -> dict[str, str]:
    """Name any model that reads the column. To the user, a text that it reads is still a text."""
    if not (isinstance(column, Vectors) and column.embedder):
        return {}
    kind = column.kind if column.embedder.files else CountedText.kind
    return {"model": column.embedder.name, "kind": kind}


def _vectors_of(column: Vectors, cells: pd.Series, table: Table) -> Array:
    if column.name in table.embedded:
        return table.embedded[column.name].vectors
    if column.embedder and table.media is not None:
        return column.embedder(list(table.media))
    return column.vectors(cells, table.conventions)


def _is_blank(cells: pd.Series) -> bool:
    return all((distinct_text(part)[1] == "").all() for part in (cells.iloc[:1], cells))


def _check_distinct(names: pd.Index) -> None:
    if names.has_duplicates:
        raise InputError(f"Several columns are called {listing(set(names[names.duplicated()]))}.")
