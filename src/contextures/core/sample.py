"""The data that a context is bound to."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

import numpy as np
import scipy.sparse as sp

from contextures.core.kernels import KernelFunction
from contextures.core.labels import EncodedLabels
from contextures.core.sequences import PreparedSequences
from contextures.core.texts import Texts
from contextures.runtime.errors import InputError
from contextures.runtime.loops import hash_rows
from contextures.runtime.notices import Code, Notice
from contextures.runtime.resources import blocks, parallel, parallel_sum, row_blocks
from contextures.runtime.types import Array, Matrix, as_matrix

T = TypeVar("T")

PILOT_ROWS = 30_000  # bounds the cost of choosing widths and landmarks
_HASHED_CELLS = 1 << 18  # cells hashed at a time, which bounds the temporary copy
_LEAST_HASHED_ROWS = 256  # keeps the blocks of very wide data from being single rows

#: Takes a block of rows and their weights, and returns a weighted sum over them.
Summary = Callable[[Matrix, Array], Any]


@dataclass(frozen=True)
class Sketch:
    """A low-rank kernel: k(x, x′) ≈ f(x)·f(x′), where f(x) = k(x, anchors) @ matrix.

    `error` is the norm of what the approximation misses.
    """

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
    within_basis: bool = False  # so the operator lacks the components outside it
    recall: float | None = None
    value_error: float = 0.0  # in a singular value
    square_error: float = 0.0  # in its square
    group_sizes: tuple[int, ...] = ()
    notices: list[Notice] = field(default_factory=list)
    mix_weights: list[float] | None = None

    def note(self, code: Code, text: str, better: tuple[str, int] | None = None) -> None:
        """Record something that the user should know about the result."""
        self.notices.append(Notice(code, text, better=better))


class SharedWork:
    """Results that several contexts on the same rows can reuse, such as a neighbour search."""

    def __init__(self) -> None:
        self.widest_search = 0
        self.keeps_distances = False
        self._results: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return the result stored under `key`, computing it if this is the first request."""
        with self._lock:
            if key not in self._results:
                self._results[key] = compute()
            return self._results[key]


