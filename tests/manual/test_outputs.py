"""The JSON keys, notice codes and columns that the pages name are really produced."""

import contextlib
import io
import json
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from manual_pages import PAGES, quoted, quoted_under, table

from contextures import ContextureClassifier, ContextureWarning, DataFile, evaluate, load, suggest
from contextures.cli import main
from contextures.contexts import Linear
from contextures.runtime.notices import Code
from contextures.workflows import fit_file

pytestmark = pytest.mark.slow

FITS = {
    "classes": "fit rows.csv --id id --target kind --drop amount --context linear --out classes",
    "numbers": "fit rows.csv --id id --target amount --drop kind --context linear --out numbers",
    "no labels": "fit Z.npy --context linear --out encoder",
    "network": "fit Z.npy --context noise --steps 2 --dim 2 --out network",
}
OTHERS = {
    "suggest": "suggest rows.csv --id id --target tag --drop kind -n 12 -o sheet.csv",
    "score": "score Z.npy --context neighbors",
    "compare": "compare Z.npy Z.npy",
    "size": "size Z.npy --labels factors.csv --target a",
    "audit": "audit Z.npy --labels factors.csv --factors a,b",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("outputs"), np.random.default_rng(0)
    a, b = np.indices((3, 3, 12)).reshape(3, -1)[:2, 12:]  # one combination is missing
    Z = np.column_stack([a, b, a * b]) + rng.normal(0, 0.3, (len(a), 3))
    np.save(folder / "Z.npy", Z)
    pd.DataFrame({"a": a, "b": b}).to_csv(folder / "factors.csv", index=False)
    rows = pd.DataFrame(Z, columns=list("uvw")).assign(kind=np.where(a, "yes", "no"))
    rows["amount"] = Z.sum(axis=1) + rng.normal(size=len(Z))
    rows.loc[rng.random(len(rows)) < 0.5, ["kind", "amount"]] = None
    rows.to_csv(folder / "rows.csv", index_label="id")
    return folder


@pytest.fixture(scope="module")
def run(folder):
    """Returns a command's JSON. Each command runs once for all the tests."""

    @cache
    def run_once(line):
        with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()) as out:
            assert main([*line.split(), "--json"]) == 0
        return json.loads(out.getvalue())

    return run_once


def keys(value):
    """Return the keys at every depth."""
    if isinstance(value, dict):
        return set(value) | keys(list(value.values()))
    return set().union(*map(keys, value)) if isinstance(value, list) else set()


def columns(file):
    return list(pd.read_csv(file))


def test_the_main_keys_of_each_command(run):
    for row in table("commands.md", "JSON of"):
        (command,) = quoted(row["JSON of"])
        lines = FITS.values() if command == "fit" else [OTHERS[command]]
        found = keys([run(line) for line in lines])
        if command == "fit":  # only a fit with a notice shows its keys
            found |= keys(run("fit Z.npy --context linear --dim 9 --out few")["notices"])
        assert set(quoted(row["Main keys"])) <= found, command


def test_the_keys_of_the_next_questions_and_the_held_out_file(run, folder):
    named = quoted_under("report.md", "JSON key")
    assert named - set(run(FITS["classes"])) == {"suspicion", "held-out.csv"}
    assert "suspicion" in columns(folder / "classes/held-out.csv")


def test_the_keys_and_columns_of_explore(run, folder):
    summary = run("explore rows.csv --id id --since rows.csv --out explored")
    assert quoted_under("exploring.md", "JSON key") <= set(summary)
    for name, others in {"rows.csv": {"id"}, "groups.csv": set()}.items():
        named = quoted_under("exploring.md", f"Column of `{name}`")
        assert named == set(columns(folder / "explored" / name)) - others


def test_the_keys_of_size(run):
    summary = run(OTHERS["size"])
    assert quoted_under("pretrained.md", "JSON key") <= set(summary)
    assert {"low", "high"} <= keys(summary["forecast"])


def test_the_keys_of_audit(run):
    summary = run(OTHERS["audit"])
    assert quoted_under("audit.md", "JSON key") | {"cells", "collect_next"} <= set(summary)
    assert {"factors", "linear", "mlp"} <= keys(summary["zero_shot"])
    assert summary["phase"] in quoted_under("audit.md", "`phase`")


def test_the_verdicts(run):
    answers = run(FITS["classes"])["answers"]
    verdicts = {answers[question]["verdict"] for question in ("baselines", "unlabelled")}
    assert verdicts <= quoted_under("report.md", "`verdict`")


