"""Studies of composition: networks from scratch, pretrained models, and our own contexts."""

import copy
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import nn

from contextures import Concatenation, ContextEncoder
from contextures.contexts import Composition, ConvexCombination, Linear, Neighbors
from contextures.diagnostics import composition as c
from contextures.neural import Colour, Crop, Greyscale, Neural, Pretrained
from contextures.neural.networks import LeNet

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
from common import mnist, show
from embeddings import cached_parser, embedded

MODELS = ["facebook/dinov2-small", "microsoft/resnet-50", "google/vit-base-patch16-224"]


def digits(data, n, per_cell, test=False):
    X, y = mnist(data)
    part = slice(60_000, None) if test else slice(60_000)
    return c.coloured_digits(X[part].reshape(-1, 28, 28), y[part], n, per_cell)


def seen(factors, k):
    n = factors.max().iloc[0] + 1
    return (
        np.arange(len(factors))
        if k == n
        else next(c.CombinationSplit(k).split(factors, factors))[0]
    )


class Scratch:
    """A small convolutional network with a linear head for each factor, trained on k combinations
    of each value. Its checkpoint is chosen on a tenth of the rows of those same combinations."""

    def __init__(self, images, factors, k, seed=0, steps=500):
        torch.manual_seed(seed)
        rows = np.random.default_rng(seed).permutation(seen(factors, k))
        X, Y = self.tensor(images[rows]), torch.tensor(factors.to_numpy()[rows])
        layers = [
            nn.Conv2d(3, 16, 5, 2),
            nn.ReLU(),
            nn.Conv2d(16, 32, 3, 2),
            nn.ReLU(),
            nn.Flatten(),
        ]
        self.body = nn.Sequential(*layers, nn.LazyLinear(128), nn.ReLU())
        model = nn.Sequential(
            self.body, nn.Linear(128, 2 * (int(Y.max()) + 1)), nn.Unflatten(1, (-1, 2))
        )
        held, best, _ = len(X) // 10, np.inf, model(X[:1])
        optimiser = torch.optim.Adam(model.parameters(), 2e-3)
        for step in range(1, steps + 1):
            batch = torch.randint(held, len(X), (64,))
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(X[batch]), Y[batch]).backward()
            optimiser.step()
            if (
                step % 100 == 0
                and (loss := nn.functional.cross_entropy(model(X[:held]), Y[:held])) < best
            ):
                best, self.model = loss.item(), copy.deepcopy(model).requires_grad_(False)
        self.k = k

    @staticmethod
    def tensor(images):
        return torch.tensor(images).permute(0, 3, 1, 2) / 255

    def accuracies(self, images, factors):
        right = self.model(self.tensor(images)).argmax(dim=1).numpy() == factors.to_numpy()
        known = np.isin(np.arange(len(factors)), seen(factors, self.k))
        each = {f"unseen {name}": right[~known, j].mean() for j, name in enumerate(factors)}
        return {"seen": right[known].mean(), **each}

    def features(self, images):
        return self.model[0](self.tensor(images)).numpy()


def audited(Z, factors):
    found = c.audit(Z, factors, mlp=False)
    return {
        "least decodability": min(each.value for each in found.decodability.values()),
        "R²": found.linearity_r2,
        "cosine": found.orthogonality.value,
        "zero-shot": found.zero_shot_accuracy,
        "phase": found.phase,
    }


def coverage(given):
    """Means of two seeds. The geometry is that of the first seed's last hidden layer."""
    cases = [(3, 1, 1), (3, 1, 4), (3, 2, 1), (3, 2, 4), (6, 1, 1), (6, 2, 1), (6, 5, 1)]
    for n, k, volume in cases + [(10, k, 1) for k in (1, 2, 3, 5, 7, 9)] + [(10, 2, 4)]:
        train = digits(given.data, n, volume * 3000 // (n * k))
        test = digits(given.data, n, 30, True)
        nets = [Scratch(*train, k, seed) for seed in range(2)]
        means = pd.DataFrame([net.accuracies(*test) for net in nets]).mean().to_dict()
        yield (
            f"n = {n}, k = {k}, {3000 * volume:,} images",
            means | audited(nets[0].features(test[0]), test[1]),
        )


def pretrained(given):
    """Accuracy on unseen combinations, as the mean over both factors, with 6 values of each."""
    sets = {
        "digits": (digits(given.data, 6, 10, True), digits(given.data, 6, 200)),
        "sprites": (
            c.sprites(shape=6, colour=6, per_cell=5, size=64),
            c.sprites(shape=6, colour=6, per_cell=60, size=64, random_state=1),
        ),
    }
    for name, ((images, factors), train) in sets.items():
        for model in given.models:
            Z = embedded(
                given.cache, f"{name}-{model.replace('/', '-')}", Pretrained(model), images
            )
            found = {"R²": c.linearity(Z, factors).value}
            for method, k in [
                ("factors", 2),
                *((m, k) for m in ("linear", "mlp") for k in (1, 2, 5)),
            ]:
                each = c.zero_shot_accuracy(Z, factors, method, k).each.values()
                found[f"{method}, k = {k}"] = np.mean([measure.value for measure in each])
            yield f"{name}, {model.partition('/')[2]}", found
        shrink = 1 if name == "digits" else 2
        small, train = images[:, ::shrink, ::shrink], (train[0][:, ::shrink, ::shrink], train[1])
        heads = {
            k: [*Scratch(*train, k).accuracies(small, factors).values()][1:] for k in (1, 2, 5)
        }
        yield f"{name}, from scratch", {f"linear, k = {k}": np.mean(v) for k, v in heads.items()}


def contexts(given):
    """16 components of 6 digits in 6 colours, learned without labels from all 36 combinations."""
    (X, _), (new, factors) = digits(given.data, 6, 130), digits(given.data, 6, 40, True)
    crop = Crop(0.6, degrees=15)
    hue = Composition([Crop(0.6, degrees=15), Colour(0.8), Greyscale(0.8)])

    def network(context, dimension=16):
        return ContextEncoder(context, dimension, solver=Neural(LeNet(), steps=400), random_state=0)

    encoders = {
        "linear": ContextEncoder(Linear(), 16),
        "neighbors": ContextEncoder(Neighbors(10, pca=50), 16),
        "crop": network(crop),
        "crop, colour and greyscale": network(hue),
        "convex of those two": network(ConvexCombination([crop, hue])),
        "concat of those two": Concatenation([network(crop, 8), network(hue, 8)], random_state=0),
    }
    for name, encoder in encoders.items():
        yield name, audited(encoder.fit(X).transform(new), factors)


if __name__ == "__main__":
    works = {f.__name__: f for f in (coverage, pretrained, contexts)}
    arguments = cached_parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=works, default=works)
    arguments.add_argument(
        "--models", nargs="+", default=MODELS, help="or openai/clip-vit-base-patch32"
    )
    given = arguments.parse_args()
    warnings.simplefilter("ignore")
    for name in given.only:
        show(pd.DataFrame(dict(works[name](given))).T.rename_axis(name), 2)
