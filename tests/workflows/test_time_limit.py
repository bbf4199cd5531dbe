"""What a time limit gives up, on a clock that the test moves, and what a test's folds share."""

from copy import copy

import numpy as np
import pytest
from clocks import Clock, slow_stage

from contextures import ContextureClassifier, ContextureRegressor, ContextureTagger, evaluate
from contextures.contexts import Linear
from contextures.predictors import baselines
from contextures.predictors.learners.base import RefittedLearner
from contextures.predictors.learners.kernels import MetricLearner
from contextures.predictors.learners.trees import BoostedLearner, ExtraTreesLearner
from contextures.runtime.clock import timed_by
from contextures.runtime.deadline import stop_if_late, unless_late

pytestmark = pytest.mark.filterwarnings("ignore:To keep the time limit")


@pytest.fixture
def kernel_fits(monkeypatch):
    """A clock that counts the fits of the kernels with learned metrics, as 3,000 seconds each."""
    clock, fit = Clock(), MetricLearner.fit

    def counted(*given):
        clock.seconds += 3000
        return fit(*given)

    monkeypatch.setattr(MetricLearner, "fit", counted)
    return clock


def notes(result):
    return " ".join(result.summary["notes"])


def test_work_is_given_up_only_at_its_own_deadline():
    assert unless_late(np.inf, lambda: [unless_late(0, lambda: 1)]) == [None]
    assert unless_late(0, lambda: [unless_late(np.inf, lambda: 1)]) is None
    stop_if_late()


def test_a_learner_is_given_up_between_its_folds(kernel_fits, rng):
    X = rng.normal(size=(60, 2))
    with timed_by(kernel_fits), pytest.warns(match="left out .*kernel with column weights"):
        model = ContextureRegressor(time_limit=10_000, n_jobs=1).fit(X, X[:, 0])
    assert model.score(X, X[:, 0]) > 0.95


@pytest.fixture
def late_trees(monkeypatch):
    """A clock on which the blend's own trees never finish in time."""
    clock = Clock()

    def late(*_):
        clock.seconds = max(clock.seconds, 3500)
        stop_if_late()

    for kind in (BoostedLearner, ExtraTreesLearner):
        monkeypatch.setattr(kind, "fit", late)
    return clock


@pytest.mark.parametrize("kind", ["numbers", "two classes", "three classes", "tags"])
def test_a_blend_whose_trees_are_late_falls_back_on_the_baselines(late_trees, kind, rng):
    """Only trees find a step in one column of many."""
    X = rng.normal(size=(1100, 30))
    steps = np.abs(X[:, :2]) > 0.7
    estimator, y = {
        "numbers": (ContextureRegressor, steps[:, 0] * 1.0),
        "two classes": (ContextureClassifier, steps[:, 0]),
        "three classes": (ContextureClassifier, steps.sum(axis=1)),
        "tags": (ContextureTagger, steps.astype(int)),
    }[kind]
    with timed_by(late_trees):
        model = estimator([Linear()], time_limit=5000, n_jobs=1).fit(X[:100], y[:100])
    assert model.score(X[100:], y[100:]) > 0.85


def test_the_test_falls_back_too_and_learns_nothing_from_its_held_out_labels(late_trees, rng):
    X = rng.normal(size=(100, 30))
    model = ContextureClassifier([Linear()], n_jobs=1, random_state=0)
    scores = []
    for y in (np.abs(X[:, 0]) + 0.1 * rng.normal(size=100) > 0.7, rng.random(100) > 0.5):
        late_trees.seconds = 0
        with timed_by(late_trees):
            result = evaluate(model, X, y, time_limit=10_000, known_before=["x0"])
        scores.append(result.summary["evaluation"]["scores"])
    learnable, noise = scores
    assert learnable["model"]["value"] >= learnable["trees"]["value"] > 0.85
    assert noise["model"]["value"] < 0.65


def test_a_limit_that_cuts_nothing_changes_nothing(rng):
    X = rng.normal(size=(40, 3))
    with timed_by(Clock()):
        models = [
            ContextureRegressor(random_state=0, time_limit=limit).fit(X, np.sin(X[:, 0]))
            for limit in (None, 100)
        ]
    np.testing.assert_array_equal(*(model.predict(X) for model in models))


