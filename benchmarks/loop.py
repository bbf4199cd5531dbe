"""The labelling loop beside other ways to choose, the honesty of its test, and its speed."""

import resource
import time
import warnings

import numpy as np
import pandas as pd
from chosen_labels import BATCHES, error_with, loop, n_labels_for, pool_and_rest
from common import geometric_mean, hide, parser, show, standardised, timed
from joblib import Parallel, delayed
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

from contextures import ContextEncoder, ContextureClassifier, evaluate, suggest
from contextures.choosing.goal import LabelsSoFar
from contextures.choosing.model_goal import ModelGoal
from contextures.contexts import Neighbors
from contextures.core.labels import read_labels
from contextures.data.kinds import as_input
from contextures.labelling.adviser import advise
from contextures.predictors.settings import Settings
from contextures.runtime.resources import using
from contextures.targets.metrics import wilson

PEER_SETS = (
    "adult", "letter", "pendigits", "phoneme", "satimage", "spambase", "stackoverflow", "usps",
)  # fmt: skip


def peer_labels(method, X, y, n_labels, seed):
    """Those that need a classifier get logistic regression, and start with a random batch."""
    from skactiveml import pool
    from skactiveml.classifier import SklearnClassifier

    X = standardised(X, 4) if isinstance(X, pd.DataFrame) else (X - X.mean(axis=0)) / X.std()
    codes = np.unique(y, return_inverse=True)[1]
    known = np.full(len(y), np.nan)
    strategy = {
        "MaxHerding": pool.MaxHerding(random_state=seed),
        "TypiClust": pool.TypiClust(random_state=seed),
        "BADGE": pool.Badge(random_state=seed),
        "margin": pool.UncertaintySampling("margin_sampling", random_state=seed),
    }[method]
    options = {}
    if method in ("BADGE", "margin"):
        logistic = LogisticRegression(max_iter=300)
        options["clf"] = SklearnClassifier(logistic, classes=np.unique(codes), random_state=seed)
    size = n_labels // BATCHES
    for batch in range(BATCHES):
        is_blind = options and not batch
        rows = np.arange(size) if is_blind else strategy.query(X, known, batch_size=size, **options)
        known[rows] = codes[rows]
    return np.flatnonzero(~np.isnan(known))


def peer_draw(data, name, seed):
    warnings.simplefilter("ignore")
    sets = pool_and_rest(data, name, seed)
    X, y = sets[:2]
    n_labels = n_labels_for(name, y)
    chosen = {"ours": loop(name, X, y, n_labels, 0, seed)[0]}
    for method in ("MaxHerding", "TypiClust", "BADGE", "margin"):
        chosen[method] = peer_labels(method, X, y, n_labels, seed)
    return {"set": name} | {key: error_with(name, sets, rows, seed) for key, rows in chosen.items()}


def peers(given):
    jobs = [(name, seed) for name in PEER_SETS for seed in range(3)]
    found = Parallel(-1)(delayed(peer_draw)(given.data, *job) for job in jobs)
    errors = pd.DataFrame(found).groupby("set").mean()
    show(errors)
    print("Ours over each:", errors.rdiv(errors["ours"], axis=0).agg(geometric_mean).round(3))


def honest_draw(data, name, seed):
    warnings.simplefilter("ignore")
    X, y, X_rest, y_rest = pool_and_rest(data, name, seed)
    X, y = X[:1000], y[:1000]
    labelled, random = loop(name, X, y, 200, 0.2, seed)
    result = evaluate(
        ContextureClassifier(random_state=seed), X, hide(y, labelled), random_rows=random
    )
    score = result.summary["evaluation"]["scores"]["model"]
    reference = wilson(score["value"], len(random))
    truth = result.model.score(X_rest, y_rest)
    return {
        "set": name,
        "covers": score["low"] <= truth <= score["high"],
        "bias": score["value"] - truth,
        "width over Wilson's": (score["high"] - score["low"]) / (reference.high - reference.low),
    }


def honesty(given):
    jobs = [
        (name, seed) for name in ("phoneme", "magic_telescope", "satimage") for seed in range(20)
    ]
    found = pd.DataFrame(Parallel(-1)(delayed(honest_draw)(given.data, *job) for job in jobs))
    show(found.groupby("set").mean())
    print(found.drop(columns="set").agg(["mean", "max"]))


def embedded_rows(n_rows, width):
    X, y = make_classification(
        n_rows, width, n_informative=16, n_classes=10, class_sep=2, random_state=0
    )
    return X.astype(np.float32), hide(y, np.arange(100))


def speed(given):
    suggest(*embedded_rows(5000, 32))  # compiles the loops
    X, y = embedded_rows(1_000_000, 32)
    seconds = timed(lambda: suggest(X, y, task="classification"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    one_fit = timed(lambda: ContextEncoder(Neighbors(), random_state=0).fit(X[: given.rows]))
    print(
        f"suggest: {seconds:.1f} s and {peak:.1f} GB. Neighbors on {given.rows:,}: {one_fit:.1f} s"
    )

    X, y = embedded_rows(50_000, 384)
    labels = read_labels(y, True)
    with using():
        goal = ModelGoal(as_input(X), labels.rows, Settings(seed=0))
        start = time.perf_counter()
        advise(goal, LabelsSoFar.of(labels))
        seconds = time.perf_counter() - start
    one_fit = timed(lambda: ContextureClassifier(random_state=0).fit(X, y))
    print(f"The page's new batch: {seconds:.2f} s. One fit: {one_fit:.1f} s")


def main():
    studies = {study.__name__: study for study in (peers, honesty, speed)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=studies, default=studies)
    arguments.add_argument("--rows", type=int, default=1_000_000, help="for the fit of Neighbors")
    given = arguments.parse_args()
    for name in given.only:
        studies[name](given)


if __name__ == "__main__":
    main()
