"""A sheet's line finds its own row again or is named, and its answer never goes to another."""

import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from spreadsheets import as_text, resave

from contextures import DataFile, InputError
from contextures.data.dataset import Wanted
from contextures.data.files.outputs import write_sheet
from contextures.data.kinds import source_to_learn_from
from contextures.workflows.unlabelled import read_to_label

FIXTURES = Path(__file__).parents[2] / "fixtures"
RELEASED = FIXTURES / "sheets-7fbd639"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def answered_sheet(data, rows, **options):
    """Return the sheet of some rows, in which each answer says where its row was."""
    to_label = read_to_label(source_to_learn_from(DataFile(data, **options)), "label")
    write_sheet(Path("sheet.csv"), to_label.sheet(rows, ["random"] * len(rows)), False)
    return as_text("sheet.csv").assign(label=[f"of {row}" for row in rows])


def joined(data, sheet="sheet.csv", **options):
    """Return the row that each answer was given for, by the row that got it; and the warnings."""
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("always")
        source = source_to_learn_from(DataFile(data, labels=sheet, **options))
        answers = source.read(Wanted("label")).named["label"].cells
    found = {row: int(answer[3:]) for row, answer in enumerate(answers) if answer}
    return found, " ".join(str(each.message) for each in told)


def random_table(rng, n_rows):
    """Some columns of few values, so that rows are often alike, and some that tell rows apart."""
    columns = {
        "size": rng.choice(["1", "10", "1000", "2"], n_rows),
        "city": rng.choice(["Köln", "Lyon", "שלום", ""], n_rows),
        "paid": rng.choice(["True", "False"], n_rows),
        "share": rng.choice(["0.784", "1.5", "2.375", "0.25"], n_rows),
        "price": rng.normal(size=n_rows).round(3).astype(str),
        "day": (np.datetime64("2024-01-01") + rng.integers(0, 90, n_rows)).astype(str),
        "text": [" ".join(rng.choice(["=1", 'a "b"', "c,\nd", "e;f"], 3)) for _ in range(n_rows)],
    }
    names = ["size", *rng.choice(list(columns)[1:], rng.integers(1, 6), replace=False)]
    return pd.DataFrame({name: columns[name] for name in names}, dtype=object)


def random_ids(rng, n_rows):
    return [
        [f"{at // 10 + 1}.{at % 10 + 1}" for at in range(n_rows)],
        [f"{at // 2:0{1 + 2 * (at % 2)}}" for at in range(n_rows)],
        [str(1294030472427835393 + at) for at in range(n_rows)],
        [f"item {at}" for at in range(n_rows)],
    ][rng.integers(4)]


@pytest.mark.slow
@settings(max_examples=80)
@given(st.integers(0, 10**6))
def test_no_edit_puts_an_answer_on_a_wrong_row(tmp_path_factory, seed):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("edits"))
        check_random_edits(np.random.default_rng(seed))


def check_random_edits(rng):
    """The index of `table` follows each row through the edits, and is never written."""

    def happens(chance=0.4):
        return rng.random() < chance

    n_rows, n_new = rng.integers(8, 40), 4
    everything = random_table(rng, n_rows + n_new)
    options = {}
    if happens(0.5):
        everything.insert(0, "code", random_ids(rng, n_rows + n_new))
        options = {"id": "code"} if happens(0.7) else {}
    table = everything[:n_rows].copy()
    has_index = happens(0.2)

    def save():
        table.reset_index(drop=True).to_csv("data.csv", index=has_index)

    save()
    rows = rng.permutation(n_rows)[: rng.integers(1, 9)]
    sheet = answered_sheet("data.csv", rows, **options)

    if happens():
        table = table.drop(rng.choice(table.index, 3, replace=False))
    if happens():
        table = pd.concat([everything[n_rows:], table])
    if happens(0.6):
        table = table.sample(frac=1, random_state=rng)
    edited = rng.choice(table.index, 2 * happens(), replace=False)
    table.loc[edited, "size"] = "7"
    for name in ("notes", "more")[: rng.integers(3)]:
        table.insert(rng.integers(table.shape[1] + 1), name, "x")
    save()
    if happens():
        sheet = sheet.sample(frac=1, random_state=rng)[: max(1, len(sheet) - 2)]
    if happens():
        sheet.insert(rng.integers(sheet.shape[1] + 1), "notes", "seen")
    if happens(0.2):
        sheet = sheet.drop(columns="size")
    resave(sheet, "sheet.csv", is_german=happens())

    try:
        found, told = joined("data.csv", **options)
    except InputError as error:
        assert "None of the" in str(error)
        found, told = {}, None
    shown = everything if options else everything.map(as_number_or_text)
    for row, origin in found.items():
        now = table.index[row]
        assert now == origin or (now not in edited and shown.loc[now].equals(shown.loc[origin]))
    for origin in sheet["row"].astype(int):
        if origin not in found.values():
            is_intact = origin in table.index and origin not in edited
            is_unique = (everything == everything.loc[origin]).all(axis=1).sum() == 1
            assert not (is_intact and is_unique and not has_index)
            assert told is None or f"(row {origin})" in told or not is_unique