def test_a_test_keeps_the_folds_that_were_in_time(rng):
    X = rng.normal(size=(50, 2))
    with slow_stage("Testing on held-out labels", 1600):  # a fold is two steps
        result = evaluate(
            ContextureClassifier(n_jobs=1), X, X[:, 0] > 0, time_limit=10_000, known_before=["x0"]
        )
    evaluation = result.summary["evaluation"]
    assert (evaluation["folds"], evaluation["rounds"], evaluation["n_held_out"]) == (2, 1, 20)
    assert result.held_out["prediction"].notna().sum() == 20
    assert "held out only 20 labels" in notes(result)


@pytest.mark.slow
def test_the_report_credits_only_the_rows_and_labels_that_were_used(rng, tmp_path):
    X = rng.normal(size=(16_000, 2))
    y = np.where(np.arange(len(X)) < 9000, X[:, 0] * X[:, 1], np.nan)
    result = evaluate(ContextureRegressor(random_state=0), X, y, time_limit=1e-6)
    summary = result.summary
    assert (summary["rows"], summary["labelled"], len(result.held_out)) == (16_000, 9000, 9000)
    assert summary["labels_used"] < 9000 and summary["rows_used"] < 9000
    n_unlabelled = summary["rows_used"] - summary["labels_used"]
    assert f"{n_unlabelled:,} of the 7,000" in summary["answers"]["unlabelled"]["detail"]
    assert summary["evaluation"]["gains"]["linear"]["low"] > 0
    result.save(tmp_path / "run")
    page = (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    assert f"used {summary['rows_used']:,} rows and {summary['labels_used']:,} labels" in page


@pytest.mark.slow
def test_shared_fits_save_work_and_change_no_prediction(kernel_fits, monkeypatch, rng):
    X = rng.normal(size=(40, 3))

    def run():
        kernel_fits.seconds = 0
        model = ContextureRegressor(random_state=0, n_jobs=1)
        result = evaluate(model, X, np.sin(X[:, 0]), known_before=["x0"])
        return result.held_out["prediction"].tolist(), kernel_fits()

    def by_a_fresh_learner(learner, *given):
        return cross_validated(copy(learner), *given)

    shared, shared_seconds = run()
    cross_validated = RefittedLearner.cross_validated
    monkeypatch.setattr(RefittedLearner, "cross_validated", by_a_fresh_learner)
    apart, apart_seconds = run()
    assert shared == apart and shared_seconds < 0.7 * apart_seconds


@pytest.mark.slow
def test_random_labels_are_the_last_to_go_and_all_are_tested(rng):
    X = rng.normal(size=(6000, 2))
    y = np.where(np.arange(6000) < 5990, X[:, 0] > 0, np.nan)
    summary = evaluate(None, X, y, random_rows=range(5930, 6000), time_limit=0.01).summary
    assert summary["labels_used"] < 3000
    assert (summary["random_labels"], summary["skipped_rows"]) == (60, 10)
    assert summary["evaluation"]["n_held_out"] == 60


@pytest.mark.slow
def test_a_baseline_that_runs_late_is_cut_short_and_gives_no_verdict(monkeypatch, rng):
    """Each label costs the trees a second, so on all of them they would overrun the limit."""
    clock, fit_trees = Clock(), baselines.fit_trees

    def slowly(train):
        for _ in range(len(train)):
            clock.seconds += 1
            if len(train) > 500:
                stop_if_late()
        return fit_trees(train)

    monkeypatch.setattr(baselines, "fit_trees", slowly)
    X = rng.normal(size=(6000, 2))
    with timed_by(clock):
        model = ContextureRegressor([Linear()], random_state=0, n_jobs=1)
        result = evaluate(model, X, X[:, 0] * X[:, 1], time_limit=3000)
    assert clock() < 3000 and result.summary["evaluation"]["cut_short"] == ["trees"]
    assert result.summary["answers"]["baselines"]["verdict"] == "unknown"
