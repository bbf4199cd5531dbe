"""The first screen: its figures are the test's, and its steps can be followed and agree."""

import itertools
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

from contextures import ContextureClassifier, ContextureRegressor, evaluate, load
from contextures.contexts import Linear
from contextures.report.answers import answers
from contextures.report.next_steps import next_steps
from contextures.report.questions import headlines
from contextures.runtime.advice import passages
from contextures.targets.digits import amount_text, decimals_for

QUICK = "--context", "linear", "--out", "run", "--json"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def commands(summary):
    lines = [line for step in summary["overview"]["next"] for line in passages(step)]
    return [shlex.split(text)[1:] for text, is_to_copy in lines if is_to_copy]


def rare_positives(rng, n_rows):
    X = rng.normal(size=(n_rows, 2))
    return X, np.where(X[:, 0] + rng.normal(size=n_rows) > 1.8, "yes", "no")


@pytest.mark.slow
def test_the_steps_run_and_keep_the_users_flags(cli, rng):
    table = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"])
    table["order no"] = [f"A{number}" for number in range(300)]
    table["kind"] = pd.Series(np.where(table["a"] > 0, "up", "down")).where(table.index < 25)
    table.to_csv("my orders.csv", index=False)
    flags = "--target", "kind", "--id", "order no", "--known-before", "a"
    summary = cli("fit", "my orders.csv", *flags, *QUICK).json
    score = summary["evaluation"]["scores"]["model"]
    assert f"{score['value']:.0%}" in summary["overview"]["good"]["headline"]
    assert f"{score['low']:.0%} and" in summary["overview"]["sure"]["headline"]
    predicting, suggesting = commands(summary)
    cli(*predicting)
    assert len(pd.read_csv("predictions.csv")["order no"]) == 300
    cli(*suggesting)
    sheet = pd.read_csv("batch.csv")
    assert len(sheet) == 25 and set(sheet["pick"]) == {"random"} and "order no" in sheet


@pytest.mark.slow
def test_a_model_that_accuracy_hides_is_sent_to_a_metric_that_shows_it(cli, rng):
    X, y = rare_positives(rng, 150)
    pd.DataFrame(X, columns=["a", "b"]).assign(y=y).to_csv("d.csv", index=False)
    summary = cli("fit", "d.csv", "--target", "y", *QUICK).json
    assert summary["answers"]["baselines"]["verdict"] == "chance"
    again = cli(*commands(summary)[0]).json
    assert again["answers"]["baselines"]["verdict"] != "chance"


@pytest.mark.slow
def test_no_step_contradicts_an_answer(rng):
    X = rng.normal(size=(200, 2))
    y = pd.Series(np.where(X[:, 0] > 0, "a", "b")).where(np.arange(200) < 70)
    model = ContextureClassifier([Linear()], random_state=0)
    summary = evaluate(model, X, y, known_before=["x0"]).exact
    verdicts = ["better", "worse", "no difference", "unknown", "chance"]
    for verdict, pays, share, lacking in itertools.product(verdicts, *[[0, 1]] * 3):
        summary["answers"]["baselines"]["verdict"] = verdict
        summary["learning_curve"]["more_labels_pay"] = bool(pays)
        for promise in summary["trust"]["promises"]:
            promise.update(share=share * (promise["accuracy"] == 0.9), labels_to_add=9 * lacking)
        steps = " ".join(next_steps(summary))
        said = " ".join(answer for _, answer in headlines(summary).values())
        assert ("stopped paying" in said) != ("more rows" in steps)
        assert "accuracy=0.95" not in steps
        assert ("accuracy=0.9" in steps) == (bool(share) and verdict not in ("chance", "worse"))


