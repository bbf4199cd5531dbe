"""Asking for a good model, with a share of the rows drawn at random for its test."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from contextures.choosing.aims import Aim, Batch
from contextures.choosing.blind import BlindChoice
from contextures.choosing.draw import Draw
from contextures.choosing.goal import LabelsSoFar
from contextures.choosing.model_goal import ModelGoal
from contextures.data.input import Input
from contextures.data.labels.picks import RANDOM
from contextures.encoders.on_demand import EmbeddedOnDemand
from contextures.predictors.settings import Settings
from contextures.runtime.types import Array


@dataclass(frozen=True)
class ModelAim(Aim):
    """`check` is the share of the rows to draw at random."""

    check: float

    def goal(self, data: Input, answered: Array, settings: Settings) -> ModelGoal:
        return ModelGoal(data, answered, settings, self.check)

    def batch(self, data: Input, so_far: LabelsSoFar, n: int, settings: Settings) -> Batch:
        if not self.needs_model(n):
            rows = _only_random(data, so_far.closed, n, settings)
            return Batch(rows, [RANDOM] * len(rows), [])
        goal = self.goal(data, so_far.closed, settings)
        n_random = self._n_random(n)
        chosen = goal.next_batch(so_far, n_random, n - n_random)
        rows = np.concatenate([chosen.random, chosen.informative])
        return Batch(rows, chosen.picks(), goal.pool.basis())

    def needs_model(self, n: int) -> bool:
        return self._n_random(n) < n

    def _n_random(self, n: int) -> int:
        return max(round(self.check * n), int(self.check > 0 and n > 1))


def _only_random(data: Input, closed: Array, n: int, settings: Settings) -> Array:
    """Nothing is embedded, so near-copies are found by words or MFCCs, and photos' by bytes."""
    plain = data.without_vectors() if isinstance(data, EmbeddedOnDemand) else data
    if plain is not None:
        so_far = LabelsSoFar(None, np.zeros(0, bool), closed)
        return ModelGoal(plain, closed, settings).next_batch(so_far, n, 0).random
    blind = BlindChoice(data, Draw.of(len(data), closed, settings.seed))
    return np.fromiter(islice(blind.open_rows(closed), n), np.int64)
