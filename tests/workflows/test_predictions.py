"""What `predict` answers: at a threshold, and for a target that is never negative."""

import html

import numpy as np
import pandas as pd
import pytest

from contextures import ContextureClassifier, ContextureRegressor, InputError, evaluate, load
from contextures.contexts import Linear
from contextures.workflows import predict_file

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]


def test_the_reports_threshold_can_be_followed(cli, tmp_path, rng):
    rare = "churn"  # it sorts first, so it is not the usual positive class
    data, run, out = tmp_path / "d.csv", tmp_path / "run", tmp_path / "p.csv"
    table = pd.DataFrame(rng.normal(size=(80, 2)), columns=["a", "b"])
    y = np.where(table["a"] + rng.normal(size=80) > 0.8, rare, "stay")
    table.assign(y=y).to_csv(data, index=False)
    flags = ["--target", "y", "--context", "linear", "--metric", "roc_auc", "--json"]
    advised = cli("fit", data, *flags, "-o", run).json["trust"]["threshold"]
    value = f"{advised['value']:.3g}"
    assert advised["class"] == rare
    assert f"--threshold {value} " in html.unescape((run / "report.html").read_text("utf-8"))
    cli("predict", run, data, "-o", out, "--threshold", value)
    found = pd.read_csv(out)
    due = np.where(found[f"p_{rare}"] >= float(value), rare, "stay")
    assert list(found["prediction"]) == list(due) != list(load(run).predict(table))
    cli("predict", run, data, "-o", out, "--threshold", 38, status=2)
    cli("predict", run, data, "-o", out, "--threshold", 0.3, "--accuracy", 0.9, status=2)


def test_a_threshold_needs_two_classes_and_an_untested_model_names_its_class(tmp_path, rng):
    X = rng.normal(size=(30, 2))
    np.save(data := tmp_path / "d.npy", X)
    model = ContextureClassifier([Linear()], 2).fit(X, np.arange(30) % 3)
    with pytest.raises(InputError, match="needs two classes"):
        predict_file(model, data, tmp_path / "p.csv", threshold=0.3)
    with pytest.warns(UserWarning, match="That is 'b'"):
        predict_file(model.fit(X, ["a", "b"] * 15), data, tmp_path / "p.csv", threshold=0)
    assert set(pd.read_csv(tmp_path / "p.csv")["prediction"]) == {"b"}


@pytest.mark.parametrize(("keep", "shift"), [("model", 0), ("linear", 0), ("model", -1000)])
def test_only_a_target_with_negative_labels_is_predicted_below_zero(rng, keep, shift):
    X = rng.uniform(0, 1, (40, 2))
    prices = 421 + 3000 * X[:, 0] + rng.uniform(0, 400, 40) + shift
    estimator = ContextureRegressor([Linear()], 2, random_state=0)
    model = evaluate(estimator, X, prices, keep=keep, known_before=["x0"]).model
    cheap = np.column_stack([np.linspace(-1, 0, 20), np.full(20, 0.5)])
    predicted, (low, high) = model.predict(cheap), model.predict_interval(cheap).T
    assert (low <= predicted).all() and (predicted <= high).all()
    assert (predicted.min() < 0) == (low.min() < 0) == (shift < 0)


@pytest.mark.parametrize("ids", [[f"A-{n:03}" for n in range(80)], list(range(500, 580))])
def test_predictions_name_their_rows_though_no_id_was_named(tmp_path, rng, ids):
    table = pd.DataFrame({"a": rng.normal(size=80), "order": ids})
    model = ContextureClassifier([Linear()], 1).fit(table, table["a"] > 0)
    data, out = tmp_path / "new.csv", tmp_path / "p.csv"
    table[::-3].to_csv(data, index=False)
    predict_file(model, data, out)
    joined = table.assign(own=model.predict(table)).merge(pd.read_csv(out), on="order")
    assert len(joined) == 27 and (joined["prediction"] == joined["own"]).all()
    table[["a"]].to_csv(data, index=False)
    assert predict_file(model, data, out) == 80 and "order" not in pd.read_csv(out)
