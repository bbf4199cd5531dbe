"""Searching, labelling many rows at once, and going through earlier answers."""

import numpy as np
import pandas as pd
import pytest
from page_use import call
from PIL import Image
from playwright.sync_api import expect
from tiny_models import distinct_texts

from contextures import DataFile
from contextures.choosing import draw
from contextures.data.dataset import Wanted
from contextures.data.kinds import source_to_learn_from
from contextures.encoders import auto_model
from contextures.labelling import LabellingPage

pytestmark = pytest.mark.slow

NOTES = ["Late PARCEL (a.b)", "parcel came late", "a fine café", "<b>axb</b>"] * 20


def found(page, way, **question):
    status, reply = call(page.address, way, {"only_open": True} | question)
    assert status == 200, reply
    return reply["rows"]


def test_words_are_found_in_any_case_and_order_and_are_no_pattern(open_desk):
    page = open_desk(["own"], note=NOTES).page
    expected = {
        "parcel LATE": [0, 1],
        '"late parcel"': [0],
        "a.b": [0],
        "cafe\u0301": [2],
        "CAFE fíne": [2],
        "(": [0],
    }
    for query, places in expected.items():
        rows = [row for row in range(80) if row % 4 in places]
        assert found(page, "by-words", query=query, only_open=False) == rows
        assert found(page, "by-words", query=query) == [row for row in rows if row]


def test_rows_of_a_table_are_ranked_by_their_distance(open_desk):
    desk = open_desk()
    desk.page.wait_for_model()
    points = pd.read_csv(desk.data.path, sep=";")[["a", "b"]]
    distances = np.linalg.norm((points - points.iloc[7]) / points.std(ddof=0), axis=1)
    assert found(desk.page, "like", row=7)[:30] == list(np.argsort(distances)[:30])
    drawn = desk.row()  # it stays on offer, to count as drawn
    assert sorted(found(desk.page, "like", row=drawn)) == [row for row in range(80) if row != drawn]


def test_a_search_by_meaning_reaches_beyond_the_pool(auto, bert, tmp_path, rng, monkeypatch):
    monkeypatch.setattr(auto_model, "ENGLISH", bert)
    monkeypatch.setattr(draw, "_DRAWN_ROWS", 30)
    texts, _ = distinct_texts(rng, 120)
    pd.DataFrame({"text": texts}).to_csv(tmp_path / "texts.csv", index=False)
    with LabellingPage(DataFile(tmp_path / "texts.csv", labels=tmp_path / "a.csv"), "y") as page:
        page.wait_for_model()
        while len(found(page, "like", row=0)) < 120:
            pass
        assert [found(page, "by-meaning", query=texts[row])[0] for row in range(9)] == [*range(9)]


def test_many_rows_are_labelled_by_keyboard_and_never_count_as_random(open_desk):
    desk = open_desk(note=NOTES)
    desk.answer("first\n")
    first, keyboard = desk.lines()["row"][0], desk.tab.keyboard
    matching = [row for row in range(80) if row % 4 == 3 and row != first]
    keyboard.type("/axb\n")
    expect(desk.tab.locator("#results .card")).to_have_count(len(matching))
    assert desk.tab.locator("#results b").count() == 0
    while not desk.tab.evaluate("document.activeElement.matches('#results input')"):
        keyboard.press("Tab")
    for key in ("Space", "ArrowDown", "ArrowDown", "Space", "Enter"):
        keyboard.press(key)
    keyboard.type("bold\n")
    desk.shows("#last-note", "Saved “bold” for 2 rows")
    assert list(desk.lines()["row"]) == [first, matching[0], matching[2]]

    expect(desk.tab.locator("#results input:disabled")).to_have_count(2)
    desk.tab.click("#select-all")
    desk.tab.fill("#many-typed", "Bold")
    desk.tab.click("#many-save")
    desk.shows("#total", f"{len(matching) + 1} labels")
    column = source_to_learn_from(desk.data).read(Wanted("y")).named["y"]
    assert list(np.flatnonzero(column.cells == "bold")) == matching
    assert list(np.flatnonzero(column.is_random)) == [first]

    desk.tab.click("#undo-last")
    desk.shows("#total", "3 labels")
    keyboard.press("Escape")
    desk.answer(*"1" * 6)  # the rows that were taken back do not wait their turn
    assert list(desk.lines()["pick"][-6:]) == ["random"] * 6
    assert desk.lines()["row"].is_unique


