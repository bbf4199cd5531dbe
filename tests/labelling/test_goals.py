"""The page for each goal and for tags, and the files that it hands over."""

import time

import numpy as np
import pandas as pd
import pytest
from page_use import call
from playwright.sync_api import expect

from contextures import DataFile
from contextures.choosing import draw
from contextures.choosing.goal import LabelsSoFar
from contextures.choosing.model_goal import ModelGoal
from contextures.core.labels import read_labels
from contextures.data.kinds import as_input
from contextures.data.labels.picks import chances_of
from contextures.labelling import LabellingPage
from contextures.predictors.settings import Settings
from contextures.runtime.errors import InputError
from contextures.workflows import fit_file, suggest_file

pytestmark = pytest.mark.slow


def write_pile(folder, rng, n_rows, share):
    """The rows of the class `big` lie well apart, and `note` says which they are."""
    is_big = np.arange(n_rows) < share * n_rows
    table = pd.DataFrame(rng.normal(size=(n_rows, 2)) + 8 * is_big[:, None], columns=["a", "b"])
    table.insert(0, "id", [f"{at:04}" for at in range(n_rows)])
    table.to_csv(folder / "pile.csv", index=False)
    return DataFile(folder / "pile.csv", labels=folder / "answers.csv", id="id"), is_big


def settled(page):
    while (state := call(page.address)[1])["busy"]:
        time.sleep(0.05)
    return state


def answer(page, truth, count):
    for _ in range(count):
        row = call(page.address)[1]["current"]["row"]
        assert call(page.address, "answer", {"row": row, "label": truth[row]})[0] == 200


def test_a_count_shows_its_shares_and_hands_over_the_filled_file(browser, tmp_path, rng):
    data, is_big = write_pile(tmp_path, rng, 200, 0.3)
    truth = np.where(is_big, "<b>big", "small")
    with LabellingPage(data, "size", goal="count", n_jobs=1) as page, browser.new_page() as tab:
        answer(page, truth, 12)
        settled(page)
        answer(page, truth, 12)
        assert settled(page)["current"]["guess"] is None
        tab.goto(page.address)
        expect(tab.locator(".one-share").last).to_contain_text("<b>big3")
        with tab.expect_download(timeout=120_000) as download:
            tab.click("#fill")
        assert download.value.suggested_filename == "pile-filled.csv"
        filled = pd.read_csv(download.value.path(), dtype=str)
    chances = chances_of(pd.read_csv(data.labels)["pick"])
    assert chances.min() > 0 and np.ptp(chances) > 0
    assert list(filled["size"]) == list(truth) and filled["id"][7] == "0007"
    assert (filled["source"] == "label").sum() == 24


def test_searched_rows_outside_the_pool_are_counted_as_known(tmp_path, rng, monkeypatch):
    monkeypatch.setattr(draw, "_DRAWN_ROWS", 150)
    monkeypatch.setattr(draw, "_STEADY_ROWS", 50)
    data, is_big = write_pile(tmp_path, rng, 1000, 0.4)
    with LabellingPage(data, "size", goal="count", n_jobs=1) as page:
        page.wait_for_model()
        call(page.address, "answer-many", {"rows": [*range(300)], "label": "big"})
        settled(page)
        answer(page, np.where(is_big, "big", "small"), 30)
        big, _ = settled(page)["standing"]["shares"]
    assert 0.3 < big["low"] < 0.4 < big["high"] < 0.5


def test_a_fit_counts_right_when_a_search_came_after_the_draws(tmp_path, rng):
    """The rows say nothing of their class, so only the labels can tell its share of 40%."""
    pd.DataFrame(rng.normal(size=(600, 2)), columns=["a", "b"]).to_csv(
        tmp_path / "pile.csv", index=False
    )
    data = DataFile(tmp_path / "pile.csv", labels=tmp_path / "answers.csv")
    truth = np.where(np.arange(600) < 240, "big", "small")
    with LabellingPage(data, "size", check=1, n_jobs=1) as page:
        answer(page, truth, 60)
        found = np.setdiff1d(np.arange(220), pd.read_csv(data.labels)["row"])
        call(page.address, "answer-many", {"rows": found.tolist(), "label": "big"})
    big = fit_file(data, "size").shares.iloc[0]
    assert big["low"] < 0.4 < big["high"]


def test_the_guesses_are_neither_shown_nor_searched(tmp_path, rng):
    table = pd.DataFrame({"a": rng.normal(size=40), "rule": ["sparrow", "finch"] * 20})
    table.to_csv(tmp_path / "pile.csv", index=False)
    data = DataFile(tmp_path / "pile.csv", labels=tmp_path / "answers.csv", guess="rule")
    with LabellingPage(data, "bird") as page:
        assert [name for name, _ in call(page.address)[1]["current"]["cells"]] == ["a"]
        assert (
            call(page.address, "by-words", {"query": "finch", "only_open": True})[1]["rows"] == []
        )


def test_a_slip_in_the_class_to_find_is_refused_at_the_start(tmp_path, rng):
    table = pd.DataFrame({"a": rng.normal(size=40), "y": ["relevant", "other", *[""] * 38]})
    table.to_csv(tmp_path / "pile.csv", index=False)
    data = DataFile(tmp_path / "pile.csv", labels=tmp_path / "answers.csv")
    with pytest.raises(InputError, match="If you mean 'relevant'"):
        LabellingPage(data, "y", find="relevent")


