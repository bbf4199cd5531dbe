"""The groups on the page: seeing them, labelling from them, and taking them as classes."""

import threading
import time
from queue import Queue

import numpy as np
import pandas as pd
import pytest
from page_use import call, wait_until
from PIL import Image
from playwright.sync_api import expect
from tiny_models import known_dinov2

from contextures import DataFile
from contextures.choosing import draw
from contextures.data.dataset import Wanted
from contextures.data.kinds import source_to_learn_from
from contextures.data.labels.merging import NamedColumn
from contextures.encoders import auto_model
from contextures.exploring.names import Name
from contextures.labelling import LabellingPage, final_fit, grouping
from contextures.labelling.groundwork import Groundwork
from contextures.runtime.deadline import stop_if_late
from contextures.workflows.unlabelled import labels_in

pytestmark = pytest.mark.slow

TOPICS = ["my parcel never arrived", "the <b>invoice</b> total looks wrong", "reset the password"]
FILLERS = ["today", "again", "sadly", "yesterday", "friend", "somehow", "honestly", "lately"]


def write(folder, table, **options):
    table.to_csv(folder / "data.csv", index=False)
    return DataFile(folder / "data.csv", labels=folder / "answers.csv", **options)


def write_blobs(folder, rng, sizes=(120, 80, 40)):
    truth = rng.permutation(np.repeat(range(len(sizes)), sizes))
    points = rng.normal(size=(len(truth), 3)) + 20 * np.eye(3)[truth]
    return write(folder, pd.DataFrame(points, columns=["a", "b", "c"])), truth, points


def groups_of(page, **question):
    wait_until(lambda: call(page.address)[1]["groups"] != "coming")
    return call(page.address, "groups", question)[1]


def rows_of(page, level, group):
    question = {"level": level, "group": group, "only_open": False}
    return call(page.address, "in-group", question)[1]["rows"]


def test_a_newcomer_makes_classes_of_the_groups_and_labels_one_by_keyboard(browser, tmp_path, rng):
    truth = np.repeat([0, 1, 2], [50, 40, 30])
    texts = [" ".join([TOPICS[each], *rng.choice(FILLERS, 3)]) for each in truth]
    data = write(tmp_path, pd.DataFrame({"text": texts}))
    with LabellingPage(data, "topic") as page, browser.new_page() as tab:
        tab.goto(page.address)
        expect(tab.locator("#to-groups")).to_be_visible(timeout=60_000)
        tab.locator("#to-groups").press("Enter")
        cards = tab.locator("#group-cards .card")
        expect(cards.locator(".quiet")).to_have_text(
            ["50 rows (42%)", "40 rows (33%)", "30 rows (25%)"]
        )
        expect(cards.nth(1)).to_contain_text("<b>invoice</b>")
        expect(cards.first.locator("input")).to_have_value("parcel never arrived")
        expect(cards.first.locator("button")).to_be_focused()
        for key in ("Tab", "Enter"):
            tab.keyboard.press(key)
        tab.keyboard.press("ControlOrMeta+a")
        tab.keyboard.type("billing\n")
        for key in ("ControlOrMeta+a", "Delete", "Enter", "Enter"):
            tab.keyboard.press(key)
        expect(tab.locator("#counts th")).to_have_text(["parcel never arrived", "billing"])

        expect(cards.first.locator("button")).to_be_focused()
        for key in ("ArrowDown", "Enter"):
            tab.keyboard.press(key)
        expect(tab.locator("#select-all")).to_be_focused()
        for key in ("Enter", "Tab", "Enter"):
            tab.keyboard.press(key)
        expect(tab.locator("#last-note")).to_have_text("Saved “billing” for 40 rows")
        tab.click("#back-to-groups")
        expect(cards.nth(1)).to_contain_text("40 answered")
        tab.keyboard.press("Escape")
        expect(tab.locator("#first-steps")).to_be_hidden()
    column = source_to_learn_from(data).read(Wanted("topic")).named["topic"]
    assert list(np.flatnonzero(column.cells == "billing")) == list(range(50, 90))
    assert set(pd.read_csv(data.labels)["pick"]) == {"searched"} and not np.any(column.is_random)


def test_a_table_has_conditions_and_finer_groups_in_a_narrow_window(browser, tmp_path, rng):
    data, truth, points = write_blobs(tmp_path, rng)
    with (
        LabellingPage(data, "y", task="regression") as page,
        browser.new_page(viewport={"width": 360, "height": 700}) as tab,
    ):
        rows = rows_of(page, groups_of(page)["level"], 1)
        assert sorted(rows) == list(np.flatnonzero(truth == 1))
        distances = np.linalg.norm(points[rows] - points[rows].mean(axis=0), axis=1)
        assert distances[:12].mean() < distances.mean() < distances[-12:].mean()
        assert call(page.address, "groups", {"level": 99})[0] == 400

        tab.goto(page.address)
        tab.click("#show-groups")
        cards = tab.locator("#group-cards .card")
        expect(cards.locator("button")).to_contain_text(["a over", "b over", "c over"])
        expect(cards.first).to_contain_text("True of 100% of them, and of 0% of the others")
        expect(tab.locator("#proposals")).to_be_hidden()  # numbers have no classes
        tab.click("#coarser")
        expect(cards).to_have_count(2)
        tab.click("#finer")
        expect(cards).to_have_count(3)
        assert tab.evaluate("document.documentElement.scrollWidth") == 360


