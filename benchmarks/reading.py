"""How long a CSV takes to read, beside Parquet and pandas, and how that grows with its size."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import command, show, timed

REPEATS = 3
# Each size gets a process of its own, so that the peak of its memory is its own.
READ_AND_PREPARE = """
import sys, time, psutil, pandas
from contextures.data.kinds import as_input
from contextures.data.files.tables import Reading, read_table
from pathlib import Path
def work(path):
    start = time.perf_counter()
    data = as_input(read_table(Path(path), Reading(), as_text=()))
    data.preparation(None)(data.rows)
    return time.perf_counter() - start
before = psutil.Process().memory_info().rss
seconds = work(sys.argv[1])
peak = 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
print(min(seconds, work(sys.argv[1])), (peak - before) / 1e6)
"""


def numbers(n_rows, width):
    values = np.random.default_rng(0).normal(size=(n_rows, width)).round(6)
    return pd.DataFrame(values).add_prefix("x")


def best(work):
    return min(timed(work) for _ in range(REPEATS))


def whole_fit(folder):
    frame = numbers(200_000, 20)
    frame.to_csv(folder / "d.csv", index=False)
    frame.to_parquet(folder / "d.parquet")
    flags = ["--context", "linear", "--out", folder / "run", "--overwrite"]
    # The two take turns, so that a slow spell of the machine falls on both.
    seconds = {"d.csv": [], "d.parquet": []}
    for _ in range(REPEATS):
        for name, times in seconds.items():
            times.append(timed(lambda name=name: command("fit", folder / name, *flags)))
    for name, times in seconds.items():
        print(f"fit {name}: {min(times):.2f} s")


def one_size(path, n_rows, width):
    numbers(n_rows, width).to_csv(path, index=False)
    output = subprocess.check_output([sys.executable, "-c", READ_AND_PREPARE, path])
    seconds, megabytes = map(float, output.split())
    return {"seconds": seconds, "MB": megabytes, "pandas": best(lambda: pd.read_csv(path))}


def main():
    sizes = [(200, 2000), (200, 20_000), (50_000, 20), (500_000, 20)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        whole_fit(folder)
        show(pd.DataFrame({str(size): one_size(folder / "d.csv", *size) for size in sizes}).T)


if __name__ == "__main__":
    main()
