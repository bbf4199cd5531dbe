"""Our boosted trees are XGBoost's, and those that it grew for earlier releases answer alike."""

import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
import xgboost
from saved_models import FIXTURES
from scipy.special import expit
from sklearn.datasets import make_friedman1

from contextures.learning.boosting import boost, boosted_stages, tree_outputs
from contextures.learning.growing import Boosting
from contextures.runtime.deadline import unless_late
from contextures.runtime.resources import using
from contextures.store.classes import Saved, build
from contextures.store.migrations import upgraded
from contextures.targets import Loss

OBJECTIVES = {
    Loss.SQUARE: "reg:squarederror",
    Loss.LOGISTIC: "binary:logistic",
    Loss.SOFTMAX: "multi:softprob",
}
every_loss = pytest.mark.parametrize("loss", Loss, ids=lambda loss: loss.name)
few_and_many = pytest.mark.parametrize("n_rows", [300, 1500])


def problem(n_rows, loss, rng):
    """The columns have so few values that each gets a bin. The last are mostly 0, or constant."""
    X = rng.integers(-12, 13, (n_rows, 7)) / 4
    X *= rng.random(X.shape) < [1, 1, 1, 0.4, 0.4, 0.05, 0]
    signal = X[:, :3] * X[:, 2:5] + 3 * X[:, 5:6] * [1, -1, 0] + rng.normal(size=(n_rows, 3))
    if loss == Loss.SOFTMAX:
        return X, np.eye(3)[(signal + np.arange(3)).argmax(axis=1)]
    # Targets of 0 and 1 would make some splits tie.
    return X, expit(signal) if loss == Loss.LOGISTIC else signal - signal.mean(axis=0)


def xgboost_of(X, Y, rounds, loss, **options):
    options |= {"objective": OBJECTIVES[loss], "nthread": 1}
    if loss == Loss.SOFTMAX:
        options["num_class"], Y = Y.shape[1], Y.argmax(axis=1)
    return xgboost.train(options, xgboost.DMatrix(X, Y), rounds)


@pytest.mark.slow
@every_loss
@few_and_many
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_boosting_without_sampling_equals_xgboosts(rng, loss, n_rows, form):
    X, Y = problem(n_rows, loss, rng)
    start = {Loss.SQUARE: {"base_score": 0.0}, Loss.LOGISTIC: {"base_score": 0.3}}.get(loss, {})
    theirs = xgboost_of(X, Y, 12, loss, eta=0.2, max_depth=3, tree_method="exact", **start)
    ours = boost(form(X), Y, 12, Boosting(0.2, 3, loss=loss, **start), rng)
    np.testing.assert_allclose(ours(form(X)), theirs.inplace_predict(X), atol=1e-4)


def test_bins_and_sampling_cost_no_more_accuracy_than_in_xgboost(rng):
    X, y = make_friedman1(8000, noise=1, random_state=0)
    Y = (y - y.mean())[:, None]
    shared = {"eta": 0.1, "max_depth": 5, "subsample": 0.7, "colsample_bylevel": 0.5}
    ours = boost(X[:3000], Y[:3000], 100, Boosting(**shared), rng)(X[3000:])
    theirs = xgboost_of(X[:3000], Y[:3000], 100, Loss.SQUARE, **shared).inplace_predict(X[3000:])
    errors = [np.mean((each.ravel() - Y[3000:, 0]) ** 2) for each in (ours, theirs)]
    assert errors[0] == pytest.approx(errors[1], rel=0.06)


@pytest.mark.slow
@few_and_many
def test_the_first_rounds_are_a_shorter_fit(rng, n_rows):
    X, Y = problem(n_rows, Loss.SOFTMAX, rng)
    settings = Boosting(0.2, 3, 0.8, 0.5, 0.7, loss=Loss.SOFTMAX)
    stages = list(boosted_stages(X, Y, [4, 9], settings, np.random.default_rng(0)))
    for stage, rounds in zip(stages, (4, 9), strict=True):
        whole = boost(X, Y, rounds, settings, np.random.default_rng(0))
        np.testing.assert_array_equal(stage(X), whole(X))


@every_loss
def test_the_number_of_threads_changes_nothing(rng, loss):
    X, Y = problem(1500, loss, rng)
    settings = Boosting(0.2, 4, 0.8, 0.5, 0.7, loss=loss)
    answers = []
    for n_jobs in (1, 3):
        with using(n_jobs):
            answers.append(boost(X, Y, 10, settings, np.random.default_rng(0))(X))
    np.testing.assert_array_equal(*answers)


