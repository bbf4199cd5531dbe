"""The linear context."""

from contextures.contexts.kernel import Kernel
from contextures.core.context import Context
from contextures.core.features import FeatureOperator, Features
from contextures.core.operator import Operator
from contextures.core.registry import saveable
from contextures.core.sample import Sample

_WIDEST_COVARIANCE = 3000


@saveable
class Linear(Context):
    """The inner product of centred rows. Its contexture is PCA, with unit-variance components."""

    spec_name = "linear"
    traits = frozenset({"streams"})

    def operator(self, sample: Sample) -> Operator:
        width = sample.rows.shape[1]
        if width > _WIDEST_COVARIANCE and not sample.partitions:
            return Kernel("linear").operator(sample)
        return FeatureOperator(Features(width), sample, distribution=False)
