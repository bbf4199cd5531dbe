"""Rows that resemble the user's and hold no groups, to compare theirs with."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from contextures.data.cells.cells import distinct_text
from contextures.data.columns.ngrams import maskable_pieces
from contextures.data.columns.table import Table
from contextures.runtime.types import Array

# A feature's shape is judged on this many stretches of equally many rows. More would be noisy.
_STRETCHES = 16
# Shorter texts are much the same after a shuffle. Longer ones turn into a plain cloud.
_FEWEST_WORDS, _MOST_WORDS = 4, 60


class Cloud:
    """One blob with the correlations of some rows, and the skew and the ties of each feature.

    It is a Gaussian copula, in whose margins any valley between two peaks has been closed.
    """

    def __init__(self, rows: Array, are_smoothed: Array, rng: np.random.Generator) -> None:
        """The features that `are_smoothed` become normal, whatever their shape was."""
        rows = rng.permutation(rows)  # so that ties are broken at random
        order = np.argsort(rows.T, axis=1)
        normal = ndtri((np.arange(len(rows)) + 0.5) / len(rows))
        self._margins = np.take_along_axis(rows.T, order, axis=1)
        _close_valleys(self._margins)
        self._margins[are_smoothed] = np.outer(rows.std(axis=0)[are_smoothed], normal)
        scores = _in_order(np.broadcast_to(normal.astype(np.float32), order.shape), order)
        scores[are_smoothed] = (rows - rows.mean(axis=0)).T[are_smoothed]
        self._root = np.linalg.qr(scores.T, mode="r").T
        self._rng = rng

    def draw(self) -> Array:
        """Return as many rows as it was made of."""
        shape = (self._root.shape[1], self._margins.shape[1])
        correlated = self._root @ self._rng.standard_normal(shape, np.float32)
        return _in_order(self._margins, np.argsort(correlated, axis=1)).T


def _in_order(ascending: Array, order: Array) -> Array:
    """Put each line's `ascending` values at the positions that `order` gives."""
    placed = np.empty(order.shape, ascending.dtype)
    np.put_along_axis(placed, order, ascending, axis=1)
    return placed


def _close_valleys(margins: Array) -> None:
    """Squeeze each line's ascending values in place, so that their density rises to one peak."""
    knots_at = np.linspace(0, margins.shape[1] - 1, _STRETCHES + 1).round().astype(int)
    for values in margins:
        knots = values[knots_at].astype(np.float64)
        widths = np.diff(knots)
        if not widths.all():  # a feature of a few values has gaps that mean nothing
            continue
        from_left = np.minimum.accumulate(widths)
        from_right = np.minimum.accumulate(widths[::-1])[::-1]
        closed = np.append(0, np.maximum(from_left, from_right).cumsum())
        squeezed = np.interp(values, knots, closed)
        values[:] = squeezed * (values.std(dtype=np.float64) / squeezed.std())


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