def as_number_or_text(cell):
    """Without --id, 2.10 and 2.1 are one number, so rows that differ only so are copies."""
    return float(cell) if len(cell) < 9 and cell.replace(".", "").isdigit() else cell


@pytest.mark.slow
@pytest.mark.parametrize("folder", [RELEASED, FIXTURES / "sheets-with-keys"], ids=["old", "keyed"])
@pytest.mark.parametrize(("name", "options"), [("by-row", {}), ("by-id", {"id": "code"})])
@pytest.mark.parametrize("locale", [None, "American", "German"])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_stored_sheets_find_their_rows(folder, name, options, locale, is_sorted):
    table = as_text(RELEASED / "data.csv")
    table = table.sort_values("text") if is_sorted else table
    table.to_csv("data.csv", index=False)
    shutil.copy(folder / f"{name}.csv", "sheet.csv")
    if locale:
        resave(as_text("sheet.csv"), "sheet.csv", locale == "German")
    found, told = joined("data.csv", **options)
    assert not told and len(found) == 16 and list(table.index[list(found)]) == list(found.values())


@pytest.mark.parametrize("folder", [RELEASED, FIXTURES / "sheets-with-keys"], ids=["old", "keyed"])
def test_stored_sheets_of_a_matrix_and_of_photos_find_their_rows(folder):
    np.save("data.npy", np.load(RELEASED / "data.npy")[::-1])
    found, _ = joined("data.npy", folder / "matrix.csv")
    assert len(found) == 16 and all(row == 39 - origin for row, origin in found.items())
    shutil.copytree(RELEASED / "photos", "photos")
    shutil.copy("photos/0.png", "photos/-1.png")
    found, _ = joined("photos", folder / "photos.csv")
    assert len(found) == 8 and all(row == origin + 1 for row, origin in found.items())


def test_a_released_file_of_the_page_opens_and_names_the_row_that_is_gone():
    found, _ = joined(RELEASED / "data.csv", RELEASED / "page.csv")
    assert len(found) == 8 and list(found) == list(found.values())
    gone = int(as_text(RELEASED / "page.csv")["row"][0])
    table = as_text(RELEASED / "data.csv").drop(gone)
    table.to_csv("data.csv", index=False)
    found, told = joined("data.csv", RELEASED / "page.csv")
    assert len(found) == 7 and list(table.index[list(found)]) == list(found.values())
    assert f"line 2 (row {gone})" in told


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"id": "code"}])
@pytest.mark.parametrize("change", ["spreadsheet", "index", "parquet", "dropped", "rescaled"])
def test_data_that_was_sorted_and_saved_in_another_form_is_the_same_data(change, options):
    table = as_text(RELEASED / "data.csv")
    table.to_csv("data.csv", index=change == "index")
    answered_sheet("data.csv", np.arange(0, 40, 3), **options).to_csv("sheet.csv", index=False)
    table, path = table.sort_values("text"), "data.csv"
    if change == "spreadsheet":
        resave(table, path)
    elif change == "parquet":
        types = {"price": "f4", "ratio": float, "day": "datetime64[s]"}
        table.astype(types).to_parquet(path := "data.parquet", index=False)
    elif change == "index":
        table.reset_index(drop=True).to_csv(path)
    elif change == "dropped":
        table.drop(columns="city").to_csv(path, index=False)
    else:
        table.assign(price=table["price"].astype(float) * 1.19).to_csv(path, index=False)
    found, _ = joined(path, **options)
    assert len(found) == 14 and list(table.index[list(found)]) == list(found.values())


