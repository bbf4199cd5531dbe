"""Cheap guesses teach the model, and true labels alone correct and test it."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest

from contextures import ContextureClassifier, ContextureRegressor, evaluate, fill, load
from contextures.cli import main
from contextures.contexts import Linear
from contextures.runtime.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::contextures.ContextureWarning")
N_LABELS = 120


def quick(kind=ContextureClassifier):
    return kind([Linear()], raw=False, random_state=0)


def pile(n_rows=1500, seed=0):
    """The truth rests on many columns, and on something that only the guesser sees."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(n_rows, 40))).add_prefix("x")
    amount = table.sum(axis=1) / np.sqrt(40) + 0.4 * rng.normal(size=n_rows)
    return table, amount, amount + 0.4 * rng.normal(size=n_rows)


def names(amount):
    return pd.Series(np.where(amount > 0, "spam", "ham"), dtype=object)


def few(truth, count=N_LABELS):
    return truth.where(truth.index < count)


@pytest.fixture(scope="module")
def classes():
    """The guesser takes much spam for ham, and gives up on the hardest rows."""
    made = []
    for n_rows, seed in ((1500, 0), (4000, 1)):
        table, amount, guessed = pile(n_rows, seed)
        table["llm"] = names(guessed - 0.5).where(abs(amount) > 0.2)
        made += [table, names(amount)]
    table, truth, new, new_truth = made
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return evaluate(quick(), table, few(truth), guess="llm"), table, truth, new, new_truth


def test_the_model_beats_both_sources_and_the_report_has_both_its_scores(classes):
    result, table, truth, new, new_truth = classes
    plain = quick().fit(table.drop(columns="llm"), few(truth)).score(new, new_truth)
    with_guess = result.model.score(new, new_truth)
    without = result.model.score(new.drop(columns="llm"), new_truth)
    assert with_guess > without > plain + 0.03
    assert with_guess > (new["llm"].fillna("ham") == new_truth).mean() + 0.03

    scores = result.summary["evaluation"]["scores"]
    for method, true in (
        ("model", with_guess),
        ("without_guess", without),
        ("labels_alone", plain),
    ):
        assert scores[method]["low"] < true < scores[method]["high"]
    assert "llm" not in [each["column"] for each in result.summary["columns"]]
    assert not result.summary["leaks"]


def test_the_report_says_how_right_the_guesses_are_and_where_they_err(classes, tmp_path):
    result, table, truth, new, new_truth = classes
    found = result.summary["guesses"]
    tested = pd.DataFrame({"guess": table["llm"], "label": truth})[:N_LABELS].dropna()
    assert (found["rows"], found["tested"]) == (table["llm"].count(), len(tested))
    assert found["score"]["value"] == pytest.approx((tested.guess == tested.label).mean(), abs=1e-3)
    true_share = (new["llm"] == new_truth).sum() / new["llm"].count()
    assert found["score"]["low"] < true_share < found["score"]["high"]
    spam = tested[tested.label == "spam"]
    missed = int((spam.guess == "ham").sum())
    assert found["errors"][0] == {"label": "spam", "guess": "ham", "rows": missed, "of": len(spam)}

    result.save(tmp_path / "run")
    assert f"take “spam” for “ham”: {missed} of" in (tmp_path / "run/report.html").read_text()
    np.testing.assert_array_equal(
        load(tmp_path / "run").predict_proba(new), result.model.predict_proba(new)
    )


def test_sure_rows_keep_their_promise_with_a_guess_an_empty_one_and_none(classes):
    result, _, _, new, truth = classes
    is_empty = new["llm"].isna()
    cases = {
        "guessed": new[~is_empty],
        "no column": new.drop(columns="llm"),
        "too hard to guess": new[is_empty],
        "not yet guessed": new.assign(llm=None),
    }
    shares = {}
    for case, rows in cases.items():
        is_sure = result.model.predict_sure(rows, 0.85)
        is_right = result.model.predict(rows) == truth[rows.index]
        assert is_right[is_sure].sum() >= 0.85 * is_sure.sum()
        shares[case] = is_sure.mean()
    assert shares["guessed"] > shares["no column"] > 0.3


