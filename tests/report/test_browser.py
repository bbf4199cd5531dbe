"""The report in headless Chromium."""

import json
import os
import re
import shutil
import subprocess
from urllib.parse import unquote

import pandas as pd
import pytest

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="no Chromium on PATH"
)

MEASURE = """<iframe src="report.html" style="width:%dpx;height:800px"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, all = name => [...page.querySelectorAll(name)];
  const innerRight = page.documentElement.clientWidth;
  document.querySelector("pre").textContent = encodeURIComponent(JSON.stringify({
    answers: all(".answer").map(a => [a.innerText, a.getBoundingClientRect().bottom]),
    overview: all(".overview").map(a => [a.innerText, a.getBoundingClientRect().bottom]),
    cut: all("img, table, code").filter(a => a.getBoundingClientRect().right > innerRight).length,
    images: all("img").map(image => image.naturalWidth),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    foreign: all("script, link, b, [src]:not([src^='data:'])").length,
    text: page.body.innerText,
  }));
};</script>"""


def rendered(folder, width):
    (folder / "measure.html").write_text(MEASURE % width)
    flags = (
        "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    )
    flags += " disable-component-update allow-file-access-from-files dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    line = [
        CHROMIUM,
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={folder / 'profile'}",
    ]
    dom = subprocess.run(
        [*line, (folder / "measure.html").as_uri()], capture_output=True, text=True, timeout=120
    )
    return json.loads(unquote(re.search("<pre>(.*)</pre>", dom.stdout)[1]))


@pytest.mark.slow
def test_the_demo_answers_on_the_first_screen(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    summary = cli("demo", "--out", "run", "--json").json
    assert summary["hidden_accuracy"] > 0.94
    page = rendered(tmp_path / "run", 1280)
    for (text, bottom), answer in zip(page["answers"], summary["answers"].values(), strict=True):
        assert answer["headline"] in text and bottom < 800
    assert len(page["images"]) == 5 and all(page["images"]) and not page["foreign"]
    phone = rendered(tmp_path / "run", 390)
    assert phone["overflow"] == page["overflow"] == 0
    assert not phone["cut"]
    (good, _), (sure, _), (steps, bottom) = phone["overview"]
    assert "It is right on about" in good and "Very likely between" in sure
    assert "contextures predict" in steps and bottom < 800


@pytest.mark.slow
def test_hostile_names_stay_text(cli, shop, tmp_path):
    names = {"yes": "<script>alert(1)</script>", "no": "=$\\frac{$ 漢字"}
    table = shop.assign(returned=shop["returned"].map(names)).rename(columns={"price": "<b>price"})
    table.to_csv(tmp_path / "d.csv", index=False)
    cli("fit", tmp_path / "d.csv", "--target", "returned", "--out", tmp_path / "run")
    page = rendered(tmp_path / "run", 1280)
    assert "<b>price" in page["text"] and not page["foreign"] and all(page["images"])
    cli("predict", tmp_path / "run", tmp_path / "d.csv", "-o", tmp_path / "p.csv")
    assert set(pd.read_csv(tmp_path / "p.csv")["prediction"]) == {names["yes"], "'" + names["no"]}
