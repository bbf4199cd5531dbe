"""Whether intervals cover, sure rows are right, and flipped labels are found."""

import warnings
from itertools import chain, product

import numpy as np
import pandas as pd
from common import REGRESSION, geometric_mean, hide, parser, show, standardised, table_names
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import KFold, cross_val_predict
from texts import MINILM, text_set
from verdicts import estimator, shuffled
from xgboost import XGBRegressor

from contextures import evaluate
from contextures.targets.records import ClassRecord

COVERAGE = 0.9
ACCURACY = 0.95
FURTHER_TESTS = 100
SUSPECTS = 20
FIFTHS = ["lowest fifth", "second", "third", "fourth", "highest fifth"]
UNBALANCED = ["adult", "churn", "credit_g", "satimage", "sick", "splice", "telco_churn"]


def interval_draw(data, name, seed, n_labels):
    warnings.simplefilter("ignore")
    frame, y = shuffled(data, name, seed)
    known = hide(y, np.arange(n_labels))
    result = evaluate(estimator(name, seed), frame, known, known_before=list(frame))
    model = result.model
    low, high = model.predict_interval(frame[n_labels:], COVERAGE).T
    truth = y[n_labels:]
    X, n_fitted = standardised(frame, clip=4), 3 * n_labels // 4
    trees = XGBRegressor(n_estimators=100, learning_rate=0.08, max_depth=4, subsample=0.7, n_jobs=1)
    trees.fit(X[:n_fitted], y[:n_fitted])
    misses = np.sort(abs(trees.predict(X[n_fitted:n_labels]) - y[n_fitted:n_labels]))
    theirs = 2 * misses[int(np.ceil(COVERAGE * (len(misses) + 1))) - 1]
    covers = (low <= truth) & (truth <= high)
    fifths = np.array_split(np.argsort(model.predict(frame[n_labels:])), len(FIFTHS))
    return {
        "set": name,
        "covers": covers.mean(),
        **{title: covers[rows].mean() for title, rows in zip(FIFTHS, fifths, strict=True)},
        "below zero": np.mean(low < 0),
        "width": np.mean(high - low),
        "width ratio": np.mean(high - low) / theirs,
        "to check": result.summary["evaluation"]["n_suspects"] / n_labels,
    }


def intervals(given):
    names = given.tables or sorted(REGRESSION)
    jobs = [
        (name, seed, given.labels or 200) for name in names for seed in range(given.table_draws)
    ]
    found = pd.DataFrame(Parallel(-1)(delayed(interval_draw)(given.data, *job) for job in jobs))
    show(found.groupby("set").mean(), digits=4)
    print(f"Covers {found['covers'].mean():.3f}; width {geometric_mean(found['width ratio']):.3f}")


def sure_draw(data, name, seed, n_labels):
    """Check the saved model's promise, and those of further tests drawn from the hidden rows."""
    warnings.simplefilter("ignore")
    X, y = shuffled(data, name, seed)
    model = evaluate(estimator(name, seed), X, hide(y, np.arange(n_labels))).model
    outputs = model.predict_proba(X[n_labels:])
    truth = pd.Index(model.classes_).get_indexer(y[n_labels:])
    right = outputs.argmax(axis=1) == truth
    marks = [("own", model.predict_sure(X[n_labels:], ACCURACY))]
    for tested in np.random.default_rng(seed).integers(len(truth), size=(FURTHER_TESTS, n_labels)):
        record = ClassRecord.of(outputs[tested], truth[tested], np.arange(n_labels))
        marks.append(("further", outputs.max(axis=1) >= (record.least_confidence(ACCURACY) or 2)))
    return [
        {
            "set": name,
            "test": test,
            "marked": is_sure.mean(),
            "promise kept": float(right[is_sure].mean() >= ACCURACY) if is_sure.any() else np.nan,
        }
        for test, is_sure in marks
    ]


def sure(given):
    names = given.tables or [name for name in table_names(given.data) if name not in REGRESSION]
    jobs = [(name, seed) for name in names for seed in range(given.table_draws)]
    jobs += [("usps", seed) for seed in range(given.draws)]
    draws = Parallel(-1)(delayed(sure_draw)(given.data, *job, given.labels or 300) for job in jobs)
    for test, found in pd.DataFrame(chain(*draws)).groupby("test"):
        show(found.drop(columns="test").groupby("set").mean())
        kept = found["promise kept"].dropna()
        print(
            f"Of {len(found)} {test} tests, {len(kept)} marked rows, and {kept.sum():.0f} kept the "
            f"promise. They marked {found['marked'].mean():.1%} of the rows."
        )


