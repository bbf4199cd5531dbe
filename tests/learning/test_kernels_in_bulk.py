"""The loops for very many rows give the kernels' own formulas."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from contextures.core.kernels import Gaussian, KernelSum
from contextures.core.radial import RadialBlocks
from contextures.learning.gaussian_process import Matern


@pytest.mark.parametrize("share_filled", [0.1, 1.0])
@pytest.mark.parametrize("kind", ["Gaussian", "weights", "directions"])
def test_a_row_gets_the_same_in_bulk_as_alone(kind, share_filled, rng):
    X = rng.normal(size=(10_000, 41)) * (rng.random((10_000, 41)) < share_filled)
    X[:, 0] += 1000
    X[1], X[2] = 0, 1e6
    if kind == "Gaussian":
        kernel, truth = Gaussian(0.05), np.exp(-0.05 * cdist(X[:50], X[3:504], "sqeuclidean"))
    else:
        metric = rng.random(41) / 3 if kind == "weights" else rng.normal(size=(41, 7)) / 10
        mapped = X * metric if kind == "weights" else X @ metric
        distances = np.sqrt(3) * cdist(mapped[:50], mapped[3:504])
        kernel, truth = Matern(metric), (1 + distances) * np.exp(-distances)
    anchors, coefficients = kernel.anchors(X, np.arange(3, 504)), rng.normal(size=(501, 2))
    assert isinstance(kernel.against(anchors, X), RadialBlocks)
    function = KernelSum(kernel, anchors, coefficients)
    in_bulk = function(X)
    np.testing.assert_allclose(in_bulk[:50], truth @ coefficients, atol=1e-10)
    np.testing.assert_allclose(in_bulk[-1:], function(X[-1:]), atol=1e-10)
