"""The default model's error on every table with few labels, beside three baselines.

Each draw shuffles the table, keeps at most 4,000 rows, labels the first few, and scores the rest.
"""

import warnings

import baselines
import numpy as np
import pandas as pd
from common import (
    REGRESSION,
    error,
    geometric_mean,
    hide,
    parser,
    show,
    standardised,
    table,
    table_names,
)
from joblib import Memory, Parallel, delayed

from contextures import ContextureClassifier, ContextureRegressor

PEERS = {
    "linear": baselines.linear,
    "XGBoost": baselines.default_xgboost,
    "picked": baselines.picked,
}


def peer_errors(data, name, n_labels, seed):
    frame, y = table(data, name, 4000, seed)
    X, regression = standardised(frame, clip=4), name in REGRESSION
    return {
        peer: error(name, y[n_labels:], fit(X[:n_labels], y[:n_labels], X[n_labels:], regression))
        for peer, fit in PEERS.items()
    }


def run(data, name, n_labels, seed, cache, alone):
    warnings.simplefilter("ignore")
    frame, y = table(data, name, 4000, seed)
    model = (ContextureRegressor if name in REGRESSION else ContextureClassifier)(random_state=seed)
    model.fit(frame, hide(y, np.arange(n_labels)))
    ours = error(name, y[n_labels:], model.predict(frame.iloc[n_labels:]))
    peers = Memory(cache, verbose=0).cache(peer_errors)(data, name, n_labels, seed)
    found = {"table": name, "labels": n_labels, "ours": ours, **peers}
    if alone:
        model.fit(frame.iloc[:n_labels], y[:n_labels])
        found["labelled rows alone"] = error(name, y[n_labels:], model.predict(frame[n_labels:]))
    return found


def overall(ratios):
    picked = ratios["picked"]
    return {
        **{f"over {peer}": geometric_mean(ratios[peer]) for peer in ratios},
        "tables won against picked": f"{(picked < 1).sum()} of {len(picked)}",
        "worst": f"{picked.max():.2f}, {picked.idxmax()}",
    }


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--labels", type=int, nargs="+", default=[100, 500])
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments.add_argument("--cache", help="a folder in which to keep the baselines' errors")
    arguments.add_argument("--alone", action="store_true", help="also fit without unlabelled rows")
    given = arguments.parse_args()
    jobs = [
        delayed(run)(given.data, name, n_labels, seed, given.cache, given.alone)
        for name in table_names(given.data)
        for n_labels in given.labels
        for seed in given.seeds
    ]
    errors = pd.DataFrame(Parallel(-1)(jobs)).groupby(["labels", "table"]).mean()
    ratios = errors.drop(columns="ours").rdiv(errors["ours"], axis=0)
    show(errors.join(ratios.add_prefix("ours / ")))
    overview = {f"{count} labels": overall(ratios.loc[count]) for count in given.labels}
    show(pd.DataFrame(overview).T)


if __name__ == "__main__":
    main()
