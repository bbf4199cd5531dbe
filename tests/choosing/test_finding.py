"""Searches for all the rows of one class, from Python and through sheets."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from contextures import ContextureWarning, DataFile, InputError, suggest
from contextures.cli import main
from contextures.workflows import suggest_file

N_ROWS, N_RARE = 400, 24


def measurements(n_rows=N_ROWS, width=5):
    """The rare rows are a cluster of their own."""
    rng = np.random.default_rng(0)
    is_rare = rng.permutation(n_rows) < N_RARE
    X = rng.normal(size=(n_rows, width))
    X[is_rare] = 0.3 * X[is_rare] + 8 / np.sqrt(width)
    return X.round(4), np.where(is_rare, "rare", "usual").astype(object)


def texts():
    rng = np.random.default_rng(0)
    truth = measurements()[1]
    usual = [f"word{number}" for number in range(80)]
    rare = ["parcel", "lost", "courier", "missing", "tracking"]
    words = [
        [*rng.choice(usual, 6), *rng.choice(rare if each == "rare" else usual, 4)] for each in truth
    ]
    return [" ".join(each) for each in words], truth


def one_example(truth):
    y = np.full(len(truth), None, object)
    y[np.argmax(truth == "rare")] = "rare"
    return y


def share_rare(picks, truth):
    return np.mean(truth[picks["row"]] == "rare")


FORMS = {
    "matrix": lambda: measurements(),
    "wide matrix": lambda: (10 + measurements(width=210)[0].astype("f4"), measurements()[1]),
    "sparse matrix": lambda: (
        sp.csr_array(np.pad(measurements()[0], [(0, 0), (0, 2100)])),
        measurements()[1],
    ),
    "table": lambda: (pd.DataFrame(measurements()[0], columns=[*"abcde"]), measurements()[1]),
    "texts": texts,
    "texts and columns": lambda: (
        pd.DataFrame({"text": texts()[0], "n": np.arange(N_ROWS) % 7}),
        texts()[1],
    ),
    "large pile": lambda: measurements(40_000),
}


@pytest.mark.parametrize("form", FORMS)
def test_one_example_finds_its_like(form):
    X, truth = FORMS[form]()
    assert share_rare(suggest(X, one_example(truth), n=10, find="rare"), truth) >= 0.8


def test_a_few_words_find_their_like():
    X, truth = texts()
    assert share_rare(suggest(X, n=10, find="rare", like="Lost parcel"), truth) == 1


def test_without_an_example_the_name_of_the_class_picks_half():
    X, truth = texts()
    with pytest.warns(ContextureWarning, match="No row has the label 'lost_parcel' yet"):
        picks = suggest(X, n=10, find="lost_parcel")
    assert share_rare(picks[::2], truth) == 1 > share_rare(picks, truth)
    assert (picks.attrs["found"], picks.attrs["left_high"], picks.attrs["stop"]) == (0, 400, False)


def test_columns_count_beside_texts_once_they_have_proved_themselves():
    X, truth = measurements()
    frame = pd.DataFrame({"amount": X[:, 0], "note": np.roll(texts()[0], 7)})
    y = np.where(np.arange(N_ROWS) < 160, truth, None)
    assert share_rare(suggest(frame, y, n=10, find="rare"), truth) >= 0.9


def test_copies_of_a_relevant_row_come_first():
    X, truth = measurements()
    odd_one = np.argmax(truth == "usual")
    X[[-1, -2]] = X[odd_one]
    y = np.where(np.arange(N_ROWS) < 200, truth, None)
    y[odd_one] = "rare"
    assert set(suggest(X, y, n=2, find="rare")["row"]) == {N_ROWS - 1, N_ROWS - 2}


def test_a_search_in_python_ends_with_all_found_and_rows_to_spare():
    X, truth = measurements()
    y, batches = one_example(truth), []
    while not (picks := suggest(X, y, n=70, find="rare", earlier=batches)).attrs["stop"]:
        y[picks["row"]] = truth[picks["row"]]
        batches.append(picks.sort_values("row"))
    assert picks.attrs["found"] == N_RARE and picks.attrs["left_high"] == 1
    assert picks.attrs["read"] < N_ROWS
    unordered = suggest(X, y, find="rare").attrs
    assert not unordered["stop"] and unordered["left_high"] == N_ROWS - unordered["read"]


def test_when_all_is_read_there_is_an_answer_and_no_error():
    X, truth = measurements()
    picks = suggest(X, truth, find="rare")
    assert picks.empty and picks.attrs["stop"] and picks.attrs["left_high"] == 0


@pytest.mark.parametrize(
    ("labels", "name"),
    [
        (["Rare", "usual"], "rare"),
        ([1, 0], "1"),
        ([1.0, 0.0], 1),
        ([True, False], "yes"),
        ([3, 7, 1], 3),
    ],
)
def test_the_class_may_be_spelt_otherwise(labels, name):
    y = [*labels, *[None] * (N_ROWS - len(labels))]
    assert suggest(measurements()[0], y, find=name).attrs["found"] == 1


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["rare", "usual"], {"find": "rarre"}, "If you mean 'rare'"),
        (["rare", "usual"], {"find": "fraud"}, "The labels are 'rare', 'usual'"),
        ([1.5, 2.25, 3.0], {"find": 3}, "holds amounts"),
        ([], {"find": "a", "recall": 95}, "between 0 and 1"),
        ([], {"find": " "}, "must name one class"),
        ([], {"find": ["a", "b"]}, "must name one class"),
        ([], {"recall": 0.9}, "recall needs find"),
        ([], {"find": "a", "like": "lost parcel"}, "needs a column of text"),
        ([], {"find": "a", "earlier": [3, 4]}, "tables that suggest has returned"),
    ],
)
def test_bad_input_gets_one_message(labels, options, message):
    with pytest.raises(InputError, match=message):
        suggest(measurements()[0], [*labels, *[None] * (N_ROWS - len(labels))], **options)


def test_irrelevant_is_no_misspelling_of_relevant():
    with pytest.warns(ContextureWarning, match="picked by chance"):
        picks = suggest(measurements()[0], ["irrelevant", *[None] * (N_ROWS - 1)], find="relevant")
    assert len(picks) == 20


class Pile:
    """A file with one relevant label of its own, and the sheets that were filled in for it."""

    def __init__(self, capsys):
        X, self.truth = measurements()
        self.frame = pd.DataFrame(X, columns=[*"abcde"]).assign(label=one_example(self.truth))
        self.frame.to_csv("pile.csv", index=False)
        self.capsys, self.sheets = capsys, []

    def run(self, *arguments, command="suggest"):
        labels = [word for sheet in self.sheets for word in ("--labels", sheet)]
        self.capsys.readouterr()
        assert not main([command, "pile.csv", "--target", "label", *labels, *arguments, "--json"])
        return json.loads(self.capsys.readouterr().out)

    def standing(self):
        return self.run("--find", "rare", "-o", "next.csv")

    def read(self, n, *arguments, change=lambda sheet: sheet):
        name = f"sheet-{len(self.sheets)}.csv"
        self.run(*arguments, "-n", str(n), "-o", name)
        sheet = pd.read_csv(name)
        change(sheet.assign(label=self.truth[sheet["row"]])).to_csv(name, index=False)
        self.sheets.append(name)

    def search(self, n, **options):
        self.read(n, "--find", "rare", **options)


@pytest.fixture
def pile(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Pile(capsys)


def test_the_forecast_of_the_rows_to_read_is_exact(pile):
    pile.search(40)
    pile.search(pile.standing()["to_read"] - 1)
    assert not pile.standing()["stop"]
    pile.search(1)
    end = pile.standing()
    assert end["stop"] and (end["found"], end["left_high"]) == (N_RARE, 1)
    assert end["found_at"] == [0, *range(2, N_RARE + 1)]


def test_the_order_of_lines_and_of_sheets_does_not_count(pile):
    pile.search(40)
    pile.search(100)
    before = pile.standing()
    for name in pile.sheets:
        pd.read_csv(name).sort_values("label", ascending=False).to_csv(name, index=False, sep=";")
    pile.sheets.reverse()
    assert pile.standing() == before and before["left_high"] < 100


def test_unfinished_lines_are_unread_and_passed_ones_are_skipped(pile):
    pile.search(40, change=lambda sheet: sheet.assign(label=sheet["label"][2:30])[::-1])
    standing = pile.standing()
    assert (standing["read"], standing["skipped"]) == (29, 2)
    assert not {*pd.read_csv("next.csv")["row"]} & {*pd.read_csv(pile.sheets[0])["row"][-2:]}


def test_skipped_rows_may_be_relevant_and_come_again_at_the_end(pile):
    pile.search(340, change=lambda sheet: sheet.assign(label=sheet["label"][3:]))
    standing = pile.standing()
    assert not standing["stop"] and standing["left_high"] >= 3
    pile.search(3)
    assert pile.standing()["stop"] and pile.standing()["found"] == N_RARE


@pytest.mark.parametrize("other_goal", [["--check", "1"], ["--find", "usual"]])
def test_rows_of_other_goals_are_no_evidence(pile, other_goal):
    pile.read(330, *other_goal)
    standing = pile.standing()
    assert not standing["stop"] and standing["left_high"] == N_ROWS - standing["read"]


def test_a_relevant_row_from_elsewhere_starts_the_quiet_stretch_anew(pile):
    pile.search(340)
    assert pile.standing()["stop"]
    pile.frame.loc[pd.read_csv("next.csv")["row"][0], "label"] = "rare"
    pile.frame.to_csv("pile.csv", index=False)
    assert not pile.standing()["stop"]


def test_new_rows_reopen_a_search(pile):
    pile.search(340)
    pd.concat([pile.frame, pile.frame[:30].assign(a=9.0, label=None)]).to_csv(
        "pile.csv", index=False
    )
    standing = pile.standing()
    assert not standing["stop"] and standing["left_high"] >= 30


@pytest.mark.slow
def test_a_fit_tests_on_no_row_of_a_search(pile):
    pile.search(80)
    summary = pile.run("--context", "linear", "-o", "run", "--fill", "filled.csv", command="fit")
    assert summary["labelled"] == 81 and summary["evaluation"] is None
    assert "Too few of the labels were drawn at random" in Path("run/report.html").read_text()


@pytest.mark.parametrize(
    ("options", "how"), [("", "Write 'rare', or another"), ("--tags ;", "write ';' for none")]
)
def test_the_command_says_what_to_write_in_place_of_a_blank(pile, capsys, options, how):
    assert not main(f"suggest pile.csv --target label --find rare -o next.csv {options}".split())
    assert how in capsys.readouterr().out


def test_a_search_without_an_example_claims_no_ranking_and_no_finds(pile, capsys):
    pile.frame.drop(columns="label").to_csv("new.csv", index=False)
    line = "suggest new.csv --target label --find rare --found found.csv -o next.csv"
    assert not main(line.split())
    said = capsys.readouterr().out
    assert "found.csv has no rows" in said and "likeliest" not in said and "rests on" not in said


def references(line_end):
    titles, truth = texts()
    records = [
        f"TY  - JOUR\nTI  - {title}\nAU  - Müller,  A. \n"
        f"AB  - first line\n  of {at}\nXQ  - =odd\nER  - \n\n"
        for at, title in enumerate(titles[:60])
    ]
    return [record.replace("\n", line_end) for record in records], truth[:60]


@pytest.mark.parametrize(
    ("start", "line_end", "encoding"),
    [
        ("", "\n", "utf-8"),
        ("\ufeff", "\r\n", "utf-8"),
        ("", "\r\n", "cp1252"),
        ("\ufeff", "\n", "utf-16-be"),
    ],
)
def test_found_references_come_back_byte_for_byte(tmp_path, start, line_end, encoding):
    records, truth = references(line_end)
    truth[[0, -1]] = "rare"
    numbered = [f"{at}.{line_end}" * (at > 0) + record for at, record in enumerate(records)]
    (tmp_path / "all.ris").write_bytes((start + "".join(numbered)).encode(encoding))
    pd.DataFrame({"label": truth}).to_csv(tmp_path / "labels.csv", index=False)
    data = DataFile(
        tmp_path / "all.ris", labels=tmp_path / "labels.csv", encoding=encoding.removesuffix("-be")
    )
    suggest_file(data, tmp_path / "next.csv", find="rare", found=tmp_path / "found.ris")
    expected = start + "".join(np.array(records, object)[truth == "rare"])
    assert (tmp_path / "found.ris").read_bytes() == expected.encode(encoding)
    assert not (tmp_path / "next.csv").exists()


def test_found_rows_of_a_table_keep_their_cells(tmp_path):
    lines = [f"{at:04};{at % 7},50;{'ja' if at % 9 == 0 else ''}" for at in range(40)]
    lines.insert(5, ";;")
    (tmp_path / "all.csv").write_text("\n".join(["id;price;label", *lines]))
    found = tmp_path / "found.csv"
    for _ in range(2):  # the second replaces the first
        with pytest.warns(ContextureWarning, match="Empty rows"):
            suggest_file(
                DataFile(tmp_path / "all.csv", id="id"),
                tmp_path / "next.csv",
                find="ja",
                found=found,
            )
    assert found.read_text().split() == [
        "id;price;label",
        *(each for each in lines if "ja" in each),
    ]


@pytest.mark.parametrize(
    ("found", "message"),
    [
        ("pile.csv", "also an input"),
        ("next.csv", "both"),
        ("own.csv", "your own"),
        ("a.ris", "no RIS"),
        ("a.doc", "must end in"),
    ],
)
def test_the_found_rows_replace_nothing(pile, found, message):
    Path("own.csv").write_text("mine")
    with pytest.raises(InputError, match=message):
        suggest_file("pile.csv", "next.csv", find="rare", found=found)
    assert not Path("next.csv").exists()


def test_copies_that_lie_very_far_out_do_no_harm():
    X, truth = measurements(6000)
    X[[1, 4]] = 1e9
    y = one_example(truth)
    y[[1, 4]] = "usual"
    assert share_rare(suggest(X, y, n=10, find="rare", scale=False), truth) >= 0.8


def test_a_slip_among_the_answers_is_pointed_out():
    y = ["yes", "no", "yse", *[None] * (N_ROWS - 3)]
    with pytest.warns(ContextureWarning, match="nearly 'yes'.*'yse'"):
        assert suggest(measurements()[0], y, find="yes").attrs["found"] == 1


def test_a_pile_of_doubles_needs_the_stretch_of_its_distinct_rows():
    X, truth = (np.concatenate([each, each]) for each in measurements())
    y = one_example(truth)
    first = suggest(X, y, n=60, find="rare")
    y[first["row"]] = truth[first["row"]]
    standing = suggest(X, y, find="rare", earlier=first).attrs
    assert standing["found"] == 2 * N_RARE
    # Three rows too few may be two distinct ones, which chance leaves unread with this share.
    share_unread = (2 * N_ROWS - standing["read"] - standing["to_read"]) / (2 * N_ROWS - 48)
    assert share_unread**2 < 0.05


def test_a_find_in_a_sheet_from_the_side_starts_the_quiet_stretch_anew(pile):
    pile.search(340)
    unread = pd.read_csv(pile.standing()["out"])[:1]
    unread.assign(find_turn="#5/400+1 rare", label="rare").to_csv("side.csv", index=False)
    pile.sheets.append("side.csv")
    assert not pile.standing()["stop"]
