"""Whether the score holds when random rows are skipped or data drifts, and leaks are named."""

import argparse
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from common import REGRESSION, hide, table, table_names

from contextures import ContextureClassifier, ContextureRegressor, evaluate
from contextures.contexts import Linear
from contextures.evaluation.leaks import restating_columns
from contextures.learning.scores import PairedScores
from contextures.predictors.examples import Examples
from contextures.predictors.marks import marking_columns
from contextures.predictors.prepare import prepare
from contextures.predictors.settings import Settings
from contextures.targets import Classes, Numbers
from contextures.targets.metrics import METRICS
from contextures.targets.skips import SkippedShare

N_TRAINING = 200
N_POPULATION = 20_000
N_RANDOM = 100
SKIPPED_SHARES = (0.0, 0.1, 0.3)
N_EARLIER = 200
N_LATER = 50
N_UNLABELLED = 300
LABELS_IN_THE_CLASS = 30
LEAKED_SHARES = (0.5, 0.75, 1.0)
CLEAN_LABELS = (30, 100, 300, 1000)


def population(task, rng):
    """Fit one model. Return its target, and other rows' labels, outputs and kinds of hardness."""
    X = rng.normal(size=(N_TRAINING + N_POPULATION, 3))
    signal, noise = X[:, 0] + X[:, 1], rng.normal(size=len(X))
    training, rest = slice(N_TRAINING), slice(N_TRAINING, None)
    if task == "classes":
        y = (signal + 0.7 * noise > 0).astype(int)
        model = ContextureClassifier(random_state=0).fit(X[training], y[training])
        outputs = model.predict_proba(X[rest])
        misses = 1 - outputs[np.arange(N_POPULATION), y[rest]]
        hardness = {"nearest the boundary": -abs(signal[rest]), "the worst misses": misses}
        return Classes(np.arange(2)), y[rest], outputs, hardness
    y = signal + 0.5 * np.exp(0.5 * X[:, 2]) * noise
    model = ContextureRegressor(random_state=0).fit(X[training], y[training])
    outputs = model.predict(X[rest])[:, None]
    hardness = {"the noisiest": X[rest, 2], "the worst misses": abs(outputs[:, 0] - y[rest])}
    return Numbers(), y[rest], outputs, hardness


def one_test(target, y, outputs, is_skipped, rng):
    """Draw random rows. Return the interval of the answered ones alone, and the stated one."""
    metric = METRICS[target.default_metric]
    drawn = rng.choice(len(y), N_RANDOM, replace=False)
    rows = drawn[~is_skipped[drawn]]
    outcome = target.outcome(y[rows], outputs[rows], np.arange(len(rows)))
    plain = PairedScores(metric, y[rows], outcome.groups, rng).score(outcome.outputs)
    guessed = np.tile(target.encode(y[rows]).mean(axis=0), (len(rows), 1))
    skipped = SkippedShare(len(rows), N_RANDOM - len(rows))
    return plain, skipped.of_score(plain, metric, outcome, guessed)


def skips(given):
    rng, lines = np.random.default_rng(given.seed), []
    for task in ("classes", "numbers"):
        target, y, outputs, hardness = population(task, rng)
        truth = METRICS[target.default_metric].of(y, outputs)
        for kind, how_hard in hardness.items():
            for share in SKIPPED_SHARES:
                is_skipped = how_hard > np.quantile(how_hard, 1 - share)
                tests = [one_test(target, y, outputs, is_skipped, rng) for _ in range(given.draws)]
                line = {"task": task, "skipped": kind, "share": share, "truth": truth}
                for name, found in zip(("alone", "stated"), zip(*tests, strict=True), strict=True):
                    line[f"{name} covers"] = np.mean([e.low <= truth <= e.high for e in found])
                    line[f"{name} width"] = np.mean([e.high - e.low for e in found])
                lines.append(line)
    print(pd.DataFrame(lines).round(3).to_string(index=False))


def drifting(kind, rng):
    """Return rows in the order of their dates, and their labels."""
    count = N_EARLIER + N_LATER
    X = pd.DataFrame(rng.normal(size=(count, 2)), columns=["a", "b"])
    X["date"] = pd.date_range("2024-01-01", periods=count)
    if kind == "a wandering level":
        return X, X["a"] + 0.3 * rng.normal(size=count) + 0.15 * rng.normal(size=count).cumsum()
    if kind == "a turning boundary":
        angle = rng.uniform(0.5, 2) * np.pi * np.arange(count) / N_EARLIER
    else:
        angle = 0.15 * rng.normal(size=count).cumsum()
    return X, X["a"] * np.cos(angle) + X["b"] * np.sin(angle) > 0


def one_drift(kind, rng):
    X, y = drifting(kind, rng)
    is_number = y.dtype.kind == "f"
    estimator = ContextureRegressor if is_number else ContextureClassifier
    model = estimator([Linear()], random_state=0, n_jobs=1)
    result = evaluate(model, X[:N_EARLIER], y[:N_EARLIER])
    answers, later = result.model.predict(X[N_EARLIER:]), y[N_EARLIER:]
    truth = np.sqrt(np.mean((answers - later) ** 2)) if is_number else np.mean(answers == later)
    stated = result.summary["evaluation"]["scores"]["model"]
    is_found = any(each["code"] == "time_order" for each in result.summary["notices"])
    covers = stated["low"] <= truth <= stated["high"]
    return {"kind": kind, "found": is_found, "covers": covers, "truth": truth, **stated}


