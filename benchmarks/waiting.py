"""What people wait for: a wide table, a time limit, and predictions."""

import json
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from common import command, hide, parser, show, table, timed
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier

from contextures import ContextureClassifier

LIMIT = 30
PEERS_SCRIPT = """
import sys, joblib, pandas
pickle, data, out = sys.argv[1:]
pandas.DataFrame(joblib.load(pickle).predict_proba(pandas.read_csv(data))).to_csv(out)
"""


def wide(width, rng):
    X = rng.normal(size=(200, width))
    return X.round(4), np.sign(X[:, :5].sum(axis=1) + rng.normal(size=200)), 200


def many_classes(rng):
    y = rng.integers(300, size=6000)
    return (rng.normal(size=(300, 30))[y] + rng.normal(size=(6000, 30))).round(4), y, 3000


def categories(rng):
    X = rng.integers(20, size=(5000, 200))
    y = (X[:, :6] < 10).sum(axis=1) + (X[:, 6] == 0) * 3 + rng.normal(size=5000) > 3
    return np.char.add("v", X.astype(str)), y, 1000


def long(n_labels, rng):
    X = rng.normal(size=(1_000_000, 20))
    y = X[:, 0] * X[:, 1] + X[:, 2] + 0.3 * rng.normal(size=len(X)) > 0
    return X.round(3), y, n_labels


def whole_fit(made, *options):
    """The seconds from the start of the process, and the summary."""
    X, y, n_labels = made
    target = hide(np.char.add("c", y.astype(str)), np.arange(n_labels))
    with tempfile.TemporaryDirectory() as name:
        data, run = Path(name) / "data.csv", Path(name) / "run"
        pd.DataFrame(X).add_prefix("x").assign(target=target).to_csv(data, index=False)
        seconds = timed(lambda: command("fit", data, "--target", "target", "--out", run, *options))
        return seconds, json.loads((run / "summary.json").read_text(encoding="utf-8"))


def widths(data):
    seconds = [whole_fit(wide(width, np.random.default_rng(0)))[0] for width in (20, 20, 2000)]
    yield {"work": "200 × 2,000", "seconds": seconds[2], "over 200 × 20": seconds[2] / seconds[1]}


def limits(data):
    tables = {
        "300 classes": many_classes,
        "200 × 20,000": lambda rng: wide(20_000, rng),
        "200 categorical columns": categories,
        "A million rows, 1,000 labels": lambda rng: long(1000, rng),
        "A million rows, all labelled": lambda rng: long(1_000_000, rng),
    }
    for name, make in tables.items():
        seconds, summary = whole_fit(make(np.random.default_rng(0)), "--time-limit", LIMIT)
        scores = summary["evaluation"]["scores"]
        yield {
            "work": name,
            "over the limit": seconds / LIMIT,
            **{method: 100 * scores[method]["value"] for method in ("model", "linear", "trees")},
            "held out": summary["evaluation"]["n_held_out"],
        }


def fitted_pair(frame, y, labelled):
    """Our model, and a pipeline of one-hot encoding and XGBoost."""
    model = ContextureClassifier(random_state=0).fit(frame, hide(y, labelled))
    one_hot = OneHotEncoder(handle_unknown="ignore"), list(frame.select_dtypes(exclude="number"))
    peer = make_pipeline(make_column_transformer(one_hot, remainder="passthrough"), XGBClassifier())
    return model, peer.fit(frame.iloc[labelled], pd.factorize(y[labelled])[0])


def compared(name, ours, theirs, count):
    """The medians, after a first call that may compile."""
    pairs = [(timed(ours), timed(theirs)) for _ in range(count + 1)]
    our_ms, their_ms = 1000 * np.median(pairs[1:], axis=0)
    return {"work": name, "ms": our_ms, "the pipeline's": their_ms, "ratio": our_ms / their_ms}


def whole_commands(model, peer, frame):
    with tempfile.TemporaryDirectory() as name:
        data, run, pickle, out = (Path(name) / part for part in ("in.csv", "run", "p", "out.csv"))
        frame.to_csv(data, index=False)
        model.save(run)
        joblib.dump(peer, pickle)
        ours = partial(command, "predict", run, data, "--out", out, "--overwrite")
        script = [sys.executable, "-c", PEERS_SCRIPT, pickle, data, out]
        return compared("The command", ours, partial(subprocess.run, script, check=True), 3)


def serving(data):
    frame, y = table(data, "adult")
    model, peer = fitted_pair(frame, y, np.arange(500))
    row = frame.iloc[[700]]
    for name, X in {"a DataFrame": row, "a dict": row.to_dict("records")[0]}.items():
        yield compared(
            f"One row, {name}", partial(model.predict, X), partial(peer.predict, row), 200
        )
    yield whole_commands(model, peer, frame)
    draws = {f"500 labels, draw {draw}": np.arange(500) + 500 * draw for draw in range(4)}
    for name, labelled in (draws | {"all labels": np.arange(len(y))}).items():
        ours, theirs = (partial(each.predict, frame) for each in fitted_pair(frame, y, labelled))
        yield compared(f"All rows, {name}", ours, theirs, 7)


if __name__ == "__main__":
    works = {work.__name__: work for work in (widths, limits, serving)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=works, default=works)
    given = arguments.parse_args()
    warnings.simplefilter("ignore")
    for name in given.only:
        show(pd.DataFrame(works[name](given.data)).set_index("work"))
