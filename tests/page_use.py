"""Using the labelling page, through its server or in a browser."""

import http.client
import json
import time
from urllib.parse import urlsplit

from playwright.sync_api import expect


def call(address, path="state", body=None, **headers):
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.netloc, timeout=30)
    headers["Content-Type"] = "application/json"
    method, content = ("GET", None) if body is None else ("POST", json.dumps(body))
    connection.request(method, path if path[:1] == "/" else parts.path + path, content, headers)
    response = connection.getresponse()
    content = response.read()
    connection.close()
    return response.status, json.loads(content) if content[:1] == b"{" else content


def wait_until(is_so):
    deadline = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def label_in_browser(tab, truth, count):
    """Types a class that is new, and presses the key of one that is known."""
    known = []
    for done in range(count):
        expect(tab.locator("#total")).to_have_text(f"{done} label" + "s" * (done != 1))
        label = truth[int(tab.locator("#row").get_attribute("data-row"))]
        if label in known:
            tab.keyboard.press(str(known.index(label) + 1))
        else:
            known.append(label)
            tab.keyboard.type(f"{label}\n")
    expect(tab.locator("#total")).to_have_text(f"{count} labels")
