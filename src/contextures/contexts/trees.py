"""Boosted trees: as a teacher, and as a predictor for the mix and the baseline."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
import xgboost

from contextures.contexts.labels import labelled_rows
from contextures.contexts.teacher import teacher_operator
from contextures.core.context import Context
from contextures.core.errors import check_count, check_positive
from contextures.core.maps import RowMap
from contextures.core.operator import Operator
from contextures.core.registry import saveable
from contextures.core.resources import current
from contextures.core.sample import Sample
from contextures.core.types import Array, Matrix


def boost(X: Matrix, Y: Array, rounds: int, seed: int, **settings: Any) -> xgboost.Booster:
    threads = current().threads if X.shape[0] > 2000 else 1
    exact = X.shape[0] <= 1000 and settings.get("multi_strategy") is None
    method = {"tree_method": "exact"} if exact else {"max_bin": min(256, max(16, X.shape[0] // 8))}
    data = xgboost.DMatrix(X, Y, nthread=threads)
    return xgboost.train({"nthread": threads, "seed": seed, **method, **settings}, data, rounds)


@saveable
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


@saveable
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


@saveable
class TreeTeacher(Context):
    """The teacher is XGBoost on the labels, and a row's embedding is each tree's own output.

    With many classes, `n_rounds` is cut so that there are at most 1,500 trees.
    """

    spec_name = "trees"
    spec_aliases = {"rounds": "n_rounds", "depth": "max_depth", "rate": "learning_rate"}
    traits = frozenset({"labels"})

    def __init__(
        self,
        n_rounds: int = 100,
        max_depth: int = 5,
        learning_rate: float = 0.1,
        whiten: bool = False,
    ) -> None:
        self.n_rounds = n_rounds
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.whiten = whiten

    def operator(self, sample: Sample) -> Operator:
        X, labels = labelled_rows(self, sample)
        Y = labels.targets[:, 1:] if labels.targets.shape[1] == 2 else labels.targets
        rounds = max(1, min(check_count("n_rounds", self.n_rounds), 1500 // Y.shape[1]))
        settings: dict[str, Any] = {
            "max_depth": check_count("max_depth", self.max_depth),
            "eta": check_positive("learning_rate", self.learning_rate),
        }
        if labels.classes is None:
            Y = (Y - Y.mean()) / (Y.std() or 1)
        else:
            settings.update(objective="binary:logistic", base_score=1 / len(labels.classes))
        embedding = RoundOutputs.of(boost(X, Y, rounds, sample.seed, **settings))
        return teacher_operator(embedding, rounds * Y.shape[1], sample, self.whiten)