@few_and_many
def test_tree_outputs_add_up_to_the_prediction(rng, n_rows):
    X, Y = problem(n_rows, Loss.SQUARE, rng)
    each = tree_outputs(X, Y, 7, Boosting(0.3, 4), rng)(X).reshape(n_rows, 3, 7)
    np.testing.assert_allclose(
        each.sum(axis=2), boost(X, Y, 7, Boosting(0.3, 4), rng)(X), atol=1e-9
    )


@few_and_many
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_rows_that_no_column_tells_apart_get_their_mean(rng, n_rows, form):
    X, Y = form(np.ones((n_rows, 2)) * [0, 1]), np.linspace(-2, 2, n_rows)[:, None]
    assert boost(X, Y, 3, Boosting(0.1, 2), rng)(X) == pytest.approx(0)


def test_very_deep_trees_fit_every_row(rng):
    X, Y = np.indices((40, 40)).reshape(2, -1).T * 1.0, rng.normal(size=(1600, 1))
    np.testing.assert_allclose(boost(X, Y, 40, Boosting(1.0, 5000), rng)(X), Y, atol=0.03)


def test_a_wide_sparse_matrix_is_never_made_dense(rng):
    X = sp.random_array((3000, 100_000), density=1e-4, format="csr", rng=rng)
    marks = (rng.random((3000, 1)) < 0.3) * 1.0
    X = sp.csr_array(sp.hstack([X, marks], format="csr"))
    boost(X[:9], marks[:9], 1, Boosting(0.5, 3), rng)(X[:9])  # compiles
    tracemalloc.start()
    found = boost(X, marks, 10, Boosting(0.5, 3), rng)(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(found, marks, atol=0.01)
    assert peak < 0.05 * 4 * X.shape[0] * X.shape[1]


def test_a_leaf_holds_one_number_however_many_the_classes(rng):
    X, Y = rng.normal(size=(300, 4)), np.eye(30)[np.arange(300) % 30]
    assert boost(X, Y, 2, Boosting(0.2, 3), rng).leaves.shape[1] == 1


def test_a_long_fit_stops_when_it_is_late(rng):
    X, Y = problem(1500, Loss.SQUARE, rng)
    settings = Boosting(0.1, 6)
    assert unless_late(time.monotonic() + 0.1, lambda: boost(X, Y, 10**9, settings, rng)) is None


@every_loss
@pytest.mark.parametrize("method", ["exact", "hist"])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
def test_a_saved_booster_answers_as_in_xgboost(rng, loss, method, form):
    """The new rows fall on the cuts too. The start differs by output, since XGBoost finds it."""
    X, Y = problem(400, loss, rng)
    Y = Y + np.arange(3) * (loss == Loss.SQUARE)
    booster = xgboost_of(form(X), Y, 8, loss, tree_method=method, gamma=0.5)
    fields = {"model": np.frombuffer(booster.save_raw("ubj"), np.uint8)}
    predictions = build(upgraded(Saved("Boosted", fields), 3))
    each_tree = build(upgraded(Saved("RoundOutputs", fields), 3))
    new = form(rng.integers(-30, 31, (500, 7)) / 8 * (rng.random((500, 7)) < 0.6))
    np.testing.assert_allclose(predictions(new), booster.inplace_predict(new), atol=1e-5)

    def margins(rounds):
        return booster.inplace_predict(new, iteration_range=(0, rounds), predict_type="margin")

    last_round = each_tree(new)[:, -3:]
    np.testing.assert_allclose(last_round, margins(8) - margins(7), atol=1e-5)


@pytest.mark.slow
def test_neither_old_trees_nor_new_ones_load_xgboost():
    program = """
import sys
sys.modules["xgboost"] = None
import joblib, numpy
from contextures import load
from contextures.contexts import TreeTeacher
X = numpy.random.default_rng(0).integers(0, 3, (40, 2001))
old = joblib.load("fixtures/joblib-v3/sparse-trees/model.joblib")
assert (old.predict(X) == load("fixtures/v3/sparse-trees").predict(X)).all()
old.set_params(contexts=[TreeTeacher(2)]).fit(X[:, :3], X[:, 0])
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=FIXTURES.parent)
