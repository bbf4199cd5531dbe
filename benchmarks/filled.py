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
#: The number of rows, and the share of the labels that is drawn at random.
CASES = {
    "random labels": (1000, 1.0),
    "random labels, 20 rows left": (LABELS + 20, 1.0),
    "chosen labels": (1000, 0.3),
    "chosen labels, 400 rows": (400, 0.3),
}


def labelled_rows(X, y, task, random_share, seed):
    """Return the rows that get labels, and those of them that were drawn at random."""
    if random_share == 1:
        return np.arange(LABELS), None
    picks = pd.DataFrame({"row": np.zeros(0, int), "pick": ""})
    for _ in range(BATCHES):
        known = hide(y, picks["row"]) if len(picks) else None
        batch = suggest(X, known, LABELS // BATCHES, random_share, task, seed)
        picks = pd.concat([picks, batch])
    return picks["row"].to_numpy(), picks["row"][picks["pick"] == "random"].to_numpy()


def draw(data, name, case, seed):
    n_rows, random_share = CASES[case]
    X, y = table(data, name, n_rows, seed)
    kind = ContextureRegressor if name in REGRESSION else ContextureClassifier
    labelled, random_rows = labelled_rows(X, y, kind.task, random_share, seed)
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
