"""The learners that work on the prepared columns themselves, and use only the labelled rows."""

import scipy.sparse as sp

from contextures.learning.warps import Unskew
from contextures.predictors.defaults import MOST_CROSS_VALIDATED
from contextures.predictors.learners.base import Learner
from contextures.predictors.learners.kernels import GaussianLearner, LinearLearner, MetricLearner
from contextures.predictors.learners.logistic import LogisticLearner, TagLogisticLearner
from contextures.predictors.learners.trees import BoostedLearner, ExtraTreesLearner
from contextures.runtime.types import Matrix

# A wider matrix that is not standardised holds pixels or an embedding, whose skew is no fault.
_WIDEST_MEASUREMENTS = 60
_CELLS_TO_JUDGE_SKEW = 2_000_000
# With more labelled cells than these, trees gain more in a second than a learned metric does.
_MOST_CELLS_FOR_KERNELS_FIRST = 100_000


def raw_learners(rows: Matrix, standardised: bool, n_labels: int) -> list[Learner]:
    """List them for all the prepared `rows`, cheap and strong first, since time cuts the last."""
    unskew = _unskew(rows, standardised)
    plain = [LinearLearner(), GaussianLearner(unskew), LogisticLearner(), TagLogisticLearner()]
    weighted = MetricLearner("kernel with column weights", freedom=0.5)
    trees = [BoostedLearner(deep=True), ExtraTreesLearner()]
    others = [
        MetricLearner("kernel with learned directions", freedom=None),
        MetricLearner("kernel with sharp column weights", freedom=1.3, unskew=unskew),
        MetricLearner("kernel for the target's logarithm", freedom=0.7, log_target=True),
    ]
    shallow = BoostedLearner(deep=False)
    # Many labels are cut to what these trees have time for, and they are then the best learner.
    trees[0].essential = n_labels > MOST_CROSS_VALIDATED
    if n_labels * rows.shape[1] > _MOST_CELLS_FOR_KERNELS_FIRST:
        return [*plain, *trees, shallow, weighted, *others]
    return [*plain, weighted, *trees, *others, shallow]


def quick_learners(rows: Matrix, standardised: bool) -> list[Learner]:
    """List a few of different kinds, for a model that is fitted again after every few labels."""
    unskew = _unskew(rows, standardised)
    learners = [LinearLearner(), GaussianLearner(unskew)]
    if unskew is None:  # on pixels or an embedding, the others are slow and earn little
        return learners
    weighted = MetricLearner("kernel with column weights", freedom=1.0, unskew=unskew)
    return [*learners, weighted, ExtraTreesLearner(), BoostedLearner(deep=True)]


def _unskew(rows: Matrix, standardised: bool) -> Unskew | None:
    n_rows, width = rows.shape
    if isinstance(rows, sp.csr_array) or not (standardised or width <= _WIDEST_MEASUREMENTS):
        return None
    return Unskew.fit(rows[:: 1 + n_rows * width // _CELLS_TO_JUDGE_SKEW])
