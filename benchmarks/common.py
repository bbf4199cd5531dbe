"""The real data sets, as the benchmarks and studies read them."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

REGRESSION = {
    "abalone", "california_housing", "cpu_act", "diamonds", "elevators",
    "fifa20_top5000", "kin8nm", "pol", "wine_quality", "yprop_4_1",
}  # fmt: skip


def parser(description):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    return arguments


def command(*arguments):
    """Run the command line as a user would, in a process of its own."""
    line = [sys.executable, "-m", "contextures", *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(line)}\n{done.stderr}")
    return done


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def table_names(data):
    return sorted(path.name.removesuffix(".csv.gz") for path in (data / "tabular").glob("*.csv.gz"))


def table(data, name, rows=None, seed=0):
    """The columns and the target, shuffled."""
    frame = pd.read_csv(data / "tabular" / f"{name}.csv.gz").sample(frac=1, random_state=seed)
    frame = frame.iloc[:rows].reset_index(drop=True)
    return frame.drop(columns="target"), frame["target"].to_numpy()


def standardised(frame, clip=None):
    """One-hot, median-filled, standardised columns."""
    frame = pd.get_dummies(frame, dtype=float)
    X = frame.fillna(frame.median()).dropna(axis=1).to_numpy(float)
    X = X[:, X.std(axis=0) > 0]
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    return np.ascontiguousarray(X if clip is None else np.clip(X, -clip, clip))


def mnist(data):
    archive = np.load(data / "images" / "mnist.npz")
    return archive["images"].reshape(-1, 784), archive["labels"]


def text_table(data, name):
    return pd.read_csv(data / "text" / f"{name}.tsv", sep="\t", quoting=3, keep_default_na=False)


def linear_probe(train, y, test, truth, strengths=(0.003, 0.03, 0.3, 3)):
    """The accuracy of logistic regression on standardised columns, or on sparse ones as they are.

    Its penalty is chosen on a quarter of at most 8,000 training rows, unless those are very few.
    """
    y, strengths = np.asarray(y), np.array(strengths)
    if sp.issparse(train):
        strengths = 100 * strengths
    else:
        scaler = StandardScaler().fit(train)
        train, test = (scaler.transform(Z).astype(np.float32) for Z in (train, test))
    models = [LogisticRegression(C=C, max_iter=150) for C in strengths]
    best = models[len(models) // 2]
    if len(y) > 200 and len(models) > 1:
        some = np.random.default_rng(0).permutation(len(y))[:8000]
        held, fit = np.split(some, [len(some) // 4])
        best = max(models, key=lambda m: m.fit(train[fit], y[fit]).score(train[held], y[held]))
    return best.fit(train, y).score(test, truth)


def hide(y, labelled):
    """`y` with None outside the `labelled` rows."""
    hidden = np.full(len(y), None, object)
    hidden[labelled] = y[labelled]
    return hidden


def error(name, truth, predicted):
    """MSE, or the error rate."""
    if name in REGRESSION:
        return float(np.mean((predicted - truth) ** 2))
    return float(np.mean(predicted != truth))


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def show(frame, digits=3):
    """Print a frame as a Markdown table."""
    frame = frame.reset_index().rename(columns={"index": ""})
    rows = [list(frame.columns), ["---"] * frame.shape[1], *frame.itertuples(index=False)]
    for row in rows:
        print("| " + " | ".join(shown(cell, digits) for cell in row) + " |")
    print(flush=True)


def shown(cell, digits):
    if not isinstance(cell, float):
        return str(cell)
    if np.isnan(cell):
        return ""
    return f"{cell:,.0f}" if abs(cell) >= 10**digits else f"{cell:.{digits}g}"
