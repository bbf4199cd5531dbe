"""The questions after the verdict, against what is known to be true of simulated data."""

import re
import warnings
from itertools import takewhile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom
from sklearn.metrics import precision_score, recall_score

from contextures import (
    ContextureClassifier,
    ContextureRegressor,
    ContextureWarning,
    InputError,
    evaluate,
    load,
)
from contextures.contexts import Linear
from contextures.learning.scores import PairedScores
from contextures.targets.metrics import METRICS
from contextures.targets.records import ClassRecord

FLIPPED = [3, 17, 40, 77]


@pytest.fixture(scope="module")
def world():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.normal(size=3000), "age": 40 + 9 * rng.normal(size=3000)})
    X["noise"] = rng.normal(size=3000)
    X["city"] = rng.choice(["Köln", "<b>Lyon"], 3000)
    X.loc[FLIPPED, "size"] = 2.0
    return X, 2 * X["size"] + (X["age"] - 40) / 9 + (X["city"] == "Köln"), rng.normal(size=3000)


@pytest.fixture(scope="module")
def classes(world):
    X, signal, noise = world
    truth = np.where(signal + 0.4 * noise > 1, "yes", "no")
    y = pd.Series(truth, dtype=object).where(X.index < 300)
    y[FLIPPED] = "no"
    return evaluate(ContextureClassifier([Linear()], random_state=0), X, y), X, truth


@pytest.mark.slow
def test_mistakes_agree_with_the_held_out_predictions(classes):
    result = classes[0]
    held, mistakes = result.held_out, result.summary["mistakes"]
    pair = held["label"].astype(str), held["prediction"].astype(str)
    yes = mistakes["by_class"][1]
    assert yes["recall"]["value"] == pytest.approx(recall_score(*pair, pos_label="yes"))
    assert yes["precision"]["value"] == pytest.approx(precision_score(*pair, pos_label="yes"))
    assert sum(each["rows"] for each in mistakes["confusions"]) == (pair[0] != pair[1]).sum()
    assert 0.3 < result.summary["trust"]["threshold"]["value"] < 0.7


def test_flipped_labels_are_the_most_suspect(classes, world):
    result, signal = classes[0], world[1]
    held = result.held_out
    is_wrong = (held["label"] == "yes") != (signal[held["row"]] > 1)  # flipped, or wrong by noise
    assert held["suspicion"][FLIPPED].min() > held["suspicion"][~is_wrong].max()
    listed = [each["row"] for each in result.summary["suspects"]]
    assert set(FLIPPED) <= set(takewhile(is_wrong.get, listed))


@pytest.mark.slow
def test_the_review_lists_every_suspect_or_says_that_it_does_not(rng, tmp_path):
    X, y = rng.normal(size=(360, 2)), np.arange(360) % 4
    result = evaluate(ContextureClassifier([Linear()], raw=False, random_state=0), X, y)
    result.save(tmp_path / "run")
    review = (tmp_path / "run" / "review.html").read_text("utf-8")
    n_doubted = int(re.search(r"the first 200 of (\d+)", review)[1])
    assert review.count("Labelled “") == 200 and 240 < n_doubted < 320
    assert result.summary["evaluation"]["n_suspects"] == 0


def test_importances_follow_the_truth(classes):
    found = classes[0].summary["importances"]
    assert [each["column"] for each in found] == ["size", "age", "city", "noise"]
    assert found[1]["low"] > 0 and abs(found[3]["value"]) < 0.03


def test_sure_rows_are_that_accurate_and_strange_ones_are_never_sure(classes):
    result, X, truth = classes
    sure = result.model.predict_sure(X[300:], 0.95)
    assert sure.mean() > 0.4 and (result.model.predict(X[300:]) == truth[300:])[sure].mean() >= 0.95
    assert not result.model.predict_sure(X[:20].assign(size=300), 0.95).any()
    assert result.model.unfamiliar(X).mean() < 0.02
    with pytest.warns(ContextureWarning, match="too few to promise an accuracy of 99.9%"):
        assert not result.model.predict_sure(X, 0.999).any()


@given(st.integers(5, 200), st.integers(0, 4))
def test_a_promise_is_what_the_binomial_test_allows(n, misses):
    record = ClassRecord(np.linspace(1, 0.5, n), np.arange(n) >= misses, 1.0)
    bound = record.lower_bounds()[-1]
    assert binom.cdf(misses, n, 1 - bound) == pytest.approx(0.05)


def test_moved_columns_are_named(classes):
    model, X = classes[0].model, classes[1][2000:]
    with warnings.catch_warnings(action="error"):
        model.predict(X)
    changes = {
        "size": X.assign(size=100 * X["size"]),
        "age": X.rename(columns={"age": "noise", "noise": "age"}),
        "noise": X.assign(noise=X["noise"] + 0.9),
    }
    for name, changed in changes.items():
        with pytest.warns(ContextureWarning) as caught:
            model.predict(changed)
        assert ("drift", name) in [(each.message.code, each.message.column) for each in caught]


def test_texts_of_another_kind_and_empty_ones_are_named(rng):
    things = rng.choice(["river", "king", "moon", "city", "song", "bird", "war", "ship"], (400, 3))
    kinds = rng.choice(["where", "who", "when"], 400)
    texts = [f"{k} is the {a} of the {b} {c} ?" for k, (a, b, c) in zip(kinds, things, strict=True)]
    model = ContextureClassifier([Linear()]).fit(texts, [*kinds[:14], *[None] * 386])
    assert list(model.unfamiliar(["My invoice is wrong", texts[0]])) == [True, False]
    with pytest.warns(ContextureWarning, match="unlike any in training"):
        model.predict(["My invoice is wrong"])
    with pytest.warns(ContextureWarning, match="Rows without any 'text'"):
        model.predict(["", ""])


