"""A target is read as a person would read it, or is refused with the ways to settle it."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from contextures import (
    ContextureClassifier,
    ContextureRegressor,
    DataFile,
    InputError,
    evaluate,
    suggest,
)
from contextures.contexts import Linear
from contextures.data.dataset import Wanted
from contextures.labelling.known import KnownLabels
from contextures.labelling.meaning import meaning_of
from contextures.workflows.reading import labels_of, open_source, read_dataset

AMOUNTS = [f"{value:.1f}" for value in np.linspace(0.5, 6, 40)]
PETS = ["cat", "dog"] * 10


@pytest.fixture(autouse=True)
def quietly_in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings(action="ignore"):
        yield


def read(cells, task=None, X=None, group=None, **options):
    """Return the labels of a file, with None for a gap, and whether they are classes."""
    table = pd.DataFrame(np.arange(len(cells)) % 7 if X is None else X).add_prefix("x")
    table.assign(y=cells).to_csv("d.csv", index=False)
    source = open_source(DataFile("d.csv", **options))
    y, classify = labels_of(read_dataset(source, Wanted("y", [group], task)), "y", task, group)
    return [None if pd.isna(each) else each for each in y], classify


@pytest.mark.parametrize(
    ("others", "marker", "count"),
    [
        (["0", "1"] * 10, "-1", 180),
        (["1", "2", "3"] * 10, "99", 30),
        (PETS, "unknown", 180),
        (PETS, "None", 180),
        (PETS + [""] * 50, "TBD", 2),
        (AMOUNTS + [""] * 50, "-200", 2),
        (AMOUNTS, "-200", 1),
        (AMOUNTS, "-1", 3),
        (AMOUNTS, "9999", 1),
        (["-1.5", "-0.25", *AMOUNTS], "-1", 300),
        (AMOUNTS[:15] + [""] * 50, "unknown", 2),
        (AMOUNTS, "500", 3),
        ([f"{each} mm" for each in AMOUNTS], "-999", 3),
        (["EU", "APAC"] * 10, "NA", 10),
        (["1", "2"] * 10, "none", 10),
        (PETS + [""] * 50, "N/A", 10),
    ],
)
def test_a_doubtful_value_is_refused_and_both_ways_settle_it(others, marker, count):
    cells = others + [marker] * count
    with pytest.raises(InputError, match=rf"unlabelled=\['?{marker}.*real_labels=\['?{marker}"):
        read(cells)
    assert read(cells, unlabelled=[marker])[0][-1] is None
    kept = read(cells, real_labels=[marker])[0][-1]
    assert kept == marker or kept == float(marker)


@pytest.mark.parametrize(
    "cells",
    [
        ["-1"] * 95 + ["1"] * 5,
        ["-1", "0", "1"] * 20,
        ["-"] * 30 + ["+"] * 10,
        ["unknown"] * 30 + PETS + [""] * 100,
        ["none"] * 30 + ["mild", "severe"] * 10,
        ["NA", "EU", "APAC", "", ""] * 10,
        ["none", "1", "2", "", ""] * 10,
        ["Na", "K", "Ca"] * 10,
        ["0"] * 30 + [f"{1000 + step}.5" for step in range(30)],
        [f"{value:.2f}" for value in np.random.default_rng(0).lognormal(0, 3, 200)],
        ["tools/saws", "tools/drills", "garden/other", "tools/other", "tools"],
        ["C", "C#", "C++", "F#"],
        ["A/A", "A/G", "G/G", "G/A"],
        ["very good", "good", "bad", "very bad"],
        ["3G", "4G", "5G"] * 5,
    ],
)
def test_honest_labels_all_stay(cells):
    labels, _ = read(cells)
    assert [each is None for each in labels] == [cell == "" for cell in cells]
    assert len(set(labels)) == len(set(cells))


@pytest.mark.parametrize("others", [PETS, [*PETS, ""], ["M", "F"] * 50, AMOUNTS + [""] * 99])
def test_na_is_a_gap_where_it_does_that_job(others):
    assert read(others + ["NA"] * 60)[0][-1] is None


def test_a_word_among_many_amounts_can_be_declared():
    with pytest.raises(InputError, match=r"unlabelled=\['broken'\]"):
        read([*AMOUNTS, "broken"])
    assert read([*AMOUNTS, "broken"], unlabelled=["broken"]) == (
        [*map(float, AMOUNTS), None],
        False,
    )


def test_each_file_has_its_own_way_to_mark_gaps():
    Path("sheet.csv").write_text("row,pick,y\n2,random,NA\n3,random,N/A\n")
    assert read(["EU", "US", *["NA"] * 4], labels="sheet.csv")[0] == ["EU", "US", "NA", *[None] * 3]
    Path("plain.csv").write_text("x0,y\n1,NA\n2,EU\n")
    labels, _ = read(["US", "", "", ""], labels="plain.csv", id="x0")
    assert labels == ["US", "NA", "EU", None]


@pytest.mark.parametrize("task", [None, "regression"])
@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["250.039 mm", "249.5 mm", "", "251.25 mm"], [250.039, 249.5, None, 251.25]),
        (["1.5 m", "2.25 m", "3", "4", "5.5"], [1.5, 2.25, 3, 4, 5.5]),
        (["1.5 kg", "500 g", "2 kg", "N/A"], [1.5, 0.5, 2, None]),
        (["1.5k", "800", "2M"], [1500, 800, 2e6]),
    ],
)
def test_amounts_with_units(cells, numbers, task):
    assert read(cells, task) == (numbers, False)


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        (["billing", "bug", "billing#bug", "bug#billing"], "#"),
        (["ajax;bash", "ajax;css", "perl"], ";"),
        (["red, blue", "red", "blue"], ","),
        (["['a', 'b']", "['a']", "['b']"], ","),
        (["a b", "a c", "b c", "b d", "c d", "c e", "d e f"], " "),
        (["a b", "a c", "a", "b", "c"], " "),
    ],
)
def test_several_tags_are_refused_until_one_is_vouched_for(cells, separator):
    with pytest.raises(InputError, match=f"joined by '{separator}'"):
        read(cells * 3)
    joined = next(cell for cell in cells if separator in cell)
    assert read(cells * 3, real_labels=[joined])[0] == cells * 3


@pytest.mark.parametrize("n_values", [5, 16, 40])
def test_the_rows_tell_amounts_from_codes(rng, n_values):
    values = np.arange(200) % n_values
    X = rng.normal(size=(200, 6))
    counted = X + np.outer(values / values.std(), [2, 0, 0, 0, 0, 0])
    assert read(values, X=counted) == (list(values), False)
    coded = np.eye(n_values)[values] + rng.normal(0, 0.1, (200, n_values))  # all equally apart
    assert read(values, X=coded) == (list(values), True)
    with pytest.raises(InputError, match=r"task='regression'.*task='classification'"):
        read(values, X=X)
    assert read(values, "regression", X) == (list(values), False)


def test_money_is_an_amount_whatever_the_rows_show():
    assert read([f"${5 * (step % 8)}" for step in range(80)])[1] is False


def test_lists_of_tags_are_refused(rng):
    y = pd.Series([["ajax", "bash"], ["perl"]] * 10)
    pd.DataFrame({"x": range(20), "y": y}).to_json("d.jsonl", orient="records", lines=True)
    with pytest.raises(InputError, match="several tags"):
        read_dataset(open_source(DataFile("d.jsonl")), Wanted("y")).target("y", None)
    with pytest.raises(InputError, match=r"real_labels=\['ajax bash'\]"):
        ContextureClassifier().fit(rng.normal(size=(20, 2)), y)


def test_digits_are_classes():
    X, digits = load_digits(return_X_y=True)
    assert read(digits[:40], X=X[:40])[1]


def test_rows_of_one_group_do_not_make_codes_of_ages(rng):
    person = np.arange(120) % 12
    X = np.column_stack([person, rng.normal(size=(12, 4))[person] + rng.normal(0, 0.1, (120, 4))])
    with pytest.raises(InputError, match="do not show"):
        read(20 + 5 * rng.permutation(12)[person], X=X, group="x0")


@pytest.mark.slow
def test_python_refuses_the_same_and_can_vouch(rng):
    X = rng.normal(size=(60, 3))
    y = np.where(np.arange(60) < 12, np.arange(60) % 2, -1)
    model = ContextureClassifier([Linear()], 2)
    for call in (model.fit, suggest, lambda X, y: evaluate(None, X, y)):
        with pytest.raises(InputError, match=r"(?s)make it NaN.*real_labels=\[-1\]"):
            call(X, y)
    with pytest.raises(InputError, match="joined by '#'"):
        model.fit(X, ["a", "b", "a#b"] * 20)
    with pytest.raises(InputError, match="stands apart"):
        ContextureRegressor().fit(X, np.where(np.arange(60) < 3, -200, X[:, 0]))
    with pytest.raises(InputError, match=r"evaluate\(ContextureRegressor"):
        evaluate(None, X, np.arange(60) % 12)
    assert model.fit(X, y, real_labels=[-1]).classes_.tolist() == [-1, 0, 1]


def test_python_reads_units(rng):
    X = rng.normal(size=(40, 2))
    y = [f"{250 + value:.3f} mm" for value in X[:, 0]]
    model = ContextureRegressor([Linear()], 2, random_state=0).fit(X, y)
    np.testing.assert_allclose(model.predict(X), 250 + X[:, 0], atol=0.3)
    assert model.score(X, y) > 0.9


def test_the_page_reads_as_fit_does():
    def meaning(text, labels, real_labels=()):
        return meaning_of(text, KnownLabels(labels, "y", None, real_labels), {}, ".")

    assert meaning("NA", []).label() == meaning("NA", ["EU"]).label() == "NA"
    assert KnownLabels(["NA", "NA", "EU"], "y", None).classes == {"NA": 2, "EU": 1}
    assert "real_labels=['N/A']" in meaning("N/A", []).refusal
    assert meaning("N/A", ["yes"], ["N/A"]).label() == "N/A"
    assert meaning("NA", AMOUNTS).refusal
    lengths = [f"{each} mm" for each in AMOUNTS]
    assert meaning("2 cm", lengths).label() == "2 cm" and meaning("7", lengths).label() == "7"
    assert meaning("2 kg", lengths).refusal