def test_photos_are_grouped_without_the_broken_ones(auto, browser, tmp_path, rng, monkeypatch):
    monkeypatch.setattr(auto_model, "PHOTOS", known_dinov2(tmp_path / "model"))
    (tmp_path / "photos").mkdir()
    for at in range(80):
        pixels = rng.integers(0, 40, (40, 40, 3)) + 200 * np.eye(3, dtype=int)[at % 2]
        Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / "photos" / f"{at:02}.png")
    (tmp_path / "photos" / "00.png").write_bytes(b"broken")
    data = DataFile(tmp_path / "photos", labels=tmp_path / "answers.csv")
    with LabellingPage(data, "colour") as page, browser.new_page() as tab:
        assert groups_of(page)["note"] == "2 groups of 79 rows."
        tab.goto(page.address)
        tab.click("#show-groups")
        expect(tab.locator("#group-cards img")).to_have_count(16)
        tab.locator("#group-cards img").last.click()
        expect(tab.locator("#results.grid img")).to_have_count(39)
        tab.click("#select-all")
        tab.fill("#many-typed", "red")
        tab.click("#many-save")
        expect(tab.locator("#total")).to_have_text("39 labels")
    assert sorted(pd.read_csv(data.labels)["row"]) == list(range(2, 80, 2))


def test_noise_has_no_groups_and_proposes_nothing(browser, tmp_path, rng):
    data = write(tmp_path, pd.DataFrame(rng.normal(size=(300, 4)), columns=list("abcd")))
    with LabellingPage(data, "y") as page, browser.new_page() as tab:
        assert groups_of(page)["groups"] == []
        tab.goto(page.address)
        tab.wait_for_selector("#row[data-row]")
        expect(tab.locator("#first-steps")).to_be_hidden()
        tab.click("#show-groups")
        expect(tab.locator("#groups-note")).to_contain_text("noise")


def test_no_answer_waits_for_the_groups_or_fails_with_them(browser, tmp_path, rng, monkeypatch):
    has_begun, may_end = threading.Event(), threading.Event()

    def fail(_):
        has_begun.set()
        may_end.wait(60)
        raise MemoryError("No room.")

    monkeypatch.setattr(grouping, "find_groups", fail)
    with LabellingPage(write_blobs(tmp_path, rng)[0], "y") as page, browser.new_page() as tab:
        assert has_begun.wait(60)
        tab.goto(page.address)
        tab.wait_for_selector("#row[data-row]")
        tab.keyboard.type("cat\n")
        expect(tab.locator("#total")).to_have_text("1 label")
        tab.click("#show-groups")
        expect(tab.locator("#groups-note")).to_contain_text("being worked out")
        may_end.set()
        expect(tab.locator("#groups-note")).to_contain_text("could not be worked out. No room.")


def test_random_rows_still_meet_a_group_whose_listed_rows_are_labelled(tmp_path, rng, monkeypatch):
    monkeypatch.setattr(draw, "_DRAWN_ROWS", 200)
    monkeypatch.setattr(grouping, "_MOST_ROWS", 200)
    data, truth, _ = write_blobs(tmp_path, rng, (1500, 500))
    with LabellingPage(data, "y", check=1) as page:
        shown = groups_of(page)
        assert shown["note"].endswith("of 200 rows, drawn at random from all 2,000.")
        rows = rows_of(page, shown["level"], 0)
        assert not truth[rows].any()
        state = call(page.address, "answer-many", {"rows": rows, "label": "common"})[1]
        met = []
        for _ in range(20):
            met.append(state["current"]["row"])
            state = call(page.address, "skip", {"row": met[-1]})[1]
    assert (truth[met] == 0).sum() >= 10


def test_proposed_classes_that_share_words_are_not_taken_for_tags():
    phrases = [("card", "fee"), ("fee", "transfer"), ("transfer", "account")]
    proposals = grouping._proposals([Name(", ".join(each), "phrases", each) for each in phrases])
    y = pd.Series(proposals * 4)
    assert list(labels_in(NamedColumn(y), "y", None).target.classes) == proposals


def test_a_group_never_shows_the_rows_of_the_one_before(browser, tmp_path, rng):
    data, truth, _ = write_blobs(tmp_path, rng)
    with LabellingPage(data, "y") as page, browser.new_page() as tab:
        groups_of(page)
        tab.goto(page.address)
        tab.click("#show-groups")
        tab.locator("#group-cards button").first.click()
        tab.locator("#results input").first.check()
        tab.fill("#many-typed", "first")
        tab.route("**/{answer-many,in-group}", lambda _: None)  # a busy server
        tab.click("#many-save")
        tab.click("#next-group")
        expect(tab.locator("#results .card")).to_have_count(0)
        tab.unroute_all()
        expect(tab.locator("#total")).to_have_text("1 label")
        expect(tab.locator("#results input")).to_have_count(60)
        rows = tab.locator("#results input").evaluate_all("all => all.map(box => +box.value)")
    assert set(truth[rows]) == {1}


def test_the_groups_do_not_wait_for_the_end_of_a_fit(tmp_path, rng, monkeypatch):
    def endless(*_, **__):
        is_fitting.set()
        while True:
            stop_if_late()
            time.sleep(0.05)

    def during_a_fit(work):
        call(pages.get(timeout=60).address, "fit", {})
        assert is_fitting.wait(60)
        find_groups(work)

    pages, is_fitting, find_groups = Queue(), threading.Event(), Groundwork._find_groups
    monkeypatch.setattr(final_fit, "fit_file", endless)
    monkeypatch.setattr(Groundwork, "_find_groups", during_a_fit)
    with LabellingPage(write_blobs(tmp_path, rng)[0], "y") as page:
        call(page.address, "answer-many", {"rows": [0], "label": "one"})
        pages.put(page)
        assert len(groups_of(page)["groups"]) == 3
