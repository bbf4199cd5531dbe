"""Many classes with a label or two each, and a class that is rare."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

from contextures import ContextureClassifier, ContextureRegressor, evaluate


def test_unlabelled_rows_move_centroids_towards_the_true_ones(rng):
    centres, y = rng.normal(size=(12, 80)), np.arange(1500) % 12
    X = centres[y] + 2.2 * rng.normal(size=(1500, 80))
    model = ContextureClassifier(random_state=0).fit(X, np.where(np.arange(1500) < 36, y, np.nan))
    of_labelled = X[:36].reshape(3, 12, 80).mean(axis=0)
    nearest = ((X[36:, None] - of_labelled) ** 2).sum(axis=2).argmin(axis=1)
    assert model.score(X[36:], y[36:]) > np.mean(nearest == y[36:]) + 0.15
    assert any("refined" in part["part"] and part["weight"] > 0.1 for part in model.mix_)


@pytest.mark.slow
def test_refining_does_not_leak_held_out_labels_into_the_test(rng):
    X, y = rng.normal(size=(400, 200)), np.where(np.arange(400) < 60, np.arange(400) % 4, np.nan)
    summary = evaluate(None, X, y).summary
    assert summary["evaluation"]["scores"]["model"]["value"] < 0.45


def test_a_rare_class_gets_probabilities_far_below_its_base_rate(rng):
    X = rng.normal(size=(6000, 5))
    truth = expit(3 * X[:, 0] - 7)
    y = (rng.random(6000) < truth).astype(int)
    model = ContextureClassifier(random_state=0).fit(X[:500], y[:500])
    risk = model.predict_proba(X[500:])[:, 1]
    assert np.median(risk) < y.mean() / 5
    assert log_loss(y[500:], risk) < 1.25 * log_loss(y[500:], truth[500:])


def test_the_safer_half_of_a_rare_class_has_no_floor(rng):
    X = rng.normal(size=(6000, 5))
    truth = expit(2 * X[:, 0] - 5.6)
    y = (rng.random(6000) < truth).astype(int)
    model = ContextureClassifier(random_state=0).fit(X[:500], y[:500])
    risk = model.predict_proba(X[500:])[:, 1]
    safer = risk < np.median(risk)
    assert risk[safer].mean() < 3 * truth[500:][safer].mean()
    assert risk.min() < 0.001
    assert risk.mean() == pytest.approx(y[:500].mean(), rel=0.3)


def test_two_uncommon_labels_that_fit_by_luck_seldom_become_the_answer(rng):
    y = np.where(np.arange(200) < 12, np.arange(200) < 2, np.nan)
    shares = [
        ContextureClassifier(random_state=0).fit(X, y).predict(X[12:]).mean()
        for X in rng.normal(size=(8, 200, 6))
    ]
    assert np.mean(shares) < 0.02


def test_two_uncommon_labels_still_name_their_own_cluster(rng):
    truth = np.arange(240) % 6 == 0
    X = rng.normal(size=(240, 4)) + 5 * truth[:, None]
    model = ContextureClassifier(random_state=0).fit(
        X, np.where(np.arange(240) < 12, truth, np.nan)
    )
    assert model.score(X[12:], 1.0 * truth[12:]) > 0.97


def test_a_handful_of_noisy_numbers_does_little_harm(rng):
    ours, of_mean = [], []
    for seed in range(8):
        X, y = rng.standard_t(3, size=(200, 6)), rng.normal(size=200)
        model = ContextureRegressor(random_state=seed)
        predicted = model.fit(X, np.where(np.arange(200) < 10, y, np.nan)).predict(X)
        assert y[:10].min() - 1e-6 <= predicted.min() <= predicted.max() <= y[:10].max() + 1e-6
        ours.append(np.mean((predicted - y)[10:] ** 2))
        of_mean.append(np.mean((y[:10].mean() - y[10:]) ** 2))
    assert np.mean(ours) < 1.15 * np.mean(of_mean)
