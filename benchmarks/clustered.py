"""Accuracy with 100 labels on digits and MNIST, and with 20 labels a class on Cora."""

import time
import warnings

import baselines
import numpy as np
import pandas as pd
from common import hide, mnist, parser, show
from sklearn.datasets import load_digits

from contextures import ContextureClassifier
from contextures.contexts import Graph


def images(X, y, seed):
    order = np.random.default_rng(seed).permutation(len(y))
    known, rest = order[:100], order[100:]
    start = time.perf_counter()
    model = ContextureClassifier(random_state=seed).fit(X, hide(y, known))
    found = {"seconds": time.perf_counter() - start, "ours": model.score(X[rest], y[rest])}
    return found | peers(X / X.max(), y, known, rest)


def peers(X, y, known, rest):
    fits = {"linear": baselines.linear, "xgboost": baselines.default_xgboost}
    return {
        k: np.mean(fit(X[known], y[known], X[rest], False) == y[rest]) for k, fit in fits.items()
    }


def cora(data, seed, unseen):
    """With `unseen`, 500 nodes and their edges are left out, then scored from their words."""
    X = np.load(data / "graph" / "cora_features.npz")["features"]
    y = pd.read_csv(data / "graph" / "cora_labels.csv")["label"].to_numpy()
    edges = pd.read_csv(data / "graph" / "cora_edges.csv").to_numpy()
    order = np.random.default_rng(seed).permutation(len(y))
    X, y, edges = X[order], y[order], order.argsort()[edges]
    known = np.concatenate([np.flatnonzero(y == label)[:20] for label in np.unique(y)])
    n = len(y) - 500 * unseen
    rest = np.arange(n, len(y)) if unseen else np.setdiff1d(np.arange(n), known)
    start = time.perf_counter()
    model = ContextureClassifier([Graph(edges[edges.max(axis=1) < n])], random_state=seed)
    model.fit(X[:n], hide(y[:n], known))
    found = {"seconds": time.perf_counter() - start, "ours": model.score(X[rest], y[rest])}
    return found | peers(X, y, known, rest)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+")
    given = arguments.parse_args()
    warnings.simplefilter("ignore")
    studies = {
        "digits": (5, lambda seed: images(*load_digits(return_X_y=True), seed)),
        "mnist": (5, lambda seed: images(*mnist(given.data), seed)),
        "cora": (10, lambda seed: cora(given.data, seed, unseen=False)),
        "cora-unseen": (10, lambda seed: cora(given.data, seed, unseen=True)),
    }
    means = {
        name: pd.DataFrame(map(study, range(draws))).mean()
        for name, (draws, study) in studies.items()
        if name in (given.only or studies)
    }
    show(pd.DataFrame(means).T.rename_axis("data"))


if __name__ == "__main__":
    main()