def test_the_files_of_a_run(run, folder):
    run(FITS["classes"])
    (writes,) = (
        row["Writes"] for row in table("commands.md", "Writes") if "`fit " in row["Command"]
    )
    written = {file.name for file in (folder / "classes").iterdir()}
    assert written >= {*quoted(writes), "model.json", "model.safetensors"}


def test_the_columns_of_predict_and_transform(run, folder):
    run(FITS["classes"]), run(FITS["numbers"])
    run("predict classes rows.csv --accuracy 0.7 --unfamiliar -o classes.csv")
    run("predict numbers rows.csv --coverage 0.9 -o numbers.csv")
    run("transform classes rows.csv -o z.csv")
    of_classes, of_numbers = columns(folder / "classes.csv"), columns(folder / "numbers.csv")
    assert of_classes[:4] == ["id", "prediction", "p_no", "p_yes"]
    assert quoted_under("report.md", "Adds") == {*of_classes[4:], *of_numbers[2:]}
    assert columns(folder / "z.csv")[:2] == ["id", "z1"]


def test_the_columns_of_a_sheet(run, folder):
    run(OTHERS["suggest"])
    sheet = pd.read_csv(folder / "sheet.csv")
    assert set(sheet.columns[1:4]) == quoted_under("labelling.md", "Column") - {"--id"}
    assert (sheet.columns[0], sheet.columns[-1]) == ("id", "tag")
    assert set(sheet["pick"]) == {"informative", "random"}
    assert list(suggest(np.load(folder / "Z.npy"), None, n=2)) == ["row", "pick"]


def fit_what_misleads(rng):
    """The labels follow the day, all come from one city, and are repeated in a note."""
    y = pd.Series(np.arange(240) // 20 % 2).where(np.arange(240) < 120)
    X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=240), "a": rng.normal(size=240)})
    classifier = ContextureClassifier([Linear()], random_state=0)
    evaluate(classifier, X, y)
    evaluate(classifier, X.assign(note=y)[90:], y[90:])


def predict_on_other_rows(model, rows):
    model.predict(rows.assign(u=rows["u"] + 100))
    shuffled = {name: np.roll(rows[name], 32 * at) for at, name in enumerate("uvw")}
    model.predict(rows.assign(**shuffled))


def fit_with_a_lost_line(folder, rows):
    sheet = pd.read_csv(folder / "sheet.csv", dtype=str).assign(tag=["x", "y"] * 6)
    sheet.to_csv(folder / "answers.csv", index=False)
    rows.drop(index=int(sheet["row"][0])).to_csv(folder / "fewer.csv", index=False)
    data = DataFile(folder / "fewer.csv", labels=[folder / "answers.csv"], id="id")
    fit_file(data, target="tag", contexts=["linear"])


def fit_with_a_skipped_row(rng):
    X = rng.normal(size=(13, 1))
    evaluate(None, X, [*(X[:12, 0] > np.median(X[:12])), None], random_rows=range(13))


def guess_oddly_and_then_not(rng):
    X = pd.DataFrame({"a": rng.normal(size=60)})
    y = pd.Series(np.where(X["a"] > 0, "yes", "no"))
    guessed = X.assign(guess=y.mask(y.index == 50, "I cannot tell from this"))
    model = ContextureClassifier([Linear()]).fit(guessed, y.where(y.index < 30), guess="guess")
    model.predict(X)


def fit_without_a_network(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("CONTEXTURES_MODEL")
        patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        patch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(folder / "no models"))
        texts = [f"this is the note of day {day}" for day in range(20)]
        ContextureClassifier([Linear()]).fit(texts, ["a", "b"] * 10)


def test_the_codes_of_notices(run, folder, rng):
    named = {code for text in PAGES.values() for code in quoted(text)} & set(Code)
    named |= quoted_under("report.md", "`code`") | {"drift", "unfamiliar_rows", "lost_lines"}
    run(FITS["classes"]), run(OTHERS["suggest"])
    rows = pd.read_csv(folder / "rows.csv")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ContextureWarning)
        fit_what_misleads(rng)
        predict_on_other_rows(load(folder / "classes"), rows)
        fit_with_a_lost_line(folder, rows)
        fit_with_a_skipped_row(rng)
        guess_oddly_and_then_not(rng)
        fit_without_a_network(folder)
    assert named <= {getattr(warning.message, "code", None) for warning in caught}
