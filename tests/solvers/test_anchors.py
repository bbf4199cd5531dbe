"""Rows that are linked to anchors, against a dense SVD of those links and a known contexture."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from contextures import ContextEncoder, ContextureClassifier, InputError, load
from contextures.contexts import RBF, Neighbors
from contextures.diagnostics import cca
from contextures.solvers import Anchors


@pytest.mark.parametrize("n_anchors", [20, 150])
def test_the_components_are_those_of_a_dense_svd_of_the_links(n_anchors, rng):
    X = rng.random((900, 2)) * [2, 1]
    X = np.vstack([X, X[:100]])
    encoder = ContextEncoder(Neighbors(16), 5, solver=Anchors(n_anchors), random_state=0)
    Z = encoder.fit_transform(X)
    squares = cdist(X, encoder.function_.inner.links.index.rows, "sqeuclidean")
    P = np.maximum(np.sort(squares)[:, [4]] - squares, 0) ** 2
    P /= P.sum(axis=1, keepdims=True)
    U, s, _ = np.linalg.svd(P / np.sqrt(P.sum(axis=0)), full_matrices=False)
    np.testing.assert_allclose(encoder.spectrum_.singular_values, s[1:6], atol=1e-5)
    assert cca(Z, U[:, 1:6]) > 0.9999
    np.testing.assert_allclose(Z.T @ Z / len(Z), np.eye(5), atol=1e-6)
    np.testing.assert_allclose(Z.mean(axis=0), 0, atol=1e-6)
    np.testing.assert_allclose(encoder.transform(X), Z, atol=1e-9)
    assert not encoder.spectrum_.exact


def test_auto_takes_anchors_when_the_graph_does_not_fit_and_says_so(rng, tmp_path):
    X = rng.random((9000, 2)) * [1.5, 1]
    with pytest.warns(match="linked to anchors"):
        encoder = ContextEncoder(Neighbors(60), 2, memory="15MB", random_state=0).fit(X)
    assert isinstance(encoder.solver_, Anchors) and "memory" in encoder.solver_reason_
    assert cca(encoder.transform(X), np.cos(np.pi * X / [1.5, 1])) > 0.97
    encoder.save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").transform(X), encoder.transform(X))


def test_tied_and_far_rows_get_finite_values():
    grid = np.indices((12, 12)).reshape(2, -1).T.astype(float)
    encoder = ContextEncoder(Neighbors(4), 3, solver=Anchors(144), random_state=0).fit(grid)
    assert np.isfinite(encoder.transform([[0.5, 0.5], [3.0, 3.0], [1e9, -1e9]])).all()


def test_a_model_uses_anchors_for_its_graphs_alone(rng):
    X = rng.normal(size=(300, 2))
    model = ContextureClassifier(solver="anchors").fit(X[:12], X[:12, 0] > 0, X_unlabelled=X)
    assert model.score(X, X[:, 0] > 0) > 0.7
    with pytest.raises(InputError, match="Anchors are for Neighbors"):
        ContextEncoder(RBF(), solver="anchors").fit(X)
