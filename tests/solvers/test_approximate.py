import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
import truth

from contextures import ContextEncoder, InputError
from contextures.contexts import RBF, ConvexCombination, Kernel, Linear, Neighbors
from contextures.diagnostics import cca
from contextures.operators.reordered import Reordered
from contextures.operators.transitions import SparseTransition, in_order
from contextures.solvers import Iterative, Landmarks


@pytest.fixture(scope="module")
def heavy_tails():
    return np.random.default_rng(0).standard_t(4, (2500, 5))


@pytest.mark.slow
@pytest.mark.parametrize(
    "context",
    [RBF(0.15), Kernel(gamma=0.15), ConvexCombination([RBF(0.15), Neighbors(), Linear()])],
)
def test_landmarks_are_as_close_as_they_say(context, heavy_tails):
    exact = ContextEncoder(context, 24, solver="iterative", random_state=0).fit(heavy_tails)
    rough = ContextEncoder(context, 24, solver="landmarks", random_state=0).fit(heavy_tails)
    miss = np.abs(rough.spectrum_.singular_values - exact.spectrum_.singular_values).max()
    assert miss <= rough.spectrum_.error < 0.1 and not rough.spectrum_.exact
    assert cca(rough.transform(heavy_tails), exact.transform(heavy_tails)) > 0.95


def test_too_few_landmarks_report_a_large_error(heavy_tails):
    spectrum = ContextEncoder(RBF(2.0), 8, solver=Landmarks(30)).fit(heavy_tails).spectrum_
    assert spectrum.error > 0.3 and "larger n_landmarks" in spectrum.notes[0]


@pytest.mark.parametrize("gamma", [1e-9, 1e9])
@pytest.mark.parametrize("solver", ["dense", "iterative", "landmarks"])
def test_extreme_widths_stay_finite(gamma, solver, rng):
    X = rng.normal(size=(600, 3))
    encoder = ContextEncoder(RBF(gamma), 4, solver=solver).fit(X)
    assert np.isfinite(encoder.transform(X * 100)).all()
    assert encoder.n_components_ == (4 if gamma > 1 else 0)


def test_approximate_neighbors_match_the_exact_contexture(rng):
    X = np.tanh(rng.normal(size=(7000, 4)) @ rng.normal(size=(4, 80)) / 2).astype(np.float32)
    fast = ContextEncoder(Neighbors(20), 16, random_state=0)
    Z, exact = fast.fit_transform(X), ContextEncoder(Neighbors(20), 16, solver=Iterative()).fit(X)
    assert 0.95 <= fast.spectrum_.recall <= 1
    np.testing.assert_allclose(
        fast.spectrum_.singular_values, exact.spectrum_.singular_values, atol=5e-3
    )
    assert cca(Z, exact.transform(X)) > 0.93
    np.testing.assert_allclose(fast.transform(X[::-7]), Z[::-7], atol=1e-5)
    np.testing.assert_allclose(fast.transform(X[5:6]), Z[5:6], atol=1e-5)


@pytest.mark.slow
def test_a_memory_budget_is_kept_by_landmarks(rng):
    X = rng.normal(size=(200_000, 16))
    tracemalloc.start()
    encoder = ContextEncoder(RBF(0.02), 32, memory="1GB", random_state=0).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e9 and encoder.spectrum_.solver == "landmarks" and not encoder.spectrum_.exact


def test_work_beyond_the_budget_is_refused_with_the_figure(rng):
    X = rng.normal(size=(20_000, 2))
    with pytest.raises(InputError, match=r"needs about 19.2 GB, but the memory budget is 1.0 GB"):
        ContextEncoder(RBF(), solver="dense", memory="1GB").fit(X)
    with pytest.raises(InputError, match="needs about"):
        ContextEncoder(Neighbors(), memory="5MB").fit(X)


def test_the_exact_kernel_is_recomputed_when_it_does_not_fit(rng):
    X = rng.normal(size=(1200, 3))
    lean = ContextEncoder(RBF(0.5), 5, solver="iterative", memory="10MB").fit(X)
    expected = truth.svd_of_joint(truth.rbf_conditionals(X, X, 0.5))[0][:5]
    np.testing.assert_allclose(lean.spectrum_.singular_values, expected, atol=1e-7)


@pytest.mark.parametrize("context", [Neighbors(), RBF()])
def test_threads_do_not_change_the_result(context, rng):
    X = rng.normal(size=(6000, 3))
    one, three = (
        ContextEncoder(context, 8, n_jobs=n, random_state=0).fit_transform(X) for n in (1, 3)
    )
    np.testing.assert_array_equal(one, three)


def test_an_operator_held_in_another_order_is_the_same_operator(rng):
    X, order = rng.normal(size=(60, 2)), rng.permutation(60)
    P, weights = sp.csr_array(truth.neighbor_conditionals(X, X, 7)), rng.dirichlet(np.ones(60))
    plain = SparseTransition(P, weights, lambda G: G)
    held = Reordered(in_order(P[order][:, order], order, weights, lambda G: G, np.float64), order)
    F, some = rng.normal(size=(60, 3)), np.array([5, 2, 40])
    for ask in (
        lambda operator: operator.product(F),
        lambda operator: operator.extend(F),
        lambda operator: operator.dense(),
        lambda operator: operator.diagonal(),
        lambda operator: operator.block_product(some)(F[:3]),
        lambda operator: operator.block_product(np.arange(60))(F),
    ):
        np.testing.assert_allclose(ask(held), ask(plain), atol=1e-12)
