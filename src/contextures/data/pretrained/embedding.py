"""Turning a column of texts or files into vectors. Every fit with a pretrained model comes here."""

from dataclasses import replace
from typing import Any

import pandas as pd

from contextures.data.columns.embedded import Embedded, Embedder, check_some_are_read, readable_rows
from contextures.data.columns.ngrams import count_words
from contextures.data.columns.table import Table, require_column
from contextures.runtime.advice import (
    in_lines,
    retry,
)
from contextures.runtime.errors import InputError, listing
from contextures.runtime.notices import Code, notify

_ROWS_TO_JUDGE_COLUMNS = 2000
_WORDS_IN_A_SENTENCE = 3

_MOST_OFFERED = 3  # more commands would bury the message


def with_vectors(table: Table) -> Table:
    """Return the table with the vectors of each column that has an embedder.

    To embed only some rows, pass `table[rows]`. A file that cannot be read gets NaN.
    """
    embedded = dict(table.embedded)
    for label in table.frame:
        name = str(label)
        if name in table.embedders and name not in embedded:
            embedded[name] = _embedded(table, label, table.embedders[name])
    return replace(table, embedded=embedded)


def _embedded(table: Table, label: Any, embedder: Embedder) -> Embedded:
    inputs = table.inputs(label, embedder)
    vectors = table.workers.embed(embedder, inputs) if table.workers else embedder(inputs)
    if table.files is not None and not len(readable_rows(vectors)):
        raise InputError(f"No file in {table.conventions.folder} can be read.")
    check_some_are_read(str(label), inputs, vectors)
    return Embedded(embedder, vectors)


def column_to_embed(table: Table, named: str | None) -> Any:
    """Return the column that the user named, or else the only one of sentences."""
    frame = table.frame
    if table.files is not None:
        return frame.columns[0]
    if named:
        return require_column(frame, named, "The data")
    found = _sentence_columns(frame)
    is_from_file = table.conventions.folder is not None
    if len(found) != 1:
        if is_from_file:
            raise no_one_column(dict.fromkeys(map(str, found), "text"))
        raise InputError(f"pretrained needs one column of text, but X has {listing(found, 12)}.")
    label = found[0]
    if is_from_file and frame.shape[1] == 1 and len(str(label).split()) >= _WORDS_IN_A_SENTENCE:
        text = "The first line was read as a header, and not embedded."
        notify(Code.HEADER_IN_DOUBT, text, quoting=f"It is {label[:40]!r}.")
    return label


def no_one_column(options: dict[str, str]) -> InputError:
    """Ask for a column. `options` has the argument, "text" or "files", that would name each."""
    offered = list(options.items())[:_MOST_OFFERED]
    ways = (retry(f"To embed {name!r}", **{option: name}) for name, option in offered)
    return InputError(in_lines(f"Name the column to embed, one of {listing(options, 12)}.", *ways))


def _sentence_columns(frame: pd.DataFrame) -> list[Any]:
    """Return the columns that hold sentences, or all columns if none does."""
    texts = frame[:_ROWS_TO_JUDGE_COLUMNS].select_dtypes(["object", "string"]).astype(str)
    texts = texts.astype("string[pyarrow]").fillna("")
    worded = [
        name
        for name in texts
        if count_words(texts[name].str.strip()).mean() >= _WORDS_IN_A_SENTENCE
    ]
    return worded or list(frame.columns)
