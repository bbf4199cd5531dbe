"""The few array operations that differ between NumPy and a device."""

from typing import Any

import numpy as np

from contextures.runtime.types import Array, DeviceArray

# Floors for exponents, which keep slow subnormal numbers away.
_LEAST_EXPONENT_FLOAT32 = -40.0
_LEAST_EXPONENT_FLOAT64 = -300.0


class Backend:
    """NumPy on the host. Arrays of any back end also support `@`, `.T` and arithmetic."""

    on_host = True

    def put(self, array: Array, dtype: Any = None) -> DeviceArray:
        return np.asarray(array, dtype=dtype)

    def get(self, array: DeviceArray) -> Array:
        return np.asarray(array)

    def zeros(self, shape: tuple[int, ...], like: DeviceArray) -> DeviceArray:
        return np.zeros(shape, like.dtype)

    def free_memory(self) -> float | None:
        """Return the free bytes of a device, or None where arrays are in the host's memory."""
        return None

    def put_sparse(self, matrix: Any) -> DeviceArray:
        return matrix

    def exp(self, array: DeviceArray) -> DeviceArray:
        """Exponentiate in place, after clipping the exponents to lie between a floor and 0."""
        floor = _LEAST_EXPONENT_FLOAT32 if array.dtype == np.float32 else _LEAST_EXPONENT_FLOAT64
        return np.exp(np.clip(array, floor, 0.0, out=array), out=array)

    def row_maxima(self, array: DeviceArray) -> DeviceArray:
        return array.max(axis=1, keepdims=True)

    def join(self, blocks: list[DeviceArray]) -> DeviceArray:
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def smallest(self, array: DeviceArray, count: int, slack: Array) -> tuple[Array, Array]:
        """Row lengths and columns of the entries within `slack` of a row's `count` smallest."""
        from contextures.runtime.compiled import pick_smallest

        return pick_smallest(array, count, slack)
