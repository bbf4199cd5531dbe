"""The context in which A says which of two rows is preferred."""

from typing import Any

import numpy as np
from scipy.special import log_expit

from contextures.contexts.interpolation import smooth_basis
from contextures.core.batches import Batches
from contextures.core.context import Context, Trait
from contextures.core.maps import affine
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.core.side import side_matrix
from contextures.learning.logistic import logistic_path
from contextures.operators.features import FeatureOperator, MappedFeatures
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array
from contextures.store.registry import saved_as

_BUMPS = 128
_MOST_PAIRS = 20_000  # that the smooth reward is fitted on
_STRENGTHS = (0.1, 1, 10, 100)  # scikit-learn's C
_PAIRS_PER_HELD_OUT = 5
_LEAST_PAIRS = 2


@saved_as("Preferences")
class Preferences(Context):
    """A says which of two rows is preferred. The one component is a reward, higher for the better.

    It follows the model of Bradley and Terry: as a smooth function of the columns, or under the
    solver `Neural` as a network. Its singular value is relative, and τ does not apply.

    Parameters
    ----------
    pairs : array-like of shape (n_pairs, 2)
        The position of a preferred row, from 0, and of the row that it was compared with.

    Examples
    --------
    >>> import numpy as np
    >>> from contextures import ContextEncoder
    >>> from contextures.contexts import Preferences
    >>> X = np.linspace(0, 1, 20)[:, None]
    >>> pairs = [(row, row + 5) for row in range(15)]  # the smaller one wins
    >>> reward = ContextEncoder(Preferences(pairs), 1).fit_transform(X)
    >>> bool(reward[0, 0] > reward[-1, 0])
    True
    """

    spec_name = "preferences"
    spec_aliases = {"file": "pairs"}
    spec_files = {"pairs": "pairs"}
    traits = frozenset({Trait.SIDE})

    def __init__(self, pairs: Any) -> None:
        self.pairs = pairs

    def operator(self, sample: Sample) -> Operator:
        pairs = sample.rng("preferences").permutation(self._checked(sample))[:_MOST_PAIRS]
        basis = smooth_basis(sample, _BUMPS)
        differences = basis(sample.rows[pairs[:, 0]]) - basis(sample.rows[pairs[:, 1]])
        n_held = max(1, len(pairs) // _PAIRS_PER_HELD_OUT)
        path = _reward_weights(differences[n_held:], _STRENGTHS)
        best = np.argmax([log_expit(differences[:n_held] @ weights).sum() for weights in path])
        (weights,) = _reward_weights(differences, (_STRENGTHS[best],))
        reward = MappedFeatures(affine(basis.function, weights[:, None]), 1)
        return FeatureOperator(reward, sample, distribution=False)

    def batches(self, sample: Sample) -> Batches:
        return Batches(comparisons=self._checked(sample))

    def component_signs(self, embedding: Array, sample: Sample) -> Array:
        preferred, others = self._checked(sample).T
        return np.where((embedding[preferred] - embedding[others]).sum(axis=0) < 0, -1.0, 1.0)

    def _checked(self, sample: Sample) -> Array:
        """Return the pairs as positions among the sample's distinct rows."""
        pairs = side_matrix(self.pairs, "The preferences")
        n_rows = len(sample.inverse)
        are_rows = (pairs == pairs.round()).all() and 0 <= pairs.min() <= pairs.max() < n_rows
        if pairs.shape[1] != 2 or len(pairs) < _LEAST_PAIRS or not are_rows:
            raise InputError(
                f"The preferences must be {_LEAST_PAIRS} or more pairs of positions from 0 to "
                f"{n_rows - 1:,}: the preferred row, and then the other."
            )
        return sample.inverse[pairs.astype(np.int64)]


def _reward_weights(differences: Array, strengths: tuple[float, ...]) -> list[Array]:
    """Each pair counts in both orders, so the intercept is 0."""
    both, wins = np.vstack([differences, -differences]), np.repeat([1, 0], len(differences))
    return [weights[:, 1] for weights, _ in logistic_path(both, wins, strengths)]
