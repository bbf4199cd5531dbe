"""What could make a score mislead is named, and clean data raises no alarm."""

import numpy as np
import pandas as pd
import pytest

from contextures import (
    ContextureClassifier,
    ContextureRegressor,
    ContextureWarning,
    InputError,
    evaluate,
)
from contextures.contexts import Linear, Teacher
from contextures.core.labels import read_labels
from contextures.evaluation.time_order import suspect_folds
from contextures.predictors.labelled import LabelledRows


def run(X, y, n_labels=60, **options):
    y = pd.Series(y)
    kind = ContextureRegressor if y.dtype.kind == "f" else ContextureClassifier
    known = y.astype(object).where(y.index < n_labels)
    return evaluate(kind([Linear()], random_state=0), X, known, **options)


def found(result):
    return {(each["code"], each["column"]) for each in result.summary["notices"]}


def score(result, method="model"):
    return result.summary["evaluation"]["scores"][method]


@pytest.fixture
def table(rng):
    X = pd.DataFrame(rng.normal(size=(300, 4)), columns=list("abcd"))
    return X, np.where(X["a"] + X["b"] + rng.normal(size=300) > 0, "yes", "no")


def test_clean_data_has_no_finding(table, rng):
    X, y = table
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.permutation(300), "D")
    assert not found(run(X.assign(sold=days), y))


@pytest.mark.slow
def test_leaks_stand_above_the_score(table, rng):
    X, y = table
    reason = np.where(y == "yes", rng.choice(["price", "moved", "slow"], 300), "")
    result = run(X.assign(note=np.where(np.arange(300) < 60, y, None), reason=reason), y)
    assert found(result) == {("leak", "note"), ("leak", "reason")}
    page = result.report()
    assert page.index("&#39;reason&#39;") < page.index("Did the model beat")
    assert 0 <= score(result)["low"] < score(result)["high"] <= 1


@pytest.mark.slow
@pytest.mark.parametrize("not_yet", [np.nan, 0.0, "open"])
def test_a_column_of_the_labelled_rows_alone_is_left_out(table, not_yet):
    X, y = table
    known = pd.Series(y) if not_yet == "open" else (40 + X["c"]) * (y == "yes")
    refund = known.where(X.index < 60, not_yet)
    result, clean = run(X.assign(refund=refund), y), run(X, y)
    assert found(result) == {("leak", "refund")}
    assert score(result) == score(clean)
    assert np.array_equal(result.model.predict_proba(X), clean.model.predict_proba(X))


def test_an_estimator_leaves_it_out_too_but_keeps_a_column_with_gaps_everywhere(table):
    X, y = table
    known = np.where(np.arange(300) < 60, y, None)
    with_gaps = X.assign(note=known, a=X["a"].where(X.index % 3 == 0))
    with pytest.warns(ContextureWarning, match="'note' was left out"):
        model = ContextureClassifier([Linear()], random_state=0).fit(with_gaps, known)
    assert len(model.predict(X)) == 300
    with pytest.raises(InputError, match="lacks the column 'a'"):
        model.predict(X.drop(columns="a"))


def test_a_restated_number_is_a_leak(table, rng):
    X, _ = table
    y = np.exp(rng.normal(size=300))
    assert ("leak", "log") in found(run(X.assign(log=np.log(y) + 0.05 * X["c"]), y))


@pytest.mark.slow
def test_drift_is_named_and_a_forward_test_shows_it(rng):
    days = pd.date_range("2024-01-01", periods=200)
    X = pd.DataFrame({"day": days, "a": rng.normal(size=200)})
    y = (rng.normal(size=200) + 0.1).cumsum()
    mixed, forward = run(X, y, 200), run(X, y, 200, forward="day")
    assert ("time_order", "day") in found(mixed) and mixed.summary["forward"] == "day"
    assert score(mixed) == score(forward) and mixed.summary["trust"] == forward.summary["trust"]
    assert score(mixed)["value"] > 2 * np.diff(y).std()  # between known days it misses by one step
    assert list(forward.held_out.dropna()["row"]) == list(range(80, 200))
    with pytest.raises(InputError, match=r"label but no time in .* for row 0 "):
        run(X.assign(day=X["day"].shift()), y, forward="day")


@pytest.mark.slow
def test_under_drift_the_score_and_the_sure_rows_hold_for_later_rows(rng):
    turn = np.arange(400) / 300 * 2 * np.pi
    X = pd.DataFrame(rng.normal(size=(400, 2)), columns=list("ab"))
    X["day"] = pd.Series(pd.date_range("2024-01-01", periods=400)).mask(X.index % 50 == 7)
    y = X["a"] * np.cos(turn) + X["b"] * np.sin(turn) > 0
    result = run(X[:300], y[:300], 300)
    later = np.mean(result.model.predict(X[300:]) == y[300:])
    assert score(result)["low"] <= later <= score(result)["high"]
    assert result.summary["forward"] == "day"
    assert not result.model.predict_sure(X[300:], 0.95).any()


