"""The targets of `size` and `embed`."""

import tempfile
import warnings

import numpy as np
import pandas as pd
from common import command, hide, show, text_table, timed
from embeddings import MINILM, cached_parser, embedding_sets
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, RidgeCV

from contextures.diagnostics.size import recommend_size
from contextures.neural import Pretrained


class Trial:
    """PCA learns from the first half of the rows, which also give the labels. The rest tests."""

    def __init__(self, Z, y, classify, seed):
        order = np.random.default_rng(seed).permutation(len(y))
        self.rows, self.classify = max(len(y) // 2, len(y) - 1000), classify
        self.Z, self.y = Z[order].astype(float), y[order]
        self.F = PCA().fit(self.Z[: self.rows]).transform(self.Z)
        self.Y = np.eye(y.max() + 1)[self.y] if classify else self.y[:, None]

    def error(self, n, m, model=None):
        model = (model or LinearRegression()).fit(self.F[:n, :m], self.Y[:n])
        found, truth = model.predict(self.F[self.rows :, :m]), self.y[self.rows :]
        return np.mean(found.argmax(1) != truth if self.classify else (found.ravel() - truth) ** 2)

    def advice(self, n):
        y = hide(self.y[: self.rows], np.arange(n))
        return recommend_size(self.Z[: self.rows], y, self.classify)

    def measure(self, n):
        size = self.advice(n)
        errors = {point.dimension: self.error(n, point.dimension) for point in size.curve}
        by_loo, best = min(size.curve, key=lambda p: p.cross_validated), min(errors.values())
        ridge = RidgeCV(np.logspace(-6, 2, 25) * self.F[:n].var(axis=0).sum() * n)
        found = {
            "recommended": errors[size.recommended] / best,
            "leave-one-out": errors[by_loo.dimension] / best,
            "tuned ridge": self.error(n, None, ridge) / best,
        }
        if 4 * n <= self.rows:
            later = size.forecast[2]
            found["forecast's miss"] = abs(later.error / self.error(4 * n, later.dimension) - 1)
        return found


def accuracy(given):
    """Medians of the test error over that at the best dimension in hindsight."""
    records = []
    for name, Z, y, classify in embedding_sets(given.data, given.cache):
        for seed in given.seeds:
            trial = Trial(Z, y, classify, seed)
            records += [
                {"set": name, "n": n, **trial.measure(n)} for n in (30, 100, 250, 700, 1000)
            ]
    found = pd.DataFrame(records)
    parts = [found.drop(columns=b).groupby(a).median() for a, b in (("set", "n"), ("n", "set"))]
    return pd.concat([found.drop(columns=["set", "n"]).agg(["median", "mean"]), *parts])


def speed(given):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100_000, 768), np.float32) / np.arange(1, 769, dtype="f4") ** 0.5
    y = pd.Series(X[:1000, :50].sum(axis=1) + rng.normal(size=1000), name="y")
    with tempfile.TemporaryDirectory() as folder:
        np.save(rows := f"{folder}/X.npy", X)
        y.reindex(range(len(X))).to_csv(labels := f"{folder}/y.csv", index=False)
        ours = timed(lambda: command("size", rows, "--labels", labels, "--target", "y"))
    return pd.DataFrame({"size": [ours], "one PCA": [timed(lambda: PCA().fit(X))]}, ["seconds"])


def throughput(given):
    from sentence_transformers import SentenceTransformer

    texts = text_table(given.data, "sst2_test")["text"].tolist()
    ways = {"ours": Pretrained(MINILM).transform, "theirs": SentenceTransformer(MINILM).encode}
    gap = np.abs(np.subtract(*(way(texts[:200]) for way in ways.values()))).max()
    found = {name: len(texts) / timed(lambda way=way: way(texts)) for name, way in ways.items()}
    return pd.DataFrame([found | {"largest difference": gap}], ["sentences a second"])


if __name__ == "__main__":
    works = {f.__name__: f for f in (accuracy, speed, throughput)}
    arguments = cached_parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=works, default=works)
    arguments.add_argument("--seeds", nargs="+", type=int, default=[10, 11])
    given = arguments.parse_args()
    warnings.simplefilter("ignore")
    for name in given.only:
        show(works[name](given).rename_axis(name))
