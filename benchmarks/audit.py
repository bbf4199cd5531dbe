"""The time and memory of `audit` on 100,000 × 768, and the worth of its suggestions."""

import resource
import tempfile
import warnings

import numpy as np
import pandas as pd
from common import command, show, timed
from sklearn.linear_model import LogisticRegression

from contextures.diagnostics.composition import FactorRecovery, suggest_combinations


def speed(rng):
    factors = pd.DataFrame(rng.integers(10, size=(100_000, 2)), columns=["a", "b"])
    with tempfile.TemporaryDirectory() as folder:
        # The rows go straight to the file, since a child's peak memory starts at its parent's.
        X = np.lib.format.open_memmap(rows := f"{folder}/X.npy", "w+", "f4", (100_000, 768))
        U, V = 0.15 * rng.normal(size=(2, 10, 768))
        for start in range(0, len(X), 5000):
            a, b = factors[start : start + 5000].to_numpy().T
            X[start : start + 5000] = U[a] + V[b] + rng.normal(size=(5000, 768))
        factors.to_csv(labels := f"{folder}/factors.csv", index=False)
        line, found = ["audit", rows, "--labels", labels, "--factors", "a,b"], {}
        found["seconds, linear probes"] = timed(lambda: command(*line, "--no-mlp"))
        found["with MLP probes"] = timed(lambda: command(*line))
        found["peak GB"] = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
        found["one logistic regression"] = timed(lambda: LogisticRegression().fit(X, factors["a"]))
    return found


def suggestions(rng, designs=100):
    """Random designs of 2 or 3 factors, in which every value occurs."""
    ratios = []
    for _ in range(designs):
        n, count = rng.integers(4, 9), rng.integers(2, 4)
        every = np.indices([n] * count).reshape(count, -1).T
        each_value = np.column_stack([rng.permutation(n) for _ in range(count)])
        seen = np.unique(np.vstack([each_value, rng.permutation(every)[:n]]), axis=0)
        chosen = suggest_combinations(seen, 3).to_numpy()[:, :-1].astype(int)
        unseen = every[~(every[:, None] == seen).all(axis=2).any(axis=1)]
        T, errors = rng.normal(size=(count, n, 200)), []
        for added in (chosen, rng.permutation(unseen)[: len(chosen)]):
            cells = np.vstack([seen, added])
            Z = T[np.arange(count), cells].sum(axis=1) + 0.3 * rng.normal(size=(len(cells), 200))
            found = np.array(FactorRecovery().fit(Z, cells).vectors_)
            errors.append(np.mean((found - T + T.mean(axis=1, keepdims=True)) ** 2))
        ratios.append(errors[0] / errors[1])
    return {
        "median error over random's": np.median(ratios),
        "share below 1": np.mean(np.less(ratios, 1)),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for work in (speed, suggestions):
        show(pd.DataFrame([work(np.random.default_rng(0))], pd.Index([work.__name__], name="work")))
