"""A column of free text, without a pretrained model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.utils.extmath import randomized_svd

from contextures.data.cells import cells
from contextures.data.columns.base import Column, Conventions, Dropped
from contextures.data.columns.ngrams import NGrams
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array
from contextures.store.registry import saved_as

# Beside other columns, a few directions keep the text from drowning them. Alone, it needs more.
_WIDTH_BESIDE_OTHERS = 24
_WIDTH_ALONE = 128
_VARIANCE = 2.0  # the directions together weigh as much as this many standardised columns
# Rarer n-grams hardly move the leading directions, and would make them large to store.
_MOST_GRAMS_FOR_DIRECTIONS = 12_000
_MOST_TEXTS_FOR_DIRECTIONS = 20_000
#: Rarities come from at most this many distinct texts, beyond which they change little.
_MOST_TEXTS_FOR_RARITY = 100_000


@saved_as("CountedText")
@dataclass(frozen=True, eq=False)
class CountedText(Column):
    """The learners of words get all its `ngrams`. Its features are their main `directions`.

    The directions have a row for each of the `common` n-grams.
    """

    ngrams: NGrams
    common: Array
    directions: Array
    kind = "text"

    @property
    def width(self) -> int:
        return self.directions.shape[1]

    def encode(self, column: pd.Series, conventions: Conventions) -> Array:
        chunks = blocks(len(column), _MOST_TEXTS_FOR_DIRECTIONS)
        return np.concatenate([self.project(self.ngrams(column.iloc[at])) for at in chunks])

    def project(self, words: sp.csr_array) -> Array:
        return words[:, self.common] @ self.directions


def fit_ngrams(texts: pd.Series) -> NGrams:
    """Fit the n-grams of distinct `texts`."""
    return NGrams.fit(_spread(texts, _MOST_TEXTS_FOR_RARITY))


def fit_counted_text(name: str, texts: pd.Series, alone: bool) -> Column:
    """Fit a column to its distinct `texts`. `alone` says that the table has no other."""
    ngrams = fit_ngrams(texts)
    most = _WIDTH_ALONE if alone else _WIDTH_BESIDE_OTHERS
    width = min(most, len(texts) - 1, len(ngrams))
    if width < 1:
        return Dropped(name, "text in which no word repeats")
    common = np.sort(np.argsort(ngrams.rarity, kind="stable")[:_MOST_GRAMS_FOR_DIRECTIONS])
    words = ngrams(_spread(texts, _MOST_TEXTS_FOR_DIRECTIONS))[:, common]
    _, sizes, axes = randomized_svd(words, width, n_iter=3, random_state=0)
    # A direction that holds less than one text is nearly empty, yet new texts lie far along it.
    width = max(int((sizes >= 1).sum()), min(len(sizes), _WIDTH_BESIDE_OTHERS))
    directions = axes[:width].T
    directions *= np.sqrt(_VARIANCE / max((words @ directions).var(axis=0).sum(), 1e-6))
    note = f"free text, as {len(ngrams):,} word and character n-grams and {width} main directions"
    return CountedText(name, note, ngrams, common, np.ascontiguousarray(directions, "f4"))


def _spread(texts: pd.Series, most: int) -> pd.Series:
    """Take at most `most` texts, evenly in sorted order, so that the rows' order has no effect."""
    order = np.argsort(cells.folded(texts).to_numpy(object), kind="stable")
    return texts.iloc[order[:: 1 + len(order) // most]]
