"""Tags through the whole loop, on rows whose tags follow known rules."""

import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_score
from sklearn.multiclass import OneVsRestClassifier

from contextures import ContextureTagger, InputError, LabelledKFold, evaluate, fill, load, suggest
from contextures.contexts import Labels, Linear
from contextures.core.labels import read_labels
from contextures.data.labels.tags_in_memory import with_tags_read
from contextures.predictors.baselines import fit_trees
from contextures.predictors.labelled import LabelledRows

NAMES = np.array(["far", "right", "up"])
FIT = ["fit", "d.csv", "--target", "y", "--tags", ";", "--context", "linear", "-o", "run"]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def X(rng):
    return pd.DataFrame(rng.normal(size=(240, 3)), columns=list("abc"))


def truth(X):
    return (X[["c", "a", "b"]].to_numpy() > [0.8, 0, 0]).astype(int)


def lists(X, n_labels):
    return [NAMES[row == 1].tolist() for row in truth(X)[:n_labels]] + [None] * (len(X) - n_labels)


def cells(X, n_labels):
    return ["" if tags is None else ";".join(tags) or ";" for tags in lists(X, n_labels)]


def tagger():
    return ContextureTagger([Linear()], random_state=0)


@pytest.mark.slow
def test_from_a_sheet_to_predictions(cli, X):
    X.assign(y=cells(X, 40)).to_csv("d.csv", index=False)
    cli("suggest", "d.csv", "--target", "y", "--tags", ";", "-n", 30, "--check", 0.7, "-o", "s.csv")
    sheet = pd.read_csv("s.csv", dtype=str, encoding="utf-8-sig")
    sheet["y"] = np.array(cells(X, len(X)))[sheet["row"].astype(int)]
    sheet.to_csv("s.csv", index=False, sep=";")
    summary = cli(*FIT, "--labels", "s.csv", "--json").json
    assert (summary["task"], summary["labelled"], summary["skipped_rows"]) == ("tags", 70, 0)

    held = pd.read_csv("run/held-out.csv").dropna()
    labels, answers = (
        held[name].str.get_dummies(";").reindex(columns=NAMES, fill_value=0)
        for name in ("label", "prediction")
    )
    by_tag = pd.DataFrame(summary["mistakes"]["by_tag"])
    score = summary["evaluation"]["scores"]["model"]["value"]
    assert score == pytest.approx(f1_score(labels, answers, average="micro"))
    np.testing.assert_allclose(by_tag["f1"], f1_score(labels, answers, average=None))

    for flags, cuts in [([], by_tag["threshold"].to_numpy()), (["--threshold", 0.9], 0.9)]:
        cli("predict", "run", "d.csv", "-o", "p.csv", "--unfamiliar", *flags)
        written = pd.read_csv("p.csv")
        given = written[[f"p_{name}" for name in NAMES]].to_numpy() >= cuts
        assert list(written["prediction"]) == [";".join(NAMES[row]) or ";" for row in given]
    assert f1_score(truth(X), given, average="micro") > 0.7
    assert load("run").score(X, lists(X, len(X))) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_filled_file_keeps_the_form_of_its_labels(cli, X, suffix):
    X.assign(y=cells(X, 30)).to_csv("d.csv", index=False)
    X.assign(y=lists(X, 30)).to_parquet("d.parquet")
    more = [None] * 30 + (lists if suffix == "csv" else cells)(X, 40)[30:]
    X.assign(y=more).to_parquet("more.parquet")
    flags = ["--labels", "more.parquet", "--fill", "filled.parquet", "--json"]
    summary = cli("fit", f"d.{suffix}", *FIT[2:], *flags).json
    filled = pd.read_parquet("filled.parquet")["y"]
    if suffix == "parquet":
        filled = filled.map(lambda tags: ";".join(tags.tolist()) or ";")
    assert list(filled[:40]) == cells(X, 40)[:40]
    score = f1_score(truth(X), filled.str.get_dummies(";")[NAMES], average="micro")
    assert summary["filled"]["low"] < score < summary["filled"]["high"]


