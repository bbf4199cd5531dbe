"""`fit` on series and recordings with few labels, beside what one would do without it.

The network is trained once for each data set, and its checkpoint serves every draw of labels. It
sees no test row, except on the two speakers, whose unlabelled clips are also their test.
"""

import tempfile
import warnings

import numpy as np
import pandas as pd
import torch
from common import hide, linear_probe, parser, show
from joblib import Parallel, delayed
from sequences import mfcc_summaries, spoken_digits
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sktime.transformations.panel.rocket import MiniRocketMultivariate
from torch import nn

from contextures import ContextureClassifier, Sequences
from contextures.contexts import Future
from contextures.data.signals.summaries import series_summary
from contextures.neural import Neural


def drawn(cells, allowed, each, seed):
    order = np.random.default_rng(seed).permutation(np.flatnonzero(allowed))
    return np.concatenate([order[cells[order] == cell][:each] for cell in np.unique(cells)])


def fitted(X, y, labelled, folder, steps):
    solver = Neural(steps=steps, checkpoint=folder, resume=True)
    return ContextureClassifier([Future()], solver=solver, random_state=0).fit(X, hide(y, labelled))


def mini_rocket(X, y, X_new, seed):
    X, X_new = X.transpose(0, 2, 1), X_new.transpose(0, 2, 1)
    rocket = MiniRocketMultivariate(random_state=seed).fit(X)
    ridge = make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(-3, 3, 10)))
    return ridge.fit(rocket.transform(X), y).predict(rocket.transform(X_new))


def supervised(X, y, X_new, seed):
    """A fully convolutional network, trained on random crops."""
    torch.manual_seed(seed)
    centre, unit = X.mean(axis=(0, 1)), X.std(axis=(0, 1))
    X, X_new = (torch.tensor((each - centre) / unit).mT for each in (X, X_new))
    layers = []
    for before, after, size in ((X.shape[1], 32, 9), (32, 64, 5), (64, 64, 3)):
        layers += [nn.Conv1d(before, after, size, 2), nn.BatchNorm1d(after), nn.ReLU()]
    net = nn.Sequential(*layers, nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(64, y.max() + 1))
    optimiser = torch.optim.AdamW(net.parameters(), 3e-3)
    spare = X.shape[2] // 4
    for start in torch.randint(spare, (300,)):
        optimiser.zero_grad()
        crops = X[..., start : start - spare]
        nn.functional.cross_entropy(net(crops), torch.tensor(y).long()).backward()
        optimiser.step()
    with torch.no_grad():
        return net.eval()(X_new).argmax(dim=1).numpy()


def sensors(data, name, seeds, folder, steps):
    archive = np.load(data / "sequences" / f"{name}.npz")
    X, y, test = archive["windows"], archive["labels"], archive["is_test"]
    (X, X_new), (y, y_new) = ((each[~test], each[test]) for each in (X, y))
    S, S_new = (np.array([series_summary(window) for window in each]) for each in (X, X_new))
    for seed in seeds:
        rows = drawn(y, np.ones(len(y)), 10, seed)
        yield {
            "fit": fitted(Sequences(X), y, rows, folder, steps).score(Sequences(X_new), y_new),
            "MiniRocket": np.mean(mini_rocket(X[rows], y[rows], X_new, seed) == y_new),
            "summaries": linear_probe(S[rows], y[rows], S_new, y_new),
            "supervised": np.mean(supervised(X[rows], y[rows], X_new, seed) == y_new),
        }


def digits(data, name, seeds, folder, steps):
    """The official split, with two labels for each digit and speaker."""
    X, about = spoken_digits(data)
    y, cells = about["digit"].to_numpy(), (about["digit"] + about["speaker"]).to_numpy()
    known, test = ~about["test"].to_numpy(), about["test"].to_numpy()
    means = mfcc_summaries(X)[:, :20]
    rows = Sequences(X.data, X.rate, group=about["speaker"])[known]
    for seed in seeds:
        labelled = drawn(cells, known, 2, seed)
        places = np.searchsorted(np.flatnonzero(known), labelled)
        yield {
            "fit": fitted(rows, y[known], places, folder, steps).score(X[test], y[test]),
            "MFCCs' means": linear_probe(means[labelled], y[labelled], means[test], y[test]),
        }


def two_speakers(data, name, seeds, folder, steps):
    """Only the last two speakers' clips, with two labels for each digit of each."""
    X, about = spoken_digits(data)
    new = about["speaker"].isin(sorted(about["speaker"].unique())[4:]).to_numpy()
    X, about = X[new], about[new]
    y, cells = about["digit"].to_numpy(), (about["digit"] + about["speaker"]).to_numpy()
    means = mfcc_summaries(X)[:, :20]
    for seed in seeds:
        rows = drawn(cells, np.ones(len(y)), 2, seed)
        rest = np.delete(np.arange(len(y)), rows)
        yield {
            "fit": fitted(X, y, rows, folder, steps).score(X[rest], y[rest]),
            "MFCCs' means": linear_probe(means[rows], y[rows], means[rest], y[rest]),
        }


SETS = {"har": sensors, "digits": digits, "cwru_bearing": sensors, "two_speakers": two_speakers}


def errors(data, name, seeds, steps, cache):
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        found = pd.DataFrame(SETS[name](data, name, seeds, cache or folder, steps))
    return 100 * (1 - found.mean())


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=SETS, default=list(SETS))
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    arguments.add_argument("--steps", type=int, help="of training, in place of the default")
    arguments.add_argument("--cache", help="a folder in which to keep the networks")
    given = arguments.parse_args()
    terms = given.seeds, given.steps, given.cache
    found = Parallel(-1)(delayed(errors)(given.data, name, *terms) for name in given.only)
    show(pd.DataFrame(found, given.only).rename_axis("error, %"))