def unbalanced_draw(data, name, seed, flips, n_labels=150, n_flipped=10):
    """Flip no label, or labels drawn evenly from the rows, or evenly from the classes."""
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(seed)
    X, y = shuffled(data, name, seed)
    codes = np.unique(y[:n_labels], return_inverse=True)[1]
    counts = np.bincount(codes)
    odds = 1 / counts[codes] if flips == "by class" else np.ones(n_labels)
    flipped = rng.choice(n_labels, 0 if flips == "none" else n_flipped, False, odds / odds.sum())
    codes[flipped] = (codes[flipped] + rng.integers(1, len(counts), len(flipped))) % len(counts)
    known = np.append(codes, np.full(len(y) - n_labels, np.nan))
    summary = evaluate(estimator(name, seed), X, known).summary
    first = [each["row"] for each in summary["suspects"][:SUSPECTS]]
    return {
        "flips": flips,
        "set": name,
        "found": np.isin(flipped, first).sum(),
        "to check": summary["evaluation"]["n_suspects"] / n_labels,
    }


def unbalanced(given):
    jobs = product(
        given.tables or UNBALANCED, range(given.table_draws), ["none", "by row", "by class"]
    )
    found = pd.DataFrame(Parallel(-1)(delayed(unbalanced_draw)(given.data, *job) for job in jobs))
    show(found.groupby(["flips", "set"]).mean())
    show(found.drop(columns="set").groupby("flips").mean())


def flipped_draw(data, name, seed, n_labels=200):
    from cleanlab.rank import get_label_quality_scores

    from contextures.neural import Pretrained

    warnings.simplefilter("ignore")
    rng = np.random.default_rng(seed)
    if name == "stackoverflow":
        texts, y = text_set(data, name)
        order = rng.permutation(len(y))
        X, y = Pretrained(MINILM).transform(list(texts))[order], y[order]
    else:
        X, y = shuffled(data, name, seed)
    codes = np.unique(y[:n_labels], return_inverse=True)[1]
    n_classes = codes.max() + 1
    flipped = rng.permutation(n_labels)[: n_labels // 10]
    codes[flipped] = (codes[flipped] + rng.integers(1, n_classes, len(flipped))) % n_classes
    known = np.append(codes, np.full(len(y) - n_labels, np.nan))
    ours = -evaluate(estimator(name, seed), X, known).held_out["suspicion"].to_numpy()
    rows = (X[:n_labels] - X.mean(axis=0)) / X.std(axis=0).mean() / np.sqrt(X.shape[1])
    logistic = LogisticRegressionCV(Cs=[1, 10, 100], cv=KFold(3), scoring="accuracy")
    probabilities = cross_val_predict(logistic, rows, codes, cv=KFold(5), method="predict_proba")
    theirs = get_label_quality_scores(np.unique(codes, return_inverse=True)[1], probabilities)
    found = {"ours": ours, "cleanlab": theirs}
    shares = {k: np.isin(flipped, np.argsort(v)[:SUSPECTS]).mean() for k, v in found.items()}
    return {"set": name, **shares}


def suspects(given):
    jobs = [(n, seed) for n in ("digits", "usps", "stackoverflow") for seed in range(given.draws)]
    found = pd.DataFrame(Parallel(-1)(delayed(flipped_draw)(given.data, *job) for job in jobs))
    show(found.groupby("set").mean())


def main():
    studies = {study.__name__: study for study in (intervals, sure, suspects, unbalanced)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=studies, default=studies)
    arguments.add_argument("--table-draws", type=int, default=5)
    arguments.add_argument("--draws", type=int, default=20, help="of each named set")
    arguments.add_argument("--tables", nargs="+")
    arguments.add_argument("--labels", type=int, help="for the intervals and the sure rows")
    given = arguments.parse_args()
    for name in given.only:
        studies[name](given)


if __name__ == "__main__":
    main()