def test_a_search_plots_its_finds_and_stops_as_suggest_would(browser, tmp_path, rng):
    data, is_big = write_pile(tmp_path, rng, 60, 0.2)
    truth = np.where(is_big, "big", "not big")
    with LabellingPage(data, "size", find="big", recall=0.7) as page, browser.new_page() as tab:
        call(page.address, "answer-many", {"rows": [0], "label": "big"})
        while not (state := settled(page))["standing"].get("stop"):
            answer(page, truth, 1)
        assert state["standing"]["found"] == 12 and state["standing"]["read"] < 50
        tab.goto(page.address)
        expect(tab.locator("#choices button")).to_have_text(["1 big", "2 not big"])
        expect(tab.locator("#estimate")).to_contain_text("You can stop")
        assert tab.get_attribute("#chart .finds", "d").count("V") == 12
        with tab.expect_download() as download:
            tab.click("#found")
        found = pd.read_csv(download.value.path(), dtype=str)
    assert list(found["id"]) == [f"{at:04}" for at in range(12)]
    by_sheet = suggest_file(data, tmp_path / "next.csv", "size", find="big", recall=0.7).attrs
    assert {key: by_sheet[key] for key in state["standing"]} == state["standing"]


@pytest.mark.parametrize(("signal", "pay"), [(20, False), (1.5, True)])
def test_labels_stop_paying_once_the_classes_are_learned(signal, pay, rng):
    y = rng.integers(0, 2, 300)
    X = rng.normal(size=(300, 10)) + signal * y[:, None] * (np.arange(10) < 2)
    labels = read_labels(np.where(np.arange(300) < 60, y, np.nan), True)
    goal = ModelGoal(as_input(X), labels.rows, Settings(0))
    score = goal.estimate(LabelsSoFar(labels, np.ones(60, bool), labels.rows))
    assert ("still pay" if pay else "stopped paying") in score.in_words()


def test_tags_are_ticked_saved_and_renamed(browser, tmp_path, rng):
    write_pile(tmp_path, rng, 40, 0.5)
    data = DataFile(tmp_path / "pile.csv", labels=tmp_path / "answers.csv", tags=";")
    with LabellingPage(data, "y", classes="bug,bill") as page, browser.new_page() as tab:
        tab.goto(page.address)
        tab.wait_for_selector("#row[data-row]")
        tab.keyboard.type("\n121")  # a stray Enter, and a tag that is ticked by mistake
        expect(tab.locator("#choices .ticked")).to_have_text(["2 bill"])
        tab.keyboard.type("late fee\n\n-1\nBug; login\n2\n")
        expect(tab.locator("#total")).to_have_text("4 labels")
        saved = ["bill;late fee", ";", "bug", "bill;bug;login"]
        assert list(pd.read_csv(data.labels)["y"]) == saved
        call(page.address, "rename", {"name": "login", "text": "bill"})
        state = call(page.address, "delete", {"name": "bug"})[1]
        assert list(pd.read_csv(data.labels)["y"]) == ["bill;late fee", ";", ";", "bill"]
        assert state["classes"] == [["bill", 2], ["late fee", 1]] and not state["problem"]
    with LabellingPage(data, "y") as page:
        assert settled(page)["labels"] == 4


def test_a_share_at_an_end_of_its_interval_shows_the_interval_alone(browser, tmp_path, rng):
    shares = [
        {"class": "small", "value": 0.6, "low": 0.3, "high": 0.9},
        {"class": "big", "value": 0.012, "low": 0.012, "high": 0.48},
    ]

    def with_shares(route):
        route.fulfill(json=route.fetch().json() | {"standing": {"shares": shares}})

    data, _ = write_pile(tmp_path, rng, 200, 0.3)
    with LabellingPage(data, "size", goal="count", n_jobs=1) as page, browser.new_page() as tab:
        tab.route("**/state", with_shares)
        tab.goto(page.address)
        expected = ["small60.0% (30.0% to 90.0%)", "big1.2% to 48.0%"]
        expect(tab.locator(".one-share")).to_have_text(expected)
        tab.unroute_all(behavior="ignoreErrors")


@pytest.mark.parametrize(
    ("names", "metric"),
    [([1, 2, 3, 4, 5, 6], "typical error (RMSE)"), ([4, 1, 6, 3, 5, 2], "accuracy")],
)
def test_whole_numbers_are_amounts_or_classes_as_for_fit(names, metric, tmp_path, rng):
    """Six clumps lie along a line. Ratings follow it, and codes do not."""
    clump = rng.integers(6, size=200)
    table = pd.DataFrame(0.2 * rng.normal(size=(200, 2)) + clump[:, None], columns=["a", "b"])
    table.to_csv(tmp_path / "pile.csv", index=False)
    data = DataFile(tmp_path / "pile.csv", labels=tmp_path / "answers.csv")
    with LabellingPage(data, "y", check=1, n_jobs=1) as page:
        answer(page, [str(names[each]) for each in clump], 40)
        on_page = settled(page)["estimate"]
    fitted = fit_file(data, target="y", contexts=["linear"], n_jobs=1)
    assert on_page.startswith(f"The {metric} is about")
    assert (fitted.summary["task"] == "regression") == (metric != "accuracy")
