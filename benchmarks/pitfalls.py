"""Whether the report names planted faults, and whether its intervals cover on hard small data."""

import warnings

import numpy as np
import pandas as pd
from common import REGRESSION, hide, parser, show, table, table_names
from joblib import Parallel, delayed
from verdicts import error, error_now, estimator, interval_quality

from contextures import evaluate

ROWS = 800
N_LABELS = 100


def leak(X, y, name, rng):
    """The label restated with some noise, or a column that only the labelled rows have."""
    if name in REGRESSION:
        planted = 1.2 * y + 0.1 * y.std() * rng.normal(size=len(y))
    else:
        planted = np.where(rng.random(len(y)) < 0.03, rng.permutation(y), y)
    if rng.random() < 0.5:
        planted = hide(planted, np.arange(N_LABELS))
    return X.assign(planted=planted), y


def drift(X, y, name, rng):
    """A number walks off with the date. For classes, each of six periods has its fashion."""
    day = rng.permutation(len(y))
    if name in REGRESSION:
        y = y + (0.15 * y.std() * rng.normal(size=len(y))).cumsum()[day]
    else:
        fashions = np.resize(rng.permutation(np.unique(y)), 6)
        y = np.where(rng.random(len(y)) < 0.8, fashions[6 * day // len(y)], y)
    return X.assign(planted=pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")), y


def near_copies(X, y, name, rng):
    """Each row comes three times, with a trace of noise or with one column changed."""
    rows = np.arange(len(y)) // 3
    X = X.iloc[rows].reset_index(drop=True)
    noise = rng.normal(size=len(y))
    if rng.random() < 0.5:
        return X.assign(planted=noise), y[rows]
    return X.assign(planted=noise[rows] + 1e-6 * noise), y[rows]


def biased_labels(X, y, name, rng):
    """The labelled rows are the clearest for a first model, or its highest predictions."""
    model = estimator(name, 0).fit(X[:N_LABELS], y[:N_LABELS])
    clarity = model.predict(X) if name in REGRESSION else model.predict_proba(X).max(axis=1)
    codes = np.zeros(len(y)) if name in REGRESSION else pd.factorize(y)[0]
    order = np.argsort(pd.Series(-clarity).groupby(codes).rank(pct=True))  # within each class
    return X.iloc[order].reset_index(drop=True), y[order]


PLANTS = {
    "leak": leak,
    "time_order": drift,
    "near_copies": near_copies,
    "unrepresentative_labels": biased_labels,
}


def is_named(data, name, code, seed):
    warnings.simplefilter("ignore")
    X, y = PLANTS[code](
        *table(data, name, ROWS, seed), name, np.random.default_rng([seed, *name.encode()])
    )
    summary = evaluate(estimator(name, seed), X, hide(y, np.arange(N_LABELS))).summary
    columns = [each["column"] for each in summary["notices"] if each["code"] == code]
    return "planted" in columns if code in ("leak", "time_order") else bool(columns)


def planted(given):
    names = table_names(given.data)
    for code in PLANTS:
        named = Parallel(-1)(delayed(is_named)(given.data, n, code, given.seed) for n in names)
        missed = [name for name, found in zip(names, named, strict=True) if not found]
        print(f"{code}: {sum(named)} of {len(names)}. Missed: {missed}", flush=True)


def hard_draw(kind, seed):
    """Return the reported error and the true one, on new rows or new groups."""
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(4100, 4))
    groups = np.arange(len(X)) // 20
    signal = X[:, 0] + 0.5 * X[:, 1]
    if kind == "a skewed target":
        y = np.exp(0.5 * signal + 0.8 * rng.normal(size=len(X)))
    else:
        y = signal + rng.normal(size=len(X))[groups] + 0.5 * rng.normal(size=len(X))
        X[:, 2:] += rng.normal(size=(len(X), 2))[groups]
    name = "abalone" if kind != "5 groups, classes" else "adult"  # these only name the task
    y = y if name in REGRESSION else y > 0
    together = None if kind == "a skewed target" else groups[:N_LABELS]
    result = evaluate(estimator(name, seed), X[:N_LABELS], y[:N_LABELS], together)
    return error_now(result.summary), error(name, y[N_LABELS:], result.model.predict(X[N_LABELS:]))


def coverage(given):
    quality = {}
    for kind in ("5 groups, classes", "5 groups, numbers", "a skewed target"):
        seeds = range(given.seed, given.seed + given.draws)
        found = Parallel(-1)(delayed(hard_draw)(kind, seed) for seed in seeds)
        quality[kind] = interval_quality(*zip(*found, strict=True))
    show(pd.DataFrame(quality).T)


def main():
    studies = {study.__name__: study for study in (planted, coverage)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=studies, default=studies)
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--draws", type=int, default=100, help="of each kind, for coverage")
    given = arguments.parse_args()
    for name in given.only:
        studies[name](given)


if __name__ == "__main__":
    main()
