"""Cells of several tags, from files and from Python."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from contextures import ContextureWarning, DataFile, InputError
from contextures.core.labels import read_labels
from contextures.data.dataset import Wanted
from contextures.data.labels.reading import settled_in_memory
from contextures.workflows.reading import open_source, read_dataset

LISTS = [["b c", "a"], [], None, ["a"]]
READ = {0: ["a", "b c"], 1: [], 3: ["a"]}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def by_row(y):
    labels = read_labels(y, True)
    return dict(zip(labels.rows.tolist(), labels.target.lists(labels.values), strict=True))


def read(path, separator=";", **options):
    source = open_source(DataFile(path, tags=separator, **options))
    with source.connected():
        return by_row(read_dataset(source, Wanted("y")).target("y", None)[0])


def table(cells):
    return pd.DataFrame({"id": [f"r{row}" for row in range(len(cells))], "x": 1.5, "y": cells})


@pytest.mark.parametrize(
    ("separator", "cells", "expected"),
    [
        (";", [" b  c ;a;a;", ";", "", "a"], READ),
        (", ", ["b c,a", ",", "", "a, "], READ),
        (",", ["['b c', 'a']", "[]", "", '["a"]'], READ),
        ("-", ["b c-a", "-", "", "a"], READ),
        (" ", ["b  a", "", "[]"], {0: ["a", "b"], 2: []}),
        (",", ["1,2", "1,10", "2", ","], {0: ["1", "2"], 1: ["1", "10"], 2: ["2"], 3: []}),
        ("|", ["NA|EU", "NA", "EU"], {0: ["EU", "NA"], 1: ["NA"], 2: ["EU"]}),
        (";", ["[old];[new]", "[old];"], {0: ["[new]", "[old]"], 1: ["[old]"]}),
        (";", ["[old];[new]", "[old]"], {0: ["[new]", "[old]"], 1: ["[old]"]}),
    ],
)
@pytest.mark.parametrize("in_own_file", [False, True])
def test_cells_of_text(separator, cells, expected, in_own_file):
    table(cells).to_csv("d.csv", index=False)
    table(cells).drop(columns="y").to_csv("bare.csv", index=False)
    if in_own_file:
        assert read("bare.csv", separator, labels="d.csv", id="id") == expected
    else:
        assert read("d.csv", separator) == expected


def test_spellings_are_joined_and_gaps_are_named():
    table(["Bug;billing", "bug", "bug;BUG", "N/A"]).to_csv("d.csv", index=False)
    with pytest.warns(ContextureWarning) as caught:
        assert read("d.csv") == {0: ["billing", "bug"], 1: ["bug"], 2: ["bug"]}
    assert {each.message.code for each in caught} == {"merged_classes", "unlabelled_cells"}


def test_the_wrong_separator_is_refused_unless_such_a_tag_is_vouched_for():
    table(["a;b", "b;c", "a", ";"]).to_csv("d.csv", index=False)
    with pytest.raises(InputError, match="To cut them at ';'"):
        read("d.csv", ",")
    assert read("d.csv", ",", real_labels=["a;b"])[0] == ["a;b"]


def test_a_slip_of_the_separator_gets_a_warning_and_a_name_with_a_slash_does_not():
    table(["a;b", "a, b", "b", "tcp/ip"]).to_csv("d.csv", index=False)
    with pytest.warns(ContextureWarning, match="joined by ',' were read as one tag") as caught:
        read("d.csv")
    assert len(caught) == 1


def test_a_word_for_no_tag_gets_a_warning_and_a_marker_is_refused():
    table(["a;b", "none", "a"]).to_csv("d.csv", index=False)
    with pytest.warns(ContextureWarning, match="without tags, write ';'"):
        read("d.csv")
    table(["a;b", "unlabelled", "a"]).to_csv("d.csv", index=False)
    with pytest.raises(InputError, match="unlabelled"):
        read("d.csv")
    assert read("d.csv", unlabelled="unlabelled") == {0: ["a", "b"], 2: ["a"]}


@pytest.mark.parametrize("name", ["d.parquet", "d.jsonl"])
@pytest.mark.parametrize(
    ("lists", "expected"), [(LISTS, READ), ([[7], [], None, [8]], {0: ["7"], 1: [], 3: ["8"]})]
)
def test_lists_in_files(name, lists, expected):
    table(lists).to_parquet("d.parquet")
    table(lists).to_json("d.jsonl", orient="records", lines=True)
    assert read(name) == expected


@pytest.mark.slow
def test_lists_that_are_read_a_part_at_a_time():
    table(LISTS).to_parquet("d.parquet", row_group_size=2)
    assert sorted(read("d.parquet", scheduler="disk").values()) == sorted(READ.values())


def test_a_tag_that_holds_the_separator_is_refused():
    table(LISTS).to_parquet("d.parquet")
    with pytest.raises(InputError, match="would become two"):
        read("d.parquet", " ")


def test_files_add_up_and_may_order_their_tags_differently():
    table(["", "", "", "a"]).to_csv("d.csv", index=False)
    table(LISTS[:2]).to_parquet("one.parquet")
    table(["a ; b c"]).to_csv("two.csv", index=False)
    assert read("d.csv", labels=["one.parquet", "two.csv"], id="id") == READ
    table(["a;b c", "a"]).to_csv("two.csv", index=False)
    with pytest.raises(InputError, match="disagree"):
        read("d.csv", labels=["one.parquet", "two.csv"], id="id")


def test_a_file_of_one_column_is_not_cut_at_the_separator():
    table([""] * 4).drop(columns="y").to_csv("d.csv", index=False)
    with open("y.csv", "w") as file:
        file.write("y\nb c;a\n;\n\na\n")
    assert read("d.csv", labels="y.csv") == READ


MATRIX = np.array([[1, 1], [0, 0], [np.nan, np.nan], [1, 0]])


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (LISTS, READ),
        (pd.Series([{"b c", "a"}, (), np.nan, np.array(["a", "a"])]), READ),
        (pd.DataFrame(MATRIX, columns=["a", "b c"]), READ),
        (MATRIX, {0: [0, 1], 1: [], 3: [0]}),
        (np.nan_to_num(MATRIX, nan=-1).astype(int).tolist(), {0: [0, 1], 1: [], 3: [0]}),
        (sp.csr_array(MATRIX[:2]), {0: [0, 1], 1: []}),
        ([["a", "b"], ["b", "c"]], {0: ["a", "b"], 1: ["b", "c"]}),
        ([[3, 1], [2]], {0: [1, 3], 1: [2]}),
    ],
)
@pytest.mark.parametrize("task", [None, "tags"])
def test_pythons_forms(y, expected, task):
    assert by_row(settled_in_memory(y, task, ())[0]) == expected


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a;b", "a"], "str.split"),
        ([["a"], [1]], "all texts"),
        (np.array([[1, np.nan], [0, 1]]), "says nothing of some tags"),
        (np.array([[1, 0.5], [0, 1]]), "only 0 and 1"),
    ],
)
def test_pythons_mistakes(y, message):
    with pytest.raises(InputError, match=message):
        settled_in_memory(y, "tags", ())
