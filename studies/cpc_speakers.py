"""CPC's error on two new speakers, against the number of speakers that it was trained on.

Every network gets as many clips and steps, and never stops early, so only the speakers differ.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from contextures import ContextEncoder
from contextures.contexts import Future
from contextures.neural import Neural
from contextures.neural.networks import CPC

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
from common import parser, show
from sequences import few_labels, spoken_digits

N_HEARD = 4
N_CLIPS = 500  # all those of one speaker
SOLVERS = {
    "trained": Neural(CPC(features="trained"), steps=1500, patience=None),
    "untrained": Neural(CPC(features="trained"), steps=1, learning_rate=1e-12),
}


def errors(X, about, heard, new):
    """The error in %, from two labels for each digit of each new speaker."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(about["speaker"].isin(heard)))
    is_new = about["speaker"].isin(new).to_numpy()
    digit, speaker = about["digit"][is_new], about["speaker"][is_new]
    every = np.ones(is_new.sum(), bool)
    found = {}
    for name, solver in SOLVERS.items():
        encoder = ContextEncoder(Future(), solver=solver, random_state=0).fit(X[rows[:N_CLIPS]])
        accuracy = few_labels(encoder.transform(X[is_new]), digit, every, every, 2, speaker)
        found[name] = 100 * (1 - accuracy)
    return found


def plot(found, path):
    figure = Figure(figsize=(5, 3), layout="constrained")
    axes = figure.subplots()
    axes.plot(found, "o-", label=found.columns)
    axes.set(xlabel="Speakers in training", ylabel="Error on new speakers, %")
    axes.set(xticks=found.index, ylim=(0, 1.1 * found.max(axis=None)))
    axes.legend()
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--plot", default="speakers.png")
    given = arguments.parse_args()
    warnings.simplefilter("ignore")
    X, about = spoken_digits(given.data)
    speakers = sorted(about["speaker"].unique())
    counts = range(1, N_HEARD + 1)
    found = pd.DataFrame(
        [errors(X, about, speakers[:n], speakers[N_HEARD:]) for n in counts], counts
    )
    show(found.rename_axis("speakers"))
    plot(found, given.plot)
