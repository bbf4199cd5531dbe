"""The command `explore` and its Python twins: the tables, the JSON, and what may be replaced."""

import shlex
import shutil
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from piles import write_photos, write_recordings
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from contextures import DataFile, InputError, explore
from contextures.cli.commands import app
from contextures.workflows import explore_file

SIZES = (120, 80, 50)
KIND = np.repeat(range(len(SIZES)), SIZES)
ORIGINAL, COPY, ODD = 3, 100, 7
FILES = {"explore.html", "groups.csv", "rows.csv"}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def parcels(kinds, seed=0):
    """Each kind is large in a measure of its own."""
    measures = np.random.default_rng(seed).normal(size=(len(kinds), 5)) + 12 * np.eye(5)[kinds]
    table = pd.DataFrame(measures.round(3), columns=["length", "width", "weight", "cost", "days"])
    return table.assign(key=[f"p{row}" for row in range(len(kinds))], kind=kinds)


@pytest.fixture
def table():
    table = parcels(KIND)
    table.iloc[COPY, :5] = table.iloc[ORIGINAL, :5]
    table.loc[ODD, "days"] = 9
    table.to_csv("parcels.csv", index=False)
    return table


OPTIONS = ("parcels.csv", "--id", "key", "--show", "kind", "--out", "seen")


def test_the_tables_hold_what_was_planted(cli, table):
    printed = cli("explore", *OPTIONS, "--json").json
    assert {file.name for file in Path("seen").iterdir()} == FILES
    rows, groups = pd.read_csv("seen/rows.csv"), pd.read_csv("seen/groups.csv")
    assert list(rows) == ["row", "key", "group", "x", "y", "duplicate_of", "oddness"]
    assert rows["row"].tolist() == list(range(len(table))) and rows["key"].equals(table["key"])
    assert rows["group"].tolist() == (KIND + 1).tolist()
    assert rows["duplicate_of"].dropna().to_dict() == {COPY: ORIGINAL}
    assert rows["oddness"].idxmax() == ODD == printed["oddest"][0]["row"]
    assert "days" in printed["oddest"][0]["reason"]
    assert groups["size"].tolist() == list(SIZES) == [each["size"] for each in printed["groups"]]
    for group, typical in zip(groups["group"], groups["typical_rows"], strict=True):
        assert set(rows["group"][list(map(int, typical.split()))]) == {group}
    assert printed["rests_on"] == list(table)[:5]


def test_python_gives_what_the_command_writes(cli, table):
    cli("explore", *OPTIONS)
    result = explore(table, id="key", show="kind")
    result.save("from-python")
    for name in ("rows.csv", "groups.csv"):
        assert Path("from-python", name).read_text() == Path("seen", name).read_text()
    assert explore_file(DataFile("parcels.csv", id="key"), show=["kind"]).rows.equals(result.rows)
    assert "3 groups" in repr(result) and "suggest(" in result.next_step


def test_the_number_of_groups_can_be_given(cli, table):
    assert len(cli("explore", *OPTIONS, "--groups", 7, "--json").json["groups"]) == 7
    assert pd.read_csv("seen/rows.csv")["group"].nunique() == 7
    for bad in (0, len(table) + 1):
        assert "--groups" in cli("explore", *OPTIONS, "--overwrite", "--groups", bad, status=2).err


def test_since_shows_a_new_kind_and_the_groups_that_changed(cli, table):
    parcels(np.repeat([0, 1], [60, 240]), seed=1).drop(columns="kind").to_csv("old.csv")
    printed = cli("explore", *OPTIONS, "--since", "old.csv", "--json").json
    rows, groups = pd.read_csv("seen/rows.csv"), pd.read_csv("seen/groups.csv")
    assert roc_auc_score(KIND == 2, rows["novelty"]) > 0.95 and printed["since"]["alarm"]
    assert groups["change"].tolist() == ["grew", "shrank", "new"]
    assert groups["share_before"].tolist() == pytest.approx([0.2, 0.8, 0])
    same = explore(table, id="key", show="kind", since=parcels(KIND, seed=2))
    assert not same.summary["since"]["alarm"] and set(same.groups["change"]) == {"same"}


def test_older_data_that_cannot_be_compared_is_refused(cli, table):
    table.drop(columns="cost").to_csv("old.csv", index=False)
    assert "'cost'" in cli("explore", *OPTIONS, "--since", "old.csv", status=2).err
    assert "--since" in cli("explore", *OPTIONS, "--since", "lost.csv", status=2).err
    write_recordings(Path("sounds"), 1)
    assert "--since" in cli("explore", *OPTIONS, "--since", "sounds", status=2).err
    assert not Path("seen").exists()


def test_the_text_is_shown_however_wide_its_table_and_needs_one(rng):
    wide = pd.DataFrame(rng.normal(size=(20, 130))).add_prefix("c")
    page = explore(wide.assign(note=[f"note of {n} words" for n in range(20)]), text="note").page()
    assert "note of 7 words" in page and "leaves out 10 of the table" in page
    with pytest.raises(InputError, match="no table"):
        explore(wide.to_numpy(), text="note")


def test_it_ends_with_the_command_that_labels(cli, table):
    words = shlex.split(cli("explore", *OPTIONS).out.splitlines()[-1])
    command, call, _ = app.parse_args(words[1:], exit_on_error=False)
    source = call.arguments["source"]
    assert command.__name__ == "label"
    assert (source.id, source.drop, source.labels) == ("key", ("kind",), (Path("labels.csv"),))


