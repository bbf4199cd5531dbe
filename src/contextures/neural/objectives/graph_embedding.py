"""Laplacian eigenmaps, as a loss on linked rows."""

from torch import Tensor

from contextures.neural.objectives.non_contrastive import NonContrastive
from contextures.store.registry import saved_as


@saved_as("GraphEmbedding")
class GraphEmbedding(NonContrastive):
    """Laplacian eigenmaps, which bring linked rows together.

    The loss is ½E‖Φ(u) − Φ(v)‖² over links, with a penalty. Its optimum is the top eigenfunctions
    of the random walk, ranked by signed eigenvalue and not by size. `Graph` walks lazily, so that
    both rankings agree.

    Parameters
    ----------
    penalty : float, default=1.5
        The weight of ‖Cov Φ − I‖², which holds the covariance near the identity.
    """

    name = "graph_embedding"

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        return super().loss(first, second) / 2
