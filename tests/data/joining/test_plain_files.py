"""Plain files of labels, joined by ID or by order."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from contextures import DataFile, InputError
from contextures.data.dataset import Wanted
from contextures.data.kinds import source_to_learn_from
from contextures.workflows import compare_files
from contextures.workflows.reading import read_dataset


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def joined(data, *labels, name="d.csv", group=None, **options):
    """Write the files, and return each row's label, or None; and the warnings."""
    if data is not None:
        Path(name).write_text(data)
    paths = [Path(f"l{at}.csv") for at in range(len(labels))]
    for path, text in zip(paths, labels, strict=True):
        path.write_text(text)
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("always")
        source = source_to_learn_from(DataFile(name, labels=paths, **options))
        y, _ = read_dataset(source, Wanted("y", [group])).target("y", "classification")
    return list(y), " ".join(str(each.message) for each in told)


def test_a_file_adds_to_the_labels_of_the_data_and_wins_over_them():
    data = "id,x,y\na,1,cat\nb,2,cat\nc,3,\nd,4,dog\n"
    due = ["cat", "dog", "cat", "dog"]
    assert joined(data, "id,y\nc,cat\nb,dog\nd,\n", id="id")[0] == due
    assert joined(data, "y\n\ndog\ncat\n\n")[0] == due
    assert joined(data, "y\n-1\ndog\ncat\n-1\n", unlabelled=[-1])[0] == due


def test_only_the_target_must_agree_and_each_disagreement_is_listed():
    data = "id,x\na,1\nb,2\nc,3\n"
    export = "id,who,y\na,1,cat\na,2,Cat\nb,1,\nb,2,dog\n"
    assert joined(data, export, id="id", group="who")[0] == ["cat", "dog", None]
    with pytest.raises(InputError, match=r"'a' \('cat' .*'dog' in l1.*; 'b' \('dog' .*'cow' in l1"):
        joined(data, export, "id,y\na,dog\nb,cow\nc,cat\n", id="id")


def test_classes_that_differ_only_by_case_can_disagree():
    data = "id,x\n" + "".join(f"r{at},{at}\n" for at in range(4))
    with pytest.raises(InputError, match="disagree on 'r0'"):
        joined(data, "id,y\nr0,AA\nr0,aa\nr1,AA\nr2,aa\n", id="id")


@pytest.mark.parametrize(
    ("data", "labels"),
    [
        ("x,z\n1,1\n2,2\n3,3\n,\n5,5\n", "y,by\na,me\n,\nb,me\nz,me\nc,me\n"),
        ("x,z\n1,1\n\n2,2\n3,3\n5,5\n", "y\na\n\n\nb\nc\n"),
        ("x,z\n1,1\n\n2,2\n3,3\n5,5\n", "y\na\n\nb\nc\n"),
        ("x,z\n1,1\n2,2\n3,3\n5,5\n", "y,by\na,me\n,me\n\nb,me\nc,me\n\n"),
        ("x\n1\n2\n\n3\n5\n\n\n", "y\na\n\n\nb\nc\n"),
    ],
)
def test_empty_lines_shift_no_label(data, labels):
    y, told = joined(data, labels)
    assert y == ["a", None, "b", "c"] and ("on line 5. That row" in told) == ("z," in labels)


def test_empty_lines_that_can_be_read_in_two_ways_are_refused():
    with pytest.raises(InputError, match="need a line for each row"):
        joined("x,z\n1,1\n\n2,2\n3,3\n", "y\na\nb\nc\n\n")
    Path("a.csv").write_text("x,z\n1,1\n,\n2,2\n3,5\n4,1\n")
    Path("b.csv").write_text("x,z\n1,1\n7,2\n2,2\n,\n4,1\n")
    with pytest.raises(InputError, match="empty rows in different places"):
        compare_files("a.csv", "b.csv", n_neighbors=1)


def test_a_shared_column_that_repeats_still_shows_another_order():
    with pytest.raises(InputError, match="'town' in another order"):
        joined("town,x\nLyon,1\nOslo,2\nLyon,3\n", "town,y\nLyon,a\nLyon,a\nOslo,b\n")