@pytest.mark.slow
def test_python_fills_in_lists(X):
    table = X.assign(y=lists(X, 9))
    result = evaluate(tagger(), table, "y")
    assert list(fill(result, table)["y"]) == lists(X, 9)[:9] + result.model.predict(X[9:])


@pytest.mark.slow
def test_one_tag_is_found_and_all_are_counted(cli, X):
    X.assign(y=cells(X, 40)).to_csv("d.csv", index=False)
    asking = ["suggest", "d.csv", "--target", "y", "--tags", ";", "--json"]
    search = cli(*asking, "--find", "far", "-n", 10, "-o", "found.csv").json
    assert search["found"] == truth(X)[:40, 0].sum()
    assert truth(X)[pd.read_csv("found.csv")["row"], 0].mean() > 0.7

    cli(*asking, "--goal", "count", "-n", 40, "-o", "s.csv")
    sheet = pd.read_csv("s.csv")
    sheet.assign(y=np.array(cells(X, len(X)))[sheet["row"]]).to_csv("s.csv", index=False)
    shares = pd.DataFrame(cli(*FIT, "--labels", "s.csv", "--json").json["shares"])
    assert list(shares["class"]) == list(NAMES)
    true_shares = truth(X).mean(axis=0)
    assert ((shares["low"] < true_shares) & (true_shares < shares["high"])).all()


@pytest.mark.slow
def test_the_refusal_of_joined_labels_gives_a_command_that_works(cli, X):
    X.assign(y=cells(X, 30)).to_csv("d.csv", index=False)
    refusal = cli("score", "d.csv", "--target", "y", "--context", "linear", "--json", status=2)
    (advised,) = (line for line in refusal.err.splitlines() if "--tags" in line)
    (linear,) = cli(*shlex.split(advised)[1:]).json["contexts"]
    assert linear["label_error"] < 0.7


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ([*FIT, "--fine-tune"], "not with tags"),
        ([*FIT, "--context", "labels"], "not with tags"),
        ([*FIT, "--task", "regression"], "does not go with"),
        ([*FIT, "--metric", "accuracy"], "a metric for classes"),
        (["fit", "d.csv", "--tags", ";", "-o", "run"], "--tags needs --target"),
        (["fit", "d.csv", "--target", "y", "--tags", "", "-o", "run"], "takes the separator"),
        (["size", "d.csv", "--target", "y", "--tags", ";"], "not for tags"),
        (["audit", "d.csv", "--factors", "a,y", "--tags", ";"], "--tags needs --target"),
    ],
)
def test_what_cannot_take_tags_says_so(cli, X, command, message):
    X.assign(y=cells(X, 30)).to_csv("d.csv", index=False)
    assert message in cli(*command, status=2).err


@pytest.mark.slow
def test_python_answers_in_the_form_of_its_labels(X):
    of_lists = tagger().fit(X, lists(X, 50))
    of_matrix = tagger().fit(X, np.where(np.arange(len(X))[:, None] < 50, truth(X), np.nan))
    marks = of_matrix.predict(X)
    assert of_lists.predict(X) == [NAMES[row == 1].tolist() for row in marks]
    np.testing.assert_array_equal(marks, of_matrix.predict_proba(X) >= of_matrix.thresholds_)
    expected = f1_score(truth(X), marks, average="micro")
    assert expected > 0.85
    assert of_lists.score(X, truth(X)) == of_matrix.score(X, truth(X)) == pytest.approx(expected)
    assert cross_val_score(tagger(), X, lists(X, 40), cv=LabelledKFold(2)).mean() > 0.7


