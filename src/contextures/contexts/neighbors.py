"""The nearest-neighbour context."""

import math
from functools import partial
from typing import Any

import numpy as np

from contextures.core.context import Context, Trait
from contextures.core.maps import RowMap, affine, after
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.operators.anchored import AnchoredOperator
from contextures.operators.reordered import Reordered
from contextures.operators.transitions import SparseTransition, group_sizes, in_order
from contextures.runtime.checks import check_count
from contextures.runtime.notices import Code
from contextures.runtime.types import Array, Matrix
from contextures.search.anchors import AnchorLinks, AnchorMean, place_anchors
from contextures.search.cells import principal_axes
from contextures.search.graph import NeighborMean, conditionals, search_sample_in_order
from contextures.search.index import Index
from contextures.store.registry import saved_as

_LEAST_SCALED_NEIGHBORS = 3  # scaling stops here, as fewer neighbours would break the graph up
_LEAST_LINKS = 2  # with one, no two anchors would be joined
_MOST_LISTED_GROUPS = 6  # more would bury the message


class NeighborRule(Context):
    """What the contexts with an `n_neighbors` share."""

    n_neighbors: int
    strength = ("n_neighbors", False)
    sweep = (5, 10, 20, 40, 80, 160)

    def search_width(self) -> int:
        return check_count("n_neighbors", self.n_neighbors)

    def on_fraction(self, fraction: float) -> Context:
        # k·fraction would cover the same region, but with so few rows that the graph breaks up.
        k = self.search_width()
        scaled = max(min(k, _LEAST_SCALED_NEIGHBORS), round(k * np.sqrt(fraction)))
        return self.__sklearn_clone__().set_params(n_neighbors=scaled)

    def _width(self, sample: Sample) -> int:
        """Return how many neighbours to use, and record a notice if that is all the rows."""
        if self.search_width() >= len(sample):
            fewer = max(2, math.isqrt(len(sample)))
            sample.ledger.note(
                Code.UNUSABLE_CONTEXT,
                f"{self!r} asks for as many neighbours as there are distinct rows ({len(sample)}), "
                f"so every row has the same ones. About {fewer} would suit them.",
                better=("n_neighbors", fewer),
            )
        return min(self.n_neighbors, len(sample))

    def _note_groups(self, P: Any, sample: Sample, counts: Array | None = None) -> None:
        """Record the groups that the conditionals `P` leave disconnected, if there are several."""
        sizes = group_sizes(P, sample.counts if counts is None else counts)
        sample.ledger.group_sizes = sizes
        if not sizes:
            return
        shown = ", ".join(f"{size:,}" for size in sizes[:_MOST_LISTED_GROUPS])
        if len(sizes) > _MOST_LISTED_GROUPS:
            shown += ", …"
        spent = min(len(sizes) - 1, sample.dimension)
        only_tell = "component only tells" if spent == 1 else "components only tell"
        text = (
            f"{self!r} leaves {len(sizes):,} disconnected groups (of {shown} rows), so {spent} "
            f"{only_tell} the groups apart."
        )
        # With more neighbours than rows, each group but the largest must reach into another.
        enough = max(sizes[1] + 1, 2 * self.search_width())
        if enough > min(self.sweep[-1], len(sample) // 2):  # they are clusters in their own right
            sample.ledger.note(Code.DISCONNECTED, text)
        else:
            text += f" It takes about {enough} neighbours to link them."
            sample.ledger.note(Code.DISCONNECTED, text, better=("n_neighbors", enough))


@saved_as("Neighbors")
class Neighbors(NeighborRule):
    """A is uniform over the nearest training rows, the row itself included.

    Copies of a row count once and carry their weight. Rows tied at the last distance share the
    mass that is left. Under the solver `Anchors`, A is one of the nearest anchors instead.

    Parameters
    ----------
    n_neighbors : int, default=30
        The number of nearest rows. More of them make the association weaker.
    pca : int, optional
        Measure distances on this many principal components, which removes noise from wide data
        such as pixels. By default they are measured on the rows themselves.

    Examples
    --------
    >>> import numpy as np
    >>> from contextures import ContextEncoder
    >>> from contextures.contexts import Neighbors
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> encoder = ContextEncoder(Neighbors(10), n_components=4, random_state=0).fit(X[:80])
    >>> encoder.transform(X[80:]).shape
    (20, 4)
    """

    spec_name = "neighbors"
    spec_aliases = {"k": "n_neighbors"}
    traits = frozenset({Trait.STREAMS, Trait.ANCHORS})

    def __init__(self, n_neighbors: int = 30, pca: int | None = None) -> None:
        self.n_neighbors = n_neighbors
        self.pca = pca

    def operator(self, sample: Sample) -> Operator:
        if sample.n_anchors:
            return self._anchored(sample, sample.n_anchors)
        k = self._width(sample)
        reduce, rows = self._reduced(sample)
        index, found = search_sample_in_order(sample, k, self.pca, rows)
        counts = sample.counts if index.order is None else sample.counts[index.order]
        P = conditionals(found, k, counts, sample.dtype)
        self._note_groups(P, sample, counts)

        def expectation(values: Array) -> RowMap:
            return after(reduce, NeighborMean([index], np.ones(1), k, sample.counts, values))

        terms = sample.weights, expectation, sample.dtype
        if index.order is None:
            return SparseTransition(P, *terms)
        return Reordered(in_order(P, index.order, *terms), index.order)

    def _anchored(self, sample: Sample, n_anchors: int) -> Operator:
        """Link each row to √k anchors. Each stands for many rows, so k would reach too far."""

        def place() -> tuple[RowMap | None, Array]:
            pilot = sample.pilot()
            reduce, rows = self._reduced(pilot)
            return reduce, place_anchors(rows, pilot.counts, n_anchors)

        reduce, anchors = sample.shared.once(("anchors", self.pca, n_anchors), place)
        count = max(_LEAST_LINKS, round(self.search_width() ** 0.5))
        index = Index.build(anchors, count + 1, exact=False, seed=sample.seed)
        links = AnchorLinks(index, count, reduce)
        operator = AnchoredOperator(links, partial(AnchorMean, links), sample)
        sample.ledger.approximate = True
        sample.ledger.recall = index.recall
        self._note_groups(operator.joint, sample, operator.marginal * sample.n_inputs)
        return operator

    def _reduced(self, sample: Sample) -> tuple[RowMap | None, Matrix]:
        """Return the projection that `pca` asks for, or None, and the rows to search among."""
        if self.pca is None or check_count("pca", self.pca) >= sample.rows.shape[1]:
            return None, sample.rows
        count = self.pca

        def project() -> tuple[RowMap, Matrix]:
            mean, axes, _ = principal_axes(sample.rows, count, sample.rng("pca"))
            reduce = affine(None, axes, -mean @ axes)
            return reduce, reduce(sample.rows)

        return sample.shared.once(("pca", count), project)
