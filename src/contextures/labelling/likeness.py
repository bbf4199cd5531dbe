"""Ranking all rows by how like they are to one row, or to a typed text."""

import threading
from dataclasses import replace

import numpy as np
from sklearn.preprocessing import normalize

from contextures.choosing.pool import Pool
from contextures.data.input import Input
from contextures.runtime.errors import InputError
from contextures.runtime.resources import blocks, reserve, threaded_blas
from contextures.runtime.types import Array, dense, squared_norms

_ROWS_AT_ONCE = 20_000
_NOT_YET = np.float32(np.inf)


class LikenessRanker:
    """Texts and photos are compared by the angle of their vectors, whatever else the table has.

    Other rows are compared by the distance of their features. A row is found once it is added.
    """

    def __init__(self, pool: Pool, data: Input) -> None:
        self.data = data
        self._pool = pool
        preparation = pool.preparation
        self._features = np.isin(preparation.sources, preparation.columns_of("text", "vectors"))
        self._by_angle = bool(self._features.any())
        self._features |= not self._by_angle
        self._points = np.zeros((0, int(self._features.sum())), np.float32)
        self._half_squares = np.full(len(data), _NOT_YET)
        self._lock = threading.Lock()

    @property
    def reads_text(self) -> bool:
        return self._pool.preparation.words is not None

    def missing(self) -> Array:
        return np.flatnonzero(self._half_squares == _NOT_YET)

    def add(self, rows: Array) -> None:
        """Take in these rows, which embeds them if they need that."""
        rows = rows[self._half_squares[rows] == _NOT_YET]
        if len(rows):
            self._take(rows, self.data.plain_part(rows))

    def add_pool(self) -> None:
        """Take in the goal's pool, but only if it is all the rows.

        The random rows come from it. If a class were found and labelled only there, they would
        miss it in all the other rows, and its share would come out too small.
        """
        if len(self._pool.rows) == len(self.data):
            self._take(self._pool.rows, self._pool.data)

    def like_row(self, row: int, among: Array, count: int) -> Array:
        """Return up to `count` of the rows that `among` marks, the likest first."""
        self.add(np.array([row]))
        return self._nearest(self._points[row], among, count)

    def like_text(self, text: str, among: Array, count: int) -> Array:
        table, words = self._pool.data.table(), self._pool.preparation.words
        if table is None or words is None:
            raise InputError("These rows have no text. Search for those like one row instead.")
        names = {column.name for column in words.ngrams}
        example = replace(table[:1], embedded={})
        for label in table.frame:
            if str(label) in names:
                example = example.with_column(label, [text])
        return self._nearest(self._points_of(example)[0], among, count)

    def _take(self, rows: Array, part: Input) -> None:
        self._make_room()
        for at in blocks(len(rows), _ROWS_AT_ONCE):
            points = self._points_of(part.rows[at])
            self._points[rows[at]] = points
            self._half_squares[rows[at]] = 0.5 if self._by_angle else squared_norms(points) / 2

    def _make_room(self) -> None:
        with self._lock:
            if not len(self._points):
                shape = (len(self.data), self._points.shape[1])
                reserve(4 * shape[0] * shape[1], "A search by likeness", "search by words")
                self._points = np.zeros(shape, np.float32)

    def _points_of(self, rows: object) -> Array:
        points = dense(self._pool.preparation(rows))[:, self._features].astype(np.float32)
        return normalize(points) if self._by_angle else points

    def _nearest(self, point: Array, among: Array, count: int) -> Array:
        self._make_room()
        with threaded_blas():  # our own pool may be busy with a refit
            distances = self._half_squares - self._points @ point  # as far as they differ by row
        distances[~among] = _NOT_YET
        count = min(count, len(distances))
        rows = np.argpartition(distances, count - 1)[:count]
        rows = rows[distances[rows] < _NOT_YET]
        return rows[np.lexsort((rows, distances[rows]))]
