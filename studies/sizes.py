"""Five studies of size: theory against simulation, phases, autoencoders, Pythia, and masking."""

import sys
import tempfile
import warnings
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import transformers
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from torch import nn

from contextures.diagnostics.size import SpikedModel
from contextures.neural import Pretrained

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
from common import mnist, show
from embeddings import MINILM, PYTHIA, cached_parser, embedded, sentences

#: Unlabelled rows, labels, components, θ, η and the noise, at p = 400.
SETTINGS = [
    (1200, 100, 1, 4, 0.9, 0.25), (1200, 200, 80, 4, 0.9, 0.25), (1200, 100, 300, 4, 0.5, 0.25),
    (200, 200, 40, 4, 0.9, 0.25), (200, 60, 160, 4, 0.9, 0.25), (200, 600, 300, 4, 0.5, 0.1),
    (800, 300, 100, 0.4, 0.8, 0.25), (800, 100, 240, 0.4, 0.8, 0.25),
    (800, 800, 400, 0.4, 0.8, 0.25), (100, 200, 50, 1, 0.8, 0.25), (100, 40, 80, 1, 0.8, 0.25),
    (100, 100, 300, 1, 0.3, 1),
]  # fmt: skip


def simulation(given):
    """Each gap between formula and simulation, as a share of 3 standard errors plus 2%."""
    for n_u, n_l, m, *rest in SETTINGS:
        model = SpikedModel(400 / n_u, 400 / n_l, *rest)
        formula = asdict(model.errors(m / 400))
        (mean, spread) = map(asdict, model.simulate(400, m, 150))
        gaps = {k: abs(v - mean[k]) / (3 * spread[k] + 0.02 * v + 1e-9) for k, v in formula.items()}
        yield f"{n_u}, {n_l}, {m}", {k: round(gap, 2) for k, gap in gaps.items()}


def phases(given):
    """Draws α* with the predicted boundaries, and counts where those agree with a search."""
    gammas, figure = np.geomspace(0.1, 10, 60), Figure((10, 3.4), layout="constrained")
    cases = (4, 0.9, 0.25), (2, 0.95, 0.1), (1, 0.8, 0.25)
    for axes, case in zip(figure.subplots(1, 3, sharey=True), cases, strict=True):
        models = [SpikedModel(u, labels, *case) for labels in gammas for u in gammas]
        found = [(m.optimal_fraction(), *asdict(m.boundaries()).values()) for m in models]
        alpha, low, high = np.reshape(np.transpose(found), (3, 60, 60))
        scarce = np.broadcast_to(gammas[:, None] > 1, alpha.shape)
        mesh = axes.pcolormesh(gammas, gammas, alpha, vmin=0, vmax=1)
        axes.contour(gammas, gammas, np.ma.array(low, mask=high > 0), [0], colors="white")
        for side in (scarce, ~scarce):
            axes.contour(gammas, gammas, np.ma.array(high, mask=side), [0], colors="red")
        axes.axhline(1, color="grey", linestyle=":")
        title = "θ = {}, η = {}, σ² = {}".format(*case)
        axes.set(xscale="log", yscale="log", xlabel="dimensions / unlabelled rows", title=title)
        beyond = np.where(scarce, alpha * gammas[:, None] > 1, alpha == 1)
        agree = (beyond == (high > 0)) & (beyond | ((alpha == 0) == (low > 0)))
        yield title, {"share of the grid that agrees": agree.mean()}
    figure.axes[0].set_ylabel("dimensions / labels")
    figure.colorbar(mesh, label="best share to keep, α*")
    figure.savefig(given.figure, dpi=100)


def autoencoder(X, m, hidden, steps=1000):
    def half(inputs, outputs):
        if not hidden:
            return nn.Linear(inputs, outputs)
        return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))

    torch.manual_seed(0)
    model, rows = nn.Sequential(half(X.shape[1], m), half(m, X.shape[1])), torch.tensor(X)
    optimiser = torch.optim.Adam(model.parameters(), fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, total_steps=steps)
    for _ in range(steps):
        batch = rows[torch.randint(len(rows), (128,))]
        optimiser.zero_grad()
        (model(batch) - batch).square().mean().backward()
        optimiser.step()
        rates.step()
    return lambda new: model[0](torch.tensor(new)).detach().numpy()


def least_squares_accuracy(F, y, n, pool, model=None, draws=10):
    """From `n` labels among the first `pool` rows, on the rows after those."""
    Y, scores = np.eye(y.max() + 1)[y], []
    for draw in range(draws):
        known = np.random.default_rng(draw).permutation(pool)[:n]
        found = (model or LinearRegression()).fit(F[known], Y[known]).predict(F[pool:])
        scores.append(np.mean(found.argmax(axis=1) == y[pool:]))
    return np.mean(scores)


