"""Ridge regression under a kernel, as a function of a row."""

import numpy as np
import scipy.linalg

from contextures.core.kernels import KernelFunction, KernelSum
from contextures.core.maps import RowMap, affine
from contextures.runtime.resources import current, parallel_sum, row_blocks, threaded_blas
from contextures.runtime.types import Array, Matrix

# An exact fit costs the cube of the labels. Beyond these, all are fitted by a kernel on fewer.
_MOST_EXACT_LABELS = 3500
_CENTRES = 1500


def kernel_ridge(kernel: KernelFunction, X: Matrix, Y: Array, penalty: float) -> RowMap:
    """Fit `Y`, with an intercept, which comes from adding 1 to the kernel."""
    n_rows = X.shape[0]
    mean = Y.mean(axis=0)
    is_exact = n_rows <= _MOST_EXACT_LABELS
    centres = np.arange(n_rows) if is_exact else np.linspace(0, n_rows - 1, _CENTRES).astype(int)
    anchors = kernel.anchors(X, centres)
    system = kernel(X[centres], anchors) + 1
    right_side = Y - mean
    if not is_exact:
        products, right_side = _normal_equations(kernel, X, anchors, right_side)
        system = products + penalty * system
        penalty = 1e-12 * system.diagonal().mean()  # only against rounding
    system.flat[:: len(system) + 1] += penalty
    with threaded_blas(len(system)):
        factors = scipy.linalg.lu_factor(system.T, overwrite_a=True, check_finite=False)
        dual = scipy.linalg.lu_solve(factors, right_side)
    return affine(KernelSum(kernel, anchors, dual), np.eye(len(mean)), mean + dual.sum(axis=0))


def _normal_equations(
    kernel: KernelFunction, X: Matrix, anchors: Matrix, Y: Array
) -> tuple[Array, Array]:
    """Return KᵀK and KᵀY for the kernel K between all rows and the anchors."""
    against_anchors = kernel.against(anchors, X)

    def of_block(at: slice) -> Array:
        block = current().backend.get(against_anchors(X[at]))
        block += 1
        return np.hstack([block.T @ block, block.T @ Y[at]])

    total = parallel_sum(of_block, row_blocks(len(Y), _CENTRES // 8))
    return total[:, :_CENTRES], total[:, _CENTRES:]
