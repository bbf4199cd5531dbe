"""The contexts that are tried on plain rows when the user names none."""

from enum import Enum, auto

from contextures.contexts import RBF, Kernel, Linear, Neighbors
from contextures.core.context import Context
from contextures.core.kernels import mean_squared_spread
from contextures.core.sample import Sample

# In many columns, distances are mostly noise, which the leading principal components leave out.
_WIDEST_WITHOUT_PCA = 100
_PRINCIPAL_COMPONENTS = 50
# A tight graph follows thin clusters, and a looser one bears noise.
_MODEL_NEIGHBORS = (8, 25)
# Beside the linear components or on a network's, a tight graph adds the most.
_MIX_NEIGHBORS = 10
# At this, two typical rows have a kernel of 1/e, which curves without splitting the rows up.
_MIX_GAMMA = 0.5
# For ranking, the strengths rise by steps from nearly too strong to nearly too weak.
_RANKED_NEIGHBORS = (10, 20, 40, 80, 160)
_RANKED_GAMMAS = (0.1, 0.3, 1, 3, 10)  # times one over the rows' mean squared spread
_LEAST_NEIGHBORS = 2  # a row is its own first neighbour


class Purpose(Enum):
    MODEL = auto()  # a model with labels tries each context
    RANKING = auto()  # they are ranked
    UNKNOWN_TARGET = auto()  # their embeddings serve together


def for_plain_rows(sample: Sample, purpose: Purpose) -> list[Context]:
    """No row is linked to over a quarter of the rows, or for ranking to over a third."""
    if purpose is Purpose.MODEL:  # local, linear and smooth contexts
        graphs = _graphs(sample, _MODEL_NEIGHBORS, most=len(sample) // 4)
        return [*graphs, Linear(), *_gaussians(sample, (1,))]
    if purpose is Purpose.RANKING:
        graphs = _graphs(sample, _RANKED_NEIGHBORS, most=len(sample) // 3)
        return [*graphs, *_gaussians(sample, _RANKED_GAMMAS)]
    # The rows' overall shape, their neighbourhoods and gentle curves.
    return [*for_choosing(sample), Kernel(gamma=_gamma(sample, _MIX_GAMMA))]


def for_choosing(sample: Sample) -> list[Context]:
    """Return the contexts in which rows are chosen for labelling: the linear one, then a graph."""
    return [Linear(), *_graphs(sample, (_MIX_NEIGHBORS,), most=len(sample) // 4)]


def on_learned_features() -> Context:
    """Return the context to learn on a network's features."""
    return Neighbors(_MIX_NEIGHBORS)


def _graphs(sample: Sample, sizes: tuple[int, ...], most: int) -> list[Context]:
    pca = _PRINCIPAL_COMPONENTS if sample.rows.shape[1] > _WIDEST_WITHOUT_PCA else None
    allowed = {min(size, max(_LEAST_NEIGHBORS, most)) for size in sizes}
    return [Neighbors(size, pca) for size in sorted(allowed)]


def _gaussians(sample: Sample, factors: tuple[float, ...]) -> list[Context]:
    return [RBF(_gamma(sample, factor)) for factor in factors]


def _gamma(sample: Sample, factor: float) -> float:
    """It is rounded to two digits, so that its SPEC is short and exact."""
    unit = 1 / mean_squared_spread(sample.rows, sample.counts)
    return float(f"{factor * unit:.2g}")
