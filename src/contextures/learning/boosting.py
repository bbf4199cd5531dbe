"""Boosted trees by XGBoost, as functions of a row."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from contextures.core.maps import RowMap
from contextures.runtime.deadline import stop_if_late
from contextures.runtime.registry import saved_as
from contextures.runtime.resources import current
from contextures.runtime.types import Array, Matrix

if TYPE_CHECKING:  # most models hold none of its trees, and need not wait for it to load
    import xgboost

_MOST_ROWS_FOR_ONE_THREAD = 2000  # a small fit is not worth the threads
_MOST_ROWS_FOR_EXACT_SPLITS = 1000  # with few rows, trying every split is affordable
_ROWS_PER_BIN = 8  # fewer rows get coarser histograms
_LEAST_BINS = 16
_MOST_BINS = 256  # XGBoost's default
# OpenMP's threads do not survive a fork, and a server that forks would wait for them for ever.
_FOR_PREDICTING = {"nthread": 1}


def boost(X: Matrix, Y: Array, rounds: int, seed: int, **settings: Any) -> "xgboost.Booster":
    """Train `rounds` rounds of trees on rows `X` and targets `Y`, with XGBoost's `settings`."""
    (booster,) = boosted_stages(X, Y, [rounds], seed, **settings)
    return booster


def boosted_stages(
    X: Matrix, Y: Array, rounds: Iterable[int], seed: int, **settings: Any
) -> Iterator["xgboost.Booster"]:
    """Yield one booster again and again, once it has grown to each of the numbers of `rounds`."""
    import xgboost

    n_rows = X.shape[0]
    threads = current().threads if n_rows > _MOST_ROWS_FOR_ONE_THREAD else 1
    parameters: dict[str, Any] = {"nthread": threads, "seed": seed}
    if n_rows <= _MOST_ROWS_FOR_EXACT_SPLITS and settings.get("multi_strategy") is None:
        parameters["tree_method"] = "exact"
    else:
        parameters["max_bin"] = min(_MOST_BINS, max(_LEAST_BINS, n_rows // _ROWS_PER_BIN))
    parameters.update(settings)
    data = xgboost.DMatrix(X, Y, nthread=threads)
    booster = xgboost.Booster(parameters, [data])
    for count in rounds:
        for number in range(booster.num_boosted_rounds(), count):
            stop_if_late()
            booster.update(data, number)
        yield booster


def _predicted(booster: "xgboost.Booster", X: Matrix, rounds: int = 0) -> Array:
    rows = sp.csr_matrix(X) if sp.issparse(X) else X  # XGBoost takes no sparse arrays here
    scores = booster.inplace_predict(rows, iteration_range=(0, rounds))
    return scores.reshape(X.shape[0], -1).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Growing(RowMap):
    """The predictions of a booster that is still in training."""

    booster: "xgboost.Booster"

    def __call__(self, X: Matrix) -> Array:
        return _predicted(self.booster, X)


@saved_as("Boosted")
@dataclass(frozen=True, eq=False)
class Boosted(RowMap):
    """The predictions of a booster, which is held in XGBoost's own format, as bytes."""

    model: Array

    @classmethod
    def of(cls, booster: "xgboost.Booster") -> Any:
        """Wrap a trained booster."""
        made = cls(np.frombuffer(booster.save_raw("ubj"), np.uint8).copy())
        booster.reset()  # frees the training rows
        booster.set_param(_FOR_PREDICTING)
        vars(made)["booster"] = booster  # fills the cached property, which saves parsing the bytes
        return made

    @cached_property
    def booster(self) -> "xgboost.Booster":
        import xgboost

        return xgboost.Booster(_FOR_PREDICTING, model_file=bytearray(self.model))

    def __call__(self, X: Matrix, rounds: int = 0) -> Array:
        """Predict from the first `rounds` rounds, or from all of them if `rounds` is 0."""
        return _predicted(self.booster, X, rounds)

    def __getstate__(self) -> dict[str, Any]:
        return {"model": self.model}


@saved_as("RoundOutputs")
@dataclass(frozen=True, eq=False)
class RoundOutputs(Boosted):
    """Each tree's own leaf value, without the trees before it. Shape (n, trees)."""

    @cached_property
    def _leaves(self) -> tuple[Array, Array]:
        """The values of all the trees' nodes in one array, and where each tree starts in it."""
        model = json.loads(self.booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
        # For a leaf, XGBoost stores the value in place of the split condition.
        values = [tree["split_conditions"] for tree in model["trees"]]
        starts = np.cumsum([0, *map(len, values[:-1])])
        return np.concatenate(values), starts

    def __call__(self, X: Matrix, rounds: int = 0) -> Array:
        import xgboost

        values, starts = self._leaves
        data = xgboost.DMatrix(X, nthread=1)
        leaves = self.booster.predict(data, pred_leaf=True, iteration_range=(0, rounds))
        leaves = leaves.reshape(X.shape[0], -1).astype(np.int64)
        return values[leaves + starts[: leaves.shape[1]]]
