"""Five studies of networks: scaling, width, convergence, strength of augmentations, and tables."""

import itertools
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV

from contextures import Concatenation, ContextEncoder, ContextureClassifier, ContextureRegressor
from contextures.contexts import (
    SCARF,
    Composition,
    ConvexCombination,
    CutMix,
    Labels,
    Neighbors,
    TreeTeacher,
)
from contextures.diagnostics import cca, mutual_knn, practice_error, usefulness
from contextures.neural import Colour, Crop, Flip, Greyscale, Neural
from contextures.neural.networks import MLP

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
from baselines import default_xgboost
from common import REGRESSION, error, hide, linear_probe, parser, show, standardised, table

USUAL_RATE = 3e-3
USUAL_WIDTH = 256


def trained(context, dimension, *recipe, **settings):
    solver = Neural(*recipe, patience=None, **settings)
    return ContextEncoder(context, dimension, solver=solver, random_state=0)


def scaling(data, epochs=300):
    """CCA with the exact contexture, on 1,000 rows at d = 32. Every step takes all rows.

    At equal compute, steps times weights is that of `epochs` at width 128 and depth 2.
    """

    def weights(units, depth):
        return sum(p.numel() for p in MLP(units, depth).build((8,), 40).parameters())

    shapes = [(32, 2), (64, 2), (128, 2), (256, 2), (128, 0), (128, 1), (128, 4), (128, 8)]
    for name in ("abalone", "magic_telescope", "kin8nm"):
        X = standardised(table(data, name, 1000)[0])
        for budget in ("epochs", "compute"):
            found = {}
            for shape in shapes:
                share = weights(128, 2) / weights(*shape) if budget == "compute" else 1
                encoder = trained(Neighbors(30), 32, MLP(*shape), steps=round(epochs * share))
                found["{} × {}".format(*shape)] = encoder.fit(X).training_["alignment"]
            yield f"{name}, equal {budget}", found


def aligned(data, units, learning_rate):
    """Learn from 700 rows of abalone at d = 32, with the paper's three hidden layers.

    That leaves as many rows for each component as the paper has. Every step takes all rows.
    """
    X, new = np.split(standardised(table(data, "abalone", 1700)[0]), [700])
    exact = ContextEncoder(Neighbors(30), 32).fit(X).transform(new)
    encoder = trained(Neighbors(30), 32, MLP(units, 2), steps=300, learning_rate=learning_rate)
    Z = encoder.fit(X).transform(new)
    return {
        "CCA": encoder.training_["alignment"],
        "CCA on new rows": cca(Z, exact),
        "mutual 10-NN on new rows": mutual_knn(Z, exact),
    }


def width(data):
    """Each width at one learning rate, and at a rate that falls as the width grows."""
    for units in (128, 256, 512, 1024, 2048):
        yield f"{units}, one rate", aligned(data, units, USUAL_RATE)
        if units > USUAL_WIDTH:
            yield f"{units}, its own rate", aligned(data, units, USUAL_RATE * USUAL_WIDTH / units)


def convergence(data):
    """Learned from 1,000 rows of abalone at d = 16, and compared on 1,000 others."""
    X, new = np.split(standardised(table(data, "abalone", 2000)[0]), 2)
    objectives = [
        "spectral_contrastive",
        "kise",
        "neural_ef",
        "svme",
        "non_contrastive",
        "vicreg",
        "simclr",
    ]
    recipes = {name: (MLP(128, 2), name) for name in objectives}
    recipes |= {f"MLP({w}, {d})": (MLP(w, d),) for w, d in ((48, 6), (512, 0))}
    found = {
        name: trained(Neighbors(30), 16, *recipe, steps=600).fit(X).transform(new)
        for name, recipe in recipes.items()
    }
    exact = ContextEncoder(Neighbors(30), 16).fit(X).transform(new)
    untrained = trained(Neighbors(30), 16, MLP(128, 2), steps=1, learning_rate=1e-12).fit(X)
    for name, Z in (found | {"untrained": untrained.transform(new)}).items():
        others = {"exact": [exact], "the others": [W for W in found.values() if W is not Z]}
        pairs = itertools.product(others, {"CCA": cca, "mutual 10-NN": mutual_knn}.items())
        yield name, {f"{k} with {o}": np.mean([f(Z, W) for W in others[o]]) for o, (k, f) in pairs}


def strength(data):
    """Each network trains for 300 steps on 8,000 images, as `score` trains it."""

    def simclr(s):
        return Composition([Crop(0.95 * s), Flip(), Colour(0.8 * s), Greyscale(0.4 * s)])

    sweeps = {
        "mnist": {ratio: Crop(ratio) for ratio in Crop.sweep},
        "cifar10": {s: simclr(s) for s in (0.05, 0.25, 0.5, 0.75, 1.0)},
    }
    for name, contexts in sweeps.items():
        archive = np.load(data / "images" / f"{name}.npz")
        X, y = archive["images"][:10_000], archive["labels"][:10_000]
        for level, context in contexts.items():
            encoder = trained(context, 128, steps=300)
            Z, new = encoder.fit_transform(X[:8000]), encoder.transform(X[8000:])
            found = {
                "τ": usefulness(encoder.spectrum_).tau,
                "practice error": practice_error(new, X[8000:].reshape(2000, -1)),
                "probe error": 1 - linear_probe(Z, y[:8000], new, y[8000:]),
            }
            yield f"{name}, {level}", found


def tables(data, n=500):
    """Error over XGBoost's, from 2,000 rows of which `n` are labelled, under one ridge probe."""
    for name in ("abalone", "cpu_act", "kin8nm", "magic_telescope", "phoneme", "satimage"):
        frame, y = table(data, name, 2000)
        X, regression, classes = standardised(frame), name in REGRESSION, np.unique(y[:n])
        hidden = hide(y + 0.5 if regression else y, np.arange(n))  # never read as classes
        Y = y[:n] if regression else y[:n, None] == classes
        encoders = {"tree teacher alone": ContextEncoder(TreeTeacher(), random_state=0)}
        for corruption in (SCARF(0.2), CutMix(0.2)):
            mix = ConvexCombination([corruption, Labels()], "minimax")
            parts = [trained(mix, 32, MLP(128, 2), steps=400, batch_size=256), TreeTeacher()]
            encoders[f"{type(corruption).__name__} recipe"] = Concatenation(parts, random_state=0)
        found = {}
        for label, encoder in encoders.items():
            Z = encoder.fit_transform(frame, hidden) * encoder.spectrum_.singular_values
            scores = RidgeCV(np.logspace(-2, 4, 13)).fit(Z[:n], Y).predict(Z[n:])
            found[label] = scores if regression else classes[scores.argmax(axis=1)]
        model = (ContextureRegressor if regression else ContextureClassifier)(random_state=0)
        found["default fit"] = model.fit(frame, hide(y, np.arange(n))).predict(frame[n:])
        unit = error(name, y[n:], default_xgboost(X[:n], y[:n], X[n:], regression))
        yield name, {label: error(name, y[n:], guess) / unit for label, guess in found.items()}


def main():
    works = {f.__name__: f for f in (scaling, width, convergence, strength, tables)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=works, default=works)
    given = arguments.parse_args()
    warnings.simplefilter("ignore")
    for name in given.only:
        show(pd.DataFrame(dict(works[name](given.data))).T.rename_axis(name))


if __name__ == "__main__":
    main()
