"""The page works before, while and without its pretrained model."""

import json
import threading

import numpy as np
import pandas as pd
import pytest
from page_use import call, label_in_browser, wait_until
from PIL import Image
from playwright.sync_api import expect
from tiny_models import Watched, distinct_texts, known_dinov2

from contextures import ContextureWarning, DataFile
from contextures.choosing import draw
from contextures.data.joining.row_keys import RowKey
from contextures.encoders import auto_model, large_piles
from contextures.labelling import LabellingPage, groundwork, grouping
from contextures.pretrained.catalogue import KnownModel
from contextures.pretrained.fetching import Unreachable
from contextures.workflows import fit_file, suggest_file

pytestmark = pytest.mark.slow


@pytest.fixture
def model(auto, bert, monkeypatch):
    """The model that `auto` chooses, with a pool of 100 rows."""
    monkeypatch.setattr(auto_model, "ENGLISH", bert)
    monkeypatch.setattr(draw, "_DRAWN_ROWS", 100)
    watched = Watched(monkeypatch)
    yield watched
    watched.may_run.set()


@pytest.fixture
def unreachable(auto, monkeypatch):
    def fetch(_):
        raise Unreachable("Run this once with a network.")

    monkeypatch.setattr(KnownModel, "fetch", fetch)


def write_texts(folder, rng, count):
    texts, truth = distinct_texts(rng, count)
    table = pd.DataFrame({"text": texts, "shop": rng.choice(["north", "south"], count)})
    table.to_csv(folder / "texts.csv", index=False)
    return DataFile(folder / "texts.csv", labels=folder / "answers.csv"), texts, truth


def write_photos(folder, rng):
    """Every third file is broken."""
    (folder / "photos").mkdir()
    truth = np.array(["dark", "light"] * 18)
    for at, shade in enumerate(truth):
        pixels = rng.integers(0, 100, (40, 40, 3)) + 150 * (shade == "light")
        file = folder / "photos" / f"{at:02}.png"
        Image.fromarray(pixels.astype(np.uint8)).save(file)
        if at % 3 == 0:
            file.write_bytes(b"broken %d" % at)
    return DataFile(folder / "photos", labels=folder / "answers.csv"), truth


def answer(page, truth, count):
    for _ in range(count):
        row = call(page.address)[1]["current"]["row"]
        assert call(page.address, "answer", {"row": row, "label": truth[row]})[0] == 200


def test_random_rows_are_answered_and_fitted_while_the_model_runs(
    browser, model, bert, tmp_path, rng, monkeypatch
):
    monkeypatch.setenv("CONTEXTURES_CACHE_SIZE", "0")
    data, texts, truth = write_texts(tmp_path, rng, 300)
    model.may_run.clear()
    with LabellingPage(data, "topic") as page, browser.new_page() as tab:
        tab.goto(page.address)
        expect(tab.locator("#work")).to_contain_text("0 of 100")
        label_in_browser(tab, truth, 12)
        sheet = pd.read_csv(data.labels)
        assert list(sheet["pick"]) == ["random"] * 12 and not model.texts
        assert list(sheet["topic"]) == [truth[row] for row in sheet["row"]]

        tab.click("#fit")
        expect(tab.locator("#fit")).to_be_disabled()
        model.may_run.set()
        tab.wait_for_url("**/report.html", timeout=120_000)
        tab.goto(page.address)
        expect(tab.locator("#choice")).to_have_text(
            f"The choice of rows rests on 'text', through {bert.name}; and on 'shop', without a "
            "pretrained model."
        )
        answer(page, truth, 1)
        assert call(page.address)[1]["current"]["pick"] == "informative"
    assert sorted(model.texts) == sorted(texts)
    summary = json.loads((tmp_path / "answers-run" / "summary.json").read_text())
    assert summary["evaluation"]["n_held_out"] == 12
    assert not list(tmp_path.glob("*.checkpoint"))


def test_a_search_of_some_rows_does_not_favour_those_that_the_test_draws_from(
    model, tmp_path, rng, monkeypatch
):
    monkeypatch.setattr(grouping, "_MOST_EMBEDDED_ROWS", 40)
    monkeypatch.setattr(large_piles, "_CORE_SECONDS_FOR_UNLABELLED", 0)
    monkeypatch.setattr(large_piles, "_FEWEST_ROWS", 1)
    data, _, _ = write_texts(tmp_path, rng, 300)
    pool = draw.Draw.of(300, np.zeros(0, int), 0).rows
    with LabellingPage(data, "topic") as page:
        wait_until(lambda: "being worked out" not in call(page.address, "groups", {})[1]["note"])
        monkeypatch.setattr(groundwork.Groundwork, "_embed_all", lambda *_: None)
        found = call(page.address, "like", {"row": 0, "only_open": True})[1]["rows"]
    assert len(found) >= 40 and np.isin(found, pool).mean() < 0.6  # a third of all rows are


