"""The page's file of answers beside a spreadsheet, and the folder that its button writes."""

import json
import os
import shutil
import time
import urllib.request
from pathlib import Path

import pandas as pd
import pytest
from spreadsheets import as_text, resave

from contextures import DataFile, InputError, load
from contextures.labelling import LabellingPage

RELEASED = Path(__file__).parents[2] / "fixtures" / "sheets-7fbd639"
DATA = DataFile("data.csv", labels="answers.csv")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(RELEASED / "data.csv", "data.csv")


def call(page, path="state", **body):
    content = None if path == "state" else json.dumps(body).encode()
    request = urllib.request.Request(
        page.address + path, content, {"Content-Type": "application/json"}
    )
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def answer(page, *labels):
    given = {}
    for label in labels:
        row = call(page)["current"]["row"]
        call(page, "answer", row=row, label=label)
        given[row] = label
    return given


def saved():
    sheet = pd.read_csv("answers.csv").dropna(subset="label")
    return dict(zip(sheet["row"], sheet["label"], strict=True))


def fit(page):
    call(page, "fit")
    while (state := call(page))["fit"][0] == "running":
        time.sleep(0.1)
    return state["fit"]


@pytest.mark.slow
@pytest.mark.parametrize("then", ["a poll", "an answer", "the end"])
def test_an_older_copy_that_a_spreadsheet_saves_is_merged(then):
    with LabellingPage(DATA, "label") as page:
        meant = answer(page, "cat", "dog", "cat", "dog")
        first, second, third, _ = meant
        copy = as_text("answers.csv")
        meant |= answer(page, "cow", "cow")
        call(page, "correct", row=first, label="hen")
        copy.loc[1:2, "label"] = ["owl", ""]
        resave(copy.assign(notes="seen")[::-1], "answers.csv", is_german=True)
        meant |= {first: "hen", second: "owl"}
        del meant[third]
        if then == "a poll":
            assert call(page)["labels"] == 5 and saved() == meant
        elif then == "an answer":
            meant |= answer(page, "cat")
    assert saved() == meant and list(as_text("answers.csv")["notes"]).count("seen") == 4


def test_a_correction_can_be_taken_back_in_a_spreadsheet():
    with LabellingPage(DATA, "label") as page:
        (row,) = answer(page, "cat")
        call(page, "correct", row=row, label="hen")
        as_text("answers.csv").assign(label="cat").to_csv("answers.csv", index=False)
    assert saved() == {row: "cat"}


def test_a_file_that_is_deleted_under_the_page_comes_back_as_private_as_the_data():
    os.chmod("data.csv", 0o600)
    with LabellingPage(DATA, "label") as page:
        meant = answer(page, "cat", "dog")
        os.remove("answers.csv")
        assert call(page)["labels"] == 2
    assert saved() == meant and not os.stat("answers.csv").st_mode & 0o077


@pytest.mark.slow
def test_a_released_file_goes_on_in_sorted_data_and_keeps_the_line_whose_row_is_gone():
    shutil.copy(RELEASED / "page.csv", "answers.csv")
    gone, *others = saved()
    table = as_text("data.csv").drop(gone).sort_values("text")
    table.to_csv("data.csv", index=False)
    with pytest.warns(match=f"row {gone}"), LabellingPage(DATA, "label") as page:
        (new,) = answer(page, "cat")
    sheet = as_text("answers.csv")
    placed = sheet[sheet["row_key"] != ""].set_index("label")["row"].astype(int)
    assert [table.index[placed[f"of {row}"]] for row in others] == others and placed["cat"] == new
    assert list(sheet["label"][sheet["row_key"] == ""]) == [f"of {gone}"]
    assert list(sheet["skipped"]).count("yes") == 1


@pytest.mark.slow
def test_the_button_replaces_only_the_model_that_it_saved(cli):
    other_job = "fit", "data.csv", "--context", "linear", "--overwrite", "--out"
    cli(*other_job, "run")
    with pytest.raises(InputError, match="overwrite"):
        LabellingPage(DATA, "label", out="run")
    with LabellingPage(DATA, "label", out="run", overwrite=True) as page:
        answer(page, "cat", "dog", "cat", "dog")
        assert fit(page)[0] == "done"
    with LabellingPage(DATA, "label", out="run") as page:
        answer(page, "hen")
        assert fit(page)[0] == "done" and "hen" in load("run").classes_
        cli(*other_job, "run")
        assert fit(page)[0] == "failed" and not hasattr(load("run"), "classes_")
    cli(*other_job, "answers-run")
    with LabellingPage(DATA, "label") as page:
        assert "answers-run-2" in fit(page)[1] and not hasattr(load("answers-run"), "classes_")


def test_a_users_own_line_and_a_cell_that_reads_as_empty_both_stay():
    Path("answers.csv").write_text("cat,dog,my own list of classes")
    with pytest.raises(InputError, match="not the page's to write"):
        LabellingPage(DATA, "label")
    Path("answers.csv").write_text("row,pick,label\n3,random,\n4,random,N/A\n")
    with LabellingPage(DATA, "label") as page:
        assert answer(page, "cat") == {3: "cat"}
    assert list(as_text("answers.csv")["label"]) == ["cat", "N/A"]
