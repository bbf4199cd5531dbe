"""All the rows of a pile, as a search compares them: by words, vectors and other columns."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from contextures.choosing.basis import Basis
from contextures.data.cells import cells
from contextures.data.columns.deciding import decide_columns, holds_free_text
from contextures.data.columns.ngrams import hashed_words
from contextures.data.columns.table import Table
from contextures.data.input import Input
from contextures.data.matrix.input import MatrixInput
from contextures.data.pretrained.embedding import with_vectors
from contextures.data.table.input import TableInput
from contextures.encoders.auto_model import with_models_fetched
from contextures.encoders.large_piles import affordable_whole
from contextures.predictors.settings import Settings
from contextures.runtime.errors import InputError, argument
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array, Matrix

_ROWS_AT_ONCE = 20_000  # bounds the memory of a model's middle layers, and of rare words
_MOST_WORDS = 25_000  # the commonest; rarer pairs of words mostly add noise
# Wider rows are pixels or an embedding, in which no single column means much.
_WIDEST_MEASUREMENTS = 200


@dataclass(frozen=True)
class Clues:
    """One row of each matrix for each of the pile's `n_rows`, and a last for any given words.

    `words` holds the texts' TF-IDF, and `vectors` what pretrained models make of texts and files.
    `columns` holds all else, and has no row for the words. `unreadable` lists files to pass over.
    """

    n_rows: int
    basis: list[Basis]
    columns: Matrix | None = None
    words: sp.csr_array | None = None
    vectors: Array | None = None
    has_example: bool = False
    unreadable: tuple[int, ...] = ()

    @classmethod
    def of(cls, data: Input, settings: Settings, example: str | None = None) -> "Clues":
        """`example` is a text like those that are sought. It counts only if the rows have texts."""
        if data.total_rows() > len(data):
            raise InputError(
                f"{argument('find')} ranks all the rows in memory, so it cannot be used with "
                f"{argument('scheduler')} or Dask on so many."
            )
        is_plain = isinstance(data, MatrixInput) or data.table() is not None  # a part is a copy
        plain = data if is_plain else data.plain_part(np.arange(len(data)))
        table = plain.table()
        if table is None:
            scale = data.scale_without_labels() if settings.scale is None else settings.scale
            return cls(len(data), [], plain.preparation(scale)(plain.rows))
        return _of_table(with_models_fetched(affordable_whole(table)), settings, example)

    @property
    def measurements(self) -> Array | None:
        """The `columns`, if they are few enough for each to mean something by itself."""
        if isinstance(self.columns, np.ndarray) and self.columns.shape[1] <= _WIDEST_MEASUREMENTS:
            return self.columns
        return None


def _of_table(table: Table, settings: Settings, example: str | None) -> Clues:
    models = {label: model for label in table.frame if (model := table.embedders.get(str(label)))}
    texts = [label for label in table.frame if _holds_text(table, label)]
    example = example if texts else None
    are_columns = table.files is None and table.media is None
    basis = [
        Basis(str(label) if are_columns else None, models[label].name if label in models else None)
        for label in dict.fromkeys([*models, *texts])
    ]
    clues = Clues(len(table), basis, has_example=example is not None)
    if texts:
        clues = replace(clues, words=_weighted_words(table.frame[texts], example))
    if models:
        vectors = np.hstack([_vectors(table, label, example) for label in models])
        unreadable = () if are_columns else np.flatnonzero(np.isnan(vectors[:, 0])).tolist()
        clues = replace(
            clues, vectors=np.nan_to_num(vectors, copy=False), unreadable=(*unreadable,)
        )
    others = replace(table.without({*models, *texts}), embedders={}, embedded={})
    try:
        preparation = TableInput(others).preparation(settings.scale)
    except InputError:
        if basis and _are_of_no_use(others):
            return clues
        raise
    used = [Basis(each["column"], None) for each in preparation.decisions() if each["features"]]
    return replace(clues, columns=preparation(others), basis=[*basis, *used])


def _are_of_no_use(table: Table) -> bool:
    return not any(column.width for column in decide_columns(table, scale=True))


def _holds_text(table: Table, label: object) -> bool:
    name, column = str(label), table.frame[label]
    if name in table.embedders:
        return not table.embedders[name].files
    if name in table.kinds:
        return table.kinds[name] == "text"
    is_written = pd.api.types.infer_dtype(column) == "string"
    return is_written and holds_free_text(name, column, table.conventions)


def _weighted_words(frame: pd.DataFrame, example: str | None) -> sp.csr_array:
    """Return the TF-IDF of the words and pairs of words that occur in more than one row."""
    by_column = []
    for _, column in frame.items():
        codes, texts = cells.distinct_text(column)
        parts = [hashed_words(texts.iloc[at]) for at in blocks(len(texts), _ROWS_AT_ONCE)]
        by_column.append(sp.csr_array(sp.vstack(parts, format="csr"))[codes])
    counts = sum(by_column[1:], by_column[0])
    if example is not None:
        given = hashed_words(pd.Series([example], dtype="string[pyarrow]"))
        counts = sp.csr_array(sp.vstack([counts, given], format="csr"))
    n_rows_with = np.bincount(counts.indices, minlength=counts.shape[1])
    rarity = np.log((1 + counts.shape[0]) / (1 + n_rows_with)) + 1
    counts.data = ((1 + np.log(counts.data)) * rarity[counts.indices]).astype(np.float32)
    commonest = np.argsort(-n_rows_with, kind="stable")[:_MOST_WORDS]
    given_words = counts[len(frame) :].indices  # however rare, they say what to look for
    kept = np.union1d(commonest, given_words)
    shared = counts[:, kept[n_rows_with[kept] > 1]]
    return sp.csr_array(normalize(shared)) if shared.shape[1] else shared


def _vectors(table: Table, label: object, example: str | None) -> Array:
    """Return a column's centred vectors at unit length, with NaN for a file that is unreadable."""
    embedder = table.embedders[str(label)]
    alone = table.without([other for other in table.frame if other != label])
    parts = []
    for at in blocks(len(table), _ROWS_AT_ONCE):
        embedded = with_vectors(alone[at]).embedded[str(label)]
        parts.append(np.array(embedder.split(embedded.vectors)[0], np.float32))
    centre = np.mean([np.nanmean(part, axis=0) for part in parts], axis=0)
    if example is not None:
        parts.append(centre[None] if embedder.files else embedder.split(embedder([example]))[0])
    vectors = np.concatenate(parts, dtype=np.float32)
    vectors -= centre
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.divide(vectors, lengths, out=vectors, where=lengths != 0)