def test_an_id_follows_an_edited_row_unless_the_ids_have_passed_to_other_rows():
    table = as_text(RELEASED / "data.csv")
    table.to_csv("data.csv", index=False)
    answered_sheet("data.csv", np.arange(8), id="code").to_csv("sheet.csv", index=False)
    table.assign(text="rewritten", price="1").to_csv("data.csv", index=False)
    assert joined("data.csv", id="code")[0] == {row: row for row in range(8)}
    table.assign(code=np.roll(table["code"], 1)).to_csv("data.csv", index=False)
    with pytest.raises(InputError, match="IDs have passed to other rows"):
        joined("data.csv", id="code")


def test_copies_that_a_new_column_tells_apart_are_named_once_the_order_changes():
    table = pd.DataFrame({"text": ["same", "same", *"abcdef"], "size": 3})
    table.to_csv("data.csv", index=False)
    answered_sheet("data.csv", np.array([1, 4, 5])).to_csv("sheet.csv", index=False)
    table = table.assign(user=list("stuvwxyz"))
    table.to_csv("data.csv", index=False)
    assert joined("data.csv") == ({1: 1, 4: 4, 5: 5}, "")
    table[::-1].to_csv("data.csv", index=False)
    found, told = joined("data.csv")
    assert found == {3: 4, 2: 5} and "line 2 (row 1). Several rows fit" in told


def test_a_line_that_was_copied_for_another_row_is_named_and_one_that_was_typed_counts():
    shutil.copy(RELEASED / "data.csv", "data.csv")
    sheet = answered_sheet("data.csv", np.arange(3))
    added = [sheet[:1].assign(row="7", label="of 7"), pd.DataFrame({"row": [9], "label": "of 9"})]
    pd.concat([sheet, *added]).to_csv("sheet.csv", index=False)
    found, told = joined("data.csv")
    assert (
        found == {0: 0, 1: 1, 2: 2, 9: 9} and "line 5 (row 7). The line's row_key or cells" in told
    )


@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_wide_matrix_may_be_sorted_and_gain_columns(rng, is_sparse):
    matrix = rng.normal(size=(50, 300)) * (rng.random((50, 300)) < 0.1)
    np.savez("data.npz", matrix)
    answered_sheet("data.npz", np.arange(10)).to_csv("sheet.csv", index=False)
    changed = np.column_stack([matrix, np.ones(50)])[::-1].astype(np.float32)
    sp.save_npz("data.npz", sp.csr_array(changed)) if is_sparse else np.savez("data.npz", changed)
    assert joined("data.npz")[0] == {49 - row: row for row in range(10)}
    np.savez("data.npz", matrix + 1)
    with pytest.raises(InputError, match="belongs to other data"):
        joined("data.npz")


def test_answers_follow_photos_that_were_renamed():
    photos = Path(shutil.copytree(RELEASED / "photos", "photos"))
    names = sorted(file.name for file in photos.iterdir())
    answered_sheet(photos, np.arange(5)).to_csv("sheet.csv", index=False)
    contents = [(photos / name).read_bytes() for name in names]
    for name, content in zip(names, contents[::-1], strict=True):
        (photos / name).write_bytes(content)
    assert joined(photos)[0] == {11 - row: row for row in range(5)}


@pytest.mark.slow
@given(
    st.lists(
        st.text(max_size=30) | st.sampled_from(["a\rb", "1,2\n3,4", '"', "Total"]),
        min_size=3,
        max_size=6,
    )
)
def test_whatever_a_row_holds_its_sheet_reads_back(tmp_path_factory, texts):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("texts"))
        rows = np.arange(len(texts))
        pd.DataFrame({"text": texts, "n": 5 * rows}).to_parquet("data.parquet")
        to_label = read_to_label(source_to_learn_from(DataFile("data.parquet")), "label")
        sheet = to_label.sheet(rows, ["random"] * len(rows)).assign(label=[f"of {n}" for n in rows])
        for name in map(Path, ("sheet.csv", "sheet.tsv", "sheet.parquet")):
            write_sheet(name, sheet, False)
            assert joined("data.parquet", name) == ({row: row for row in rows}, "")