@dataclass(frozen=True, eq=False)
class Sample:
    """The distinct rows of a data set, their weights, and the settings for building an operator.

    Parameters
    ----------
    rows : ndarray or CSR array of shape (n, p)
        Each distinct row, once.
    counts : ndarray of shape (n,)
        The number of copies of each row.
    inverse : ndarray of shape (n_inputs,)
        For each input row, its position in `rows`.
    sources : ndarray of shape (p,)
        The table column that each feature came from.
    seed : int, default=0
        The seed of the generators that `rng` returns.
    labels : EncodedLabels, optional
        The labelled input rows, if there are any.
    image_shape : tuple of int, optional
        (height, width, channels), if the rows are flattened images.
    sequences : PreparedSequences, optional
        The sequences, if the rows are the usual features of sequences.
    dimension : int, default=64
        The number of components wanted.
    dtype : dtype, default=numpy.float64
        The precision of the operator's products.
    exact_search : bool, default=True
        Whether neighbours must be exact.
    sketcher : Sketcher, optional
        Set when kernels are to be replaced by landmarks.
    mixed : bool, default=False
        True inside a mix, whose parts must all weigh the rows by `weights`.
    partitions : Partitions, optional
        The whole data set, if it is on a cluster and `rows` is only its pilot.
    ledger : Ledger, default=empty
        Where a context records what it approximated or noticed.
    shared : SharedWork, default=empty
        Results that several contexts on these rows can reuse.
    texts : Texts, optional
        Set if the rows hold text, for contexts that change it.
    n_anchors : int, optional
        Set when rows are to be linked to this many anchors, and not to each other.
    """

    rows: Matrix
    counts: Array
    inverse: Array
    sources: Array
    seed: int = 0
    labels: EncodedLabels | None = None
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
    texts: Texts | None = None
    n_anchors: int | None = None

    @classmethod
    def of(cls, X: Matrix, *, merge: bool = True, sources: Any = None, **terms: Any) -> "Sample":
        """Make a sample from a matrix, keeping its rows in their order of first appearance.

        Parameters
        ----------
        X : ndarray or sparse matrix of shape (n_inputs, p)
            The input rows.
        merge : bool, default=True
            Whether to merge the copies of a row into one row with a count.
        sources : ndarray of shape (p,), optional
            The table column that each feature came from. By default each is its own column.
        **terms
            Any other fields of the sample, such as `seed`.

        Returns
        -------
        Sample
            The sample of those rows.
        """
        X = as_matrix(X)
        if merge:
            first, inverse = distinct(X)
        else:
            first = inverse = np.arange(X.shape[0])
        rows = X if len(first) == len(inverse) else X[first]
        counts = np.bincount(inverse).astype(np.float64)
        if sources is None:
            sources = np.arange(X.shape[1])
        return cls(rows, counts, inverse, sources, **terms)

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def weights(self) -> Array:
        """The probability of each distinct row, of shape (n,)."""
        return self.counts / self.counts.sum()

    @property
    def n_inputs(self) -> int:
        """The number of input rows, counting copies and the rows that are held on a cluster."""
        return self.partitions.n_rows if self.partitions else int(self.counts.sum())

    def rng(self, purpose: str) -> np.random.Generator:
        """Return a fresh generator, whose draws depend only on the seed and the purpose.

        Parameters
        ----------
        purpose : str
            A name for what is drawn. Different names give independent draws.

        Returns
        -------
        numpy.random.Generator
            A generator at the start of its stream.
        """
        return np.random.default_rng([self.seed, *purpose.encode()])

    def mean(self, summary: Summary, width: int) -> Any:
        """Average a quantity over all the rows, a block at a time, even if they are on a cluster.

        Parameters
        ----------
        summary : callable
            `summary(rows, weights)` returns the weighted sum of the quantity over one block. It
            must be linear in the weights.
        width : int
            The number of columns in the widest array that `summary` makes. It sets the size of
            the blocks.

        Returns
        -------
        ndarray or float
            The sum of the blocks' summaries, under weights that total 1.
        """
        if self.partitions:
            return self.partitions.total(summary, width) / self.partitions.n_rows
        weights = self.weights
        spans = row_blocks(len(self), width)
        return parallel_sum(lambda at: summary(self.rows[at], weights[at]), spans)

    def pilot(self) -> "Sample":
        """Return a random subset of the rows that does not depend on their order.

        Returns
        -------
        Sample
            The distinct rows of lowest hash, at most 30,000 of them.
        """

        def choose() -> Array:
            return np.argsort(shuffled_keys(self.rows, self.seed), kind="stable")[:PILOT_ROWS]

        return self.subset(self.shared.once("pilot", choose))

    def subset(self, chosen: Array) -> "Sample":
        """Return the sample of some of the distinct rows.

        Parameters
        ----------
        chosen : ndarray of shape (m,)
            Positions in `rows`.

        Returns
        -------
        Sample
            Those rows with their counts, and without labels, partitions or shared work.
        """
        return replace(
            self,
            rows=self.rows[chosen],
            counts=self.counts[chosen],
            inverse=np.arange(len(chosen)),
            labels=None,
            partitions=None,
            texts=self.texts and self.texts.subset(chosen),
            shared=SharedWork(),
        )

    def with_rows(self, rows: Matrix) -> "Sample":
        """Return a sample that has the same weights on other rows.

        Parameters
        ----------
        rows : ndarray or CSR array of shape (n, q)
            One row in place of each distinct row.

        Returns
        -------
        Sample
            The new sample, in which each feature is its own source.
        """
        return replace(
            self, rows=rows, sources=np.arange(rows.shape[1]), shared=SharedWork(), texts=None
        )

    def merger(self, what: str, n_rows: int) -> sp.csr_array:
        """Return the matrix that sums data given for each input row over the copies of each row.

        Parameters
        ----------
        what : str
            The name of the data in an error message, such as "The teacher".
        n_rows : int
            The number of rows that the data has.

        Returns
        -------
        CSR array of shape (n, n_inputs)
            Its entry (i, j) is 1 if input row j is a copy of distinct row i.

        Raises
        ------
        InputError
            If `n_rows` is not the number of input rows.
        """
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
        running_totals = np.append(np.uint64(0), keys.cumsum())
        return np.diff(running_totals[X.indptr])  # the sum of each row's keys

    def block(at: slice) -> Array:
        return hash_rows((X[at] + X.dtype.type(0)).view(f"u{X.itemsize}"))  # −0.0 becomes 0.0

    block_rows = max(_LEAST_HASHED_ROWS, _HASHED_CELLS // X.shape[1])
    return np.concatenate(parallel(block, blocks(len(X), block_rows)))


def shuffled_keys(X: Matrix, seed: int) -> Array:
    """Return a key for each row, such that sorting by the keys shuffles the rows by `seed`."""
    return hash_rows((row_keys(X) ^ np.uint64(seed))[:, None])


def distinct(X: Matrix) -> tuple[Array, Array]:
    """The first position of each distinct row, and each row's number among those."""
    _, first, inverse = np.unique(row_keys(X), return_index=True, return_inverse=True)
    order = np.argsort(first)
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    return first[order], rank[inverse]
