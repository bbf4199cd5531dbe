"""Python and the command line run one pipeline, under one policy."""

import html
import json
import re

import numpy as np
import pandas as pd
import pytest

from contextures import (
    ContextEncoder,
    ContextureClassifier,
    ContextureRegressor,
    ContextureWarning,
    DataFile,
    InputError,
    evaluate,
    load,
)
from contextures.contexts import Future, Linear
from contextures.neural import Crop, Neural
from contextures.solvers import Auto
from contextures.workflows import fit_file, predict_file


def without_timings(summary):
    """The command's messages name flags where Python's name arguments, so the dashes go.

    Nor can the lines to copy agree, which each repeat their own call.
    """
    kept = {key: value for key, value in summary.items() if key not in ("seconds", "data")}
    return json.loads(re.sub(r'\\n  [^\\"]*', "", json.dumps(kept)).replace("--", ""))


@pytest.mark.slow
@pytest.mark.parametrize("target", ["returned", "price"])
def test_evaluate_gives_the_summary_of_the_command(shop, cli, tmp_path, target):
    table = shop.drop(columns="order").assign(
        price=shop["price"][:50] if target == "price" else 1.0
    )
    table.to_parquet(tmp_path / "shop.parquet")
    line = "--target", target, "--group", "day", "--seed", 3, "--out", tmp_path / "run"
    printed = cli("fit", tmp_path / "shop.parquet", *line, "--json").json
    kind = ContextureRegressor if target == "price" else ContextureClassifier
    result = evaluate(kind(random_state=3), table, target, groups="day")
    assert without_timings(result.summary) == without_timings(printed)
    result.save(tmp_path / "same")
    assert json.loads((tmp_path / "same" / "summary.json").read_text()) == result.summary
    np.testing.assert_array_equal(*(load(tmp_path / n).predict(table) for n in ("run", "same")))


@pytest.mark.slow
def test_the_result_holds_the_held_out_predictions_and_shows_its_report(shop):
    estimator = ContextureClassifier([Linear()], random_state=0)
    result = evaluate(estimator, shop[["price", "city"]], shop["returned"])
    held = result.held_out
    assert list(held["row"]) == list(range(60)) and list(held["label"]) == list(
        shop["returned"][:60]
    )
    accuracy = result.summary["evaluation"]["scores"]["model"]["value"]
    assert (held["label"] == held["prediction"]).mean() == pytest.approx(accuracy)
    assert html.escape(result.report()) in result._repr_html_()
    assert not hasattr(estimator, "mix_")


def test_notices_have_a_code_in_the_summary_and_as_warnings(rng):
    table = pd.DataFrame({"a": rng.normal(size=50), "b": [np.inf, *rng.normal(size=49)]})
    with pytest.warns(ContextureWarning) as caught:
        result = evaluate(ContextEncoder(Linear(), 2), table)
    assert [(w.message.code, w.message.column) for w in caught] == [("unread_cells", "b")]
    (text,) = result.summary["notes"]
    assert result.summary["notices"] == [{"code": "unread_cells", "text": text, "column": "b"}]


@pytest.mark.slow
def test_python_reads_and_writes_files_as_the_commands_do(shop, cli, tmp_path):
    shop.to_csv(tmp_path / "shop.csv", index=False, sep=";", decimal=",")
    result = fit_file(DataFile(tmp_path / "shop.csv", id="order"), "returned", contexts=["linear"])
    result.save(tmp_path / "run")
    assert predict_file(result.model, tmp_path / "shop.csv", tmp_path / "python.csv") == 240
    cli("predict", tmp_path / "run", tmp_path / "shop.csv", "-o", tmp_path / "command.csv")
    assert (tmp_path / "python.csv").read_text() == (tmp_path / "command.csv").read_text()
    assert list(result.held_out["order"]) == list(shop["order"][:60])


def test_a_time_limit_reaches_a_network(rng):
    X, y = rng.normal(size=(30, 12, 2)), [0, 1] * 15
    model = ContextureClassifier([Future(2)], time_limit=1).fit(X, y)
    assert model.encoder_.solver_.time_limit <= 0.75
    assert model.encoder_.training_["stopped_by"] != "steps" and model.solver == "auto"


def test_the_auto_solver_is_the_same_by_name_and_as_an_object(rng, monkeypatch):
    real = Neural.solve
    monkeypatch.setattr(Neural, "solve", lambda s, *work: real(s.set_params(steps=2), *work))
    images = rng.integers(0, 255, (20, 8, 8), np.uint8)
    by_name, by_object = (
        ContextEncoder(Crop(), 2, solver=solver, random_state=0) for solver in ("auto", Auto())
    )
    np.testing.assert_array_equal(by_name.fit_transform(images), by_object.fit_transform(images))
    assert isinstance(by_object.solver_, Neural)


@pytest.mark.parametrize(
    ("python", "flags", "argument", "flag"),
    [
        ({"n_components": 0}, ["--dim", 0], "n_components", "--dim"),
        ({"time_limit": -1}, ["--time-limit=-1"], "time_limit", "--time-limit"),
        ({"n_jobs": 0}, ["--threads", 0], "n_jobs", "--threads"),
        ({"random_state": -1}, ["--seed=-1"], "random_state", "--seed"),
        ({"solver": "fast"}, ["--solver", "fast"], "solver", "--solver"),
    ],
)
def test_an_error_names_the_argument_or_the_flag(
    shop, cli, tmp_path, python, flags, argument, flag
):
    with pytest.raises(InputError, match=f"^{argument} must"):
        evaluate(ContextureClassifier(**python), shop, "returned")
    shop.to_csv(tmp_path / "shop.csv", index=False)
    line = "fit", tmp_path / "shop.csv", "--target", "returned", "--out", tmp_path / "run"
    assert f"Error: {flag} must" in cli(*line, *flags, status=2).err


@pytest.mark.slow
def test_a_time_limit_without_labels_credits_the_rows_used(rng):
    summary = evaluate(None, rng.normal(size=(12_000, 3)), time_limit=0.01).summary
    assert summary["rows_used"] < summary["rows"] == 12_000


def test_anchors_without_labels_or_a_context_learn_neighbors(cli, rng, tmp_path):
    np.save(data := tmp_path / "rows.npy", rng.normal(size=(300, 3)))
    assert "neighbors" in cli("fit", data, "--solver", "anchors", "--out", tmp_path / "run").out
