"""Writing an ONNX graph, one operation at a time."""

from functools import cache
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from contextures.pretrained.runtime import INT8, session_of
from contextures.runtime.types import Array

#: The name of a graph's one input.
INPUT = "input"

_RUNTIMES_OWN = "com.microsoft"
_RUNTIMES_OPERATIONS = {"BiasGelu", "MatMulIntegerToFloat", "MultiHeadAttention"}
_OPERATION_SETS = {"": 18, _RUNTIMES_OWN: 1}
_FORMAT_VERSION = 8  # the oldest that has those
_LARGEST_BYTE = 127
_MIDDLE_BYTE = np.uint8(128)
_LEAST_SCALE = np.float32(1e-12)  # so that a row of zeros is not divided by zero
_LAST_AXIS = np.array([-1])


class Graph:
    """Each method adds operations, and returns the name of their result."""

    def __init__(self, precision: str, signed_weights: bool | None = None) -> None:
        self.precision = precision
        self.signed_weights = signed_weights
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def apply(self, operation: str, *inputs: str | Array | np.generic, **attributes: Any) -> str:
        """An input is the name of an earlier result, or a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"result {len(self._nodes)}"
        domain = _RUNTIMES_OWN if operation in _RUNTIMES_OPERATIONS else ""
        self._nodes.append(
            helper.make_node(operation, names, [result], domain=domain, **attributes)
        )
        return result

    def _constant(self, value: Array | np.generic) -> str:
        name = f"constant {len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def products(self, rows: str, *matrices: Array) -> list[str]:
        """Multiply the rows by the transpose of each matrix, as a linear layer does.

        In int8, each token has a scale of its own. So its result owes nothing to the rest of the
        batch, as it would with the runtime's dynamic quantisation.
        """
        if self.precision != INT8:
            return [self.apply("MatMul", rows, matrix.T) for matrix in matrices]
        largest = self.apply("ReduceMax", self.apply("Abs", rows), _LAST_AXIS)
        scales = self.apply("Max", largest, _LEAST_SCALE)
        step = np.float32(1 / _LARGEST_BYTE)
        as_bytes = self.apply("QuantizeLinear", self.apply("Div", rows, scales), step, _MIDDLE_BYTE)
        products = [self._of_bytes(as_bytes, step, matrix) for matrix in matrices]
        return [self.apply("Mul", product, scales) for product in products]

    def _of_bytes(self, rows: str, step: np.float32, matrix: Array) -> str:
        steps = np.maximum(abs(matrix).max(axis=1), _LEAST_SCALE) / np.float32(_LARGEST_BYTE)
        weights = np.round(matrix.T / steps)
        is_signed = _signed_sums_are_exact() if self.signed_weights is None else self.signed_weights
        if is_signed:
            stored, zeros = weights.astype(np.int8), []
        else:
            stored, zeros = (weights + _MIDDLE_BYTE).astype(np.uint8), [_MIDDLE_BYTE]
        return self.apply("MatMulIntegerToFloat", rows, stored, step, steps, _MIDDLE_BYTE, *zeros)

    def session(self, output: str, n_dimensions: int) -> Any:
        """Open the graph in the runtime. Its input has `n_dimensions`, of any sizes."""
        shape = [f"size {axis}" for axis in range(n_dimensions)]
        given = helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, shape)
        returned = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        model = helper.make_model(
            helper.make_graph(self._nodes, "network", [given], [returned], self._constants),
            opset_imports=[helper.make_opsetid(*each) for each in _OPERATION_SETS.items()],
            ir_version=_FORMAT_VERSION,
        )
        return session_of(model.SerializeToString(), self.precision)


@cache
def _signed_sums_are_exact() -> bool:
    """Try the largest products. On x86 without VNNI, their sums overflow with signed weights.

    Unsigned weights are slower, and give the exact sums on every processor.
    """
    ones = np.ones((64, 64), np.float32)
    graph = Graph(INT8, signed_weights=True)
    (product,) = graph.products(INPUT, ones)
    (found,) = graph.session(product, ones.ndim).run(None, {INPUT: ones})
    return bool(np.allclose(found, ones @ ones, rtol=1e-3))