def autoencoders(given):
    """Accuracy from 200 labels of MNIST at 14 × 14 pixels, on 24 dimensions."""
    X, y = mnist(given.data)
    X = X.reshape(-1, 14, 2, 14, 2).mean(axis=(2, 4), dtype=np.float32).reshape(-1, 196) / 255
    for rows in (50, 200, 1000, 10_000):
        encoders = {
            "PCA": PCA(24, random_state=0).fit(X[:rows]).transform,
            "linear autoencoder": autoencoder(X[:rows], 24, 0),
            "non-linear autoencoder": autoencoder(X[:rows], 24, 256),
        }
        features = {name: encode(X[60_000:]) for name, encode in encoders.items()}
        yield (
            rows,
            {k: least_squares_accuracy(F, y[60_000:], 200, 5000) for k, F in features.items()},
        )


def pythia(given):
    """Accuracy on SST-2 against the dimension, with PCA from 3,000 sentences and 1,000 to test."""
    rows, terms = sentences(given.data, "sst2"), {"revision": given.revision}
    with tempfile.TemporaryDirectory() as folder:
        torch.manual_seed(0)
        config = transformers.AutoConfig.from_pretrained(PYTHIA, **terms)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        transformers.AutoTokenizer.from_pretrained(PYTHIA, **terms).save_pretrained(folder)
        encoders = {f"layer {i}": Pretrained(PYTHIA, i, **terms) for i in (1, 3, 6)}
        for name, encoder in (encoders | {"untrained": Pretrained(folder)}).items():
            Z = embedded(given.cache, f"Pythia-{given.revision}-{name}", encoder, rows["text"])
            F, y = PCA().fit(Z[:3000].astype(float)).transform(Z)[:, :511], rows["label"].to_numpy()
            for n in (30, 100, 1000):
                sizes, ridge = (4, 16, 64, 256, 511), RidgeCV(np.logspace(-3, 5, 17))
                found = {m: least_squares_accuracy(F[:, :m], y, n, 3000, draws=5) for m in sizes}
                found["ridge"] = least_squares_accuracy(F, y, n, 3000, ridge, 5)
                yield f"{name}, {n} labels", found


def masking(given):
    """ρ² = Var E[y | masked text]/Var y, so a probe's held-out R² estimates it from below."""
    for task in ("sst2", "trec"):
        rows, rng = sentences(given.data, task), np.random.default_rng(0)
        count, words = rows["text"].str.count("e").to_numpy(), rows["text"].str.split()
        targets = {task: pd.get_dummies(rows["label"]).to_numpy(float)}
        if task == "sst2":
            targets |= {"count of e": count[:, None], "its parity": count[:, None] % 2}
        found = {}
        for rate in (0, 0.15, 0.5, 0.8):
            texts = [" ".join(np.where(rng.random(len(w)) < rate, "[MASK]", w)) for w in words]
            Z = embedded(given.cache, f"masked-{task}-{rate}", Pretrained(MINILM), texts)
            Z = StandardScaler().fit_transform(Z)
            grid = {"alpha": [0.1, 1, 4], "gamma": np.array([0.3, 1]) / Z.shape[1]}
            kernel = GridSearchCV(
                KernelRidge(kernel="rbf"), grid, cv=[(np.r_[:1200], np.r_[1200:2500])]
            )
            for name, Y in targets.items():
                Y = Y - Y[:2500].mean(axis=0)
                for label, probe in (
                    ("linear", RidgeCV(np.logspace(0, 6, 13))),
                    ("kernel", kernel),
                ):
                    guess = probe.fit(Z[:2500], Y[:2500]).predict(Z[2500:]).reshape(1500, -1)
                    explained = 1 - ((guess - Y[2500:]) ** 2).sum() / (Y[2500:] ** 2).sum()
                    found.setdefault(f"{name}, {label}", {})[rate] = round(
                        max(explained, 0) ** 0.5, 2
                    )
        yield from found.items()


if __name__ == "__main__":
    works = {f.__name__: f for f in (simulation, phases, autoencoders, pythia, masking)}
    arguments = cached_parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=works, default=works)
    arguments.add_argument("--revision", help="a checkpoint of Pythia, such as step1000")
    arguments.add_argument("--figure", default="phases.png")
    given = arguments.parse_args()
    warnings.simplefilter("ignore")
    for name in given.only:
        show(pd.DataFrame(dict(works[name](given))).T.rename_axis(name))
