import numpy as np
import pytest
import scipy.sparse as sp
import truth
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA, KernelPCA
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel

from contextures import ContextEncoder, ContextureWarning, InputError
from contextures.contexts import RBF, Kernel, Linear, Neighbors
from contextures.solvers import Dense, Iterative, Landmarks

LAWS = {
    "neighbors": (Neighbors(12), lambda Q, X: truth.neighbor_conditionals(Q, X, 12)),
    "rbf": (RBF(0.7), lambda Q, X: truth.rbf_conditionals(Q, X, 0.7)),
}


@pytest.mark.parametrize("solver", ["dense", "iterative"])
@pytest.mark.parametrize("name", LAWS)
def test_values_functions_and_extension_match_a_dense_svd(name, solver, rng):
    (context, law), X, new = LAWS[name], rng.normal(size=(500, 3)), rng.normal(size=(40, 3))
    s, mu, nu = truth.svd_of_joint(law(X, X))
    encoder = ContextEncoder(context, 10, solver=solver, random_state=0)
    Z = encoder.fit_transform(X)
    signs = np.sign((Z * mu[:, :10]).sum(axis=0))
    np.testing.assert_allclose(encoder.spectrum_.singular_values, s[:10], atol=1e-8)
    np.testing.assert_allclose(Z * signs, mu[:, :10], atol=1e-3)
    extended = law(new, X) @ nu[:, :10] / s[:10]
    np.testing.assert_allclose(encoder.transform(new) * signs, extended, atol=1e-3)
    assert encoder.spectrum_.exact and encoder.spectrum_.residuals.max() < 1e-5


@given(st.integers(0, 1000), st.integers(2, 9), st.integers(2, 4))
def test_copies_and_ties_follow_the_rule(seed, k, width):
    rng = np.random.default_rng(seed)
    X, new = rng.integers(0, 5, (90, width)) * 0.1, rng.integers(-1, 6, (15, width)) * 0.1
    P = truth.neighbor_conditionals(X, X, k)
    encoder = ContextEncoder(Neighbors(k), 5)
    Z, s = encoder.fit_transform(X), encoder.spectrum_.singular_values
    np.testing.assert_allclose(s, truth.svd_of_joint(P)[0][:5], atol=1e-7)
    expected = truth.neighbor_conditionals(new, X, k) @ ((P / P.sum(axis=0)).T @ Z) / s**2
    np.testing.assert_allclose(encoder.transform(new), expected, atol=1e-6)


def test_linear_is_pca(rng):
    X = rng.normal(size=(200, 6)) * [5, 4, 3, 2, 1, 0.5] + 1e6
    encoder, pca = ContextEncoder(Linear(), 4).fit(X), PCA(4, svd_solver="full").fit(X)
    expected = pca.transform(X) / pca.transform(X).std(axis=0)
    np.testing.assert_allclose(np.abs(encoder.transform(X)), np.abs(expected), atol=1e-6)
    ratios = pca.singular_values_ / pca.singular_values_[0]
    np.testing.assert_allclose(encoder.spectrum_.singular_values, ratios, atol=1e-9)


def test_linear_on_very_wide_sparse_rows(rng):
    X = sp.random_array((120, 4000), density=0.02, rng=rng).tocsr()
    s, expected = truth.top(truth.centred_kernel((X @ X.T).toarray()), 3)
    encoder = ContextEncoder(Linear(), 3).fit(X)
    np.testing.assert_allclose(encoder.spectrum_.singular_values, s, atol=1e-6)
    assert truth.overlap(encoder.transform(X), expected) > 0.9999


@pytest.mark.parametrize("solver", ["dense", "iterative"])
def test_named_callable_and_precomputed_kernels_are_kernel_pca(solver, rng):
    X, new = rng.normal(size=(300, 4)) * [2, 1.5, 1, 0.5], rng.normal(size=(20, 4))
    reference = KernelPCA(4, kernel="precomputed").fit(laplacian_kernel(X, gamma=0.3))
    expected = reference.transform(laplacian_kernel(new, X, gamma=0.3))
    expected /= np.sqrt(reference.eigenvalues_ / len(X))
    for context, train, test in [
        (Kernel("laplacian", gamma=0.3), X, new),
        (Kernel(lambda A, B: laplacian_kernel(A, B, gamma=0.3)), X, new),
        (
            Kernel("precomputed"),
            laplacian_kernel(X, gamma=0.3),
            laplacian_kernel(new, X, gamma=0.3),
        ),
    ]:
        encoder = ContextEncoder(context, 4, solver=solver).fit(train)
        np.testing.assert_allclose(np.abs(encoder.transform(test)), np.abs(expected), atol=1e-4)
        assert encoder.spectrum_.singular_values[0] == pytest.approx(1)


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (lambda A, B: -rbf_kernel(A, B), "indefinite"),
        (lambda A, B: A[:, :1] @ B[:, 1:2].T, "not symmetric"),
        (lambda A, B: 1.0, "each pair of rows"),
        ("precomputed", "square"),
        ("gaussian", "must be one of"),
    ],
)
def test_faulty_kernels_are_named(kernel, message, rng):
    with pytest.raises(InputError, match=message):
        ContextEncoder(Kernel(kernel), 2).fit(rng.normal(size=(50, 3)))


def test_auto_is_exact_to_5000_rows_and_says_what_it_chose(rng):
    X = rng.normal(size=(5001, 2))
    for context, n, kind, exact in [
        (Neighbors(), 300, Dense, True),
        (Neighbors(), 5000, Iterative, True),
        (Neighbors(), 5001, Iterative, False),
        (RBF(), 5001, Landmarks, False),
    ]:
        encoder = ContextEncoder(context, 4).fit(X[:n])
        assert (type(encoder.solver_), encoder.spectrum_.exact) == (kind, exact)
        assert f"{n:,}" in encoder.solver_reason_


def test_disconnected_groups_lose_only_the_constant(rng):
    X, which = truth.blobs(rng, 3, 60)
    with pytest.warns(
        ContextureWarning, match=r"3 disconnected groups \(of 60, 60, 60 rows\), so 2"
    ):
        encoder = ContextEncoder(Neighbors(5), 6).fit(X)
    assert encoder.spectrum_.group_sizes == (60, 60, 60)
    assert truth.overlap(encoder.transform(X)[:, :2], np.eye(3)[which][:, :2]) > 1 - 1e-9


@pytest.mark.parametrize("solver", ["dense", "iterative", Iterative(exact=False)])
def test_more_groups_than_components(solver, rng):
    X, which = truth.blobs(rng, 40, 25)
    encoder = ContextEncoder(Neighbors(8), 8, solver=solver, random_state=0)
    Z = encoder.fit_transform(X)
    np.testing.assert_allclose(encoder.spectrum_.singular_values, 1, atol=1e-4)
    assert max(Z[which == blob].std(axis=0).max() for blob in range(40)) < 0.02
    np.testing.assert_allclose(Z.T @ Z / len(Z), np.eye(8), atol=1e-6)


def test_barely_linked_blobs_converge_or_say_so(rng):
    X, _ = truth.blobs(rng, 20, 250, gap=4)
    assert ContextEncoder(Neighbors(10), 32, random_state=0).fit(X).spectrum_.residuals.max() < 1e-6
    with pytest.warns(ContextureWarning, match="stopped before it converged"):
        hurried = ContextEncoder(Neighbors(10), 32, solver=Iterative(max_iter=2)).fit(X)
    assert not hurried.spectrum_.exact and hurried.spectrum_.residuals.max() > 1e-3