@pytest.mark.slow
def test_balanced_accuracy_is_predicted_as_it_is_judged(rng):
    X, y = rare_positives(rng, 5300)
    model = ContextureClassifier([Linear()], random_state=0)
    result = evaluate(model, X[:300], y[:300], metric="balanced_accuracy")
    result.save("run")
    saved = load("run")
    answers = saved.predict(X[300:])
    score = result.summary["evaluation"]["scores"]["model"]
    assert score["low"] < balanced_accuracy_score(y[300:], answers) < score["high"]
    assert balanced_accuracy_score(y[300:], answers) > 0.75  # the likelier class has about 0.6
    held_out = result.held_out
    tested = balanced_accuracy_score(held_out["label"], held_out["prediction"])
    assert tested == pytest.approx(score["value"])
    threshold = result.summary["trust"]["threshold"]
    is_above = saved.predict_proba(X[300:])[:, 1] > threshold["value"]
    np.testing.assert_array_equal(answers == "yes", is_above)
    is_sure = saved.predict_sure(X[300:], 0.9)
    assert (answers == y[300:])[is_sure].mean() > 0.88


@pytest.mark.slow
def test_amounts_have_their_digits_and_unit_and_rows_have_one_name(cli, rng, tmp_path):
    table = pd.DataFrame(rng.normal(size=(80, 2)), columns=["a", "b"])
    lengths = 250 + 0.05 * table["a"] + 0.005 * rng.normal(size=80)
    lengths[7] = 249.7
    table["length"] = [f"{length:.3f} mm" for length in lengths]
    table["part"] = 1000 + np.arange(80)
    table.to_csv("d.csv", index=False)
    summary = cli("fit", "d.csv", "--target", "length", "--id", "part", *QUICK).json
    assert re.search(r"0\.0\d+ mm", summary["overview"]["good"]["headline"])
    review = (tmp_path / "run/review.html").read_text()
    assert re.search(
        r"part 1007</p>\s*<p><strong>Labelled 249.7000 mm. Predicted .*\.\d{4} mm", review
    )
    assert not re.search(r"rows? 7\b", (tmp_path / "run/report.html").read_text())


@pytest.mark.parametrize(
    ("values", "value", "text"),
    [
        ([249.9, 250.0, 250.1, 250.2], 250.0391, "250.039"),
        ([400, 3000, 9000, 18000], 5123.4, "5,123"),
        ([1, 2, 3, 4, 1e9], 2.3456, "2.35"),
        ([0, 0, 0, 0], -0.0001, "0.00"),
        ([1e-12, 3e-12], 2e-12, "2e-12"),
    ],
)
def test_the_digits_follow_the_spread(values, value, text):
    assert amount_text(value, decimals_for(np.array(values, float))) == text


@pytest.mark.slow
def test_the_stated_miss_holds_for_the_stated_share_of_skewed_prices(rng):
    X = rng.normal(size=(3400, 2))
    prices = np.exp(X[:, 0] + 0.3 * X[:, 1] + 0.2 * rng.normal(size=3400))
    result = evaluate(ContextureRegressor([Linear()], random_state=0), X[:400], prices[:400])
    misses = abs(result.model.predict(X[400:]) - prices[400:])
    for each in result.summary["trust"]["intervals"]:
        assert (misses <= each["miss"]).mean() == pytest.approx(each["coverage"], abs=0.06)


def test_a_clear_lead_over_a_guess_on_few_labels_is_not_called_chance(rng):
    X = rng.normal(size=(60, 2))
    y = pd.Series(np.where(X[:, 0] > 0, "a", "b")).where(np.arange(60) < 16)
    summary = evaluate(ContextureClassifier([Linear()], random_state=0), X, y).exact
    summary["evaluation"]["beat_guessing"] = []
    for lead, verdict in ((0.2, "unknown"), (0.02, "chance")):
        summary["evaluation"]["gains"]["guess"]["value"] = lead
        summary["answers"] = answers(summary)
        assert summary["answers"]["baselines"]["verdict"] == verdict
        assert "Predict" not in " ".join(next_steps(summary))
