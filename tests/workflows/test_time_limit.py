"""What a time limit gives up, on a clock that the test moves, and what a test's folds share."""

import time

import numpy as np
import pytest

from contextures import ContextureClassifier, ContextureRegressor, evaluate
from contextures.evaluation.nested import Refitter
from contextures.predictors.learners.base import RefittedLearner
from contextures.predictors.learners.kernels import MetricLearner
from contextures.runtime.deadline import stop_if_late, unless_late

pytestmark = pytest.mark.filterwarnings("ignore:To keep the time limit")


@pytest.fixture
def delay(monkeypatch):
    """Returns a function that makes each call of a method seem to take some seconds longer."""
    real, lost = time.monotonic, [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: real() + lost[0])

    def slow_down(owner, name, seconds):
        method = getattr(owner, name)

        def slowed(*arguments):
            lost[0] += seconds
            return method(*arguments)

        monkeypatch.setattr(owner, name, slowed)

    return slow_down


def notes(result):
    return " ".join(result.summary["notes"])


def test_work_is_given_up_only_at_its_own_deadline():
    assert unless_late(np.inf, lambda: [unless_late(0, lambda: 1)]) == [None]
    assert unless_late(0, lambda: [unless_late(np.inf, lambda: 1)]) is None
    stop_if_late()


def test_a_learner_is_given_up_between_its_folds(delay, rng):
    X = rng.normal(size=(60, 2))
    delay(MetricLearner, "fit", 3000)
    with pytest.warns(match="left out .*kernel with column weights"):
        model = ContextureRegressor(time_limit=10_000, n_jobs=1).fit(X, X[:, 0])
    assert model.score(X, X[:, 0]) > 0.95


def test_a_test_keeps_the_folds_that_were_in_time(delay, rng):
    X = rng.normal(size=(50, 2))
    delay(Refitter, "of_baselines", 3000)
    result = evaluate(ContextureClassifier(n_jobs=1), X, X[:, 0] > 0, time_limit=10_000)
    evaluation = result.summary["evaluation"]
    assert (evaluation["folds"], evaluation["rounds"], evaluation["n_held_out"]) == (2, 1, 20)
    assert result.held_out["prediction"].notna().sum() == 20
    assert "held out only 20 labels" in notes(result)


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
    assert f"allowed {summary['rows_used']:,} rows and {summary['labels_used']:,} labels" in page


def test_shared_fits_save_work_and_change_no_prediction(monkeypatch, rng):
    X = rng.normal(size=(40, 3))
    fits, fit = [], MetricLearner.fit
    monkeypatch.setattr(MetricLearner, "fit", lambda *given: fits.append(1) or fit(*given))

    def run():
        fits.clear()
        model = ContextureRegressor(random_state=0, n_jobs=1)
        return evaluate(model, X, np.sin(X[:, 0])).held_out["prediction"].tolist(), len(fits)

    shared, n_shared = run()
    monkeypatch.setattr(RefittedLearner, "_kept_heads", property(lambda learner: {}))
    apart, n_apart = run()
    assert shared == apart and n_shared < 0.7 * n_apart
