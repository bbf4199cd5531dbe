"""Distinct short texts through `fit` and `predict`, on a local cluster with one thread a worker.

Each command is a process of its own, and the client of a cluster that starts with an empty cache.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import show
from distributed import LocalCluster

from contextures.pretrained.catalogue import ENGLISH

N_LABELS, PART_ROWS = 200, 10_000
THINGS = {
    "animal": "dog cat horse rabbit goat sheep lion tiger mouse wolf bear fox deer duck owl frog",
    "vehicle": "truck car bus tractor van bike taxi train boat plane ship jeep ferry cart jet tram",
    "food": "bread cheese apple soup rice cake pasta salad pie bean egg lemon pizza nut ham stew",
    "tool": "hammer pin drill knife spade axe brush ladder nail rope wrench hook pump awl rake tap",
}
KINDS = "old new big small red blue green black white odd fine cheap heavy wet dry lost long good"
VERBS = "saw found sold bought drew liked left took kept hid moved needed wanted missed chose got"
PEOPLE = "we they you he she I"
TIMES = "today yesterday again twice there here once early"


def write_texts(folder, n_rows):
    """Write sentences such as "we sold the old goat today". Return each one's class."""
    things = [(name, thing) for name, words in THINGS.items() for thing in words.split()]
    choices = [PEOPLE.split(), VERBS.split(), KINDS.split(), things, TIMES.split()]
    rng = np.random.default_rng(0)
    every = list(itertools.product(*choices))
    drawn = [every[at] for at in rng.permutation(len(every))[:n_rows]]
    texts = [f"{who} {did} the {kind} {thing} {when}" for who, did, kind, (_, thing), when in drawn]
    truth = pd.Series([name for _, _, _, (name, _), _ in drawn])
    table = pd.DataFrame({"text": texts, "topic": truth.where(rng.permutation(n_rows) < N_LABELS)})
    assert table["text"].nunique() == n_rows
    folder.mkdir()
    for start in range(0, n_rows, PART_ROWS):
        table[start : start + PART_ROWS].to_parquet(folder / f"{start}.parquet", index=False)
    return truth


def measured(*arguments):
    """Return the seconds of a command, and the peak of its own memory in megabytes."""
    start = time.perf_counter()
    line = [sys.executable, "-m", "contextures", *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL) as process:
        peak = 0
        while process.poll() is None:
            peak = max(peak, high_water_mark(process.pid))
            time.sleep(0.1)
    if process.returncode:
        raise SystemExit(" ".join(line))
    return time.perf_counter() - start, peak


def high_water_mark(process):
    """Linux keeps it. That of `getrusage` would count this process's memory too."""
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) * 1024 / 1e6


def measure(n_rows, n_workers):
    with tempfile.TemporaryDirectory() as name:
        parts, run, out = (Path(name, each) for each in ("parts", "run", "out.parquet"))
        truth = write_texts(parts, n_rows)
        os.environ["CONTEXTURES_CACHE"] = str(Path(name, "cache"))
        with LocalCluster(
            n_workers=n_workers, threads_per_worker=1, dashboard_address=None
        ) as cluster:
            far = ("--scheduler", cluster.scheduler_address)
            fit = measured("fit", parts, "--target", "topic", "--no-fine-tune", "--out", run, *far)
            predict = measured("predict", run, parts, "-o", out, *far)
        right = pd.read_parquet(out)["prediction"] == truth
    return {
        "rows": f"{n_rows:,}",
        "workers": n_workers,
        "fit, s": fit[0],
        "predict, s": predict[0],
        "both, s": fit[0] + predict[0],
        "client in fit, MB": fit[1],
        "client in predict, MB": predict[1],
        "accuracy, %": 100 * right.mean(),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[20_000, 200_000])
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2])
    given = parser.parse_args()
    ENGLISH.fetch()
    runs = itertools.starmap(measure, itertools.product(given.rows, given.workers))
    show(pd.DataFrame(runs).set_index("rows"), digits=4)
