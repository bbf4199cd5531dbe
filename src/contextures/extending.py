"""What you need to write a context of your own. An objective's base is in `contextures.neural`."""

from contextures.contexts.interpolation import interpolant
from contextures.contexts.pairs import Augmentation
from contextures.core.batches import Batches
from contextures.core.context import Context, Trait
from contextures.core.maps import RowMap
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.operators.features import FeatureOperator, MappedFeatures
from contextures.operators.transitions import SparseTransition

__all__ = [
    "Augmentation",
    "Batches",
    "Context",
    "FeatureOperator",
    "MappedFeatures",
    "Operator",
    "RowMap",
    "Sample",
    "SparseTransition",
    "Trait",
    "interpolant",
]
