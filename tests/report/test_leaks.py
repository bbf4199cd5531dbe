"""A column that gives the label away is named, and nothing is promised that rests on it."""

import numpy as np
import pandas as pd
import pytest

from contextures import (
    ContextureClassifier,
    ContextureRegressor,
    ContextureWarning,
    InputError,
    evaluate,
    load,
)
from contextures.contexts import Linear

N_ROWS, N_LABELS = 400, 120
IS_LABELLED = np.arange(N_ROWS) < N_LABELS


@pytest.fixture
def customers(rng):
    """The columns, who left, and the three leavers in four for whom that was recorded."""
    X = pd.DataFrame(rng.normal(size=(N_ROWS, 3)), columns=list("abc"))
    has_left = (X["a"] + rng.normal(size=N_ROWS) > 0.5).to_numpy()
    return X, has_left, has_left & (rng.random(N_ROWS) < 0.75)


def known(y):
    return pd.Series(y).astype(object).where(IS_LABELLED)


def classifier():
    return ContextureClassifier([Linear()], random_state=0)


def scores(result):
    return {name: each["value"] for name, each in result.summary["evaluation"]["scores"].items()}


def columns_read(model):
    return [each["column"] for each in model.preparation_.decisions() if each["features"]]


@pytest.mark.parametrize("trace", ["filled", "empty", "an amount", "no unlabelled row's value"])
def test_a_trace_of_the_answer_is_left_out(customers, trace, rng):
    X, y, is_marked = customers
    leak = {
        "filled": np.where(is_marked, "price", ""),
        "empty": np.where(is_marked, np.nan, rng.normal(size=N_ROWS)),
        "an amount": np.where(is_marked, rng.lognormal(size=N_ROWS), 0),
        "no unlabelled row's value": np.where(is_marked & IS_LABELLED, "closed", "active"),
    }[trace]
    with pytest.warns(ContextureWarning, match=f"'exit' .* in {is_marked[:N_LABELS].sum()} of the"):
        model = classifier().fit(X.assign(exit=leak), known(y))
    assert columns_read(model) == list("abc")


@pytest.mark.parametrize("trace", ["the number", "the highest"])
def test_a_trace_of_a_number_is_left_out(customers, trace, rng):
    X, _, _ = customers
    y = (X["a"] + rng.normal(size=N_ROWS)).to_numpy()
    leak = 1.2 * y if trace == "the number" else np.where(y > 0.4, 1, np.nan)
    X = X.assign(paid=np.where(rng.random(N_ROWS) < 0.6, leak, np.nan))
    model = ContextureRegressor([Linear()], random_state=0).fit(X, known(y))
    assert columns_read(model) == list("abc")


def test_strong_columns_and_innocent_gaps_stay(customers, rng):
    X, y, _ = customers
    X = X.assign(
        test=np.where(y ^ (rng.random(N_ROWS) < 0.12), "high", "low"),
        visits=np.where(rng.random(N_ROWS) < 0.15 + 0.6 * y, rng.lognormal(size=N_ROWS), 0),
        b=X["b"].where(rng.random(N_ROWS) < 0.3),
    )
    result = evaluate(classifier(), X, known(y))
    assert result.summary["leaks"] == [] and columns_read(result.model) == list(X)


def test_among_counts_a_word_of_one_class_stays(customers, rng):
    _, y, _ = customers
    X = pd.DataFrame(rng.random((N_ROWS, 12)) * (rng.random((N_ROWS, 12)) < 0.2)).add_prefix("w")
    X["money"] = rng.random(N_ROWS) * y * (np.cumsum(y) % 2)
    assert "money" in columns_read(classifier().fit(X, known(y)))
    assert "money" not in columns_read(classifier().fit(X[["w0", "money"]], known(y)))


@pytest.mark.slow
def test_the_score_and_the_model_hold_for_new_rows_without_the_trace(customers):
    X, y, is_marked = customers
    with_leak = X.assign(exit=np.where(is_marked, "price", ""))
    result, clean = (evaluate(classifier(), each, known(y)) for each in (with_leak, X))
    assert scores(result)["model"] == scores(clean)["model"]
    assert scores(result)["model"] < scores(result)["with_suspects"] - 0.08
    assert result.summary["trust"] == clean.summary["trust"]
    assert np.array_equal(result.model.predict(X.assign(exit="")), clean.model.predict(X))
    assert "With the suspect columns" in result.report()

    vouched = evaluate(classifier(), with_leak, known(y), known_before=["Exit"])
    assert not vouched.summary["notices"] and "exit" in columns_read(vouched.model)
    assert scores(vouched)["model"] == pytest.approx(scores(result)["with_suspects"], abs=0.04)


@pytest.mark.slow
def test_a_telling_value_stays_but_promises_nothing_until_it_is_vouched_for(
    customers, cli, tmp_path
):
    X, y, is_marked = customers
    X = X.assign(status=np.where(is_marked, "closed", "active"))
    X.assign(left=known(y)).to_csv(tmp_path / "d.csv", index=False)
    line = "fit", tmp_path / "d.csv", "--target", "left", "--context", "linear", "--json"
    summary = cli(*line, "-o", tmp_path / "run").json
    found = summary["evaluation"]["scores"]
    assert found["without_suspects"]["value"] < found["model"]["value"] - 0.08
    assert summary["trust"] is None and "closed" not in str(summary)
    with pytest.warns(ContextureWarning, match="reads 'status'"):
        assert not load(tmp_path / "run").predict_sure(X, 0.8).any()

    assert not cli(*line, "--known-before", "status", "-o", tmp_path / "again").json["notices"]
    assert load(tmp_path / "again").predict_sure(X, 0.8).mean() > 0.5


@pytest.mark.slow
@pytest.mark.parametrize("keep", ["model", "linear"])
def test_a_restated_number_gets_no_interval_and_no_green_verdict(rng, keep):
    X = rng.uniform(0, 3, size=(60, 2))
    y, model = np.exp(X[:, 1]), ContextureRegressor([Linear()], random_state=0)
    result = evaluate(model, X, y, keep=keep)
    assert scores(result)["without_suspects"] > 0.9 * y.std()
    with pytest.raises(InputError, match="reads 'x1'"):
        result.model.predict_interval(X, 0.9)
    vouched = evaluate(model, X, y, keep=keep, known_before=["x1"])
    assert vouched.model.predict_interval(X, 0.9).shape == (60, 2)
    verdicts = [each.summary["answers"]["baselines"]["verdict"] for each in (result, vouched)]
    assert verdicts == ["unknown", "better"]


def test_only_a_column_can_be_vouched_for(customers):
    X, y, _ = customers
    for rows in (X, X.to_numpy()):
        with pytest.raises(InputError, match="no column 'exit'"):
            classifier().fit(rows, y, known_before=["exit"])
