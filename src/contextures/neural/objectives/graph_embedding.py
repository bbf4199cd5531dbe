"""Laplacian eigenmaps, as a loss on linked rows."""

from torch import Tensor

from contextures.neural.objectives.non_contrastive import NonContrastive
from contextures.runtime.registry import saved_as


@saved_as("GraphEmbedding")
class GraphEmbedding(NonContrastive):
    """½E‖Φ(u) − Φ(v)‖² over links, with Cov Φ held near I: the walk's top eigenfunctions.

    It ranks eigenvalues by sign and not by size. `Graph` walks lazily, so that both agree.
    """

    name = "graph_embedding"

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        return super().loss(first, second) / 2
