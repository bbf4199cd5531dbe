"""Whether intervals cover, sure rows are right, and flipped labels are found."""

import warnings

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

COVERAGE = 0.9
ACCURACY = 0.95
SUSPECTS = 20


def interval_draw(data, name, seed, n_labels=200):
    warnings.simplefilter("ignore")
    frame, y = shuffled(data, name, seed)
    model = evaluate(estimator(name, seed), frame, hide(y, np.arange(n_labels))).model
    low, high = model.predict_interval(frame[n_labels:], COVERAGE).T
    truth = y[n_labels:]
    X, n_fitted = standardised(frame, clip=4), 3 * n_labels // 4
    trees = XGBRegressor(n_estimators=100, learning_rate=0.08, max_depth=4, subsample=0.7, n_jobs=1)
    trees.fit(X[:n_fitted], y[:n_fitted])
    misses = np.sort(abs(trees.predict(X[n_fitted:n_labels]) - y[n_fitted:n_labels]))
    theirs = 2 * misses[int(np.ceil(COVERAGE * (len(misses) + 1))) - 1]
    covers = np.mean((low <= truth) & (truth <= high))
    return {"set": name, "covers": covers, "width ratio": np.mean(high - low) / theirs}


def intervals(given):
    jobs = [(name, seed) for name in sorted(REGRESSION) for seed in range(given.table_draws)]
    found = pd.DataFrame(Parallel(-1)(delayed(interval_draw)(given.data, *job) for job in jobs))
    show(found.groupby("set").mean())
    print(f"Covers {found['covers'].mean():.3f}; width {geometric_mean(found['width ratio']):.3f}")


def sure_draw(data, name, seed, n_labels=300):
    warnings.simplefilter("ignore")
    X, y = shuffled(data, name, seed)
    model = evaluate(estimator(name, seed), X, hide(y, np.arange(n_labels))).model
    is_sure = model.predict_sure(X[n_labels:], ACCURACY)
    right = (model.predict(X[n_labels:]) == y[n_labels:])[is_sure]
    kept = float(right.mean() >= ACCURACY) if is_sure.any() else np.nan
    return {"set": name, "marked": is_sure.mean(), "promise kept": kept}


def sure(given):
    names = [name for name in table_names(given.data) if name not in REGRESSION]
    jobs = [(name, seed) for name in names for seed in range(given.table_draws)]
    jobs += [("usps", seed) for seed in range(given.draws)]
    found = pd.DataFrame(Parallel(-1)(delayed(sure_draw)(given.data, *job) for job in jobs))
    show(found.groupby("set").mean())
    kept = found["promise kept"].dropna()
    print(f"Of {len(found)} draws, {len(kept)} marked rows, and {kept.sum():.0f} kept the promise.")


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
    studies = {study.__name__: study for study in (intervals, sure, suspects)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=studies, default=studies)
    arguments.add_argument("--table-draws", type=int, default=5)
    arguments.add_argument("--draws", type=int, default=20, help="of each named set")
    given = arguments.parse_args()
    for name in given.only:
        studies[name](given)


if __name__ == "__main__":
    main()
