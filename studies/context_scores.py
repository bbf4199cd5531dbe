"""The paper's 140 contexts: how well τ, and two other scores, follow the error of a probe.

Each table is split 70/15/15, as far as `--rows` and 600 labelled and test rows allow. A context's
error is the least test MSE of ridge on its exact components, over dimensions and penalties.
"""

import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.linalg
from dense_contextures import contexture, neighbor_conditionals, rbf_conditionals

from contextures import ContextEncoder, Spectrum
from contextures.contexts import RBF, MaskedNeighbors, MaskedRBF, Neighbors
from contextures.contexts.masked import draw_masks
from contextures.data.kinds import as_input
from contextures.diagnostics import usefulness
from contextures.diagnostics.practice import practice_tasks, tasks_error
from contextures.diagnostics.usefulness import TAU_COMPONENTS

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
from common import REGRESSION, parser, show, standardised, table, table_names

#: The Pearson of τ with the error, as the paper gives it for the tables that we share with it.
PAPER = {
    "abalone": 0.028, "cpu_act": 0.709, "kin8nm": 0.805,
    "kr_vs_kp": 0.543, "spambase": 0.775, "splice": 0.831,
}  # fmt: skip
FAMILIES = {each.spec_name: each for each in (RBF, Neighbors, MaskedRBF, MaskedNeighbors)}
STRENGTHS = 35
HIDDEN_SHARE = 0.2
MOST_LABELS = 1229  # 15% of the largest table that we share with the paper
CHECKED_POSITIONS = [8, 26]  # a weak and a strong context of each family
CHECKED_MASKS = 5
DIMENSIONS = np.unique(np.geomspace(1, 512, 19).round().astype(int))
PENALTIES = np.logspace(-5, 0, 6)  # for each label, where the first component has unit variance


@dataclass(frozen=True)
class Split:
    """The rows of `X` are `n_learned` to learn from, then those of `Y`. Half of `Y` is known."""

    X: np.ndarray
    Y: np.ndarray
    n_learned: int

    @classmethod
    def of(cls, data, name, most_rows):
        frame, y = table(data, name)
        n_new = 2 * min(MOST_LABELS, round(0.15 * len(y)))
        X = standardised(frame[: n_new + most_rows], clip=4)
        learned = pd.DataFrame(X[n_new:]).drop_duplicates().to_numpy()
        y = y[:n_new]
        Y = y[:, None].astype(float) if name in REGRESSION else pd.get_dummies(y).to_numpy(float)
        return cls(np.vstack([learned, X[:n_new]]), Y, len(learned))

    @property
    def learned(self):
        return self.X[: self.n_learned]


def strengths(family, split):
    """The values of γ or K. The paper says only that they run from very weak to very strong."""
    if family.endswith("rbf"):
        return np.geomspace(0.01, 30, STRENGTHS) / split.X.shape[1]
    sizes = np.geomspace(2, 0.9 * split.n_learned, STRENGTHS).round().astype(int)
    return np.maximum(sizes, 2 + np.arange(STRENGTHS))  # so that no two are the same


def contextures(family, split, levels, n_masks):
    """Yield the singular values and components at each of `levels`, on the library's masks."""
    masks, shares = np.ones((1, split.X.shape[1])), np.ones(1)
    if family.startswith("masked"):
        rows = as_input(split.learned)
        masks, shares = draw_masks(rows.sample(rows.preparation(False), 0), HIDDEN_SHARE, n_masks)
    is_rbf = family.endswith("rbf")
    conditionals = rbf_conditionals if is_rbf else neighbor_conditionals
    dtype = np.float64 if is_rbf else np.float32  # a wide kernel's s² fall below float32's rounding
    for P in conditionals(split.X, split.learned, levels, masks, shares):
        yield contexture(P, TAU_COMPONENTS, dtype)


def probe_errors(Z, Y, scales):
    """The least test MSE of ridge on the first components of `Z`, times each of the `scales`.

    The leading block of a Cholesky factor is the factor for fewer components, so one serves all d.
    """
    n, width = len(Y) // 2, min(Z.shape[1], DIMENSIONS[-1])
    Z = Z[:, :width] - Z[:n, :width].mean(axis=0, dtype=float)
    Y = Y - Y[:n].mean(axis=0)
    gram, overlap = Z[:n].T @ Z[:n], Z[:n].T @ Y[:n]
    is_used = np.arange(width)[:, None] < DIMENSIONS

    def least_error(penalties):
        root = scipy.linalg.cholesky(gram + np.diag(penalties), lower=True, check_finite=False)
        half = scipy.linalg.solve_triangular(root, overlap, lower=True, check_finite=False)
        halves = (is_used[:, :, None] * half[:, None]).reshape(width, -1)
        weights = scipy.linalg.solve_triangular(root.T, halves, check_finite=False)
        guesses = (Z[n:] @ weights).reshape(n, len(DIMENSIONS), -1)
        return ((guesses - Y[n:, None]) ** 2).mean(axis=(0, 2)).min()

    return [
        min(least_error(n * penalty / scale[:width] ** 2) for penalty in PENALTIES)
        for scale in scales
    ]


