"""The default model where labels are scarcest: a rare class, and under 15 labels in all."""

import warnings

import numpy as np
import pandas as pd
from common import REGRESSION, error, geometric_mean, hide, parser, show, table, table_names
from joblib import Parallel, delayed
from scipy.optimize import brentq
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import average_precision_score, log_loss

from contextures import ContextureClassifier, ContextureRegressor
from contextures.core.labels import read_labels
from contextures.predictors import baselines
from contextures.predictors.labelled import LabelledRows

RARE_SHARE, RARE_LABELS = 0.02, 500


def chance(logits):
    return 1 / (1 + np.exp(-logits))


def rare(width, strength, seed):
    """Rows are Gaussian, and the log-odds are linear with the deviation `strength`."""
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(24_000, width)), rng.normal(size=width)
    logits = X @ weights * strength / np.linalg.norm(weights)
    level = brentq(lambda level: chance(logits + level).mean() - RARE_SHARE, -30, 0)
    y = (rng.random(len(X)) < chance(logits + level)).astype(int)
    ours = ContextureClassifier(random_state=seed).fit(X[:4000], hide(y[:4000], range(RARE_LABELS)))
    peer = LogisticRegressionCV(Cs=np.logspace(-3, 3, 13), cv=5, scoring="neg_log_loss")
    peer.fit(X[:RARE_LABELS], y[:RARE_LABELS])
    found = {"columns": width, "strength": strength}
    for name, model in (("ours", ours), ("logistic", peer)):
        risk = model.predict_proba(X[4000:])[:, 1]
        found[f"{name}: log loss"] = log_loss(y[4000:], risk)
        found[f"{name}: average precision"] = average_precision_score(y[4000:], risk)
    return found


def very_few(data, name, n_labels, seed):
    """Return the errors of the model and of the report's own baselines, or None for one class."""
    warnings.simplefilter("ignore")
    frame, y = table(data, name, 1000, seed)
    if len(set(y[:n_labels])) < 2:
        return None
    has_classes = name not in REGRESSION
    model = (ContextureClassifier if has_classes else ContextureRegressor)(random_state=seed)
    model.fit(frame, hide(y, range(n_labels)))
    X, labels = model.preparation_(frame), read_labels(y[:n_labels], has_classes)
    train = LabelledRows(X[:n_labels], labels, np.arange(n_labels), seed)
    stand_ins = labels[np.zeros(len(X) - n_labels, int)]  # the baselines read no test label
    test = LabelledRows(X[n_labels:], stand_ins, stand_ins.rows, seed)
    found = {"ours": model.predict(frame[n_labels:])}
    for key, outputs in {
        "linear": baselines.linear([(train, test)]),
        "trees": baselines.boosted(train, test),
    }.items():
        found[key] = labels.target.decode(outputs)
    errors = {key: error(name, y[n_labels:], each) for key, each in found.items()}
    return {"labels": n_labels, "classes": has_classes, "table": name, **errors}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    arguments.add_argument("--only", choices=["rare", "few"])
    arguments.add_argument("--tables", nargs="+")
    arguments.add_argument("--labels", type=int, nargs="+", default=[6, 12])
    given = arguments.parse_args()
    if given.only != "few":
        cases = [(10, 2), (10, 4), (30, 3)]
        found = Parallel(-1)(delayed(rare)(*case, seed) for case in cases for seed in given.seeds)
        show(pd.DataFrame(found).groupby(["columns", "strength"]).mean())
    if given.only != "rare":
        found = Parallel(-1)(
            delayed(very_few)(given.data, name, n_labels, seed)
            for name in given.tables or table_names(given.data)
            for n_labels in given.labels
            for seed in given.seeds
        )
        errors = pd.DataFrame(filter(None, found)).groupby(["labels", "classes", "table"]).mean()
        ratios = errors[["linear", "trees"]].rdiv(errors["ours"], axis=0)
        show(errors.join(ratios.add_prefix("ours / ")))
        show(ratios.groupby(["labels", "classes"]).agg([geometric_mean, "max"]).stack(0))


if __name__ == "__main__":
    main()
