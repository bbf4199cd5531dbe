"""Downloading, from a hub of our own on this machine."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pytest

from contextures.pretrained.fetching import Unreachable, fetched_folder

COMMIT = "a" * 40
CONTENT = b"{}"


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append(self.path)
        self.send_response(self.server.status)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", '"1234"')
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(CONTENT)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.asked, server.status = [], 200
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    template = address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", address)
    monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    yield server
    server.shutdown()
    server.server_close()


def fetch():
    return fetched_folder("maker/model", COMMIT, ["config.json"], megabytes=7)


def test_the_first_use_says_what_it_fetches_and_the_second_needs_no_network(hub, tmp_path, caplog):
    assert (fetch() / "config.json").read_bytes() == CONTENT
    assert f"/maker/model/resolve/{COMMIT}/config.json" in hub.asked
    assert "maker/model (7 MB)" in caplog.text and str(tmp_path) in caplog.text
    hub.asked.clear()
    caplog.clear()
    fetch()
    assert not hub.asked and not caplog.text


def test_a_hub_that_fails_is_asked_once_and_the_cures_are_named(hub):
    hub.status = 503
    with pytest.raises(
        Unreachable, match="once with a network, or copy the folder models--maker--"
    ):
        fetch()
    assert len(hub.asked) == 1