def measure(family, split, given):
    """Each context's singular values and errors. Those are shares of the test labels' variance."""
    levels = strengths(family, split)[:: given.every]
    n = split.n_learned
    tasks = practice_tasks(split.learned, np.arange(split.X.shape[1]), np.random.default_rng(0))
    variance = split.Y[len(split.Y) // 2 :].var(axis=0).mean()
    records = []
    for level, (s, Z) in zip(levels, contextures(family, split, levels, given.masks), strict=True):
        plain, weighted = probe_errors(Z[n:], split.Y, [np.ones_like(s), s / s[0]])
        records.append(
            {
                "level": level,
                "rows": n,
                "singular values": s.tolist(),
                "error": plain / variance,
                "error, weighted by s": weighted / variance,
                "practice error": tasks_error(Z[:n].astype(np.float32), tasks.astype(np.float32)),
            }
        )
    return pd.DataFrame(records)


def measured(name, given):
    """Measure the contexts of one table, unless the cache holds them."""
    parts = []
    for family in FAMILIES:
        path = given.cache / f"{name}-{family}-{given.rows}-{given.masks}-{given.every}.json"
        if not path.exists():
            found = measure(family, Split.of(given.data, name, given.rows), given)
            found.to_json(path, double_precision=15)
        parts.append(pd.read_json(path).assign(table=name, family=family))
    return pd.concat(parts).rename_axis("position").reset_index()


def against_library(name, given):
    """The largest gaps between this study's contextures and `ContextEncoder`'s, in each family."""
    split = Split.of(given.data, name, given.rows)
    n = split.n_learned
    for family, kind in FAMILIES.items():
        levels = strengths(family, split)[CHECKED_POSITIONS]
        masking = {"rate": HIDDEN_SHARE, "n_masks": CHECKED_MASKS} if "masked" in family else {}
        gaps = []
        ours = contextures(family, split, levels, CHECKED_MASKS)
        for level, (s, Z) in zip(levels.tolist(), ours, strict=True):
            context = kind(level, **masking)
            encoder = ContextEncoder(context, TAU_COMPONENTS, scale=False, random_state=0)
            embeddings = Z[n:], encoder.fit(split.learned).transform(split.X[n:])
            errors = [probe_errors(F, split.Y, [np.ones(F.shape[1])])[0] for F in embeddings]
            taus = rating(s, n).tau, usefulness(encoder.spectrum_).tau
            gaps.append([abs(first / second - 1) for first, second in (taus, errors)])
        yield f"{name}, {family}", dict(zip(["τ", "error"], np.max(gaps, axis=0), strict=True))


def rating(singular_values, n_rows):
    is_complete = len(singular_values) < TAU_COMPONENTS
    return usefulness(Spectrum(singular_values, n_rows=n_rows, complete=is_complete))


def rated(name, given):
    contexts = measured(name, given)
    ratings = map(rating, contexts.pop("singular values"), contexts["rows"])
    columns = [{"τ": r.tau, "trusted": r.tau_is_trusted, "verdict": r.association} for r in ratings]
    return contexts.join(pd.DataFrame(columns))


def pearsons(contexts):
    """One table's correlations with the error, and the error of each score's pick over the best."""
    error = contexts["error"]
    finite = contexts[np.isfinite(contexts["τ"])]
    trusted = contexts[contexts["trusted"]]
    moderate = contexts[contexts["verdict"] == "moderate"]
    return {
        "τ, all": finite["τ"].corr(error),
        "τ, trusted": trusted["τ"].corr(error),
        "contexts trusted": len(trusted),
        "practice error": contexts["practice error"].corr(error),
        "τ's pick": error[trusted["τ"].idxmin()] / error.min(),
        "practice error's pick": error[moderate["practice error"].idxmin()] / error.min(),
    }


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--tables", choices=["shared", "other"], default="shared")
    arguments.add_argument("--rows", type=int, default=1000, help="the most to learn from")
    arguments.add_argument("--masks", type=int, default=50)
    arguments.add_argument("--every", type=int, default=1, help="take every nth strength only")
    arguments.add_argument("--cache", type=Path, default=Path("benchmark-cache"))
    arguments.add_argument("--check", metavar="TABLE", help="compare with the library instead")
    given = arguments.parse_args()
    warnings.simplefilter("ignore")
    if given.check:
        show(pd.DataFrame(dict(against_library(given.check, given))).T.rename_axis("largest gap"))
        return
    given.cache.mkdir(exist_ok=True)
    others = [name for name in table_names(given.data) if name not in PAPER]
    names = PAPER if given.tables == "shared" else others
    found = pd.DataFrame({name: pearsons(rated(name, given)) for name in names}).T
    found.insert(0, "the paper's τ", pd.Series(PAPER))
    found.loc["median"] = found.median()
    show(found.rename_axis("Pearson with the error"), 2)


if __name__ == "__main__":
    main()
