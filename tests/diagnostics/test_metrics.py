import numpy as np
import pytest
import truth
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.stats import multivariate_normal, ortho_group
from sklearn import metrics

from contextures import diagnostics as d
from contextures.learning.ridge import ridge, tune_features, tune_kernel
from contextures.learning.scores import PairedScores
from contextures.targets.metrics import METRICS


def with_singular_values(values, rng, n=500):
    U = np.linalg.qr(truth.centred_kernel(np.eye(n)) @ rng.normal(size=(n, len(values))))[0]
    return U * values


def erank(values):
    shares = values / values.sum()
    return np.exp(-shares @ np.log(shares))


def test_rankme_uses_singular_values_and_alpha_the_eigenvalues(rng):
    values = np.arange(1, 121) ** -0.6
    Z = with_singular_values(values, rng)
    assert d.rankme(Z) == pytest.approx(erank(values), rel=1e-3)
    law = d.alpha_req(Z)
    assert (law.alpha, law.r2, law.ranks) == (pytest.approx(1.2), pytest.approx(1), (11, 100))


def test_lidar_is_the_effective_rank_of_signal_over_noise(rng):
    signal = 1 / np.arange(1, 9)
    items = rng.normal(size=(4000, 1, 8)) * np.sqrt(signal)
    views = (items + 0.1 * rng.normal(size=(4000, 10, 8))) @ rng.normal(size=(8, 8))
    assert d.lidar(views, delta=1e-12) == pytest.approx(erank(signal), rel=0.02)


@pytest.mark.parametrize("width", [5, 200])
def test_logme_is_the_best_gaussian_evidence(width, rng):
    Z = rng.normal(size=(30, width)) / np.arange(1, width + 1)
    y = Z[:, 0] + 0.5 * rng.normal(size=30)

    def loss(logs):
        covariance = Z @ Z.T * np.exp(logs[0]) + np.eye(30) * np.exp(logs[1])
        return -multivariate_normal(cov=covariance).logpdf(y) / 30

    assert d.logme(Z, y) == pytest.approx(-minimize(loss, [0, -1]).fun, abs=1e-4)


@given(st.integers(0, 999))
def test_alignment_follows_its_definitions(seed):
    rng, n = np.random.default_rng(seed), 40
    A = rng.normal(size=(n, 4))
    B = np.hstack([A[:, :2] + rng.normal(size=(n, 2)), rng.normal(size=(n, 3))])

    def hsic(X, Y):
        K, L = (Z @ Z.T - np.diag((Z * Z).sum(axis=1)) for Z in (X, Y))
        return np.trace(K @ L) + K.sum() * L.sum() / (n - 1) / (n - 2) - 2 * (K @ L).sum() / (n - 2)

    assert d.cka(A, B) == pytest.approx(hsic(A, B) / np.sqrt(hsic(A, A) * hsic(B, B)))
    assert d.cca(A, A @ rng.normal(size=(4, 4)) + 1) == pytest.approx(1)
    turned = 3 * A @ ortho_group.rvs(4, random_state=seed)
    assert d.cka(A, turned) == pytest.approx(1) == d.mutual_knn(A, turned, 5)


def test_unrelated_embeddings_score_their_chance_levels(rng):
    A, B = rng.normal(size=(2, 300, 30))
    found = d.compare(A, B)
    assert found.cca == pytest.approx(found.cca_chance, rel=0.15)
    assert found.mutual_knn == pytest.approx(found.mutual_knn_chance, rel=0.3)
    assert abs(found.cka) < 0.02 < 0.07 < d.cka(A, B, unbiased=False)


@given(st.integers(0, 999), st.integers(2, 40), st.booleans())
def test_closed_form_validation_equals_refitting(seed, width, grouped):
    rng = np.random.default_rng(seed)
    F, Y = rng.normal(size=(25, width)), rng.normal(size=(25, 2))
    groups = rng.integers(0, 9, 25) if grouped else np.arange(25)
    tuned = tune_features(F, Y, groups)
    for group in np.unique(groups):
        matrix, level = ridge(F[groups != group], Y[groups != group], tuned.penalty)
        np.testing.assert_allclose(
            tuned.held_out[groups == group], F[groups == group] @ matrix + level, atol=1e-6
        )
    assert tune_kernel(F @ F.T, Y, groups).error == pytest.approx(tuned.error, rel=1e-5)


def test_stkr_features_give_the_transformed_gram_matrices(rng):
    X, n = rng.normal(size=(60, 2)), 60
    G = n * truth.dual_operator(truth.rbf_conditionals(X, X, 1.0))
    s, mu = truth.top(G / n, n)
    for transform, expected in [
        (d.Polynomial((0.5, 0, 2)), 0.5 * G + 2 * G @ G @ G / n**2),
        (d.InverseLaplacian(0.9), G @ np.linalg.inv(np.eye(n) - 0.9 * G / n)),
        (d.Truncated(3), mu[:, :3] @ mu[:, :3].T),
    ]:
        F = d.stkr_features(mu, s, transform)
        np.testing.assert_allclose(F @ F.T, expected, atol=1e-8)


@given(st.integers(0, 999))
def test_weighted_metrics_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    y, p, w = np.arange(50) % 4 == 0, rng.integers(0, 10, 50) / 9.5, rng.integers(1, 4, 50)
    P = np.column_stack([1 - p, p])
    for name, expected in {
        "accuracy": metrics.accuracy_score(y, p > 0.5, sample_weight=w),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, p > p.mean(), sample_weight=w),
        "average_precision": metrics.average_precision_score(y, p, sample_weight=w),
        "roc_auc": metrics.roc_auc_score(y, p, sample_weight=w),
        "rmse": metrics.root_mean_squared_error(y, 1 - p, sample_weight=w),
        "mae": metrics.mean_absolute_error(y, 1 - p, sample_weight=w),
    }.items():
        assert METRICS[name].compute(y.astype(int), P, w[None])[0] == pytest.approx(expected)


def test_equal_methods_are_seldom_called_different(rng):
    y, alarms = np.zeros(80, int), 0
    for _ in range(300):
        ours, theirs = (np.eye(2)[(rng.random(80) < 0.1).astype(int)] for _ in range(2))
        gain = PairedScores(METRICS["accuracy"], y, np.arange(80), rng, 300).gain(ours, theirs)
        alarms += gain.low > 0 or gain.high < 0
    assert alarms <= 20
