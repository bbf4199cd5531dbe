"""Each kind of advice is run as it was printed, and the complaint must then be gone."""

import html
import json
import re
import shlex
import time
import warnings
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

import contextures
from contextures import (
    ContextEncoder,
    ContextureClassifier,
    ContextureWarning,
    DataFile,
    InputError,
    evaluate,
    workflows,
)
from contextures.cli import main
from contextures.contexts import Linear, Neighbors
from contextures.labelling import LabellingPage
from contextures.workflows import fit_file, score_file

DATA = "my data/it's -here.csv"
TARGET, KEY, NOISE = 'is "it" so', "-key", "it's $noise"
READING = [DATA, f"--id={KEY}", "--drop", NOISE]
QUICK = ["--context", "linear"]
FIT = ["fit", *READING, "--target", TARGET, *QUICK, "--out", "my run"]
SIZE = ["size", *READING, "--target", TARGET]
EMBED = ["fit", *READING, *QUICK, "--out", "my run"]
N_ROWS = 60


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(DATA).parent.mkdir()


def table(**columns):
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, N_ROWS)).round(3)
    keys = [f"k{row}" for row in range(N_ROWS)]
    answers = np.where(a + b / 2 + rng.normal(size=N_ROWS) / 2 > 0, "yes", "no")
    return pd.DataFrame({KEY: keys, "a": a, "b": b, NOISE: noise, TARGET: answers} | columns)


def write(frame, **options):
    frame.to_csv(DATA, index=False, **options)


def cycled(*values):
    return np.resize(np.array(values, object), N_ROWS)


def commands_in(text):
    return [shlex.split(line)[1:] for line in text.splitlines() if re.match(" +contextures ", line)]


def commands_on_page(path):
    blocks = re.findall('<code class="command">(.*?)</code>', Path(path).read_text("utf-8"))
    return [shlex.split(html.unescape(block))[1:] for block in blocks]


def the_one(commands, word):
    (command,) = {tuple(each) for each in commands if any(word in part for part in each)}
    return command


def saved(key, folder="my run"):
    return json.loads(Path(folder, "summary.json").read_text("utf-8"))[key]


def assert_reads_alike(command):
    assert {DATA, f"--id={KEY}", NOISE} <= set(command)


AMOUNTS = np.random.default_rng(1).normal(50, 5, N_ROWS).round(2).astype(object)
#: The columns that cause an error, the command, and a word from each way out.
REFUSALS = {
    "dates": ({"when": cycled("01/02/2024", "03/04/2024")}, EMBED, ["dmy", "mdy"]),
    "marker": ({TARGET: cycled("a", "b", "unlabelled")}, SIZE, ["--unlabelled", "--real-label"]),
    "far number": ({TARGET: [*AMOUNTS[3:], -999, -999, -999]}, SIZE, ["--unlabelled", "--real"]),
    "words": ({TARGET: [*AMOUNTS[2:], "it's late", "-lost"]}, SIZE, ["--unlabelled"]),
    "tags": ({TARGET: cycled("a", "b", "c", "a;b", "b;c")}, SIZE, ["--real-label"]),
    "codes": ({TARGET: cycled(1, 2, 3, 4, 5)}, SIZE, ["regression", "classification"]),
    "no checkpoint": ({}, [*EMBED, "--resume"], ["fit"]),
    "solver": ({}, [*EMBED, "--solver", "anchors"], ["auto"]),
    "no components": ({}, ["fit", *READING, "--context", "neighbors:k=99", "-o", "run"], ["fit"]),
    "device": ({}, [*SIZE, "--device", "cuda"], ["size"]),
    "time": ({"-day": np.arange(N_ROWS)}, [*FIT, "--time=-day"], ["--forward"]),
}


@pytest.mark.parametrize(
    ("kind", "way"), [(kind, way) for kind, (_, _, ways) in REFUSALS.items() for way in ways]
)
def test_each_way_out_of_an_error_works(cli, kind, way):
    columns, command, _ = REFUSALS[kind]
    write(table(**columns))
    advised = the_one(commands_in(cli(*command, status=2).err), way)
    assert_reads_alike(advised)
    assert "--overwrite" not in advised
    cli(*advised)


def test_an_encoding_is_offered(cli):
    write(table(city=cycled("Köln", "Lyon")), encoding="cp1252")
    cli(*the_one(commands_in(cli(*EMBED, status=2).err), "cp1252"))


@pytest.mark.parametrize("way", ["--no-header", "--header"])
def test_a_missing_header_is_settled(cli, way):
    write(table(city=cycled("Oslo", "Lyon"))[["a", "b", "city"]], header=False)
    refusal = cli("fit", DATA, *QUICK, "-o", "run", status=2)
    cli(*the_one(commands_in(refusal.err), way))
    assert saved("rows", "run") == N_ROWS - (way == "--header")


