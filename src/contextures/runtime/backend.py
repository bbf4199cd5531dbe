"""The few array operations that differ between NumPy and a device."""

from typing import Any

import numpy as np

from contextures.runtime.types import Array, DeviceArray

# Floors for exponents, which keep slow subnormal numbers away.
_LEAST_EXPONENT_FLOAT32 = -40.0
_LEAST_EXPONENT_FLOAT64 = -300.0
# Rows up to this long are left to NumPy, which then loses less time than compiling would take.
_MOST_UNCOMPILED_COLUMNS = 5000
_LEAST_LANES = 128  # NumPy's loops are slow over fewer
_LANES_PER_PICK = 4  # so that few of the smallest share a lane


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
        if array.shape[1] <= _MOST_UNCOMPILED_COLUMNS:
            return _smallest_by_numpy(array, count, slack)
        from contextures.runtime.loops import pick_smallest

        return pick_smallest(array, count, slack)


def _smallest_by_numpy(values: Array, count: int, slack: Array) -> tuple[Array, Array]:
    """The `count`-th of the minima of some lanes through a row bounds the row's own."""
    n_rows, width = values.shape
    lanes = min(width, max(_LEAST_LANES, _LANES_PER_PICK * count))
    in_lanes = values[:, : width - width % lanes].reshape(n_rows, width // lanes, lanes)
    bounds = np.partition(in_lanes.min(axis=1), count - 1)[:, count - 1] + slack
    rounded_up = np.nextafter(bounds.astype(values.dtype), np.inf)
    rows, columns = np.divmod(np.flatnonzero(values <= rounded_up[:, None]), width)
    return np.bincount(rows, minlength=n_rows), columns.astype(np.int32)
