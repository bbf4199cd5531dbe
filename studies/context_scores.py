"""The paper's 140 contexts: τ, the tail energy and the practice error against probe error.

Each table gives 900 rows to learn from, 300 labels and up to 700 test rows. A context's error is
the test MSE of ridge on its components at the best dimension. The practice error was designed on
the tables at even places in alphabetical order; the others are held out.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory, Parallel, delayed
from sklearn.linear_model import RidgeCV

from contextures import ContextEncoder
from contextures.contexts import RBF, MaskedNeighbors, MaskedRBF, Neighbors
from contextures.diagnostics import practice_error, tail_energy, tau_curve, usefulness

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
from common import REGRESSION, geometric_mean, parser, show, standardised, table, table_names

TAUS = {f"τ, β={b}, d0={d0}": (b, d0) for b in (0.25, 1, 4) for d0 in (64, 512)}


def contexts(n, width, n_masks):
    gammas = np.geomspace(0.01, 30, 35) / width
    sizes = np.maximum(np.geomspace(2, n / 3, 35).round().astype(int), np.arange(2, 37)).tolist()
    return [
        *(RBF(gamma) for gamma in gammas),
        *(Neighbors(k) for k in sizes),
        *(MaskedRBF(gamma, n_masks=n_masks) for gamma in gammas),
        *(MaskedNeighbors(k, n_masks=n_masks) for k in sizes),
    ]


def probe_error(Z, Y):
    errors = []
    for d in sorted({min(2**j, Z.shape[1]) for j in range(1, 10)}):
        F = Z[:, :d] / np.sqrt(Z[:, :d].var(axis=0).sum())
        ridge = RidgeCV(np.logspace(-4, 2, 7)).fit(F[:300], Y[:300])
        errors.append(np.mean((ridge.predict(F[300:]).reshape(Y[300:].shape) - Y[300:]) ** 2))
    return min(errors)


def measure(data, name, n_masks):
    warnings.simplefilter("ignore")
    frame, y = table(data, name, 1900)
    X, n = standardised(frame, clip=4), min(900, len(y) - 500)
    Y = y[:, None].astype(float) if name in REGRESSION else pd.get_dummies(y).to_numpy(float)
    rows = []
    for position, context in enumerate(contexts(n, X.shape[1], n_masks)):
        encoder = ContextEncoder(context, 513, random_state=0)
        own, spectrum = encoder.fit_transform(X[:n]), encoder.spectrum_
        Z = encoder.transform(X[n:])
        rows.append(
            {
                "table": name,
                "context": position,
                "usable": usefulness(spectrum).association == "moderate",
                "unit variance": probe_error(Z, Y[n:]),
                "weighted by s": probe_error(Z * spectrum.singular_values, Y[n:]),
                "practice error": practice_error(own, X[:n]),
                "tail energy at 64": tail_energy(spectrum, 64),
                **{label: tau_curve(spectrum, *terms).min() for label, terms in TAUS.items()},
            }
        )
    return pd.DataFrame(rows)


def judged(results, error):
    """For each score, its median Pearson with `error`, and its pick's error over the best."""
    results = results.assign(
        ratio=results[error] / results.groupby("table")[error].transform("min")
    )
    rows = {}
    for score in ["practice error", "tail energy at 64", *TAUS]:
        finite = results[np.isfinite(results[score])]
        pearson = finite.groupby("table").apply(lambda t, s=score: t[s].corr(t[error]))
        # `score` recommends no context that is too weak or too strong.
        allowed = finite[finite["usable"]] if score == "practice error" else finite
        picks = results.loc[allowed.groupby("table")[score].idxmin(), "ratio"]
        rows[score] = [pearson.median(), geometric_mean(picks), picks.median(), picks.max()]
    fixed = results.groupby("context")["ratio"].agg(geometric_mean).idxmin()
    picks = results.loc[results["context"] == fixed, "ratio"]
    rows["best fixed context"] = [np.nan, geometric_mean(picks), picks.median(), picks.max()]
    columns = ["median Pearson", "pick / best", "median", "worst"]
    return pd.DataFrame(rows, index=columns).T.rename_axis(f"components {error}")


def by_table(results, error):
    """Each table's Pearson of three scores with `error`, and that of τ's pick over the best."""
    tau = "τ, β=1, d0=512"

    def of_table(rows):
        finite = rows[np.isfinite(rows[tau])]
        scores = (tau, "tail energy at 64", "practice error")
        pearsons = {
            score: (finite if score == tau else rows)[score].corr(rows[error]) for score in scores
        }
        return pd.Series(
            pearsons | {"τ's pick / best": rows[error][finite[tau].idxmin()] / rows[error].min()}
        )

    return results.groupby("table").apply(of_table)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--half", choices=["held-out", "design"], default="held-out")
    arguments.add_argument("--masks", type=int, default=10, help="the paper uses 50")
    arguments.add_argument("--cache", help="a folder in which to keep each table's measurements")
    given = arguments.parse_args()
    names = table_names(given.data)[given.half == "held-out" :: 2]
    run = Memory(given.cache, verbose=0).cache(measure)
    results = Parallel(-1)(delayed(run)(given.data, name, given.masks) for name in names)
    results = pd.concat(results, ignore_index=True)
    for error in ("unit variance", "weighted by s"):
        show(judged(results, error))
        print()
    show(by_table(results, "unit variance"), 2)


if __name__ == "__main__":
    main()
