"""The command `fit` as a whole process: beside a search, on one core and on two, and its first run.

A table has 4,000 rows and 500 labels. A search is the cross-validation of the picked baseline. A
first run starts with an empty Numba cache. The kinds of run take turns, and each time is the median
over the rounds. Holding a process to some cores needs Linux.
"""

import os
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from baselines import picked
from common import REGRESSION, command, hide, parser, show, standardised, table, table_names, timed

N_ROWS, N_LABELS = 4000, 500
CORES = sorted(os.sched_getaffinity(0))[:2]


def seconds_of_fit(file, task, cores):
    os.sched_setaffinity(0, cores)  # the command inherits this
    # The peers are told the task too. A few of abalone's ages would pass for classes.
    options = "--target", "target", "--task", task, "--out", file.with_name("run"), "--overwrite"
    seconds = timed(lambda: command("fit", file, *options))
    os.sched_setaffinity(0, CORES)
    return seconds


def one_round(frame, y, is_regression):
    X, task = standardised(frame, clip=4), "regression" if is_regression else "classification"
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "table.csv"
        frame.assign(target=hide(y, np.arange(N_LABELS))).to_csv(file, index=False)
        os.environ["NUMBA_CACHE_DIR"] = str(Path(folder) / "compiled")
        return {
            "first": seconds_of_fit(file, task, CORES),
            "two cores": seconds_of_fit(file, task, CORES),
            "one core": seconds_of_fit(file, task, CORES[:1]),
            "search": timed(
                lambda: picked(X[:N_LABELS], y[:N_LABELS], X[N_LABELS:], is_regression)
            ),
        }


def measure(data, name, n_rounds):
    frame, y = table(data, name, N_ROWS)
    rounds = [one_round(frame, y, name in REGRESSION) for _ in range(n_rounds)]
    seconds = pd.DataFrame(rounds).median()
    usual = seconds["two cores"]
    return {
        "Seconds": usual,
        "In searches": usual / seconds["search"],
        "Times as fast as on one core": seconds["one core"] / usual,
        "The first run, over the second": seconds["first"] / usual,
    }


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--tables", nargs="+", help="by default every fourth, and kr_vs_kp")
    arguments.add_argument("--rounds", type=int, default=3)
    given = arguments.parse_args()
    warnings.simplefilter("ignore")
    if len(CORES) < 2:
        raise SystemExit("This needs two cores.")
    names = given.tables or [*table_names(given.data)[::4], "kr_vs_kp"]
    show(pd.DataFrame({name: measure(given.data, name, given.rounds) for name in names}))


if __name__ == "__main__":
    main()