def test_outputs_that_are_in_the_way(cli):
    write(table())
    cli(*EMBED)
    cli(*the_one(commands_in(cli(*EMBED, status=2).err), "--overwrite"))
    cli(*the_one(commands_in(cli(*EMBED[:-1], "my data", status=2).err), "my data-2"))
    Path("z.csv").write_text("mine")
    refusal = cli("transform", "my run", DATA, "-o", "z.csv", status=2)
    cli(*the_one(commands_in(refusal.err), "z-2.csv"))
    assert Path("z.csv").read_text() == "mine"
    cli(*the_one(commands_in(cli("predict", "my run", DATA, "-o", "p.csv", status=2).err), "trans"))
    assert len(pd.read_csv("embedding.csv")) == N_ROWS


def test_a_memory_budget_is_named_that_suffices(cli):
    np.save("wide.npy", np.random.default_rng(0).normal(size=(600, 4)))
    command = ["fit", "wide.npy", "--context", "rbf", "--solver", "dense", "-o", "run"]
    cli(*the_one(commands_in(cli(*command, "--memory", "2MB", status=2).err), "--memory"))


LEAK = {"-paid on": table()[TARGET].map({"yes": 1.5, "no": None})}
CLUMPS = np.repeat(np.arange(N_ROWS // 5), 5) * 20.0
#: The columns that cause a warning, the command, the warning's code, and a word from its advice.
WARNINGS = {
    "case": (
        {"-my code": cycled("ab", "AB", "cd", "Ab")}, EMBED, "column_in_doubt", "-my code="
    ),
    "disconnected": (
        {"c": CLUMPS},
        ["fit", *READING, "--no-scale", "--context", "neighbors:k=3", "-o", "my run"],
        "disconnected",
        "neighbors",
    ),
    "marker": ({TARGET: ["unknown", *cycled("a", "b")[1:]]}, FIT, "label_marker", "--unlabelled"),
    "outlier": ({TARGET: [*AMOUNTS[1:], 95.5]}, FIT, "rough_interval", "mae"),
    "leak dropped": (LEAK, FIT, "leak", "--drop=-paid on"),
    "leak vouched for": (LEAK, FIT, "leak", "--known-before"),
}  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("kind", WARNINGS)
def test_a_warnings_advice_ends_it(cli, kind):
    columns, command, code, word = WARNINGS[kind]
    write(table(**columns))
    first = cli(*command)
    assert code in [notice["code"] for notice in saved("notices")]
    advised = the_one(commands_in(first.err), word)
    assert list(advised) in commands_on_page("my run/report.html")
    assert_reads_alike(advised)
    cli(*advised)
    assert code not in [notice["code"] for notice in saved("notices")]
    assert not re.search(r"\bk\d+\b", Path("my run/summary.json").read_text("utf-8"))


def test_scores_command_reads_the_same_data(cli):
    frame = table()
    write(frame.drop(columns=TARGET))
    frame[[KEY, TARGET]].to_csv("-my labels.csv", index=False)
    labels = ["--labels=-my labels.csv", "--target", TARGET]
    printed = cli("score", *READING, *labels, "--context", "neighbors:k=8", "-o", "run").out
    assert commands_in(printed) == commands_on_page("run/report.html")
    cli(*the_one(commands_in(printed), "fit"))
    assert saved("context", "run-2") == "neighbors:k=8" and saved("labelled", "run-2") == N_ROWS
    assert [column["column"] for column in saved("columns", "run-2")] == ["a", "b"]


def test_score_without_a_usable_context_leads_to_one(cli):
    write(table())
    first = cli("score", *READING, "--context", "neighbors:k=1").out
    assert "Recommended: none" in first and "Raise k\n" in first
    assert "Recommended: neighbors" in cli(*the_one(commands_in(first), "--sweep")).out


@pytest.mark.slow
def test_sizes_commands_make_the_principal_components(cli):
    X = np.random.default_rng(2).normal(size=(N_ROWS, 8)) * [9, 6, 1, 1, 1, 1, 1, 1]
    columns = {f"z{at + 1}": X[:, at] for at in range(8)}
    write(table(**columns, **{TARGET: X[:, 0] + X[:, 1] + 3 * AMOUNTS.astype(float) / 5}))
    commands = commands_in(cli(*SIZE, "-o", "advice").out)
    assert commands == commands_on_page("advice/report.html")
    for command in commands:
        cli(*command)
    made = pd.read_csv("embedding.csv", index_col=0).to_numpy()
    truth = PCA(saved("recommended", "advice"), whiten=True).fit_transform(X)
    assert truth.shape[1] < 8
    np.testing.assert_allclose(abs(made), abs(truth), atol=0.05)


def answer(sheet, frame):
    lines = pd.read_csv(sheet)
    lines[TARGET] = frame.set_index(KEY)[TARGET][lines.filter(like=KEY).iloc[:, 0]].to_numpy()
    lines.to_csv(sheet, index=False)


@pytest.mark.slow
def test_suggests_steps_lead_to_a_model(cli):
    frame = table()
    write(frame.drop(columns=TARGET))
    first = ["suggest", *READING, "--target", TARGET, "-n", 10, "-o", "to do.csv"]
    printed = cli(*first).out
    answer("to do.csv", frame)
    assert commands_in(cli(*first, status=2).err)[0] == commands_in(printed)[0]
    printed = cli(*the_one(commands_in(printed), "suggest")).out
    answer("to do-2.csv", frame)
    cli(*the_one(commands_in(printed), "fit"))
    assert saved("labelled", "run") == 20


@pytest.mark.slow
def test_labels_that_are_unlike_the_rest_lead_to_random_ones(cli):
    a, b = np.random.default_rng(0).normal(size=(2, 200))
    frame = pd.DataFrame({KEY: [f"k{row}" for row in range(200)], "a": a, "b": b, NOISE: 1})
    frame[TARGET] = np.where(b > 0, "yes", "no")
    write(frame.assign(**{TARGET: frame[TARGET].where(a > 0.7)}))
    warned = cli(*FIT).err
    assert "unlike the others" in warned
    printed = cli(*the_one(commands_in(warned), "suggest")).out
    answer("batch.csv", frame)
    assert "unlike the others" not in cli(*the_one(commands_in(printed), "fit")).err


@pytest.mark.slow
def test_the_labelling_page_and_its_report_give_commands(cli, monkeypatch):
    frame = table()
    write(frame.assign(**{TARGET: frame[TARGET].where(frame.index < 40)}))
    said = []

    def use(page):
        def post(path, **body):
            request = Request(page.address + path, json.dumps(body).encode())
            request.add_header("Content-Type", "application/json")
            return json.load(opener.open(request))

        opener = build_opener(ProxyHandler({}))
        row = json.load(opener.open(page.address + "state"))["current"]["row"]
        said.append(post("meaning", text="?")["refusal"])
        post("answer", row=row, label="yes")
        post("fit")
        while json.load(opener.open(page.address + "state"))["fit"][0] == "running":
            time.sleep(0.1)

    monkeypatch.setattr(LabellingPage, "wait", use)
    refusal = cli("label", *READING, "--target", TARGET, "-o", "my run", status=2)
    printed = cli(*the_one(commands_in(refusal.err), "answers.csv")).out
    assert the_one(commands_in(said[0]), "--real-label")[0] == "label"
    suggesting = the_one(commands_on_page("my run/report.html"), "suggest")
    assert_reads_alike(suggesting)
    assert "answers.csv" in suggesting
    cli(*suggesting)
    cli(*the_one(commands_in(printed), "fit"))
    assert saved("labelled", "run") == saved("labelled") == 41


@pytest.mark.slow
@pytest.mark.parametrize("asked", [["--coverage", 0.999], ["--accuracy", 0.9]])
def test_a_promise_that_cannot_be_made_leads_to_one_that_can(cli, asked):
    write(table(**{TARGET: AMOUNTS}))
    cli(*FIT)
    refusal = cli("predict", "my run", DATA, "-o", "p.csv", *asked, status=2)
    cli(*the_one(commands_in(refusal.err), "--coverage"))
    assert {"low", "high"} <= set(pd.read_csv("p.csv"))


def test_a_mix_keeps_its_other_parts_when_one_needs_more_neighbours(cli):
    write(table(c=CLUMPS).drop(columns=TARGET))
    mix = ["--no-scale", "--context", "concat(neighbors:k=3,linear)", "-o", "my run"]
    cli(*the_one(commands_in(cli("fit", *READING, *mix).err), "neighbors:k=6"))
    assert "linear" in saved("context")
    assert "disconnected" not in [notice["code"] for notice in saved("notices")]


def test_an_interrupted_fit_offers_to_resume_only_from_a_checkpoint(monkeypatch, capsys):
    def interrupted(*_, checkpoints, **__):
        if leaves_checkpoint:
            checkpoints.mkdir()
        raise KeyboardInterrupt

    monkeypatch.setattr(workflows, "fit_file", interrupted)
    for leaves_checkpoint in (False, True):
        assert main(EMBED) == 130
        advised = commands_in(capsys.readouterr().err)
        assert ["--resume" in command for command in advised] == [True] * leaves_checkpoint


def run_python(message, word, **names):
    """Run the line of the message that holds `word`. Return its value and its warnings' codes."""
    (line,) = (each for each in str(message).splitlines() if each[:2] == "  " and word in each)
    public = {name: getattr(contextures, name) for name in contextures.__all__}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        value = eval(line.strip().removeprefix("result = "), public | vars(workflows) | names)
    return value, [getattr(warning.message, "code", None) for warning in caught]


def test_python_that_reads_a_file_gets_python():
    write(table(**{TARGET: cycled("a", "b", "unlabelled")}))
    data = DataFile(DATA, id=KEY, drop=[NOISE])
    with pytest.raises(InputError) as refusal:
        fit_file(data, TARGET, contexts=["linear"])
    result, _ = run_python(refusal.value, "unlabelled=")
    assert result.summary["labelled"] == 40 and result.summary["context"] == "linear"
    assert [column["column"] for column in result.summary["columns"]] == ["a", "b"]


@pytest.mark.slow
def test_sizes_steps_run_in_python():
    write(table())
    steps = workflows.size_file(DataFile(DATA, id=KEY, drop=[NOISE]), TARGET).summary
    result, _ = run_python(steps["next_step"], "fit_file")
    run_python(steps["next_step"], "transform_file", result=result)
    assert pd.read_csv("embedding.csv", index_col=0).shape == (N_ROWS, steps["recommended"])


def test_a_page_that_is_rendered_later_still_has_the_call():
    write(table())
    result = score_file(DataFile(DATA, id=KEY, drop=[NOISE, TARGET]), ["neighbors:k=8"])
    (line,) = re.findall('<code class="command">(.*?)</code>', result.report())
    fitted, _ = run_python(f"  {html.unescape(line)}", "fit_file")
    assert [column["column"] for column in fitted.summary["columns"]] == ["a", "b"]


@pytest.mark.slow
def test_evaluate_offers_an_estimator_for_whole_numbers():
    X, y = table()[["a", "b"]], cycled(1, 2, 3, 4, 5).astype(int)
    with pytest.raises(InputError) as refusal:
        evaluate(None, X, y)
    result, _ = run_python(refusal.value, "Regressor", X=X, y=y)
    assert result.summary["task"] == "regression"


@pytest.mark.slow
@pytest.mark.parametrize("way", ["drop(", "known_before="])
def test_a_leak_is_settled_in_memory(way):
    X, estimator = table(**LEAK).drop(columns=KEY), ContextureClassifier([Linear()], random_state=0)
    with pytest.warns(ContextureWarning) as caught:
        evaluate(estimator, X, TARGET)
    (leak,) = (each.message for each in caught if each.message.code == "leak")
    assert "leak" not in run_python(leak, way, estimator=estimator, X=X)[1]


def test_an_estimator_is_told_what_to_set():
    frame = table(code=cycled("ab", "AB", "cd", "Ab"))
    X, y, model = frame[["a", "code"]], frame[TARGET], ContextureClassifier([Linear()])
    with pytest.warns(ContextureWarning, match="only by case") as caught:
        model.fit(X, y)
    _, codes = run_python(caught[0].message, "columns=", model=model, X=X, y=y)
    assert "column_in_doubt" not in codes


def test_a_classifier_of_fractions_is_offered_the_regressor():
    X, y, model = table()[["a", "b"]], AMOUNTS.astype(float), ContextureClassifier([Linear()])
    with pytest.raises(InputError) as refusal:
        model.fit(X, y)
    fitted, _ = run_python(refusal.value, "Regressor", model=model, X=X, y=y)
    assert fitted.contexts == model.contexts and fitted.predict(X).dtype.kind == "f"


def test_an_encoder_is_told_how_many_neighbours_to_take():
    X = table(c=CLUMPS)[["a", "c"]].to_numpy()
    encoder = ContextEncoder(Neighbors(3), 2, scale=False)
    with pytest.warns(ContextureWarning, match="disconnected") as caught:
        evaluate(encoder, X)
    assert "disconnected" not in run_python(caught[0].message, "k=", estimator=encoder, X=X)[1]


def test_a_threshold_works_in_memory():
    frame = table()
    X, y = frame[["a", "b"]], frame[TARGET]
    model = ContextureClassifier([Linear()], random_state=0).fit(X, y)
    rarer = y.value_counts().idxmin()
    chance = model.predict_proba(X)[:, list(model.classes_).index(rarer)]
    np.testing.assert_array_equal(model.predict(X, threshold=0.2) == rarer, chance >= 0.2)
