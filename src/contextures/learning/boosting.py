"""Boosted trees by XGBoost, as functions of a row."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
import xgboost

from contextures.core.maps import RowMap
from contextures.runtime.registry import saved_as
from contextures.runtime.resources import current
from contextures.runtime.types import Array, Matrix


def boost(X: Matrix, Y: Array, rounds: int, seed: int, **settings: Any) -> xgboost.Booster:
    threads = current().threads if X.shape[0] > 2000 else 1
    exact = X.shape[0] <= 1000 and settings.get("multi_strategy") is None
    method = {"tree_method": "exact"} if exact else {"max_bin": min(256, max(16, X.shape[0] // 8))}
    data = xgboost.DMatrix(X, Y, nthread=threads)
    return xgboost.train({"nthread": threads, "seed": seed, **method, **settings}, data, rounds)


@saved_as("Boosted")
@dataclass(frozen=True, eq=False)
class Boosted(RowMap):
    """The predictions of a booster, which is held in XGBoost's own format, as bytes."""

    model: Array

    @classmethod
    def of(cls, booster: xgboost.Booster) -> Any:
        made = cls(np.frombuffer(booster.save_raw("ubj"), np.uint8).copy())
        vars(made)["booster"] = booster
        return made

    @cached_property
    def booster(self) -> xgboost.Booster:
        return xgboost.Booster(model_file=bytearray(self.model))

    def __call__(self, X: Matrix, rounds: int = 0) -> Array:
        """After the first `rounds` rounds, or after all."""
        X = sp.csr_matrix(X) if sp.issparse(X) else X  # XGBoost takes no sparse arrays here
        scores = self.booster.inplace_predict(X, iteration_range=(0, rounds))
        return scores.reshape(X.shape[0], -1).astype(np.float64)

    def __getstate__(self) -> dict[str, Any]:
        return {"model": self.model}


@saved_as("RoundOutputs")
@dataclass(frozen=True, eq=False)
class RoundOutputs(Boosted):
    """Each tree's own leaf value, without the trees before it. Shape (n, trees)."""

    @cached_property
    def _leaves(self) -> tuple[Array, Array]:
        trees = json.loads(self.booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
        values = [tree["split_conditions"] for tree in trees["trees"]]  # a leaf's is its value
        return np.concatenate(values), np.cumsum([0, *map(len, values[:-1])])

    def __call__(self, X: Matrix, rounds: int = 0) -> Array:
        values, starts = self._leaves
        data = xgboost.DMatrix(X, nthread=1)
        leaves = self.booster.predict(data, pred_leaf=True, iteration_range=(0, rounds))
        leaves = leaves.reshape(X.shape[0], -1).astype(np.int64)
        return values[leaves + starts[: leaves.shape[1]]]
