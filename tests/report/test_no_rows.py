"""The files that are described as free of rows hold none."""

import json

import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image

from contextures import ContextureWarning
from contextures.report.summary import notice_records
from contextures.runtime.notices import Code, notify_count, recording

SECRET = "zqxj"
N_ROWS = 240


def assert_no_secret_in(run):
    for name in ("summary.json", "report.html"):
        text = (run / name).read_text(encoding="utf-8")
        lines = [line for line in text.lower().splitlines() if "base64," not in line]
        assert not [line for line in lines if SECRET in line]


def codes_in(run):
    return {each["code"] for each in json.loads((run / "summary.json").read_text())["notices"]}


def notes_in(tree):
    """Yield the note of every column in the tree of a model.json."""
    if isinstance(tree, dict):
        if "note" in tree:
            yield tree["note"]
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from notes_in(branch)


@pytest.fixture
def secret_table(tmp_path, rng):
    """A file with a title and a total, in which each odd column holds the secret."""
    rows = np.arange(N_ROWS)
    is_labelled = rows < 80
    size = rng.normal(size=N_ROWS).round(3)
    label = np.where(is_labelled, np.where(size > 0, "big", "small"), "").astype(object)
    label[100] = "n/a"
    table = pd.DataFrame(
        {
            "key": [f"{SECRET}-{row}" for row in rows],
            "size": size,
            "pay": [f"ask {SECRET}" if row == 3 else 37.5 * row for row in rows],
            "day": [f"{SECRET} day" if row == 5 else f"2024-03-{1 + row % 28:02}" for row in rows],
            "cased": rng.choice([SECRET, SECRET.upper(), "other"], N_ROWS),
            "ward": np.where(is_labelled, f"{SECRET} east", f"{SECRET} west"),
            "dose": [f"{row % 50} {SECRET}" for row in rows],
            "mixed": [f"{row} {SECRET}{'abcde'[row % 5]}" for row in rows],
            "repeats": [f"{row % 30} {SECRET}{'abcde'[row % 5]}" for row in rows],
            "rare": [f"{SECRET}={row};{row}" for row in rows],
            "words": [f"{SECRET} wrote to us {row} times" for row in rows],
            "family": [f"{SECRET}{row // 2}" for row in rows],
            "colour": rng.choice(["red", "blue"], N_ROWS),
            "shape": rng.choice(["round", "flat"], N_ROWS),
            "label": label,
        }
    )
    path = tmp_path / "table.csv"
    path.write_text(f"Report for {SECRET}\n{table.to_csv(index=False)}Total{',' * 14}\n")
    return path


@pytest.mark.slow
def test_a_fit_keeps_the_cells_out_of_its_summary_and_notes(cli, secret_table, tmp_path):
    run = tmp_path / "run"
    names = ["--target", "label", "--id", "key", "--group", "family"]
    said = cli("fit", secret_table, *names, "--out", run).err
    assert f"ask {SECRET}" in said and f"Report for {SECRET}" in said
    assert codes_in(run) >= {
        "skipped_lines",
        "unread_cells",
        "column_in_doubt",
        "column_left_out",
        "unrepresentative_labels",
    }
    assert_no_secret_in(run)
    notes = list(notes_in(json.loads(next(run.rglob("model.json")).read_text())))
    assert notes and SECRET not in " ".join(notes).lower()


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        ["fit", "--drop", "label"],
        ["score", "--context", "rbf", "--target", "label"],
        ["size", "--target", "label"],
        ["audit", "--factors", "colour,shape"],
    ],
    ids=lambda command: command[0],
)
def test_the_other_commands_keep_them_out_too(cli, secret_table, tmp_path, command):
    said = cli(command[0], secret_table, *command[1:], "--id", "key", "--out", tmp_path / "run").err
    assert SECRET in said
    assert_no_secret_in(tmp_path / "run")


def test_compare_names_no_skipped_line(cli, tmp_path, rng):
    path = tmp_path / "z.csv"
    table = pd.DataFrame(rng.normal(size=(40, 3)), columns=["z1", "z2", "z3"])
    path.write_text(f"Made for {SECRET}\n{table.to_csv(index=False)}")
    assert SECRET in cli("compare", path, path, "--out", tmp_path / "run").err
    assert_no_secret_in(tmp_path / "run")


@pytest.mark.parametrize("suffix", ["png", "wav"])
def test_the_names_of_a_folders_files_stay_out(cli, tmp_path, rng, suffix):
    folder = tmp_path / "files"
    folder.mkdir()
    for number in range(20):
        path = folder / f"{SECRET}{number}.{suffix}"
        if suffix == "png":
            Image.fromarray(rng.integers(0, 255, (8, 8), np.uint8)).save(path)
        else:
            soundfile.write(path, rng.uniform(-1, 1, 4000), 8000)
    (folder / f"{SECRET}-broken.{suffix}").write_text("neither image nor sound")
    said = cli("fit", folder, "--context", "linear", "--dim", 2, "--out", tmp_path / "run").err
    assert f"{SECRET}-broken" in said
    assert "skipped_files" in codes_in(tmp_path / "run")
    assert_no_secret_in(tmp_path / "run")


def test_a_warning_quotes_the_data_and_its_record_does_not():
    warned = pytest.warns(ContextureWarning, match="Unread: 5 cells. One is 'x7'.")
    with warned, recording() as notices:
        notify_count(Code.UNREAD_CELLS, "Unread", 2, "cells.", quoting="One is 'x7'.")
        notify_count(Code.UNREAD_CELLS, "Unread", 3, "cells.", quoting="One is 'y8'.")
    records = notice_records(notices)
    assert records["notes"] == ["Unread: 5 cells."]
    assert "x7" not in str(records)
