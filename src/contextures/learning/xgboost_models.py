"""Reading the trees that XGBoost grew for models of formats 1 to 3, without XGBoost.

Those models hold the bytes of `Booster.save_raw("ubj")`, which are Universal Binary JSON.
"""

import io
import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import logit

from contextures.core.maps import RowMap, affine
from contextures.learning.forest import Forest
from contextures.learning.growing import LEAF
from contextures.learning.probabilities import Logistic, Softmax
from contextures.runtime.registry import saved_as
from contextures.runtime.types import Array, Matrix

#: The type of number that each marker announces.
_NUMBERS = {b"i": ">i1", b"U": ">u1", b"I": ">i2", b"l": ">i4", b"L": ">i8", b"d": ">f4"}


def read_predictions(model: bytes) -> RowMap:
    """Return the function that gives a saved booster's predictions."""
    learner = _Parser(model).value()["learner"]
    ensemble = learner["gradient_booster"]["model"]
    forest = _forest(ensemble["trees"], outputs=np.array(ensemble["tree_info"]))
    # It is a list with a number for each output, or before XGBoost 3.1 one number for them all.
    start = np.zeros(forest.n_outputs) + json.loads(learner["learner_model_param"]["base_score"])
    match learner["objective"]["name"]:
        case "reg:squarederror":
            return affine(forest, np.eye(len(start)), start)
        case "binary:logistic":
            return Logistic(forest, logit(start))
        case "multi:softprob":
            return Softmax(affine(forest, np.eye(len(start)), start))
    raise ValueError("its boosted trees have an unknown objective")


def read_tree_outputs(model: bytes) -> Forest:
    """Return the function that gives each of a saved booster's trees a column of its own."""
    trees = _Parser(model).value()["learner"]["gradient_booster"]["model"]["trees"]
    return _forest(trees, outputs=np.arange(len(trees)))


def _forest(trees: list[dict[str, Any]], outputs: Array) -> Forest:
    def joined(key: str) -> Array:
        return np.concatenate([tree[key] for tree in trees])

    sizes = np.array([len(tree["left_children"]) for tree in trees])
    children = np.column_stack([joined("left_children"), joined("right_children")])
    columns = np.where(children[:, 0] < 0, LEAF, joined("split_indices"))
    conditions = joined("split_conditions").astype(np.float32)  # a leaf has its value here
    # XGBoost sends a value that equals the condition to the right, and a forest to the left.
    thresholds = np.nextafter(conditions, np.float32(-np.inf))
    forest = Forest.summing(sizes, columns, thresholds, children, conditions, outputs)
    return replace(forest, absent_goes_right=joined("default_left") == 0)


class _Parser:
    """Parses as much of Universal Binary JSON as XGBoost writes."""

    def __init__(self, content: bytes) -> None:
        self.stream = io.BufferedReader(io.BytesIO(content))

    def value(self) -> Any:
        marker = self.stream.read(1)
        if marker in _NUMBERS:
            return self._numbers(marker, 1).item()
        match marker:
            case b"S":
                return self._text()
            case b"[":
                return self._list()
            case b"{":
                return self._object()
        raise ValueError("its boosted trees cannot be read")

    def _takes(self, marker: bytes) -> bool:
        """Pass over the `marker` if it comes next, and say whether it did."""
        return self.stream.peek(1)[:1] == marker and bool(self.stream.read(1))

    def _numbers(self, marker: bytes, count: int) -> Array:
        dtype = np.dtype(_NUMBERS[marker])
        return np.frombuffer(self.stream.read(count * dtype.itemsize), dtype, count)

    def _text(self) -> str:
        return self.stream.read(self.value()).decode()

    def _list(self) -> Any:
        shared_marker = self.stream.read(1) if self._takes(b"$") else None
        if not self._takes(b"#"):
            raise ValueError("its boosted trees cannot be read")
        count = self.value()
        if shared_marker:
            return self._numbers(shared_marker, count)
        return [self.value() for _ in range(count)]

    def _object(self) -> dict[str, Any]:
        fields = {}
        while not self._takes(b"}"):
            key = self._text()
            fields[key] = self.value()
        return fields


@saved_as("Boosted")
@dataclass(frozen=True, eq=False)
class Boosted(RowMap):
    """The predictions of the booster whose bytes are `model`."""

    model: Array

    @cached_property
    def _function(self) -> RowMap:
        return read_predictions(self.model.tobytes())

    def __call__(self, X: Matrix) -> Array:
        return self._function(X)


@saved_as("RoundOutputs")
@dataclass(frozen=True, eq=False)
class RoundOutputs(RowMap):
    """Each tree's own output, for the booster whose bytes are `model`."""

    model: Array

    @cached_property
    def _function(self) -> RowMap:
        return read_tree_outputs(self.model.tobytes())

    def __call__(self, X: Matrix) -> Array:
        return self._function(X)
