"""Anchored neighbours: few labels on MNIST on a cluster, and ten million rows from Parquet.

Memory is the peak, sampled ten times a second, of the command and all its workers together.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from common import mnist, parser, show

from contextures import load

PART_ROWS = 100_000


def measured(*arguments):
    """Seconds and peak gigabytes of a command."""
    start, peak = time.perf_counter(), 0
    line = [sys.executable, "-m", "contextures", *map(str, arguments)]
    with psutil.Popen(line, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.1)
    if process.returncode:
        raise SystemExit(" ".join(line))
    return {"seconds": time.perf_counter() - start, "GB": peak / 1e9}


def megabytes(run):
    return sum(file.stat().st_size for file in run.glob("model.*")) / 1e6


def digits(data, folder, seeds):
    X, y = mnist(data)
    np.save(folder / "mnist.npy", X)
    for seed in seeds:
        rows = np.random.default_rng(seed).permutation(len(y))[:100]
        sheet = pd.DataFrame({"row": rows, "pick": "random", "digit": y[rows]})
        sheet.to_csv(folder / "labels.csv", index=False)
        cost = measured(
            *("fit", folder / "mnist.npy", "--labels", folder / "labels.csv", "--target", "digit"),
            *("--scheduler", "local", "--out", folder / "run", "--overwrite"),
        )
        right = load(folder / "run").predict(X) == y
        accuracy = 100 * np.delete(right, rows).mean()
        yield {
            "work": f"MNIST, draw {seed}",
            **cost,
            "MB": megabytes(folder / "run"),
            "%": accuracy,
        }


def long_tables(folder):
    """Rows on a smooth 8-dimensional manifold in 32 columns."""
    rng = np.random.default_rng(0)
    directions = rng.normal(size=(8, 32)).astype(np.float32)
    (parts := folder / "parts").mkdir()
    for n_rows in (1_000_000, 10_000_000):
        for number in range(len(list(parts.iterdir())), n_rows // PART_ROWS):
            X = np.sin(rng.random((PART_ROWS, 8), dtype=np.float32) @ directions)
            pd.DataFrame(X).add_prefix("x").to_parquet(parts / f"{number}.parquet")
        for scheduler in ("local", "disk"):
            cost = measured(
                *("fit", parts, "--context", "neighbors", "--scheduler", scheduler),
                *("--out", folder / "run", "--overwrite"),
            )
            yield {"work": f"{n_rows:,} × 32, {scheduler}", **cost, "MB": megabytes(folder / "run")}


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=["mnist", "long"])
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    given = arguments.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if given.only != "long":
            show(pd.DataFrame(digits(given.data, Path(name), given.seeds)).set_index("work"))
        if given.only != "mnist":
            show(pd.DataFrame(long_tables(Path(name))).set_index("work"))
