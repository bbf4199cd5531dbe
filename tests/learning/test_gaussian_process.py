import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal, norm

from contextures.learning.gaussian_process import column_weights, log_posterior_gradient


def problem(n_rows, n_outputs, seed):
    """Five columns, and centred targets that depend only on the first two."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 5))
    phases = rng.uniform(0, np.pi, n_outputs)
    Y = np.sin(1.5 * X[:, :1] + phases) + np.cos(1.5 * X[:, 1:2] - phases)
    Y += 0.1 * rng.normal(size=Y.shape)
    return X, Y - Y.mean(axis=0)


def log_posterior(X, Y, logs, freedom):
    """The objective, from the definitions of the kernel and of the normal density."""
    n_rows, n_outputs = Y.shape
    log_weights = logs[:-1]
    weighted = X * np.exp(log_weights)
    r = np.sqrt(3) * cdist(weighted, weighted)
    intercept = 1
    covariance = (1 + r) * np.exp(-r) + intercept + np.exp(logs[-1]) * np.eye(n_rows)
    best_amplitude = np.trace(Y.T @ np.linalg.solve(covariance, Y)) / Y.size
    evidence = multivariate_normal(cov=best_amplitude * covariance).logpdf(Y.T)
    prior = norm(log_weights.mean(), freedom).logpdf(log_weights)
    return np.sqrt(n_outputs) * np.mean(evidence) + prior.sum()


@pytest.mark.parametrize("n_outputs", [1, 3])
@pytest.mark.parametrize("freedom", [0.7, 5.0])
def test_the_gradient_matches_central_differences(n_outputs, freedom):
    X, Y = problem(40, n_outputs, seed=0)
    logs = np.random.default_rng(1).normal(-1, 0.5, X.shape[1] + 1)
    step = 1e-5
    expected = []
    for shift in step * np.eye(len(logs)):
        above = log_posterior(X, Y, logs + shift, freedom)
        below = log_posterior(X, Y, logs - shift, freedom)
        expected.append((above - below) / (2 * step))
    gradient = log_posterior_gradient(X, Y, logs, freedom)
    np.testing.assert_allclose(gradient, expected, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_relevant_columns_get_more_weight(n_outputs):
    kernel, _ = column_weights(*problem(150, n_outputs, seed=2))
    assert kernel.metric[:2].min() > 3 * kernel.metric[2:].max()


def test_constant_targets_leave_the_weights_equal():
    X, Y = problem(20, 1, seed=3)
    kernel, penalty = column_weights(X, np.zeros_like(Y))
    assert np.ptp(kernel.metric) == 0
    assert 0 < penalty < np.inf
