"""The linear context."""

from contextures.contexts.kernel import Kernel
from contextures.core.context import Context, Trait
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.operators.features import FeatureOperator, Features
from contextures.store.registry import saved_as

_WIDEST_COVARIANCE = 3000  # a covariance takes memory quadratic in the columns


@saved_as("Linear")
class Linear(Context):
    """The inner product of centred rows. Its contexture is PCA, with unit-variance components.

    It has no parameters.

    Examples
    --------
    >>> import numpy as np
    >>> from contextures import ContextEncoder
    >>> from contextures.contexts import Linear
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> Z = ContextEncoder(Linear(), n_components=2, random_state=0).fit_transform(X)
    >>> Z.std(axis=0).round(3)
    array([1., 1.])
    """

    spec_name = "linear"
    traits = frozenset({Trait.STREAMS})

    def operator(self, sample: Sample) -> Operator:
        width = sample.rows.shape[1]
        if width > _WIDEST_COVARIANCE and not sample.partitions:
            return Kernel("linear").operator(sample)
        return FeatureOperator(Features(width), sample, distribution=False)
