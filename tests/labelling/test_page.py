"""The labelling page: in Chromium from no labels to the report, and its server on its own."""

import json
import signal
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import soundfile
from page_use import call, label_in_browser
from PIL import Image
from playwright.sync_api import expect

from contextures import DataFile, InputError
from contextures.labelling import LabellingPage

pytestmark = pytest.mark.slow

TOPICS = {
    "billing": ["invoice", "refund", "charge", "payment", "price", "receipt", "card", "tax"],
    "<b>=shipping": ["parcel", "courier", "late", "box", "address", "track", "van", "depot"],
}


@pytest.fixture
def messages(tmp_path, rng):
    truth = rng.choice(list(TOPICS), 150)
    texts = [f"<img src=x> {' '.join(rng.choice(TOPICS[t], 5))} {i}" for i, t in enumerate(truth)]
    pd.DataFrame({"text": texts}).to_csv(tmp_path / "messages.csv", index=False)
    return DataFile(tmp_path / "messages.csv", labels=tmp_path / "answers.csv"), truth


def test_texts_go_from_no_labels_to_the_report(browser, messages, tmp_path):
    data, truth = messages
    with LabellingPage(data, "topic", check=0.5) as page:
        tab = browser.new_page()
        tab.goto(page.address)
        expect(tab.locator("#row")).to_contain_text("<img src=x>")
        label_in_browser(tab, truth, 26)
        assert tab.locator("img, b").count() == 0
        expect(tab.locator("#estimate")).to_contain_text("accuracy is about", timeout=60_000)

        tab.keyboard.press("ArrowLeft")
        expect(tab.locator("#total")).to_have_text("25 labels")
        undone = tab.locator("#row").get_attribute("data-row")
        tab.reload()
        expect(tab.locator("#row")).to_have_attribute("data-row", undone)
        tab.keyboard.press("ArrowRight")
        expect(tab.locator("#row")).not_to_have_attribute("data-row", undone)

        tab.click("#fit")
        tab.wait_for_url("**/report.html", timeout=120_000)
        expect(tab.locator("body")).to_contain_text("all drawn at random")
        tab.click("text=review.html")
        expect(tab.locator("body")).to_contain_text("<img src=x>")
    sheet = pd.read_csv(tmp_path / "answers.csv").dropna(subset="topic")
    assert len(sheet) == 25 and list(sheet["topic"]) == list(truth[sheet["row"]])
    summary = json.loads((tmp_path / "answers-run" / "summary.json").read_text())
    assert summary["evaluation"]["n_held_out"] == (sheet["pick"] == "random").sum() >= 12


def test_images_are_shown_and_a_wrong_answer_comes_first_for_correcting(browser, tmp_path, rng):
    truth = np.array(["dark", "light"] * 30)
    (tmp_path / "photos").mkdir()
    for at, shade in enumerate(truth):
        pixels = rng.integers(0, 100, (12, 90, 3), np.uint8) + 150 * (shade == "light")
        Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / "photos" / f"{at:02}.png")
    with LabellingPage(DataFile(tmp_path / "photos", labels=tmp_path / "a.csv"), "shade") as page:
        page.wait_for_model()  # until then every row is a random one
        tab = browser.new_page(viewport={"width": 390, "height": 800})
        tab.goto(page.address)
        expect(tab.locator("#row img")).to_have_js_property("naturalWidth", 90)
        assert tab.evaluate("document.documentElement.scrollWidth") == 390
        label_in_browser(tab, truth, 14)
        row = call(page.address)[1]["current"]["row"]
        call(page.address, "answer", {"row": row, "label": truth[row + 1 - 2 * (row % 2)]})
        while call(page.address)[1]["busy"]:
            tab.wait_for_timeout(100)
        tab.click("#show-earlier")
        first = tab.locator("#cards .card").first
        expect(first).to_contain_text(f"{row:02}.png")
        first.locator("input").fill(truth[row])
        first.locator("input").press("Enter")
        expect(first.locator(".save")).to_have_text("Saved")
        tab.click("#fit")
        tab.wait_for_url("**/report.html", timeout=120_000)
        expect(tab.locator("body")).to_contain_text("Too few random labels")
    sheet = pd.read_csv(tmp_path / "a.csv")
    assert list(sheet["shade"]) == list(truth[sheet["row"]])


