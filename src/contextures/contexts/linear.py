"""The linear context."""

from contextures.contexts.kernel import Kernel
from contextures.core.context import Context, Trait
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.operators.features import FeatureOperator, Features
from contextures.runtime.registry import saved_as

_WIDEST_COVARIANCE = 3000


@saved_as("Linear")
class Linear(Context):
    """The inner product of centred rows. Its contexture is PCA, with unit-variance components."""

    spec_name = "linear"
    traits = frozenset({Trait.STREAMS})

    def operator(self, sample: Sample) -> Operator:
        width = sample.rows.shape[1]
        if width > _WIDEST_COVARIANCE and not sample.partitions:
            return Kernel("linear").operator(sample)
        return FeatureOperator(Features(width), sample, distribution=False)
