"""Whether the filled file's interval covers its true score, and its width over the test's."""

import warnings

import numpy as np
import pandas as pd
from common import REGRESSION, hide, parser, show, table

from contextures import ContextureClassifier, ContextureRegressor, evaluate, fill, suggest

TABLES = [
    "phoneme", "abalone", "churn", "cpu_act", "satimage", "wine_quality",
    "credit_g", "california_housing", "spambase", "kr_vs_kp",
]  # fmt: skip
LABELS = 160
BATCHES = 2
#: The number of rows, and the options of `suggest`, or None for labels that are all random.
CASES = {
    "random labels": (1000, None),
    "random labels, 20 rows left": (LABELS + 20, None),
    "chosen labels": (1000, {"check": 0.3}),
    "chosen labels, 400 rows": (400, {"check": 0.3}),
    "labels of the goal count": (1000, {"goal": "count"}),
}


def labelled_rows(X, y, task, options, seed):
    """Return the rows that get labels, and how they were picked."""
    if options is None:
        return np.arange(LABELS), None
    picks = None
    for _ in range(BATCHES):
        known = None if picks is None else hide(y, picks["row"])
        batch = suggest(X, known, LABELS // BATCHES, task=task, random_state=seed, **options)
        picks = pd.concat([picks, batch])
    return picks["row"].to_numpy(), picks


def draw(data, name, case, seed):
    n_rows, options = CASES[case]
    X, y = table(data, name, n_rows, seed)
    kind = ContextureRegressor if name in REGRESSION else ContextureClassifier
    labelled, random_rows = labelled_rows(X, y, kind.task, options, seed)
    estimator = kind(random_state=seed, fine_tune=False)
    result = evaluate(estimator, X, hide(y, labelled), random_rows=random_rows)
    answers = fill(result, X)["target"].to_numpy()
    truth = np.sqrt(np.mean((answers - y) ** 2)) if name in REGRESSION else np.mean(answers == y)
    stated, tested = result.summary["filled"], result.summary["evaluation"]["scores"]["model"]
    if stated["value"] is None:
        return {"case": case, "withheld": 1}
    return {
        "case": case,
        "withheld": 0,
        "covers": float(stated["low"] - 1e-9 <= truth <= stated["high"] + 1e-9),
        "width": (stated["high"] - stated["low"]) / (tested["high"] - tested["low"]),
    }


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--draws", type=int, default=5, help="for each table and case")
    given = arguments.parse_args()
    warnings.simplefilter("ignore")
    jobs = [(name, case, seed) for seed in range(given.draws) for name in TABLES for case in CASES]
    found = pd.DataFrame([draw(given.data, *job) for job in jobs])
    both = pd.concat([found, found.assign(case="all")])
    show(
        both.groupby("case", sort=False).agg(
            runs=("covers", "count"),
            withheld=("withheld", "sum"),
            covers=("covers", "mean"),
            width=("width", "mean"),
            widest=("width", "max"),
        )
    )


if __name__ == "__main__":
    main()