def test_the_screen_for_drift_sees_a_slowly_turning_boundary_and_seldom_a_still_one(rng):
    def is_suspect(whole_turn):
        X, times = rng.normal(size=(150, 2)), np.arange(150.0)
        angle = whole_turn * times / 150
        labels = read_labels(X[:, 0] * np.cos(angle) + X[:, 1] * np.sin(angle) > 0, None)
        return bool(suspect_folds(LabelledRows(X, labels, np.arange(150), 0), times))

    assert sum(is_suspect(np.pi / 2) for _ in range(10)) >= 9
    assert sum(is_suspect(0.0) for _ in range(10)) <= 1


def test_the_forward_column_stays_a_feature_and_time_points_to_it(shop, cli, tmp_path):
    shop.assign(day=shop["day"].dt.to_period("M").dt.start_time).to_csv(
        tmp_path / "d.csv", index=False
    )
    line = "fit", tmp_path / "d.csv", "--target", "returned", "-o", tmp_path / "run"
    assert "--forward" in cli(*line, "--time", "day", status=2).err
    summary = cli(*line, "--forward", "day", "--context", "linear", "--json").json
    assert summary["forward"] == "day" and "day" in [each["column"] for each in summary["columns"]]


@pytest.mark.slow
@pytest.mark.parametrize("change", ["a trace of noise", "one column"])
def test_near_copies_cannot_vouch_for_each_other(rng, change):
    X = rng.normal(size=(60, 5)).repeat(3, axis=0)
    if change == "one column":
        X[:, 0] = rng.normal(size=180)
    else:
        X += 1e-6 * rng.normal(size=X.shape)
    result = run(X, rng.integers(0, 2, 60).repeat(3), 180)
    assert ("near_copies", None) in found(result) and score(result)["value"] < 0.7


@pytest.mark.slow
def test_tight_classes_are_no_near_copies(rng):
    y = np.arange(120) % 12
    assert (
        score(run(rng.normal(size=(12, 8))[y] + 0.02 * rng.normal(size=(120, 8)), y))["value"] == 1
    )


def test_labelling_only_the_clearest_rows_is_named(rng):
    X = rng.normal(size=(800, 12))
    X = X[np.argsort(-abs(X.sum(axis=1)))]
    result = run(X, X.sum(axis=1) + 2 * rng.normal(size=800) > 0, 100)
    assert "unrepresentative_labels" in dict(found(result))
    assert "they are easier" in str(result.summary["notes"])
    assert (result.summary["withheld"], result.summary["trust"]) == (
        "unrepresentative_labels",
        None,
    )
    with pytest.warns(ContextureWarning, match="promises nothing"):
        assert not result.model.predict_sure(X, 0.9).any()


def test_rows_with_many_copies_do_not_make_the_labels_unlike(rng):
    is_filled = np.arange(300) % 5 < 2
    X = pd.DataFrame({"year": rng.integers(2000, 2010, 300), "size": rng.normal(size=300)})
    X["size"] = X["size"].where(is_filled)
    result = run(X, np.where(is_filled, X["size"] > 0, rng.random(300) < 0.5), 100)
    assert "unrepresentative_labels" not in dict(found(result))


def test_labels_from_one_city_are_named(table, rng):
    X, y = table
    city = np.where(np.arange(300) < 60, "Oslo", rng.choice(["Oslo", "Lyon", "Rome"], 300))
    result = run(X.assign(city=city), y)
    assert ("unrepresentative_labels", "city") in found(result)
    assert "'city' has one value in 100% of them" in result.summary["notes"][0]


def test_thirty_labels_are_too_few_to_advise_the_linear_model(table):
    X, _ = table
    answer = run(X, X["a"] > 0, 30).summary["answers"]["baselines"]
    assert (answer["verdict"], answer["headline"]) == ("unknown", "Too few labels to tell.")
    assert "may as well" not in answer["detail"]


def test_on_noise_nothing_beats_guessing(rng):
    result = run(rng.normal(size=(100, 5)), np.arange(100) % 6, 24)
    assert score(result, "guess")["value"] == pytest.approx(1 / 6)
    answer = result.summary["answers"]["baselines"]
    assert (answer["verdict"], answer["headline"]) == ("chance", "No. Nothing beats guessing.")


@pytest.mark.slow
def test_the_seed_does_not_move_the_test(table):
    X, y = table
    first, second = (
        evaluate(ContextureClassifier([Linear()], random_state=seed), X[:40], y[:40]).summary
        for seed in (1, 2)
    )
    assert first["answers"] == second["answers"]


@pytest.mark.slow
def test_a_score_that_rests_on_a_teacher_stands_beside_that_of_the_columns(rng):
    X, y = rng.normal(size=(200, 3)), rng.integers(0, 2, 200)
    teacher = Teacher(y[:, None] + 0.1 * rng.normal(size=(200, 2)))
    known = np.where(np.arange(200) < 60, y, np.nan)
    result = evaluate(ContextureClassifier([teacher], random_state=0), X, known)
    good, alone = result.summary["overview"]["good"], score(result, "labelled_only")["value"]
    assert score(result)["value"] > 0.9 and "teacher" in good["headline"]
    assert alone < 0.7 and f"alone give {alone:.0%}" in good["detail"]
