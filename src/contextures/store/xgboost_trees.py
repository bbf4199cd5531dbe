"""Converting the trees that XGBoost grew for formats 1 to 3 into those of 4, without XGBoost.

Those models hold the bytes of `Booster.save_raw("ubj")`, which are Universal Binary JSON.
"""

import io
import json
from typing import Any

import numpy as np
from scipy.special import logit

from contextures.runtime.types import Array
from contextures.store.classes import Saved

#: The type of number that each marker announces.
_NUMBERS = {b"i": ">i1", b"U": ">u1", b"I": ">i2", b"l": ">i4", b"L": ">i8", b"d": ">f4"}
_LEAF = -1  # a leaf's column in a forest


def predictions(model: bytes) -> Saved:
    """Return the function that gives a saved booster's predictions."""
    learner = _Parser(model).value()["learner"]
    ensemble = learner["gradient_booster"]["model"]
    outputs = np.array(ensemble["tree_info"])
    forest = _forest(ensemble["trees"], outputs)
    # It is a list with a number for each output, or before XGBoost 3.1 one number for them all.
    start = np.zeros(outputs.max() + 1) + json.loads(learner["learner_model_param"]["base_score"])
    sums = Saved("Affine", {"matrix": np.eye(len(start)), "offset": start, "inner": forest})
    match learner["objective"]["name"]:
        case "reg:squarederror":
            return sums
        case "binary:logistic":
            return Saved("Logistic", {"inner": forest, "offset": logit(start)})
        case "multi:softprob":
            return Saved("Softmax", {"inner": sums})
    raise ValueError("its boosted trees have an unknown objective")


def tree_outputs(model: bytes) -> Saved:
    """Return the function that gives each of a saved booster's trees a column of its own."""
    trees = _Parser(model).value()["learner"]["gradient_booster"]["model"]["trees"]
    return _forest(trees, outputs=np.arange(len(trees)))


def _forest(trees: list[dict[str, Any]], outputs: Array) -> Saved:
    def joined(key: str) -> Array:
        return np.concatenate([tree[key] for tree in trees])

    sizes = np.array([len(tree["left_children"]) for tree in trees])
    roots = sizes.cumsum() - sizes
    children = np.column_stack([joined("left_children"), joined("right_children")])
    is_leaf = children[:, 0] < 0
    children = (children + np.repeat(roots, sizes)[:, None]).astype(np.int32)
    children[is_leaf, 0] = np.arange(is_leaf.sum())
    conditions = joined("split_conditions").astype(np.float32)  # a leaf has its value here
    fields = {
        "roots": roots,
        "columns": np.where(is_leaf, _LEAF, joined("split_indices")).astype(np.int32),
        # XGBoost sends a value that equals the condition to the right, and a forest to the left.
        "thresholds": np.nextafter(conditions, np.float32(-np.inf)).astype(np.float64),
        "children": children,
        "leaves": len(trees) * conditions[is_leaf, None],  # a forest takes the mean, not the sum
        "outputs": outputs,
        "absent_goes_right": joined("default_left") == 0,
    }
    return Saved("Forest", fields)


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
