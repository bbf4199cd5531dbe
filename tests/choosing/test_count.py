"""The goal `count`: known chances, from the draw through a spreadsheet to the test."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from spreadsheets import as_text, resave

from contextures import ContextureClassifier, DataFile, InputError, evaluate, suggest
from contextures.choosing.count_goal import CountGoal
from contextures.choosing.goal import LabelsSoFar
from contextures.contexts import Linear
from contextures.core.labels import labels_for
from contextures.data.dataset import Wanted
from contextures.data.kinds import as_input
from contextures.data.labels.picks import chance_of, chances_of
from contextures.predictors.settings import Settings
from contextures.workflows import suggest_file
from contextures.workflows.reading import open_source, read_dataset


@pytest.fixture
def pile(rng):
    X = rng.normal(size=(1200, 2))
    return X, np.where(X[:, 0] + 0.3 * rng.normal(size=1200) > 0.5, "yes", "no").astype(object)


def only(y, rows):
    return np.where(np.isin(np.arange(len(y)), rows), y, None)


def test_doubtful_rows_get_higher_chances_and_a_first_batch_even_ones(pile):
    X, y = pile
    assert set(suggest(X, n=30, goal="count")["pick"]) == {"chance x1"}
    picks = suggest(X, only(y, range(60)), n=200, goal="count")
    chances, is_near = chances_of(picks["pick"]), abs(X[picks["row"], 0] - 0.5) < 0.3
    assert picks["row"].is_unique and picks["row"].min() >= 60 and chances.min() >= 0.25
    assert chances[is_near].mean() > 1.2 > 1 > chances[~is_near].mean()
    truly_near = np.mean(abs(X[:, 0] - 0.5) < 0.3)
    assert np.average(is_near, weights=1 / chances) == pytest.approx(truly_near, abs=0.04)
    with pytest.raises(InputError, match="goal"):
        suggest(X, goal="counting")


def test_chances_survive_a_spreadsheet_beside_a_sheet_of_another_goal(pile, tmp_path):
    X, y = pile
    data, sheets, expected = tmp_path / "data.csv", [], np.zeros(len(y))
    pd.DataFrame({"a": (100 * X[:, 0]).astype(int), "b": range(len(y))}).to_csv(data, index=False)
    for goal in ("model", "count"):
        path = tmp_path / f"{goal}.csv"
        written = suggest_file(DataFile(data, labels=list(sheets)), path, "y", n=30, goal=goal)
        expected[written["row"]] = chances_of(written["pick"])
        resave(as_text(path).assign(y=y[written["row"]])[::-1], path, is_german=True)
        sheets.append(path)
    source = open_source(DataFile(data, labels=sheets))
    assert np.array_equal(read_dataset(source, Wanted("y")).named["y"].chances, expected)
    assert (expected > 0).sum() == 36 and len(set(expected)) > 10


@pytest.mark.parametrize("pick", ["chance x0", "chance x-1", "chance xinf", "chance x", "yes"])
def test_a_damaged_pick_states_no_chance(pick):
    assert np.isnan(chance_of(pick))


@pytest.mark.slow
def test_the_test_weighs_doubtful_rows_less(pile, rng):
    X, y = pile
    chances = np.where(abs(X[:, 0] - 0.5) < 0.4, 2.8, 0.28)
    rows = np.flatnonzero(rng.random(len(y)) < chances / 4)
    picks = pd.DataFrame({"row": rows, "pick": [f"chance x{each}" for each in chances[rows]]})
    model = ContextureClassifier([Linear()], random_state=0)
    result = evaluate(model, X, only(y, rows), random_rows=picks)
    truth = np.mean(result.model.predict(X) == y)
    scores, held_out = result.summary["evaluation"]["scores"], result.held_out
    assert np.mean(held_out["label"] == held_out["prediction"]) < truth - 0.08
    assert scores["model"]["value"] == pytest.approx(truth, abs=0.03)
    commonest = np.average(y[rows] == "no", weights=1 / chances[rows])
    assert scores["guess"]["value"] == pytest.approx(commonest)
    on_all = result.summary["trust"]["answered"][-1]["accuracy"]
    assert on_all["low"] < truth < on_all["high"]
    assert "unrepresentative_labels" not in [each["code"] for each in result.summary["notices"]]


def test_one_row_at_a_time_gives_live_shares(pile):
    X, y = pile
    goal = CountGoal(as_input(X), np.zeros(0, int), Settings(0))
    so_far, drawn = LabelsSoFar.of(None), {}
    batch = goal.next_batch(so_far, 1, 0)
    assert goal.estimate(so_far) is None
    for turn in range(80):
        offer = goal.offer(so_far, batch, [])
        row, pick = offer.row, offer.pick
        drawn[row] = chance_of(pick)
        so_far = replace(LabelsSoFar.of(labels_for(only(y, list(drawn)), None)), drawn=drawn)
        if turn == 30:
            batch = goal.next_batch(so_far, 1, 0)
    live = goal.estimate(so_far)
    yes = live.shares[1]
    assert len(drawn) == live.n_drawn == 80 and "“yes”" in live.in_words()
    assert yes["low"] < np.mean(y == "yes") < yes["high"] < yes["low"] + 0.19
