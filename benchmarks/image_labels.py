"""Accuracy of the command `fit` on arrays of digits with 100 labels, and nothing else given."""

import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import hide, parser, show

from contextures.workflows import fit_file

N_LABELS = 100


def run(data, name, seed, seconds, folder):
    archive = np.load(data / "images" / f"{name}.npz")
    images, y = archive["images"], archive["labels"]
    known, rest = np.split(np.random.default_rng(seed).permutation(len(y)), [N_LABELS])
    np.savez(folder / "digits.npz", X=images, y=hide(y, known).astype(float))
    start = time.perf_counter()
    result = fit_file(folder / "digits.npz", target="y", time_limit=seconds, random_state=seed)
    taken = time.perf_counter() - start
    accuracy = result.model.score(images[rest], y[rest])
    return {"set": name, "seed": seed, "images": len(y), "seconds": taken, "accuracy": accuracy}


def main():
    warnings.simplefilter("ignore")
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", default=["mnist", "usps"])
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    arguments.add_argument("--time-limit", type=float, default=600)
    given = arguments.parse_args()
    found = []
    for name in given.sets:
        for seed in given.seeds:
            with tempfile.TemporaryDirectory() as folder:
                found.append(run(given.data, name, seed, given.time_limit, Path(folder)))
    show(pd.DataFrame(found).set_index("set"), digits=4)


if __name__ == "__main__":
    main()