def test_only_its_own_page_is_served(messages, tmp_path):
    with LabellingPage(messages[0], "topic") as page:
        answer = {"row": call(page.address)[1]["current"]["row"], "label": "x"}
        assert call(page.address, "/")[0] == call(page.address, "/wrong/state")[0] == 403
        assert call(page.address, Host="example.test")[0] == 403
        assert call(page.address, "answer", answer, Origin="http://example.test")[0] == 403
        for path in ("run/../messages.csv", "run/messages.csv", "media/150", "server.py"):
            assert call(page.address, path)[0] == 404
        assert call(page.address, "answer", {"row": "1"})[0] == 400
        assert call(page.address, "answer", answer | {"label": "N/A"})[0] == 400
        assert not (tmp_path / "answers.csv").exists()


def test_a_random_row_has_no_guess_and_a_second_tab_cannot_answer_twice(messages, tmp_path):
    data, truth = messages
    guesses = {"random": [], "informative": []}
    with LabellingPage(data, "topic", check=0.25) as page:
        for _ in range(16):
            while (state := call(page.address)[1])["busy"]:
                pass
            card = state["current"]
            guesses[card["pick"]].append(card["guess"])
            assert (
                call(page.address, "answer", {"row": card["row"], "label": truth[card["row"]]})[0]
                == 200
            )
            assert call(page.address, "answer", {"row": card["row"], "label": "other"})[0] == 409
    assert guesses["random"] == [None] * 4 and any(guesses["informative"])
    assert set(pd.read_csv(tmp_path / "answers.csv")["topic"]) == set(TOPICS)


def test_a_kill_loses_nothing_and_a_second_process_is_refused(messages, cli, tmp_path):
    data, _ = messages
    line = ["label", data.path, "--target", "size", "--labels", data.labels, "--task", "regression"]
    command = [sys.executable, "-m", "contextures", *map(str, line)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().split()[-1]
            row = call(address)[1]["current"]["row"]
            assert "no number" in call(address, "answer", {"row": row, "label": "big"})[1]["error"]
            call(address, "answer", {"row": row, "label": "-1,234.5"})
            assert "Another process" in cli(*line, status=2).err
        finally:
            process.send_signal(signal.SIGKILL)
    sheet = pd.read_csv(data.labels).assign(note="mine")
    sheet.to_csv(data.labels, index=False, sep=";", decimal=",")
    with LabellingPage(data, "size", task="regression") as page:
        state = call(page.address)[1]
        assert state["labels"] == 1 and state["current"]["row"] != row
        call(page.address, "answer", {"row": state["current"]["row"], "label": "2"})
    sheet = pd.read_csv(data.labels)
    assert list(sheet["size"]) == [-1234.5, 2] and sheet["note"][0] == "mine"


def test_recordings_play_and_series_are_drawn(tmp_path, rng):
    (tmp_path / "clips").mkdir()
    for at in range(10):
        soundfile.write(tmp_path / "clips" / f"{at}.flac", rng.uniform(-0.5, 0.5, 4000), 8000)
    np.save(tmp_path / "series.npy", rng.normal(size=(10, 50)))
    for name, media, start in (("clips", "sound", b"RIFF"), ("series.npy", "picture", b"<svg")):
        with LabellingPage(DataFile(tmp_path / name, labels=tmp_path / "a.csv"), "y") as page:
            card = call(page.address)[1]["current"]
            assert card["media"] == media
            assert call(page.address, f"media/{card['row']}")[1].startswith(start)


def test_a_port_in_use_and_a_file_that_is_no_sheet_are_named(messages):
    data, _ = messages
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="in use"):
        LabellingPage(data, "topic", port=taken.getsockname()[1])
    data.labels.write_text("topic\na\nb\n")
    with pytest.raises(InputError, match="no column 'pick'"):
        LabellingPage(data, "topic")
    assert data.labels.read_text() == "topic\na\nb\n"
