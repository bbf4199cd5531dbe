import numpy as np
import pytest
import torch

from contextures import ContextEncoder, ContextureClassifier, InputError
from contextures.contexts import (
    RBF,
    ConvexCombination,
    Convolution,
    Kernel,
    Linear,
    MaskedRBF,
    Neighbors,
)

DEVICES = ["torch:cpu", *(["cuda"] if torch.cuda.is_available() else [])]
CONTEXTS = [
    Neighbors(12),
    RBF(0.3),
    Kernel("laplacian"),
    MaskedRBF(0.3, n_masks=3),
    Convolution([Neighbors(12), ConvexCombination([Linear(), RBF(0.3)])]),
]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("solver", "tolerance"), [("dense", 1e-7), ("iterative", 1e-7), ("landmarks", 2e-3)]
)
@pytest.mark.parametrize("context", CONTEXTS, ids=lambda context: type(context).__name__)
def test_a_torch_device_gives_the_same_encoder(context, solver, tolerance, device, rng):
    X = rng.gamma(4, size=(600, 3)) * [1, 0.6, 0.3]
    host, other = (
        ContextEncoder(context, 3, solver=solver, device=name, random_state=0).fit(X)
        for name in ("cpu", device)
    )
    np.testing.assert_allclose(
        other.spectrum_.singular_values, host.spectrum_.singular_values, atol=tolerance
    )
    np.testing.assert_allclose(
        other.transform(X + 0.1), host.transform(X + 0.1), atol=100 * tolerance
    )


@pytest.mark.parametrize("device", DEVICES)
def test_the_classifier_runs_on_a_device(device, rng):
    X = rng.normal(size=(200, 3))
    assert (
        ContextureClassifier(device=device).fit(X[:60], X[:60, 0] > 0).score(X, X[:, 0] > 0) > 0.9
    )


@pytest.mark.parametrize(
    ("device", "message"), [("cuda:63", "not available"), ("gpu", "is no device")]
)
def test_an_absent_device_is_named(device, message, rng):
    with pytest.raises(InputError, match=message):
        ContextEncoder(device=device).fit(rng.normal(size=(50, 2)))