def test_the_run_holds_rows_only_where_it_says(classes, tmp_path):
    result = classes[0]
    result.save(tmp_path / "run")
    held = pd.read_csv(tmp_path / "run" / "held-out.csv")
    assert list(held) == ["row", "label", "prediction", "suspicion"] and len(held) == 300
    review, report = (
        (tmp_path / "run" / n).read_text("utf-8") for n in ("review.html", "report.html")
    )
    cell = str(classes[1]["age"][FLIPPED[0]])
    assert cell in review and cell not in report and "&lt;b&gt;Lyon" in review
    result.save(tmp_path / "run", overwrite=True, review=False)
    assert not {"held-out.csv", "review.html"} & {
        each.name for each in (tmp_path / "run").iterdir()
    }


def test_a_users_own_or_edited_file_is_never_replaced(classes, tmp_path):
    run = tmp_path / "run"
    classes[0].save(run)
    mine = {"held-out.csv": (run / "held-out.csv").read_text() + "9,no,,\n", "review.html": "mine"}
    for name, text in mine.items():
        (run / name).write_text(text)
    with pytest.warns(ContextureWarning, match="held-out.contextures.csv"):
        classes[0].save(run, overwrite=True)
    assert (run / "review.contextures.html").exists()
    classes[0].save(run, overwrite=True, review=False)
    assert {name: (run / name).read_text() for name in mine} == mine
    assert len(list(run.iterdir())) == 7


def test_predict_marks_sure_rows_only_when_asked(classes, cli, tmp_path):
    result, X, _ = classes
    result.save(tmp_path / "run")
    X[:200].to_csv(tmp_path / "new.csv", index=False)
    line = "predict", tmp_path / "run", tmp_path / "new.csv", "-o", tmp_path / "p.csv"
    cli(*line)
    assert list(pd.read_csv(tmp_path / "p.csv")) == ["prediction", "p_no", "p_yes"]
    cli(*line, "--accuracy", 0.95, "--unfamiliar")
    written = pd.read_csv(tmp_path / "p.csv", dtype=str)
    assert list(written["sure"] == "true") == list(result.model.predict_sure(X[:200]))
    assert set(written["sure"]) == {"true", "false"} and "unfamiliar" in written
    assert "takes --accuracy" in cli(*line, "--coverage", 0.9, status=2).err
    assert "between 0 and 1" in cli(*line, "--accuracy", 95, status=2).err


def test_intervals_cover_and_widen_with_the_noise(world, cli, tmp_path):
    X, signal, noise = world
    truth = signal + 12 + 0.1 * (signal + 12) * noise
    result = evaluate(
        ContextureRegressor([Linear()], random_state=0), X, truth.where(X.index < 250)
    )
    result.save(tmp_path / "run")
    X[250:].to_parquet(tmp_path / "new.parquet")
    cli(
        "predict",
        tmp_path / "run",
        tmp_path / "new.parquet",
        "-o",
        tmp_path / "p.csv",
        "--coverage",
        0.9,
    )
    written = pd.read_csv(tmp_path / "p.csv")
    assert (
        0.85
        < truth[250:].reset_index(drop=True).between(written["low"], written["high"]).mean()
        < 0.95
    )
    assert (written["high"] - written["low"]).corr(written["prediction"]) > 0.9
    np.testing.assert_allclose(result.model.predict_interval(X[250:]), written[["low", "high"]])
    forecast = result.summary["learning_curve"]["forecast"][-1]
    assert (
        forecast["labels"] == 1000 and forecast["error"]["low"] < 1.28 < forecast["error"]["high"]
    )
    with pytest.raises(InputError, match="at least 999 tested labels"):
        result.model.predict_interval(X, 0.999)
    with pytest.raises(InputError, match="not tested"):
        result.model.fit(X[:12], truth[:12]).predict_interval(X)


@pytest.mark.parametrize("keep", ["linear", "trees"])
def test_a_baseline_can_be_saved(keep, rng, tmp_path):
    X = rng.normal(size=(1000, 2)) * [1, 30]
    truth = abs(X[:, 0]) > 0.7
    y = np.where(np.arange(1000) < 60, truth, np.nan)
    result = evaluate(ContextureClassifier([Linear()], random_state=0), X, y, keep=keep)
    result.save(tmp_path / "run")
    assert (load(tmp_path / "run").score(X, truth) > 0.85) == (keep == "trees")
    held, score = result.held_out, result.summary["evaluation"]["scores"][keep]["value"]
    assert (held["label"] == held["prediction"]).mean() == pytest.approx(score)


@pytest.mark.parametrize("kind", ["skewed", "five groups"])
def test_the_interval_of_an_error_covers(rng, kind):
    groups = np.arange(100) // (20 if kind == "five groups" else 1)
    covered = []
    for _ in range(150):
        if kind == "skewed":
            y, truth = np.exp(rng.normal(size=100)) - np.exp(0.5), np.sqrt(np.e * (np.e - 1))
        else:
            y, truth = 0.7 * rng.normal(size=5)[groups] + rng.normal(size=100), np.sqrt(1.49)
        found = PairedScores(METRICS["rmse"], y, groups, rng, 400).score(np.zeros((100, 1)))
        covered.append(found.low <= truth <= found.high)
    assert np.mean(covered) >= 0.85
