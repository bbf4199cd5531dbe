"""Time, peak memory and error beside peers, on the same rows and threads.

Each contestant runs in a process of its own, after a warm-up on a few thousand rows. Runs under
five seconds are the median of three. Errors are against the exact iterative solver. Peak memory is
read from /proc, so this needs Linux.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import peers
from common import REGRESSION, hide, mnist, parser, show, standardised, table
from joblib.externals.loky import ProcessPoolExecutor
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

from contextures import ContextEncoder, score_contexts
from contextures.contexts import RBF, Neighbors
from contextures.diagnostics import cca

MEASURED = """
import re, sys
from contextures.cli import main
status = main()
print(re.search(r"VmHWM:.*?([0-9]+)", open("/proc/self/status").read())[1], file=sys.stderr)
sys.exit(status)
"""
CONTEXTS = {"neighbors": Neighbors(30), "rbf": RBF(0.1)}


def rows(data, name):
    if name == "mnist":
        return mnist(data)[0].astype(np.float32)
    if isinstance(name, int):  # a smooth 8-dimensional manifold in 32 columns
        latent = np.random.default_rng(0).random((name, 8), dtype=np.float32)
        return np.sin(latent @ np.random.default_rng(1).normal(size=(8, 32)).astype(np.float32))
    return standardised(table(data, name)[0])


def timed(function, *arguments):
    times = []
    while len(times) < 3 and sum(times[:1]) < 5:
        start, result = time.perf_counter(), None
        result = function(*arguments)
        times.append(time.perf_counter() - start)
    return float(np.median(times)), result


def _alone(function, data, name, arguments):
    warnings.simplefilter("ignore")
    X = rows(data, name)
    function(X[:5500], *arguments)
    seconds, result = timed(function, X, *arguments)
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return seconds, int(peak) * 1024 / 1e9, result


def alone(function, data, name, *arguments):
    """Seconds, peak gigabytes and result of `function` on the named rows."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(_alone, function, data, name, arguments).result()


def ours(X, context, solver="auto"):
    encoder = ContextEncoder(CONTEXTS[context], 64, solver=solver, random_state=0)
    return encoder.fit_transform(X)[:100_000].copy(), encoder.spectrum_


def accuracy(found, X, context):
    Z, spectrum = ours(X, context, "iterative")
    miss = np.abs(found[1].singular_values - spectrum.singular_values).max()
    recall = f", recall {found[1].recall:.3f}" if found[1].recall else ""
    return f"s within {miss:.4f}, CCA {cca(found[0], Z):.3f}{recall}"


def line(work, seconds, peak, peer, theirs, note=""):
    ratio = {"peer": peer, "its seconds": theirs, "times as fast": theirs / seconds}
    return {"work": work, "seconds": seconds, "GB": peak, **ratio, "result": note}


def encoders(data, name, context, rivals):
    seconds, peak, found = alone(ours, data, name, context)
    note = accuracy(found, rows(data, name), context)
    for rival in rivals:
        yield line(
            f"{context}, {name}", seconds, peak, rival.__name__, alone(rival, data, name)[0], note
        )


def process(*arguments):
    """Seconds, peak gigabytes and output of a Python process, from its start."""
    line = [sys.executable, "-c", MEASURED, *map(str, arguments)]
    seconds, done = timed(lambda: subprocess.run(line, capture_output=True, text=True, check=True))
    return seconds, int(done.stderr.split()[-1]) * 1024 / 1e9, done.stdout


def whole_fit(data, name, n_rows, n_labels):
    frame, y = table(data, name, n_rows)
    with tempfile.TemporaryDirectory() as folder:
        frame.assign(target=hide(y, np.arange(n_labels))).to_csv(
            file := Path(folder) / "d.csv", index=False
        )
        # The peers are told the task too. A few of abalone's ages would pass for classes.
        task = "regression" if name in REGRESSION else "classification"
        out = "--out", Path(folder) / "run", "--overwrite"
        return process("fit", file, "--target", "target", "--task", task, *out)[:2]