@pytest.mark.slow
def test_a_rows_own_guess_does_not_reach_what_works_without_it():
    """The guesses are right, and the rows so wide that a student learns each by heart."""
    X = np.random.default_rng(0).normal(size=(2400, 310))
    truth = names(X.sum(axis=1))
    result = evaluate(quick(), X[:400], few(truth[:400], 40), guess=truth[:400])
    on_new = result.model.score(X[400:], truth[400:])
    assert result.model.score(X[40:400], truth[40:400]) < on_new + 0.07
    assert result.summary["evaluation"]["scores"]["without_guess"]["low"] < on_new
    assert result.summary["answers"]["guesses"]["headline"] == "No. The guesses alone do as well."
    assert not result.summary["leaks"]


@pytest.mark.parametrize("kind", [ContextureClassifier, ContextureRegressor])
def test_useless_guesses_do_no_harm(kind):
    table, amount, guessed = pile(1000)
    label = names if kind is ContextureClassifier else pd.Series
    truth, useless = label(amount), label(guessed.to_numpy()[::-1])
    plain = quick(kind).fit(table, few(truth)).predict(table)
    guided = quick(kind).fit(table, few(truth), guess=useless).predict(table, guess=useless)
    if kind is ContextureClassifier:
        assert (guided != truth).mean() <= 1.03 * (plain != truth).mean()
    else:
        assert ((guided - truth) ** 2).mean() <= 1.03 * ((plain - truth) ** 2).mean()


@pytest.mark.slow
def test_guessed_numbers_are_rescaled_and_intervals_hold_in_each_case():
    def rows(n_rows, seed):
        table, amount, guessed = pile(n_rows, seed)
        is_wild = table["x0"] > 0.8  # the guesser gives up where the truth is noisiest
        amount += is_wild * np.random.default_rng(seed + 9).normal(0, 2, n_rows)
        return table.assign(llm=(3 * guessed + 10).mask(is_wild)), amount

    (table, truth), (new, new_truth) = rows(1500, 0), rows(3000, 1)
    model = evaluate(quick(ContextureRegressor), table, few(truth, 300), guess="llm").model
    is_empty, widths = new["llm"].isna(), []
    for case in (new[~is_empty], new.drop(columns="llm"), new[is_empty], new.assign(llm=np.nan)):
        low, high = model.predict_interval(case, 0.9).T
        assert new_truth[case.index].between(low, high).mean() > 0.85
        widths.append((high - low).mean())
    assert widths[0] < widths[1] < widths[2]
    assert abs(model.predict(new[:1].assign(llm=1e9))) < 10


@pytest.mark.parametrize(
    ("labels", "spellings"),
    [
        (("ham", "spam"), ("HAM", "Spam.")),
        (("ham", "spam"), (' "ham" ', "**Spam**")),
        (("ham", "spam"), ("Label: ham", "Spam. It asks for money, and names a prize.")),
        (("not_spam", "spam"), ("Not spam", "spam")),
        ((False, True), ("No", "yes")),
        (("no", "yes"), (False, True)),
        ((1, 2), ("1.0", "02")),
        (("A", "a"), ("A", "a")),
        (("none", "some"), ("None", "some")),
    ],
)
def test_guesses_in_another_spelling_mean_the_same(labels, spellings):
    table, amount, guessed = pile(39)
    y = few(pd.Series([labels[int(each > 0)] for each in amount], dtype=object), 30)

    def outputs(words):
        guess = [words[int(each > 0)] for each in guessed]
        model = quick().fit(table, y, guess=guess, real_labels=["none"])
        return model.predict_proba(table, guess=guess), model.predict_proba(table)

    (spelt, without), (exact, _) = outputs(spellings), outputs(labels)
    np.testing.assert_array_equal(spelt, exact)
    assert abs(spelt - without).max() > 0.1


def test_refusals_count_as_empty_and_unknown_classes_as_wrong(tmp_path):
    table, amount, _ = pile(80)
    table = table.iloc[:, :3]
    truth = names(amount)
    guess = truth.copy()
    guess[:10], guess[10:15] = "I am sorry, but this may be spam or not.", "phishing"
    result = evaluate(quick(), table, few(truth, 50), guess=guess)
    found = result.summary["guesses"]
    assert (found["rows"], found["of_other_classes"], found["tested"]) == (70, 5, 40)
    assert found["score"]["value"] == 35 / 40
    assert [each["code"] for each in result.summary["notices"]].count("odd_guesses") == 2
    result.save(tmp_path / "run")
    for file in ("summary.json", "report.html", "model.json"):
        text = (tmp_path / "run" / file).read_text()
        assert "phishing" not in text
        assert "sorry" not in text


