"""Contexts given as a table of links: a graph's edges, or an explicit joint law."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
import scipy.sparse as sp

from contextures.contexts.interpolation import interpolant
from contextures.core.context import Context, Trait
from contextures.core.maps import RowMap
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.core.side import side_values
from contextures.operators.transitions import SparseTransition, group_sizes
from contextures.runtime.errors import InputError, listing
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array
from contextures.store.registry import saved_as

_LEAST_DISTINCT_SHARE = 0.9  # with fewer distinct rows for each node, the user is warned
_ISOLATED_WEIGHT = 1e-9  # of the heaviest row's weight; not zero, as operators divide by weights
_MOST_ROWS_FOR_EXACT_SEARCH = 5000  # an exact search takes time quadratic in the rows


@saved_as("Graph")
class Graph(Context):
    """A is the row itself, or with probability ½ one of the rows linked to it.

    Staying put makes singular values rank as the graph's smoothness does; without it they would
    favour functions that alternate across edges. Alone, the context weighs rows by their degree.
    New rows need no edges, and training rows without any embed at the mean.

    Parameters
    ----------
    edges : array-like of shape (m, 2) or (m, 3), or sparse matrix of shape (n, n)
        Pairs of row numbers from 0, perhaps with a weight in a third column; or an adjacency
        matrix. Edges are undirected, and an edge listed twice keeps its larger weight.

    Examples
    --------
    >>> import numpy as np
    >>> from contextures import ContextEncoder
    >>> from contextures.contexts import Graph
    >>> X = np.random.default_rng(0).normal(size=(12, 3))
    >>> ring = [(i, (i + 1) % 12) for i in range(12)]
    >>> encoder = ContextEncoder(Graph(ring), n_components=2, random_state=0).fit(X)
    >>> encoder.spectrum_.singular_values.round(3)
    array([0.933, 0.933])
    """

    spec_name = "graph"
    spec_aliases = {"file": "edges"}
    spec_files = {"edges": "edges"}
    traits = frozenset({Trait.SIDE, Trait.TRANSDUCTIVE})

    def __init__(self, edges: Any) -> None:
        self.edges = edges

    def operator(self, sample: Sample) -> Operator:
        W = adjacency(side_values(self.edges), len(sample.inverse))
        merger = sample.merger("The graph", W.shape[0])
        if len(sample) < _LEAST_DISTINCT_SHARE * W.shape[0]:
            notify(
                Code.REPEATED_ROWS,
                f"The graph's {W.shape[0]:,} nodes have only {len(sample):,} distinct rows, and "
                "nodes with equal rows get equal vectors. Add columns that tell them apart.",
            )
        # A loop as heavy as all of a node's edges makes the walk stay put half of the time.
        lazy = sp.csr_array(merger @ (W + sp.diags_array(W.sum(axis=1))) @ merger.T)
        lazy.eliminate_zeros()
        linked = np.diff(lazy.indptr) > 0
        sizes = group_sizes(lazy[linked][:, linked], sample.counts[linked])
        sample.ledger.group_sizes = sizes
        if sizes:
            sample.ledger.note(
                Code.DISCONNECTED,
                f"The graph falls into {len(sizes):,} groups (the largest has {sizes[0]:,} rows), "
                f"so up to {len(sizes) - 1:,} components only tell the groups apart. Convolve it "
                "with a context of the columns.",
            )
        return joint_operator(lazy, sample, "no edges")


def adjacency(edges: Any, n: int) -> sp.csr_array:
    """Return the symmetric n × n matrix of weights, from an edge list or a sparse matrix."""
    table = _edge_table(edges, n)
    ends = table[:, :2]
    weights = table[:, 2] if table.shape[1] == 3 else np.ones(len(table))
    _check_edges(ends, weights, n)
    # With the heaviest edges first, the first copy of a repeated edge has its largest weight.
    order = np.argsort(-weights, kind="stable")
    cells, first = np.unique(ends[order].astype(np.int64) @ [n, 1], return_index=True)
    W = sp.csr_array((weights[order][first], np.divmod(cells, n)), shape=(n, n))
    return W.maximum(W.T)


def _edge_table(edges: Any, n: int) -> Array:
    """Return the edges as an array of shape (m, 2), or (m, 3) with weights."""
    if sp.issparse(edges):
        # Any sparse format converts, but SciPy's types accept only a concrete one.
        links = sp.coo_array(cast(sp.csr_array, edges))
        if links.shape != (n, n):
            raise InputError(f"The adjacency matrix is {links.shape}, but the data has {n:,} rows.")
        edges = np.column_stack([links.row, links.col, links.data])
    try:
        table = np.asarray(edges, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError("The edge list must hold row numbers, two in each edge.") from error
    if table.ndim != 2 or table.shape[1] not in (2, 3) or not len(table):
        raise InputError(
            f"The edge list has the shape {table.shape}. It needs a row for each edge, with a "
            "source, a target and perhaps a weight."
        )
    return table


def _check_edges(ends: Array, weights: Array, n: int) -> None:
    """Refuse ends that are not row numbers, and weights that are negative or all zero."""
    unknown = ~((ends == np.round(ends)) & (ends >= 0) & (ends < n))
    if unknown.any():
        raise InputError(
            f"Edge {unknown.any(axis=1).argmax() + 1:,} of the edge list names the node "
            f"{ends[unknown][0]:.12g}, but the rows are numbered 0 to {n - 1:,}. Edges name rows "
            "by position, so they do not fit a part of the data, such as a fold."
        )
    faulty = ~(np.isfinite(weights) & (weights >= 0))
    if faulty.any() or not weights.any():
        raise InputError(
            f"Edge {faulty.argmax() + 1:,} of the edge list has the weight "
            f"{weights[faulty.argmax()]:g}. Weights must be positive numbers."
        )


@saved_as("Joint")
class Joint(Context):
    """The joint law of the row and A, given as a table.

    Alone, the context weighs rows by the table's row sums. New rows need no entry.

    Parameters
    ----------
    table : array-like or sparse matrix of shape (n, m)
        Counts or probabilities. `table[i, a]` is in proportion to the probability of training
        row i together with A = a.
    """

    spec_name = "joint"
    spec_aliases = {"file": "table"}
    spec_files = {"table": "matrix"}
    traits = frozenset({Trait.SIDE, Trait.TRANSDUCTIVE})

    def __init__(self, table: Any) -> None:
        self.table = table

    def operator(self, sample: Sample) -> Operator:
        table = side_values(self.table)
        if np.ndim(table) != 2:
            raise InputError("The joint table needs a row for each row and a column for each A.")
        J = sp.csr_array(table, dtype=np.float64, copy=True)
        J.eliminate_zeros()
        if not J.nnz or not (np.isfinite(J.data) & (J.data > 0)).all():
            raise InputError("The joint table must hold counts or probabilities, none negative.")
        merged = sp.csr_array(sample.merger("The joint table", J.shape[0]) @ J)
        return joint_operator(merged, sample, "no mass in the joint table")


def joint_operator(J: sp.csr_array, sample: Sample, lack: str) -> Operator:
    """Return the operator of the joint table `J`, which has a row for each distinct row.

    `lack` says in a notice what a row without mass has, such as "no edges".
    """
    mass = J.sum(axis=1)
    isolated = np.flatnonzero(mass[sample.inverse] == 0)
    if len(isolated):
        rows_have = "rows have" if len(isolated) > 1 else "row has"
        sample.ledger.note(
            Code.ISOLATED_ROWS,
            f"{len(isolated):,} isolated {rows_have} {lack} "
            f"(counting from 0: {listing(isolated)}). They are kept, and embed at the mean.",
        )
    P = sp.csr_array(J / np.where(mass > 0, mass, 1)[:, None])
    if sample.mixed:
        weights = sample.weights
    else:
        weights = np.where(mass > 0, mass, _ISOLATED_WEIGHT * mass.max())
        weights = weights / weights.sum()

    def expectation(values: Array) -> RowMap:
        exact = len(sample) <= _MOST_ROWS_FOR_EXACT_SEARCH
        return interpolant(replace(sample, exact_search=exact), P @ values)

    return SparseTransition(P, weights, expectation, sample.dtype)
