"""The data that a context is bound to."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

import numpy as np
import scipy.sparse as sp

from contextures.core.kernels import KernelFunction
from contextures.core.labels import Labels
from contextures.core.sequences import PreparedSequences
from contextures.runtime.compiled import hash_rows
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code, Notice
from contextures.runtime.resources import blocks, parallel, parallel_sum, row_blocks
from contextures.runtime.types import Array, Matrix, as_matrix

T = TypeVar("T")
PILOT_ROWS = 30_000
Summary = Callable[[Matrix, Array], Any]


@dataclass(frozen=True)
class Sketch:
    """k(x, x′) ≈ f(x)·f(x′) with f(x) = k(x, anchors) @ matrix, and the error's norm."""

    anchors: Matrix
    matrix: Array
    error: float


class Sketcher(Protocol):
    def __call__(
        self, kernel: KernelFunction, sample: "Sample", importance: Array, tolerance: float = 1.0
    ) -> Sketch:
        """Sketch `kernel` on `sample`, measuring each row's error by its `importance`."""


class Partitions(Protocol):
    """Rows that are held elsewhere."""

    @property
    def n_rows(self) -> int: ...

    def total(self, summary: Summary, width: int) -> Any:
        """The sum of `summary(rows, ones)` over blocks of rows."""


@dataclass
class Ledger:
    """What was approximated or noticed while a context was bound, for its spectrum."""

    approximate: bool = False
    recall: float | None = None
    value_error: float = 0.0  # in a singular value
    square_error: float = 0.0  # in its square
    group_sizes: tuple[int, ...] = ()
    notices: list[Notice] = field(default_factory=list)
    mix_weights: list[float] | None = None

    def note(self, code: Code, text: str) -> None:
        self.notices.append(Notice(code, text))


class SharedWork:
    """Results that several contexts on the same rows can reuse, such as a neighbour search."""

    def __init__(self) -> None:
        self.widest_search = 0
        self.keeps_distances = False
        self._results: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._lock:
            if key not in self._results:
                self._results[key] = compute()
            return self._results[key]


@dataclass(frozen=True, eq=False)
class Sample:
    """Distinct rows with their weights, and the solver's terms for building an operator.

    Attributes:
        rows: shape (n, p), each distinct row once.
        counts: shape (n,), the copies of each.
        inverse: for each input row, its position in `rows`.
        labels: the labelled input rows, if any.
        sources: shape (p,), the table column that each feature came from.
        image_shape: (height, width, channels) if the rows are flattened images.
        sequences: set if the rows are the usual features of sequences.
        dimension: the number of components wanted.
        dtype: the precision of the operator's products.
        exact_search: whether neighbours must be exact.
        sketcher: set when kernels are to be replaced by landmarks.
        mixed: set inside a mix, whose parts must all weigh the rows by `weights`.
        partitions: set when `rows` is only the pilot of a data set on a cluster.
    """

    rows: Matrix
    counts: Array
    inverse: Array
    sources: Array
    seed: int = 0
    labels: Labels | None = None
    image_shape: tuple[int, ...] | None = None
    sequences: PreparedSequences | None = None
    dimension: int = 64
    dtype: Any = np.float64
    exact_search: bool = True
    sketcher: Sketcher | None = None
    mixed: bool = False
    partitions: Partitions | None = None
    ledger: Ledger = field(default_factory=Ledger)
    shared: SharedWork = field(default_factory=SharedWork)

    @classmethod
    def of(cls, X: Matrix, *, merge: bool = True, sources: Any = None, **terms: Any) -> "Sample":
        """Merge the copies in `X`, keeping the order of first appearance."""
        X = as_matrix(X)
        first = inverse = np.arange(X.shape[0])
        if merge:
            first, inverse = distinct(X)
        rows = X if len(first) == len(inverse) else X[first]
        sources = np.arange(X.shape[1]) if sources is None else sources
        return cls(rows, np.bincount(inverse).astype(np.float64), inverse, sources, **terms)

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def weights(self) -> Array:
        return self.counts / self.counts.sum()

    @property
    def n_inputs(self) -> int:
        return self.partitions.n_rows if self.partitions else int(self.counts.sum())

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, *purpose.encode()])

    def mean(self, summary: Summary, width: int) -> Any:
        """The sum of `summary(rows, weights)` over blocks, with weights that total 1.

        `summary` must be linear in the weights; `width` is the widest array that it makes.
        """
        if self.partitions:
            return self.partitions.total(summary, width) / self.partitions.n_rows
        weights = self.weights
        spans = row_blocks(len(self), width)
        return parallel_sum(lambda at: summary(self.rows[at], weights[at]), spans)

    def pilot(self) -> "Sample":
        """The distinct rows of lowest hash: a random subset, however the rows are ordered."""

        def choose() -> Array:
            return np.argsort(shuffled_keys(self.rows, self.seed), kind="stable")[:PILOT_ROWS]

        return self.subset(self.shared.once("pilot", choose))

    def subset(self, chosen: Array) -> "Sample":
        return replace(
            self,
            rows=self.rows[chosen],
            counts=self.counts[chosen],
            inverse=np.arange(len(chosen)),
            labels=None,
            partitions=None,
            shared=SharedWork(),
        )

    def with_rows(self, rows: Matrix) -> "Sample":
        """The same weights on other rows."""
        return replace(self, rows=rows, sources=np.arange(rows.shape[1]), shared=SharedWork())

    def merger(self, what: str, n_rows: int) -> Any:
        """The sparse matrix that sums `what`, given for each input row, over each row's copies."""
        n = len(self.inverse)
        if n_rows != n:
            raise InputError(
                f"{what} has {n_rows:,} rows, but the data has {n:,}. "
                "Give one row for each row of the data, in the same order."
            )
        return sp.csr_array((np.ones(n), (self.inverse, np.arange(n))), shape=(len(self), n))


def row_keys(X: Matrix) -> Array:
    """A 64-bit key for each row, equal for equal rows."""
    if sp.issparse(X):
        cells = np.column_stack([X.indices, X.data]).astype(np.float64).view(np.uint64)
        keys = hash_rows(hash_rows(cells)[:, None])  # the second round binds a value to its column
        return np.diff(np.append(np.uint64(0), keys.cumsum())[X.indptr])

    def block(at: slice) -> Array:
        return hash_rows((X[at] + X.dtype.type(0)).view(f"u{X.itemsize}"))  # −0.0 becomes 0.0

    return np.concatenate(parallel(block, blocks(len(X), max(256, (1 << 18) // X.shape[1]))))


def shuffled_keys(X: Matrix, seed: int) -> Array:
    return hash_rows((row_keys(X) ^ np.uint64(seed))[:, None])


def distinct(X: Matrix) -> tuple[Array, Array]:
    """The first position of each distinct row, and each row's number among those."""
    _, first, inverse = np.unique(row_keys(X), return_index=True, return_inverse=True)
    order = np.argsort(first)
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    return first[order], rank[inverse]
