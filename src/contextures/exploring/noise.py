"""Rows that resemble the user's and hold no groups, to compare theirs with."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from contextures.data.cells.cells import distinct_text
from contextures.data.columns.ngrams import maskable_pieces
from contextures.data.columns.table import Table
from contextures.runtime.types import Array

# A feature's shape is judged on a few stretches of rows. More would keep its chance gaps.
_ROWS_A_STRETCH, _FEWEST_STRETCHES, _MOST_STRETCHES = 12, 3, 16
# A feature of few distinct values, such as a rating, keeps its ties and its gaps.
_MOSTLY_DISTINCT, _MOST_STEPS = 0.7, 30
# Shorter texts are much the same after a shuffle. Longer ones turn into a plain cloud.
_FEWEST_WORDS, _MOST_WORDS = 4, 60


class Cloud:
    """One blob with the correlations of some rows, and the skew and the ties of each feature.

    It is a Gaussian copula, in whose margins any valley between two peaks has been closed.
    """

    def __init__(self, rows: Array, are_normal: Array, rng: np.random.Generator) -> None:
        """The features that `are_normal` become so, whatever their shape was."""
        spreads = rows.std(axis=0)
        scores = (rows - rows.mean(axis=0)) / np.where(spreads > 0, spreads, 1)
        self._root = np.linalg.qr(scores, mode="r") / len(rows) ** 0.5
        stretches, ascending = _Stretches(len(rows)), np.sort(rows.T.copy())
        self._margins = [
            partial(np.multiply, spread) if is_normal else stretches.margin(values)
            for values, spread, is_normal in zip(ascending, spreads, are_normal, strict=True)
        ]
        self._n_rows = len(rows)
        self._rng = rng

    def draw(self) -> Array:
        """Return as many rows as it was made of."""
        independent = self._rng.standard_normal((len(self._root), self._n_rows), np.float32)
        scores = self._root.T @ independent
        features = [margin(each) for margin, each in zip(self._margins, scores, strict=True)]
        return np.array(features, np.float32).T


class _Stretches:
    """Stretches of equally many of a feature's values, on which its shape is judged."""

    def __init__(self, n_rows: int) -> None:
        self._last = last = n_rows - 1
        count = int(np.clip(last // _ROWS_A_STRETCH, _FEWEST_STRETCHES, _MOST_STRETCHES))
        furthest = -ndtri(0.5 / n_rows)
        self._ends = np.linspace(0, last, count + 1).round().astype(int)
        self._knots = np.linspace(-furthest, furthest, count + 1)
        self._ranks_of_knots = self._ranks(self._knots)

    def margin(self, ascending: Array) -> Callable[[Array], Array]:
        """Return a function that turns standard normal values into values like these."""
        n_distinct = 1 + np.count_nonzero(ascending[1:] != ascending[:-1])
        if n_distinct < min(_MOSTLY_DISTINCT * self._last, _MOST_STEPS):
            return lambda scores: ascending[self._ranks(scores)]
        values = self._with_one_peak(ascending)[self._ranks_of_knots]
        return lambda scores: np.interp(scores, self._knots, values)

    def _ranks(self, scores: Array) -> Array:
        return np.round(self._last * ndtr(scores)).astype(int)

    def _with_one_peak(self, ascending: Array) -> Array:
        """Squeeze the stretches until their density rises to a single peak."""
        ends = ascending[self._ends]
        widths = np.diff(ends.astype(np.float64))
        from_left = np.minimum.accumulate(widths)
        from_right = np.minimum.accumulate(widths[::-1])[::-1]
        squeezed_ends = np.append(0, np.maximum(from_left, from_right).cumsum())
        squeezed = np.interp(ascending, ends, squeezed_ends)
        return squeezed * (ascending.std(dtype=np.float64) / (squeezed.std() or 1))


def with_words_shuffled(table: Table, columns: list[str], rng: np.random.Generator) -> Table | None:
    """Deal each column's words out again among its texts, or return None if that shows nothing."""
    labels = [label for label in table.frame if str(label) in columns]
    words = {label: _words(table.frame[label]) for label in labels}
    n_words = sum(len(text) for texts in words.values() for text in texts)
    if not _FEWEST_WORDS <= n_words / len(table) <= _MOST_WORDS:
        return None
    for label, texts in words.items():
        pool = rng.permutation(np.array([word for text in texts for word in text], object))
        ends = np.cumsum([len(text) for text in texts])
        table = table.with_column(label, ["".join(dealt) for dealt in np.split(pool, ends[:-1])])
    return replace(table, embedded={})


def _words(column: pd.Series) -> list[list[str]]:
    """Cut each text into words, each with any space that follows it."""
    codes, texts = distinct_text(column)
    pieces = maskable_pieces(texts + " ")
    return [pieces[code] for code in codes]