def commands(data):
    name, kernel_pca = "magic_telescope", alone(peers.kernel_pca, data, "magic_telescope")[0]
    yield line(
        f"fit, {name}, 100 labels",
        *whole_fit(data, name, None, 100),
        "3 kernel_pca",
        3 * kernel_pca,
    )
    X = rows(data, name)
    specs = {f"neighbors:k={k}": Neighbors(k) for k in (5, 8, 12, 20, 30, 50, 80, 120, 200, 300)}
    specs |= {f"rbf:gamma={g:.3g}": RBF(g) for g in np.geomspace(0.003, 3, 10)}
    with tempfile.TemporaryDirectory() as folder:
        np.save(file := Path(folder) / "X.npy", X)
        seconds, peak, out = process(
            "score", file, "--json", *(f"--context={spec}" for spec in specs)
        )
    few = pd.DataFrame(json.loads(out)["contexts"]).set_index("context")
    full = pd.DataFrame(score_contexts(X, specs, max_rows=len(X)).contexts).set_index("context")
    moved = (few["tau"].astype(float) / full["tau"] - 1).abs()
    note = (
        f"against all rows, τ moves by a median of {moved.median():.0%}, "
        f"at most {moved.max():.0%}; "
        f"Spearman {few['score'].corr(full['score'], 'spearman'):.2f} for the score and "
        f"{few['tau'].corr(full['tau'], 'spearman'):.2f} for τ; "
        f"its pick ranks {full.index.get_loc(few.index[0]) + 1}"
    )
    yield line(f"score, 20 contexts, {name}", seconds, peak, "2 kernel_pca", 2 * kernel_pca, note)
    sklearn = timed(subprocess.check_call, [sys.executable, "-c", "import sklearn"])[0]
    yield line("--help", *process("--help")[:2], "import sklearn", sklearn)


def transform(data):
    from umap import UMAP

    train, new = np.split(rows(data, "mnist"), [60_000])
    encoder, umap = ContextEncoder(Neighbors(30), 64).fit(train), UMAP(30, 64).fit(train)
    umap.transform(new[:500])
    seconds, theirs = timed(encoder.transform, new)[0], timed(umap.transform, new)[0]
    yield line("transform, 10,000 of mnist", seconds, np.nan, "umap", theirs)


def million(data):
    seconds, peak, found = alone(ours, data, 1_000_000, "neighbors")
    exact = ours(rows(data, 100_000), "neighbors", "iterative")[0]
    note = f"CCA {cca(found[0], exact):.3f} with the exact 100,000, recall {found[1].recall:.3f}"
    small = alone(ours, data, 100_000, "neighbors")[0]
    yield line("neighbors, 1,000,000 × 32", seconds, peak, "12 of 100,000 rows", 12 * small, note)


def dense_steps(data):
    """Only the multiplications of a step count, but all of its time does."""
    from contextures.core.kernels import Gaussian, KernelSum
    from contextures.core.linalg import inner
    from contextures.runtime.resources import using
    from contextures.search.index import Index

    A, X = np.ones((4096, 4096), np.float32), rows(data, "mnist")[:20_000]
    rate, V = 2 * 4096**3 / timed(np.matmul, A, A)[0], np.ones((400_000, 96), np.float32)
    W, small = V + 1, rows(data, "magic_telescope")
    features = KernelSum(Gaussian(0.1), small[:512], np.ones((512, 512)))
    steps = {
        "exact search": (lambda: Index(X, 30).search(X[:5000]), 5000 * X.size),
        "landmark features": (lambda: features(small, np.float32), len(small) * 512 * 524),
        "block inner products": (lambda: inner(V, W), V.size * 96),
    }
    for name, (step, products) in steps.items():
        with using():
            seconds = timed(step)[0]
        note = f"{2 * products / seconds / rate:.0%} of {rate / 1e9:.0f} GFLOP/s"
        yield line(name, seconds, np.nan, "one float32 product", 2 * products / rate, note)


def exactness(data):
    """Both exact solvers against NumPy's SVD of the joint table, on scikit-learn's digits."""
    X = load_digits().data
    P = np.exp(-0.003 * cdist(X, X, "sqeuclidean"))
    P /= P.sum(axis=1, keepdims=True)
    theirs, s = timed(lambda: np.linalg.svd(P / np.sqrt(P.sum(axis=0)), compute_uv=False))
    for solver in ("dense", "iterative"):
        seconds, encoder = timed(ContextEncoder(RBF(0.003), 64, solver=solver).fit, X)
        miss = np.abs(encoder.spectrum_.singular_values - s[1:65]).max()
        yield line(
            f"rbf, digits, {solver}", seconds, np.nan, "numpy svd", theirs, f"s within {miss:.0e}"
        )


SUITES = {
    "exactness": exactness,
    "magic": lambda data: encoders(data, "magic_telescope", "neighbors", [peers.spectral_amg]),
    "diamonds": lambda data: encoders(data, "diamonds", "neighbors", [peers.spectral_amg]),
    "mnist": lambda data: encoders(
        data, "mnist", "neighbors", [peers.spectral_amg, peers.faiss_eigsh]
    ),
    "rbf": lambda data: encoders(data, "magic_telescope", "rbf", [peers.kernel_pca]),
    "commands": commands,
    "transform": transform,
    "million": million,
    "dense": dense_steps,
}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=SUITES, default=SUITES)
    given = arguments.parse_args()
    warnings.simplefilter("ignore")
    lines = [line for name in given.only for line in SUITES[name](given.data)]
    show(pd.DataFrame(lines).set_index("work"))


if __name__ == "__main__":
    main()
