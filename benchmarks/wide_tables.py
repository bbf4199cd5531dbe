"""Wide tables in which few columns matter: real ones, with 60 shuffled copies of columns added."""

import warnings

import numpy as np
import pandas as pd
from common import REGRESSION, error, geometric_mean, hide, parser, show, standardised, table
from few_labels import PEERS
from joblib import Parallel, delayed

from contextures import ContextureClassifier, ContextureRegressor

TABLES = ["abalone", "california_housing", "kin8nm", "magic_telescope", "phoneme"]


def run(data, name, n):
    warnings.simplefilter("ignore")
    (frame, y), rng = table(data, name, 2000), np.random.default_rng(0)
    numeric = frame.select_dtypes("number").to_numpy()
    noise = {f"noise{i}": rng.permutation(numeric[:, i % numeric.shape[1]]) for i in range(60)}
    frame, regression = frame.assign(**noise), name in REGRESSION
    model = (ContextureRegressor if regression else ContextureClassifier)(random_state=0)
    ours = error(name, y[n:], model.fit(frame, hide(y, np.arange(n))).predict(frame[n:]))
    X = standardised(frame, clip=4)
    theirs = {
        k: error(name, y[n:], fit(X[:n], y[:n], X[n:], regression)) for k, fit in PEERS.items()
    }
    return {"labels": n, "table": name} | {f"ours / {peer}": ours / e for peer, e in theirs.items()}


if __name__ == "__main__":
    data = parser(__doc__).parse_args().data
    jobs = (delayed(run)(data, name, n) for n in (100, 500) for name in TABLES)
    ratios = pd.DataFrame(Parallel(-1)(jobs)).set_index(["labels", "table"])
    show(ratios)
    show(ratios.groupby("labels").agg(geometric_mean))