def drift(given):
    rng = np.random.default_rng(given.seed)
    kinds = ("a turning boundary", "a wandering boundary", "a wandering level")
    runs = pd.DataFrame([one_drift(kind, rng) for _ in range(given.runs) for kind in kinds])
    by_kind = runs.assign(width=runs["high"] - runs["low"]).groupby(["kind", "found"])
    counts = by_kind.agg(
        runs=("covers", "size"), covered=("covers", "sum"), width=("width", "median")
    )
    print(counts.round(2))


def suspects(name, X, y, n_labels, restating=False):
    """Run the checks for leaks alone, with no model. Those for whole columns take the longest."""
    task = "regression" if name in REGRESSION else "classification"
    X, y, settings = X[: n_labels + N_UNLABELLED], y[: n_labels + N_UNLABELLED], Settings(seed=0)
    examples = Examples.of(X, hide(y, np.arange(n_labels)), None, task, settings)
    found = marking_columns(examples)
    return found + restating_columns(prepare(examples, settings)) if restating else found


def leaking(kind, is_marked, y, rng):
    reasons = rng.choice(["price", "moved", "service"], len(y))
    if kind == "filled":
        return np.where(is_marked, reasons, None)
    if kind == "an amount":
        return np.where(is_marked, rng.lognormal(3, 1, len(y)).round(2), 0)
    if kind == "one value among others":
        return np.where(is_marked, "closed", rng.choice(["basic", "plus", "family"], len(y)))
    if kind == "other than the usual value":
        return np.where(is_marked, reasons, "active")
    return np.where(is_marked, 1.2 * y + 0.05 * y.std() * rng.normal(size=len(y)), np.nan)


def planted_leaks(name, X, y, rng):
    """Label 100 rows, or as many as hold 30 of a random class. Of numbers, that is the top 30%."""
    kinds = ["filled", "an amount", "one value among others", "other than the usual value"]
    if name in REGRESSION:
        is_in_class = y >= np.quantile(y, 0.7, method="higher")
        is_in_class = y > y[is_in_class].min() if is_in_class.mean() > 0.5 else is_in_class
        kinds.append("the number itself")
    else:
        is_in_class = y == rng.choice(np.unique(y))
    n_labels = max(100, np.flatnonzero(is_in_class)[LABELS_IN_THE_CLASS - 1] + 1)
    for kind, share in product(kinds, LEAKED_SHARES):
        restates = kind == "the number itself"
        is_marked = (is_in_class | restates) & (rng.random(len(y)) < share)
        planted = X.assign(planted=leaking(kind, is_marked, y, rng))
        found = suspects(name, planted, y, n_labels, restating=restates and share == 1)
        is_named = "planted" in [each.column for each in found]
        target = "numbers" if name in REGRESSION else "classes"
        yield {"target": target, "kind": kind, "share": share, "named": is_named}


def leaks(given):
    if given.data is None:
        print("The study of leaks needs --data.")
        return
    rng, planted, clean = np.random.default_rng(given.seed), [], []
    for name in table_names(given.data):
        whole, labels = table(given.data, name)
        for _ in range(given.tables):
            rows = rng.permutation(len(labels))[: max(CLEAN_LABELS) + N_UNLABELLED]
            X, y = whole.iloc[rows].reset_index(drop=True), labels[rows]
            planted += planted_leaks(name, X, y, rng)
            for n_labels in CLEAN_LABELS:
                if len(np.unique(y[:n_labels])) > 1:
                    found = suspects(name, X, y, n_labels, restating=True)
                    clean.append((n_labels, bool(found), any(each.left_out for each in found)))
                    for each in found:
                        print(f"False alarm in {name}, {n_labels} labels: {each}", flush=True)
    named = pd.DataFrame(planted).groupby(["target", "kind", "share"])["named"]
    print(named.agg(["sum", "size"]).unstack(), f"\nIn all: {named.sum().sum()} of {len(planted)}")
    alarms = pd.DataFrame(clean, columns=["labels", "alarms", "left out"]).assign(draws=1)
    print(alarms.groupby("labels").sum())


def main():
    studies = {study.__name__: study for study in (skips, drift, leaks)}
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--only", nargs="+", choices=studies, default=studies)
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--draws", type=int, default=500, help="of the test, for each fit")
    arguments.add_argument("--runs", type=int, default=20, help="of each kind of drift")
    arguments.add_argument("--data", type=Path, help="the folder of data sets, for leaks")
    arguments.add_argument("--tables", type=int, default=5, help="draws from each, for leaks")
    given = arguments.parse_args()
    warnings.simplefilter("ignore")
    for name in given.only:
        studies[name](given)


if __name__ == "__main__":
    main()
