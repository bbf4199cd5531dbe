"""The commands of the quick start and the tutorials run as they are printed, on small data."""

import json
import runpy
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from manual_pages import ROOT, blocks

from contextures import ContextureClassifier
from contextures.diagnostics import cca

pytestmark = pytest.mark.slow

# The one change to the manual's commands: networks are small, and train briefly.
BRIEFLY = ["--network", "cpc:width=8,context_width=8", "--steps"]


def kill_at_first_checkpoint(arguments):
    with subprocess.Popen([sys.executable, "-m", "contextures", *arguments]) as process:
        while not list(Path("run.checkpoint").glob("[!.]*")):
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    assert not Path("run").exists()


@pytest.fixture
def follow(cli, tmp_path, monkeypatch):
    """Runs a page's shell commands in an empty folder, and returns all their warnings."""
    monkeypatch.chdir(tmp_path)

    def run(page):
        warnings = ""
        for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
            program, *words = shlex.split(line)
            if "future" in line:
                words += [*BRIEFLY, "60" if "fit" in words else "5"]
            if program == "python":
                monkeypatch.setattr(sys, "argv", words)
                runpy.run_path(str(ROOT / words[0]), run_name="__main__")
            elif program == "timeout":
                kill_at_first_checkpoint(words[words.index("contextures") + 1 :])
            else:
                assert program == "contextures"
                warnings += cli(*words).err
        return warnings

    return run


def test_quick_start(follow):
    follow("index.md")
    exec(blocks("index.md", "python")[0], names := {})
    assert names["embedding"].shape == (1797, 16)
    assert np.mean(names["predictions"] == pd.read_csv("predictions.csv")["prediction"]) > 0.95


def test_own_context_and_objective():
    exec("\n".join(blocks("extending.md", "python")), names := {})
    assert len(np.unique(names["bands"].round(6), axis=0)) == 4
    assert cca(names["smooth"], names["X"]) > 0.9


def test_labelling(follow):
    follow("tutorials/labelling.md")
    summary = json.loads(Path("run/summary.json").read_text())
    assert (summary["labelled"], summary["evaluation"]["n_held_out"]) == (100, 40)
    truth = pd.read_csv("digits-truth.csv")["digit"]
    assert np.mean(pd.read_csv("predictions.csv")["prediction"] == truth) > 0.95


def test_counting(follow):
    follow("tutorials/counting.md")
    summary = json.loads(Path("run/summary.json").read_text())
    truth = pd.read_csv("comments-truth.csv")["topic"].value_counts(normalize=True)
    whole = [each for each in summary["shares"] if each["by"] is None]
    assert len(whole) == 3 and summary["evaluation"]["n_held_out"] == 150
    assert all(each["low"] < truth[each["class"]] < each["high"] for each in whole)
    assert {d["higher"] for d in summary["counting"]["differences"] if d["class"] == "price"} == {
        "north"
    }


def test_finding(follow):
    follow("tutorials/finding.md")
    records = np.array(Path("papers.ris").read_text().split("\n\n")[:-1])
    wanted = records[pd.read_csv("papers-truth.csv")["include"] == "yes"]
    assert Path("included.ris").read_text().split("\n\n")[:-1] == list(wanted)


def test_export(follow):
    assert "unseen in training" in follow("tutorials/export.md")
    scores, truth = (
        pd.read_csv(f, dtype={"order": str}) for f in ("scores.csv", "next-month-truth.csv")
    )
    assert list(scores["order"]) == list(truth["order"]) and scores["order"][0] == "0000600"
    assert scores["p_yes"][truth["premium"]].mean() > 2 * scores["p_yes"][~truth["premium"]].mean()


def test_catalogue(follow):
    assert "New rows have only their columns" in follow("tutorials/catalogue.md")
    truth = pd.read_csv("new-items-truth.csv")["kind"]
    assert np.load("new-small.npy").shape == (len(truth), 64)
    assert np.mean(pd.read_csv("new-kinds.csv")["prediction"] == truth) > 0.7
    before, after = (
        json.loads(Path(f"audit-{t}/summary.json").read_text()) for t in ("before", "after")
    )
    assert after["decodability"]["colour"]["value"] < before["decodability"]["colour"]["value"]


def test_recordings(follow, auto):
    follow("tutorials/recordings.md")
    assert not Path("run.checkpoint").exists()
    found = pd.read_csv("states.csv", index_col="path")["prediction"]
    truth = pd.read_csv("new-machines-truth.csv")
    assert list(found[truth["path"].str.removeprefix("new-machines/")]) == list(truth["state"])
    assert set(pd.read_parquet("frames.parquet")["path"]) == set(found.index)


def test_the_web_service(shop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = shop.drop(columns=["order", "returned"])
    model = ContextureClassifier(random_state=0).fit(X, shop["returned"])
    model.save("run")
    exec(blocks("serving.md", "python")[0], names := {"__name__": "service"})
    rows = json.loads(X[:24].to_json(orient="records", date_format="iso"))

    def post(body):
        return names["app"].test_client().post("/predict", json=body)

    with ThreadPoolExecutor(4) as pool:
        answers = [response.json["prediction"][0] for response in pool.map(post, rows)]
    assert answers == post(rows).json["prediction"] == model.predict(X)[:24].tolist()
    assert post(rows[0] | {"price": 1e9}).json["unfamiliar"] == [True]
    assert "'weight'" in post({"price": 3}).json["error"]
    assert [post(body).status_code for body in ([], "text", [1], {})] == [400] * 4
