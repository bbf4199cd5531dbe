"""The page goes on after a failed request or a restart, and its fit can be cancelled."""

import io
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import pandas as pd
import pytest
from page_use import call, wait_until
from playwright.sync_api import expect

from contextures.labelling import LabellingPage, final_fit
from contextures.runtime.deadline import stop_if_late
from contextures.runtime.progress import stage
from contextures.workflows import fit_file

pytestmark = pytest.mark.slow


def test_a_tab_goes_on_by_itself_after_a_restart_and_keeps_the_report(open_desk):
    desk = open_desk(["cat", "dog"] * 6, options={"check": 1, "n_jobs": 1})
    desk.answer("cat\n")
    desk.tab.click("#fit")
    desk.tab.wait_for_url("**/report.html", timeout=120_000)
    desk.tab.go_back()
    desk.page.close()
    desk.shows("#message", "run it again")
    desk.page = LabellingPage(desk.data, "y", check=1)
    expect(desk.tab.locator("#message")).to_be_empty()
    desk.answer("2")
    desk.tab.reload()
    expect(desk.tab.locator("#report")).to_be_visible()
    assert desk.saved() == ["cat", "dog"]


def test_a_program_that_takes_the_port_is_not_told_the_secret(open_desk):
    desk = open_desk()
    address, heard = urlsplit(desk.page.address), []

    class Other(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(f"{self.path} {self.headers}")
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"proof": "0"}')

    desk.page.close()
    desk.shows("#message", "run it again")
    with HTTPServer((address.hostname, address.port), Other) as other:
        threading.Thread(target=other.serve_forever, args=[0.05]).start()
        try:
            desk.page = LabellingPage(desk.data, "y", check=1)
            desk.shows("#message", "Another address")
        finally:
            other.shutdown()
    assert heard and address.path.strip("/") not in " ".join([*heard, desk.page.address])


def test_a_fit_shows_its_progress_and_is_cancelled(open_desk, monkeypatch, tmp_path):
    def endless(*_, **__):
        with stage("Testing", 5):
            while True:
                stop_if_late()

    monkeypatch.setattr(final_fit, "fit_file", endless)
    desk = open_desk(["cat", "dog"])
    desk.tab.click("#fit")
    desk.shows("#work", "Testing: 0 of 5")
    desk.tab.click("#cancel")
    desk.shows("#fit-status", "cancelled")
    expect(desk.tab.locator("#fit")).to_be_enabled()
    assert not (tmp_path / "answers-run").exists()


def test_the_filled_file_needs_a_new_fit_only_after_a_change(open_desk, monkeypatch):
    def quick_fit(*arguments, **options):
        fits.append(options["fine_tune"])
        return fit_file(*arguments, **options, keep="linear")

    def filled():
        call(desk.page.address, "fit", {"fills": True})
        wait_until(lambda: call(desk.page.address)[1]["fit"][0] != "running")
        status, message = call(desk.page.address)[1]["fit"]
        assert status == "done", message
        return pd.read_csv(io.BytesIO(call(desk.page.address, "filled")[1]), sep=";")

    fits = []
    monkeypatch.setattr(final_fit, "fit_file", quick_fit)
    desk = open_desk(["cat", "dog"] * 2, options={"check": 1, "n_jobs": 1, "fine_tune": False})
    assert filled().equals(filled()) and fits == [False]
    row = desk.row()
    desk.answer("bird\n")
    assert filled()["y"][row] == "bird" and len(fits) == 2
