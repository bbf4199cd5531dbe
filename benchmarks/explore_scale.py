"""The whole command `explore` on many rows, beside one fit of `Neighbors` on the same rows.

Each runs in a process of its own, from its start, after a warm-up that compiles the loops. The rows
are the smooth 8-dimensional manifold in 32 columns of speed.py, or 20 clusters on it.
Peak memory is read from /proc, so this needs Linux.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import show

PEAK = """
import re
print(re.search(r"VmHWM:.*?([0-9]+)", open("/proc/self/status").read())[1])
"""
EXPLORE = """
import sys
from contextures.cli import main
assert main(["explore", sys.argv[1], "--out", sys.argv[2], "--overwrite"]) == 0
"""
NEIGHBORS = """
import sys
import numpy as np
from contextures import ContextEncoder
from contextures.contexts import Neighbors
ContextEncoder(Neighbors(30), 64, random_state=0).fit_transform(np.load(sys.argv[1]))
"""
WARM_UP_ROWS = 60_000  # enough for the approximate search


def rows(count, shape):
    rng = np.random.default_rng(0)
    latent = rng.random((count, 8), dtype=np.float32)
    if shape == "clusters":
        centres = rng.random((20, 8), dtype=np.float32)
        latent = centres[rng.integers(0, 20, count)] + 0.4 * latent
    return np.sin(latent @ np.random.default_rng(1).normal(size=(8, 32)).astype(np.float32))


def measured(program, *arguments):
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    line = [sys.executable, "-c", program + PEAK, *map(str, arguments)]
    printed = subprocess.run(line, stdout=subprocess.PIPE, text=True, check=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return {
        "seconds": time.perf_counter() - start,
        "CPU seconds": after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime,
        "GB": int(printed.split()[-1]) * 1024 / 1e9,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--shape", choices=["smooth", "clusters"], default="smooth")
    parser.add_argument("--no-warm-up", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        file, out = Path(folder, "X.npy"), Path(folder, "explored")
        for count in [options.rows] if options.no_warm_up else [WARM_UP_ROWS, options.rows]:
            np.save(file, rows(count, options.shape))
            fit, ours = measured(NEIGHBORS, file), measured(EXPLORE, file, out)
        ours["page MB"] = (out / "explore.html").stat().st_size / 1e6
        ours["groups"] = len(pd.read_csv(out / "groups.csv"))
    ours["times the fit"] = ours["seconds"] / fit["seconds"]
    show(pd.DataFrame({"Neighbors": fit, "explore": ours}).T)


if __name__ == "__main__":
    main()