@pytest.mark.parametrize(
    ("target", "guess", "message"),
    [
        ("label", "lmm", "has no column 'lmm'"),
        ("label", "blank", "are all empty"),
        ("label", "Label", "cannot be both the target and the guess"),
        ("label", "copy", "are a copy of the labels"),
        ("label", "mood", "None matches"),
        ("blank", "llm", "No row has a true label"),
        (None, "llm", "needs labels"),
    ],
)
def test_unusable_guesses_get_one_clear_message(target, guess, message, tmp_path, capsys):
    table, amount, guessed = pile(60)
    label = few(names(amount), 30)
    table = table.assign(label=label, copy=label, llm=names(guessed), blank=None, mood="happy")
    table.to_csv(tmp_path / "pile.csv", index=False)
    line = ["fit", str(tmp_path / "pile.csv"), "--guess", guess, "--out", str(tmp_path / "run")]
    assert main(line + ["--target", target] * bool(target)) == 2
    assert message in capsys.readouterr().err
    with pytest.raises(InputError, match=message):
        evaluate(None, table, target, guess=guess)


def test_tags_take_no_guesses(tmp_path, capsys):
    table = pd.DataFrame({"x": range(20), "tags": ["a;b", "a", "b", None] * 5, "llm": "a"})
    table.to_csv(tmp_path / "pile.csv", index=False)
    flags = ["--target", "tags", "--tags", ";", "--guess", "llm", "--out", str(tmp_path / "s.csv")]
    assert main(["suggest", str(tmp_path / "pile.csv"), *flags]) == 2
    assert "--guess does not work with tags" in capsys.readouterr().err
    with pytest.raises(InputError, match="guess does not work with tags"):
        evaluate(None, table[["x", "llm"]], [["a", "b"], ["a"], ["b"], None] * 5, guess="llm")


def test_guesses_of_rows_that_are_given_apart_teach_too():
    table, amount, guessed = pile(600)
    table["llm"], truth = names(guessed), names(amount)
    whole = quick().fit(table, few(truth, 60), guess="llm")
    apart = quick().fit(table[:60], truth[:60], X_unlabelled=table[60:], guess="llm")
    np.testing.assert_allclose(apart.predict_proba(table), whole.predict_proba(table))


@pytest.mark.slow
def test_filled_rows_and_shares_follow_guesses_that_come_apart_from_the_data(tmp_path):
    table, amount, _ = pile(200)
    table, truth = table.iloc[:, :2], names(amount)
    result = evaluate(quick(), table, few(truth, 40), guess=truth.to_numpy())
    assert (fill(result, table)["target"] == truth).all()
    (spam,) = (each for each in result.summary["shares"] if each["class"] == "spam")
    assert spam["value"] == pytest.approx((truth == "spam").mean(), abs=0.02)

    data, labels, out = (str(tmp_path / name) for name in ("pile.csv", "labels.csv", "out.csv"))
    table.to_csv(data, index_label="id")
    pd.DataFrame({"label": few(truth, 40), "llm": truth})[::-1].to_csv(labels, index_label="id")
    flags = f"--id id --target label --guess llm --context linear --no-raw --fill {out}".split()
    assert main(["fit", data, "--labels", labels, "--out", str(tmp_path / "run"), *flags]) == 0
    assert (pd.read_csv(out)["label"] == truth).all()


@pytest.mark.slow
def test_the_commands_follow_the_leak_checks_advice(tmp_path, capsys):
    table, amount, _ = pile(300)
    table = table.iloc[:, :5]
    truth = names(amount)
    table = table.assign(llm=truth, label=few(truth, 60))
    data, run, out = (str(tmp_path / name) for name in ("pile.csv", "run", "out.csv"))
    table.to_csv(data, index=False)
    fit = ["fit", data, "--target", "label", "--context", "linear", "--no-raw", "--out", run]
    assert main([*fit, "--json"]) == 0
    assert "--guess llm" in " ".join(json.loads(capsys.readouterr().out)["notes"])

    assert main([*fit, "--guess", "llm", "--overwrite"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "The guesses alone do as well" in printed
    assert "They match every label" in printed

    def share_right(rows, *flags):
        rows.to_csv(data, index=False)
        assert main(["predict", run, data, "--out", out, "--overwrite", *flags]) == 0
        return (pd.read_csv(out)["prediction"] == truth).mean()

    renamed = table.rename(columns={"llm": "gpt"})
    assert share_right(table) == share_right(renamed, "--guess", "gpt") > 0.98
    assert share_right(renamed) == share_right(table.assign(llm="")) < 0.95
    assert "come without guesses" in capsys.readouterr().err