def test_the_other_rows_are_embedded_for_a_later_fit(model, tmp_path, rng):
    data, texts, truth = write_texts(tmp_path, rng, 300)
    with LabellingPage(data, "topic") as page:
        answer(page, truth, 8)
        wait_until(lambda: len(model.texts) >= 300 and not call(page.address)[1]["work"])
    assert sorted(model.texts) == sorted(texts)
    fit_file(data, "topic", contexts=["linear"])
    assert len(model.texts) == 300


def test_closing_ends_the_embedding(model, tmp_path, rng):
    data, _, _ = write_texts(tmp_path, rng, 300)
    others = set(threading.enumerate())
    model.may_run.clear()
    with LabellingPage(data, "topic", n_jobs=1) as page:
        wait_until(lambda: (call(page.address)[1]["work"] or {}).get("steps"))
    model.may_run.set()
    wait_until(lambda: set(threading.enumerate()) <= others)
    assert not model.texts


def test_an_early_answer_in_a_large_pile_finds_its_row_after_a_sort(model, tmp_path, rng):
    data, _, truth = write_texts(tmp_path, rng, 6000)
    model.may_run.clear()
    with LabellingPage(data, "topic") as page:
        answer(page, truth, 3)
        sheet = pd.read_csv(data.labels)
        assert all(RowKey.parse(key).has_copies for key in sheet["row_key"])  # none was looked for
        model.may_run.set()
    pd.read_csv(data.path)[::-1].to_csv(data.path, index=False)
    with LabellingPage(data, "topic") as page:
        rows = call(page.address, "answers", {"query": ""})[1]["rows"]
    assert {5999 - row for row in rows} == set(sheet["row"])


def test_broken_photos_are_not_offered_and_shift_no_row(auto, tmp_path, rng, monkeypatch):
    monkeypatch.setattr(auto_model, "PHOTOS", known_dinov2(tmp_path / "model"))
    data, truth = write_photos(tmp_path, rng)
    with LabellingPage(data, "shade") as page:
        answer(page, truth, 4)
        page.wait_for_model()  # while it works, its thread may swap the filters of warnings
        with pytest.warns(ContextureWarning, match="cannot be read"):
            assert "rests on the vectors of" in page.wait_for_model()
        answer(page, truth, 20)
        assert call(page.address)[1]["current"] is None
    with pytest.warns(ContextureWarning, match="cannot be read"):
        chosen = suggest_file(data.path, tmp_path / "chosen.csv", n=24)
    drawn = suggest_file(data.path, tmp_path / "drawn.csv", n=24, check=1)
    for sheet in (pd.read_csv(data.labels), chosen, drawn):
        assert sorted(sheet["row"]) == [row for row in range(36) if row % 3]
        assert list(sheet["path"]) == [f"{row:02}.png" for row in sheet["row"]]


def test_without_its_model_the_page_names_the_cure_and_saves_random_rows(
    browser, unreachable, tmp_path, rng
):
    data, truth = write_photos(tmp_path, rng)
    with LabellingPage(data, "shade") as page, browser.new_page() as tab:
        tab.goto(page.address)
        label_in_browser(tab, truth, 24)
        expect(tab.locator("#failure")).to_contain_text("once with a network")
        expect(tab.locator("#row")).to_contain_text("No row is left")
        assert "once with a network" in page.wait_for_model()
    sheet = pd.read_csv(data.labels)
    assert set(sheet["pick"]) == {"random"} and (sheet["row"] % 3).all()


def test_texts_without_their_model_go_by_their_words_and_say_so(unreachable, tmp_path, rng):
    with LabellingPage(write_texts(tmp_path, rng, 60)[0], "topic") as page:
        with pytest.warns(ContextureWarning, match="n-grams alone"):
            assert "'text', 'shop', without a pretrained model" in page.wait_for_model()
        state = call(page.address)[1]
    assert "once with a network" in state["choice"] and state["current"]["pick"] == "informative"
