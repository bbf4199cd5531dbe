"""`contextures fit` with defaults on every whole table, with 100 labels and with all.

The figures are the report's own: RMSE or the error rate on held-out labels, beside its tuned
linear model and boosted trees, with its two verdicts. Each run has one thread.
"""

import json
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import REGRESSION, command, parser, show, table, table_names
from joblib import Parallel, delayed


def run(data, name, n_labels, folder):
    (folder := folder / name).mkdir(exist_ok=True)
    frame, y = table(data, name)
    target = pd.Series(y, dtype=object).where(np.arange(len(y)) < (n_labels or len(y)))
    frame.assign(target=target).to_csv(folder / "data.csv", index=False)
    task, start = "regression" if name in REGRESSION else "classification", time.perf_counter()
    arguments = ["--target", "target", "--task", task, "--out", folder / "run", "--overwrite"]
    summary = json.loads(
        command("fit", folder / "data.csv", *arguments, "--json", "--threads", 1).stdout
    )
    seconds, scores = time.perf_counter() - start, summary["evaluation"]["scores"]
    errors = {
        method: scores[method]["value"] if name in REGRESSION else 1 - scores[method]["value"]
        for method in ("model", "linear", "trees")
    }
    verdicts = {key: answer["verdict"] for key, answer in summary["answers"].items()}
    return {"table": name, "rows": len(y), **errors, **verdicts, "seconds": round(seconds)}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--labels", type=int, nargs="+", default=[100, 0], help="0 for all")
    arguments.add_argument("--tables", nargs="+")
    given = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for n_labels in given.labels:
            names = given.tables or table_names(given.data)
            jobs = (delayed(run)(given.data, name, n_labels, Path(folder)) for name in names)
            rows = Parallel(-1, prefer="threads")(jobs)
            print(f"\n{n_labels or 'All'} labels")
            show(pd.DataFrame(rows).set_index("table"))


if __name__ == "__main__":
    main()