def test_an_id_that_a_spreadsheet_may_have_made_of_another_is_named():
    data = "id,x\n2.1,1\n2.10,2\n3.50,3\n1294030472427835393,4\n"
    y, told = joined(data, "id,y\n2.1,a\n3.5,b\n1294030472427830000,c\n", id="id")
    assert y == [None, None, "b", "c"] and "line 2. The ID fits several rows" in told
    assert joined(data, "id,y\n2.1,a\n2.10,b\n", id="id") == (["a", "b", None, None], "")


def test_labels_without_an_id_or_with_an_unknown_one_are_named():
    y, told = joined("id,x\na,1\nb,2\n", "id,y\na,cat\n,dog\nz,dog\nq,\n", id="id")
    assert y == ["cat", None] and "line 3. The ID is empty" in told and "IDs are 'z'." in told


def test_a_matrix_takes_ids_only_in_ascending_order_and_joins_other_files_by_them():
    np.save("d.npy", np.eye(3))
    first = "id,y\ni8,a\ni9,\ni10,b\n"
    assert joined(None, first, "id,y\ni9,c\n", name="d.npy", id="id")[0] == ["a", "c", "b"]
    with pytest.raises(InputError, match="not in ascending order"):
        joined(None, "id,y\ni8,a\ni10,b\ni9,c\n", name="d.npy", id="id")
    np.savez("d.npz", X=np.eye(3), id=["i9", "i8", "i10"])
    assert joined(None, first, name="d.npz", id="id")[0] == [None, "a", "b"]


def test_our_own_output_can_be_corrected_and_given_back(cli):
    pd.DataFrame({"id": ["=é", "b\rc", "@d"], "x": [1, 2, 4], "z": [3, 1, 1]}).to_parquet("d.pq")
    cli("fit", "d.pq", "--id", "id", "--context", "linear", "--dim", 1, "-o", "run")
    cli("transform", "run", "d.pq", "-o", "z.csv")
    written = Path("z.csv").read_bytes()
    assert written.startswith(b"\xef\xbb\xbf")
    Path("z.csv").write_bytes(written.replace(b"z1", b"y"))
    source = source_to_learn_from(DataFile("d.pq", id="id", labels="z.csv"))
    assert np.isfinite(source.read(Wanted("y")).target("y", "regression")[0]).all()


def test_ids_with_grouped_digits_are_whole_numbers_and_kept_text_is_not_respelt():
    data = "id,x\n2,1\n2000,2\n3,3\n3000,4\n"
    assert joined(data, 'id,y\n"2,000",a\n3.000,b\n', id="id") == ([None, "a", None, "b"], "")
    y, told = joined("id,x\n2.10,1\n2.20,2\n2.3,3\n", "id,y\n2.1,a\n2.20,b\n2.3,c\n", id="id")
    assert y == [None, "b", "c"] and "IDs are '2.1'" in told


@pytest.mark.parametrize("labels", ["row,y\n2,a\n1,b\n0,a\n", "row,y\n1,b\n2,a\n"])
def test_a_file_that_numbers_its_rows_in_another_order_is_refused_with_a_cure(labels):
    data = "x,z\n1,1\n5,2\n7,3\n"
    with pytest.raises(InputError, match="add an empty column 'pick'"):
        joined(data, labels)
    with_picks = labels.replace("\n", ",\n").replace("y,", "y,pick")
    assert joined(data, with_picks)[0][1:] == ["b", "a"]


def test_a_path_from_a_sibling_folder_names_no_file_of_this_one(rng):
    Path("train").mkdir()
    for at in range(3):
        Image.fromarray(rng.integers(0, 255, (4, 4), np.uint8)).save(f"train/{at}.png")
    y, told = joined(None, "path,y\nall/train/0.png,a\n1.png,b\ntest/2.png,c\n", name="train")
    assert y == ["a", "b", None] and "'test/2.png'" in told