def test_found_words_are_marked_and_the_next_rows_replace_those_passed_over(open_desk):
    desk = open_desk(note=["Late (a.b), not axb"] * 80)
    desk.tab.keyboard.type("/late (a.b\n")
    cards = desk.tab.locator("#results .card")
    expect(cards).to_have_count(60)
    marked = """[...CSS.highlights.get('found')].map(
        (range) => range.startContainer.data.slice(range.startOffset, range.endOffset))"""
    assert desk.tab.evaluate(marked) == ["Late", "(a.b"] * 60
    desk.tab.click("#next-rows")
    expect(cards.locator(".name")).to_have_text([f"Row {row}" for row in range(60, 80)])
    expect(desk.tab.locator("#next-rows")).to_be_hidden()


def test_a_row_that_has_an_answer_is_not_overwritten_among_many(open_desk):
    desk = open_desk(["own"])
    assert call(desk.page.address, "answer-many", {"rows": [0, 1], "label": "x"})[0] == 409
    assert call(desk.page.address, "answer-many", {"rows": [80], "label": "x"})[0] == 400
    assert not desk.saved()


def test_earlier_answers_are_listed_once_each_filtered_and_withdrawn(open_desk):
    desk = open_desk(note=NOTES)
    desk.answer("owl\n")
    (owl,) = desk.lines()["row"]
    others = [row for row in range(80) if row != owl]
    call(desk.page.address, "answer-many", {"rows": others[:70], "label": "cat"})
    desk.tab.click("#show-earlier")
    cards = desk.tab.locator("#cards .card")
    expect(cards).to_have_count(60)
    call(desk.page.address, "answer-many", {"rows": others[70:75], "label": "dog"})
    desk.tab.click("#more")
    expect(cards).to_have_count(71)
    assert len(set(cards.locator(".name").all_inner_texts())) == 71

    desk.tab.select_option("#earlier-class", label="owl")
    expect(cards).to_have_count(1)
    cards.get_by_text("Withdraw").click()
    desk.shows("#total", "75 labels")
    desk.tab.select_option("#earlier-class", label="cat")
    desk.tab.fill("#earlier-words", "café")
    desk.tab.keyboard.press("Enter")
    expect(cards).to_have_count(sum(row % 4 == 2 for row in others[:70]))
    assert desk.saved()[0] == ""


def test_an_undone_correction_is_named(open_desk):
    desk = open_desk()
    desk.answer("cat\n", "dog\n")
    row = desk.lines()["row"][0]
    expect(desk.correct(row, "dog").locator(".save")).to_have_text("Saved")
    desk.tab.keyboard.press("Escape")
    desk.tab.keyboard.press("ArrowLeft")
    desk.shows("#note", f"Took back: Changed Row {row} from “cat” to “dog”")


def test_photos_zoom_and_are_listed_in_a_grid_that_fits_a_narrow_window(browser, tmp_path, rng):
    (tmp_path / "scans").mkdir()
    for at in range(6):
        pixels = rng.integers(0, 255, (20, 1500), np.uint8)
        Image.fromarray(pixels).save(tmp_path / "scans" / f"page {at}.png")
    data = DataFile(tmp_path / "scans", labels=tmp_path / "a.csv")
    with (
        LabellingPage(data, "kind", classes=["bill"]) as page,
        browser.new_page(viewport={"width": 390, "height": 800}) as tab,
    ):
        tab.goto(page.address)
        tab.wait_for_selector("#row img")
        tab.keyboard.press("ArrowUp")
        expect(tab.locator("#zoom img")).to_have_js_property("naturalWidth", 1500)
        for key in ("+", "1", "ArrowRight"):  # none of them answers the row beneath
            tab.keyboard.press(key)
        assert tab.locator("#zoom img").bounding_box()["width"] > 500
        tab.keyboard.press("Escape")
        tab.keyboard.type("/page\n")
        expect(tab.locator("#results img")).to_have_count(6)
        first, second = (tab.locator("#results .card").nth(at).bounding_box() for at in (0, 1))
        assert first["y"] == second["y"]
        assert tab.evaluate("document.documentElement.scrollWidth") == 390
    assert not data.labels.exists()


def test_a_short_text_stands_out_from_the_other_cells(browser, tmp_path):
    pd.DataFrame({"stars": range(80), "note": NOTES}).to_csv(tmp_path / "t.csv", index=False)
    data = DataFile(tmp_path / "t.csv", labels=tmp_path / "a.csv", text="note")
    with LabellingPage(data, "y", check=1) as page, browser.new_page() as tab:
        tab.goto(page.address)
        expect(tab.locator("#row th")).to_have_text(["stars"])
        tab.keyboard.type("/fine\n")
        expect(tab.locator("#results .name + .text").first).to_have_text("a fine café")
