"""Choosing rows, and reading the filled-in sheets back."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs

from contextures import ContextureClassifier, InputError, evaluate, suggest
from contextures.choosing.greedy import TakenRows, cover, cut_variance


def only(y, rows):
    return np.where(np.isin(np.arange(len(y)), rows), y, np.nan)


@given(st.integers(0, 1000))
def test_lazy_coverage_takes_what_plain_greedy_would(seed):
    rng = np.random.default_rng(seed)
    likeness, covered, weights = rng.random((30, 30)), 0.3 * rng.random(30), rng.random(30)
    picks = TakenRows(np.arange(30), np.ones(30, bool))
    cover(likeness, covered, weights, 4, picks)
    for row in picks.taken:
        assert row == (np.maximum(likeness, covered) @ weights).argmax()
        covered = np.maximum(covered, likeness[row])


def test_each_row_cuts_the_posterior_variance_the_most(rng):
    x = rng.normal(size=25)
    prior, weights = np.exp(-((x[:, None] - x) ** 2)), rng.random(25)

    def left(rows):
        inverse = np.linalg.inv(prior[np.ix_(rows, rows)] + 0.1 * np.eye(len(rows)))
        return weights @ np.diag(prior - prior[:, rows] @ inverse @ prior[rows])

    picks = TakenRows(np.arange(25), np.ones(25, bool))
    cut_variance(prior.copy(), 0.1, weights, 3, picks)
    for count, row in enumerate(picks.taken):
        others = [each for each in range(25) if each not in picks.taken[:count]]
        assert row == min(others, key=lambda each: left([*picks.taken[:count], each]))


def test_no_copy_near_copy_or_answered_row_is_offered(rng):
    item = np.arange(60).repeat(4)
    X = (
        rng.normal(size=(60, 5))[item]
        + 1e-6 * rng.normal(size=(240, 5)) * (np.arange(240) % 2)[:, None]
    )
    picks = suggest(X, only(X[:, 0] > 0, np.arange(0, 80, 4)), n=30)
    assert len(set(item[picks["row"]])) == 30 and item[picks["row"]].min() >= 20
    assert list(picks["pick"]) == ["random"] * 6 + ["informative"] * 24


def test_random_rows_are_uniform_whatever_the_labels():
    X = np.arange(7.0)[:, None] ** 3
    y = [1, *[None] * 6]
    drawn = [suggest(X, y, 2, 0.5, random_state=seed)["row"][0] for seed in range(180)]
    assert np.bincount(drawn)[0] == 0 and np.bincount(drawn)[1:].min() >= 18


def test_doubt_draws_rows_to_the_boundary(rng):
    X = rng.uniform(-1, 1, (1500, 2))
    picks = suggest(X, only(X[:, 0] > 0, np.arange(60)), check=0)
    assert np.median(abs(X[picks["row"], 0])) < 0.15


def test_an_unseen_class_and_more_of_a_rare_one_are_found():
    X, y = make_blobs([700, 700, 25, 15], 6, cluster_std=2, random_state=3)
    known = [*np.flatnonzero(y < 2)[:40], np.flatnonzero(y == 2)[0]]
    found = np.bincount(y[suggest(X, only(y, known), check=0)["row"]], minlength=4)
    assert found[2] >= 2 and found[3] >= 1


def test_for_numbers_the_unlabelled_region_is_visited(rng):
    X = rng.uniform(0, 6, (600, 2))
    known = np.flatnonzero(X[:, 0] < 3)[:40]
    picks = suggest(X, only(np.sin(X[:, 0]), known), n=10, check=0)
    assert (X[picks["row"], 0] > 3).sum() >= 8


def test_the_test_rests_on_the_random_rows(rng):
    X = rng.normal(size=(400, 2))
    hard = 50 + np.argsort(abs(X[50:, 0]))[:40]
    y = only(X[:, 0] + 0.1 * rng.normal(size=400) > 0, [*range(50), *hard])
    result = evaluate(ContextureClassifier(random_state=0), X, y, random_rows=range(50))
    assert list(result.held_out.dropna()["row"]) == list(range(50))
    assert result.summary["evaluation"]["scores"]["model"]["value"] > 0.88
    for rows, words in (([], "10 more random"), (range(7), "3 more random")):
        answer = evaluate(None, X, y, random_rows=rows).summary["answers"]["baselines"]
        assert answer["verdict"] == "unknown" and words in answer["detail"]
    with pytest.raises(InputError, match="random_rows must hold positions"):
        evaluate(None, X, y, random_rows=[400])


@pytest.fixture
def loop(shop, cli, tmp_path, monkeypatch):
    """Writes the orders without labels, and returns a function that suggests and fills a sheet."""
    monkeypatch.chdir(tmp_path)
    shop.drop(columns="returned").to_csv("shop.csv", index=False)
    truth = np.where(shop["price"] > 1200, "+yes", "no")

    def batch(name, *options):
        cli("suggest", "shop.csv", "-n", 20, "--target", "returned", "-o", name, *options)
        sheet = pd.read_csv(name, dtype={"order": str})
        assert sheet["returned"].isna().all()
        sheet["returned"] = truth[pd.Index(shop["order"]).get_indexer(sheet["order"])]
        sheet.to_csv(name, index=False)
        return sheet

    return batch


@pytest.mark.slow
@pytest.mark.parametrize("by", [[], ["--id", "order"]])
def test_sheets_go_round_a_spreadsheet_and_back(loop, cli, by):
    first = loop("a.csv", "--check", 0.5, *by)
    assert list(first)[:2] == ["order" if by else "row", "pick"] and "city" in first
    saved = first.assign(order=first["order"].astype(int), day="1/2/2024").sample(frac=1)
    saved.to_csv("a.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig")
    second = loop("b.csv", "--labels", "a.csv", *by)
    assert not set(first["order"]) & set(second["order"])
    line = "--target", "returned", "--labels", "a.csv", "--labels", "b.csv", "-o", "run", "--json"
    honest = "--known-before", "price"  # the price alone decides these labels
    summary = cli("fit", "shop.csv", *line, *by, *honest, "--context", "linear").json
    assert (summary["labelled"], summary["evaluation"]["n_held_out"]) == (40, 14)
    assert [each["class"] for each in summary["classes"]] == ["+yes", "no"]
    assert "The test rests on the 14 labels" in str(summary["notes"])
    assert "Label 36 more rows at random" in summary["overview"]["next"][-1]


def test_a_sheet_adds_to_the_labels_that_the_data_has(shop, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shop.to_csv("shop.csv", index=False, encoding="cp1252")
    shared = "shop.csv", "--target", "returned", "--encoding", "cp1252"
    cli("suggest", *shared, "-o", "a.csv")
    pd.read_csv("a.csv").assign(returned="später").to_csv("a.csv", index=False)
    summary = cli("fit", *shared, "--labels", "a.csv", "-o", "run", "--json").json
    assert summary["labelled"] == 80 and {"class": "später", "labels": 20} in summary["classes"]


def test_bad_sheets_are_named(loop, shop, cli):
    sheet = loop("a.csv")

    def refused(*labels, data="shop.csv", out="next.csv", by=()):
        files = [word for name in labels for word in ("--labels", name)]
        return cli("suggest", data, "--target", "returned", "-o", out, *files, *by, status=2).err

    sheet[3:4].assign(returned="maybe").to_csv("b.csv", index=False)
    assert f"disagree on row {sheet['row'][3]}" in refused("a.csv", "b.csv")
    assert "holds answers" in refused(out="a.csv") and "also an input" in refused(
        "a.csv", out="a.csv"
    )
    shop.drop(columns="returned").transform(np.random.default_rng(0).permutation).to_csv(
        "other.csv", index=False
    )
    assert "belongs to other data" in refused("a.csv", data="other.csv")
    sheet.assign(row=sheet["row"] + 240).to_csv("b.csv", index=False)
    assert "those of another row" in refused("b.csv")
    shop[:60].to_csv("done.csv", index=False)
    assert "No unlabelled row is left" in refused(data="done.csv")