def test_a_dropped_column_stays_off_the_page(cli, table):
    table.assign(owner="Ida Secret", note="plain to see").to_csv("parcels.csv", index=False)
    cli("explore", *OPTIONS, "--drop", "owner")
    page = Path("seen/explore.html").read_text()
    assert "plain to see" in page and "Ida Secret" not in page


def test_a_file_of_labels_gives_a_column_to_show(cli, table):
    table[["key"]].assign(verdict="sent back")[::-2].to_csv("labels.csv", index=False)
    assert (
        "--show" in cli("explore", "parcels.csv", "--labels", "labels.csv", "-o", "x", status=2).err
    )
    printed = cli("explore", *OPTIONS, "--labels", "labels.csv", "--show", "verdict").out
    assert Path("seen/explore.html").read_text().count('"sent back"') > len(table) // 2
    assert "--drop kind" in printed and "--drop verdict" not in printed


def test_cells_are_no_formulas_and_move_no_cursor(cli, table):
    names = np.array(["=cmd|calc", "@sum\x1b[2J", "plain"])[KIND]
    ids = [f"=A{row}" for row in table.index]
    pd.DataFrame({"=what": names, "x": ids, "n": table["cost"]}).to_csv("t.csv", index=False)
    assert "\x1b" not in cli("explore", "t.csv", "--id", "x", "--out", "seen", "--groups", 3).out
    rows = pd.read_csv("seen/rows.csv")
    assert rows["x (data)"].tolist() == [f"'{each}" for each in ids] and rows["x"].dtype == float
    assert not pd.read_csv("seen/groups.csv")["name"].str.startswith(("=", "@")).any()


def test_only_our_own_unchanged_files_are_replaced(cli, table):
    cli("explore", *OPTIONS)
    assert "--overwrite" in cli("explore", *OPTIONS, status=2).err
    shutil.move(shutil.copytree("seen", "copy", copy_function=shutil.copy), "moved")
    Path("moved/notes.txt").write_text("mine")
    cli("explore", *OPTIONS[:-1], "moved", "--overwrite", "--groups", 2)
    assert len(pd.read_csv("moved/groups.csv")) == 2 and Path("moved/notes.txt").exists()
    Path("seen/groups.csv").write_text("my own names")
    assert "groups.csv" in cli("explore", *OPTIONS, "--overwrite", status=2).err
    assert Path("seen/groups.csv").read_text() == "my own names"


def test_the_output_keeps_away_from_the_data_and_other_folders(cli, table):
    cli("explore", *OPTIONS)
    assert "input" in cli("explore", "seen/rows.csv", "-o", "seen", "--overwrite", status=2).err
    write_photos(Path("photos"), 2)
    assert "inside" in cli("explore", "photos", "-o", "photos/seen", status=2).err
    assert "other files" in cli("explore", *OPTIONS[:-1], "photos", "--overwrite", status=2).err


def test_a_result_that_may_not_replace_another_is_kept_beside_it(table):
    result = explore(table)
    result.save("seen")
    with pytest.raises(InputError, match="seen-2"):
        result.save("seen")
    assert {file.name for file in Path("seen-2").iterdir()} == FILES


def test_the_files_are_as_private_as_the_data(table):
    Path("parcels.csv").chmod(0o600)
    explore_file("parcels.csv").save("seen")
    assert {stat.S_IMODE(file.stat().st_mode) for file in Path("seen").iterdir()} == {0o600}


@pytest.mark.parametrize("write", [write_photos, write_recordings])
def test_a_folders_rows_are_named_by_their_paths(cli, write):
    write(Path("files"), 25)
    shutil.copytree(min(Path("files").iterdir()), "old")
    cli("explore", "files", "--out", "seen", "--groups", 2, "--since", "old")
    rows = pd.read_csv("seen/rows.csv")
    assert adjusted_rand_score(rows["path"].str.partition("/")[0], rows["group"]) == 1
    assert rows["novelty"][:25].max() < rows["novelty"][25:].min()


@pytest.mark.parametrize("rows", [[[1, 2], [3, 5]], [[1, 2], [3, 5], [3, 5]], [[1.5, 2]] * 9])
def test_very_few_distinct_rows_form_no_groups(rows):
    result = explore(np.array(rows))
    assert not result.summary["groups_are_found"] and set(result.rows["group"]) == {1}
    assert "no clearer groups" in result.page()


@pytest.mark.parametrize(
    ("n_gaps", "options", "target"),
    [
        (9, (), "label"),
        (9, ("--show", "Label"), "label"),
        (0, (), "new_label"),
        (0, ("--show", "Label"), "new_label"),
        (9, ("--drop", "Label"), "new_label"),
    ],
)
def test_the_command_that_labels_has_rows_left_to_label(cli, n_gaps, options, target):
    table = parcels(KIND[::8]).rename(columns={"kind": "Label"})
    table.assign(Label=table["Label"].mask(table.index < n_gaps)).to_csv("t.csv", index=False)
    words = shlex.split(cli("explore", "t.csv", "-o", "seen", *options).out.splitlines()[-1])
    assert words[words.index("--target") + 1] == target
    del words[words.index("--labels") : words.index("--labels") + 2]
    cli("suggest", *words[2:], "--check", 1, "-n", 5, "-o", "sheet.csv")