@pytest.mark.parametrize(
    ("separator", "answers", "options", "numbers"),
    [
        (",", ["2.375", "12"], {"decimal": ","}, [2.375, 12]),
        (";", ["2,375", "12"], {}, [2.375, 12]),
        (";", ["2.375", "1,5"], {}, None),
        (";", ["2.375", "12"], {}, None),
        (";", ["2.375", "12"], {"decimal": ","}, [2375, 12]),
        (",", ["2,375", "0,5"], {}, [2.375, 0.5]),
    ],
)
def test_numbers_keep_their_meaning_beside_cells_with_decimal_commas(
    separator, answers, options, numbers
):
    Path("data.csv").write_text("weight;kind\n1,5;a\n2,25;b\nnone;c\n")
    sheet = answered_sheet("data.csv", np.arange(2)).assign(label=answers)
    sheet.to_csv("sheet.csv", sep=separator, index=False)
    source = source_to_learn_from(DataFile("data.csv", labels="sheet.csv", **options))
    if numbers is None:
        with pytest.raises(InputError, match=r"answer 2\.375, whose mark may set off"):
            source.read(Wanted("label"))
    else:
        assert list(source.read(Wanted("label")).target("label", "regression")[0][:2]) == numbers


@pytest.mark.parametrize(
    ("of_data", "of_sheet"), [("utf-8", "cp1252"), ("cp1252", "utf-8-sig"), ("utf-8", "utf-16")]
)
def test_an_encoding_for_one_file_spoils_no_other(of_data, of_sheet):
    other = of_sheet if of_data == "utf-8" else of_data
    Path("data.csv").write_text("city,n\nMalmö,3\nGenève,9\n", encoding=of_data)
    sheet = answered_sheet("data.csv", np.arange(2), encoding=other)
    assert Path("sheet.csv").read_text("utf-8").startswith("\ufeffrow,pick,")
    sheet.assign(label="défaut").to_csv("sheet.csv", index=False, encoding=of_sheet)
    source = source_to_learn_from(DataFile("data.csv", labels="sheet.csv", encoding=other))
    dataset = source.read(Wanted("label"))
    assert list(dataset.X.frame["city"]) == ["Malmö", "Genève"]
    assert list(dataset.named["label"].cells) == ["défaut"] * 2


def test_classes_that_look_like_numbers_stay_as_they_are_written():
    Path("data.csv").write_text("weight;label\n1,5;\n2,25;\n3;\n4;2,5\n")
    sheet = answered_sheet("data.csv", np.arange(3)).assign(label=["1,5", "2,5", "1.100"])
    sheet.to_csv("sheet.csv", index=False)
    source = source_to_learn_from(DataFile("data.csv", labels="sheet.csv"))
    dataset = source.read(Wanted("label", task="classification"))
    assert list(dataset.target("label", "classification")[0]) == ["1,5", "2,5", "1.100", "2,5"]


def test_other_data_with_the_same_ids_or_names_of_files_is_refused(rng):
    table = as_text(RELEASED / "data.csv")
    table.to_csv("data.csv", index=False)
    answered_sheet("data.csv", np.arange(8), id="code").to_csv("sheet.csv", index=False)
    table.assign(price=rng.random(40), ratio=1, day="", text="new").to_csv("data.csv", index=False)
    with pytest.raises(InputError, match="belongs to other data"):
        joined("data.csv", id="code")
    table[["code"]].assign(z1=rng.random(40))[::-1].to_parquet("vectors.parquet", index=False)
    assert joined("vectors.parquet", id="code")[0] == {39 - row: row for row in range(8)}

    photos = Path(shutil.copytree(RELEASED / "photos", "photos"))
    sheet = answered_sheet(photos, np.arange(5))
    sheet.to_csv("sheet.csv", index=False)
    for file in photos.iterdir():
        Image.fromarray(rng.integers(0, 255, (4, 4), np.uint8)).save(file)
    with pytest.raises(InputError, match="keeps only 'pick', the answers, and the column of IDs"):
        joined(photos)
    sheet[["path", "pick", "label"]].to_csv("sheet.csv", index=False)
    assert joined(photos)[0] == {row: row for row in range(5)}


def test_a_line_whose_cells_are_another_rows_is_named():
    shutil.copy(RELEASED / "data.csv", "data.csv")
    sheet = answered_sheet("data.csv", np.arange(3))
    sheet.loc[1, ["row", "row_key", "label"]] = "9", "", "of 9"
    sheet.to_csv("sheet.csv", index=False)
    found, told = joined("data.csv")
    assert found == {0: 0, 2: 2} and "line 3 (row 9). The line's row_key or cells" in told
