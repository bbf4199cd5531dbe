"""How long `label` takes to its first row, as a whole process with an empty cache.

The texts are generated, and all differ. The model is downloaded beforehand.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pandas as pd
import psutil

from contextures.pretrained.catalogue import ENGLISH

SIZES = (1000, 100_000)
WORDS = """
    the my a your this that was is has not never still again late broken wrong missing parcel order
    invoice card refund courier address payment account box price receipt arrived charged sent lost
    paid asked please why when yesterday today twice and but with for from about after, now, "soon"
"""


def write_texts(path, count):
    """Some have commas and quotes, as real ones do."""
    rng, words = np.random.default_rng(count), np.array(WORDS.split())
    texts = [" ".join(rng.choice(words, rng.integers(10, 30))) for _ in range(count)]
    assert len(set(texts)) == count
    pd.DataFrame({"text": texts}).to_csv(path, index=False)


def ask(address, body=None):
    content = body and json.dumps(body).encode()
    request = Request(address, content, {"Content-Type": "application/json"})
    with build_opener(ProxyHandler({})).open(request) as reply:
        return json.load(reply)


def sitting(texts):
    """Return the seconds from the start to each event, and those that Ctrl-C then takes."""
    with tempfile.TemporaryDirectory() as folder:
        line = ["label", texts, "--target", "topic", "--labels", Path(folder, "answers.csv")]
        start = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, "-m", "contextures", *line, "--json"],
            env=os.environ | {"CONTEXTURES_CACHE": str(Path(folder, "cache"))},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        ) as process:
            try:
                address = next(each for each in process.stdout if "http" in each).split('"')[-2]
                row = ask(address + "state")["current"]["row"]
                seconds = {"first row": time.perf_counter() - start}
                seconds["its processor time"] = sum(psutil.Process(process.pid).cpu_times()[:2])
                ask(address + "answer", {"row": row, "label": "billing"})
                seconds["first answer saved"] = time.perf_counter() - start
                while ENGLISH.name not in (state := ask(address + "state"))["choice"]:
                    assert not state["failure"], state["failure"]
                    time.sleep(0.2)
                seconds["rows are chosen"] = time.perf_counter() - start
            finally:
                start = time.perf_counter()
                process.send_signal(signal.SIGINT)
        return seconds | {"Ctrl-C": time.perf_counter() - start}


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--runs", type=int, default=5)
    runs = arguments.parse_args().runs
    ENGLISH.fetch()
    with tempfile.TemporaryDirectory() as folder:
        files = {size: Path(folder, f"{size}.csv") for size in SIZES}
        for size, file in files.items():
            write_texts(file, size)
        found = [{"texts": size} | sitting(files[size]) for _ in range(runs) for size in SIZES]
    medians = pd.DataFrame(found).groupby("texts").median().T
    medians["ratio"] = medians[SIZES[1]] / medians[SIZES[0]]
    print(medians.round(2))


if __name__ == "__main__":
    main()