@pytest.mark.slow
@pytest.mark.parametrize("keep", ["model", "linear", "trees"])
def test_a_tag_on_every_row_and_tags_with_one_label(X, keep):
    y = [tags if tags is None else [*tags, "all"] for tags in lists(X, 30)]
    for row in range(2):
        y[row].append(f"only {row}")
    result = evaluate(tagger(), X, y, keep=keep, groups=np.arange(len(X)) // 2)
    result.save("run")
    chances = pd.DataFrame(load("run").predict_proba(X), columns=result.model.classes_)
    assert chances["all"].min() > 0.9 and chances.filter(like="only").mean().max() < 0.1
    assert np.mean((chances["right"] > 0.5) == (X["a"] > 0)) > 0.75


@pytest.mark.slow
def test_rare_tags_that_follow_lines_are_learned_as_well_as_by_logistic_regression(rng):
    X = rng.normal(size=(1100, 10))
    marks = X @ rng.normal(size=(10, 12)) > 3.5
    peer = OneVsRestClassifier(LogisticRegression(C=10)).fit(X[:100], marks[:100])
    expected = f1_score(marks[100:], peer.predict_proba(X[100:]) > 0.4, average="micro")
    assert tagger().fit(X[:100], marks[:100]).score(X[100:], marks[100:]) > expected - 0.02


@pytest.mark.slow
def test_trees_that_many_tags_share_learn_them(rng):
    X = rng.normal(size=(400, 8)).repeat(20, axis=1)
    marks = np.hstack([X[:, ::20] > 0.5, X[:, ::20] < -0.5])
    labels = read_labels(with_tags_read(marks[:200]), None)
    trees = fit_trees(LabelledRows(X[:200], labels, np.arange(200), seed=0))
    assert f1_score(marks[200:], trees(X[200:]) > 0.5, average="micro") > 0.9


@pytest.mark.slow
def test_random_tags_are_not_found_to_beat_guessing(X, rng):
    summary = evaluate(None, X[:60], rng.random((60, 4)) < 0.3, forward=np.arange(60)).summary
    assert summary["task"] == "tags" and not summary["evaluation"]["beat_guessing"]


def test_a_single_tag_and_labels_that_are_all_alike(X):
    y = [["right"] * int(a > 0) for a in X["a"][:14]]
    new = pd.DataFrame({"a": [-2.0, 2.0], "b": 0.0, "c": 0.0})
    assert tagger().fit(X[:14], y).predict(new) == [[], ["right"]]
    for alike in ([], ["a", "b"]):
        with pytest.raises(InputError, match="the same tags"):
            tagger().fit(X[:14], [alike] * 14)
        assert len(suggest(X, [alike] * 3 + [None] * 237, n=3)) == 3
    with pytest.raises(InputError, match="not with tags"):
        ContextureTagger([Labels()]).fit(X[:14], y)


@pytest.mark.slow
def test_suggest_asks_about_rows_near_a_tags_boundary(X):
    rows = suggest(X, lists(X, 60), n=20, check=0)["row"]
    nearness = abs(X - [0, 0, 0.8]).min(axis=1)
    assert rows.min() >= 60 and nearness[rows].median() < 0.7 * nearness.median()


@pytest.mark.slow
def test_a_tags_name_tells_what_its_one_label_cannot(auto):
    things = {
        "dog": ["puppy", "terrier", "poodle", "hound", "labrador", "beagle"],
        "fruit": ["banana", "apple", "mango", "pear", "peach", "plum"],
        "vehicle": ["truck", "car", "bus", "van", "scooter", "tractor"],
        "furniture": ["sofa", "table", "chair", "bed", "wardrobe", "desk"],
    }
    forms = ["Yesterday I saw the {}", "We would like to buy a {}", "Is that your {} over there"]
    texts = [form.format(word) for words in things.values() for word in words for form in forms]
    marks = np.repeat(np.eye(4), 18, axis=0)
    is_labelled = (np.arange(72) % 2 == 0) & (np.arange(72) <= 54)
    y = pd.DataFrame(np.where(is_labelled[:, None], marks, np.nan), columns=list(things))
    named, coded = (tagger().fit(texts, each).predict_proba(texts) for each in (y, y.to_numpy()))
    assert named[57:, 3].mean() > coded[57:, 3].mean() + 0.1
